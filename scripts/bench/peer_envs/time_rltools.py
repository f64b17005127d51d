"""Runs in RLtools' own environment. For each line `env_id envs steps`, prints steps a second."""

import ctypes
import functools
import os
import sys
import sysconfig
import time
from typing import Any

import gymnasium as gym
from rltools import PPO

ROLLOUT = 2048

answers = os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # RLtools prints its progress
# Its modules are linked against this library, which may lie off the loader's path.
ctypes.CDLL("{LIBDIR}/libpython{VERSION}.so".format_map(sysconfig.get_config_vars()))


def make(env_id: str) -> gym.Env:
    """RLtools insists on these bounds. A wrapper that rescaled actions would cost it time."""
    env = gym.make(env_id)
    env.action_space = gym.spaces.Box(-1, 1, env.action_space.shape)
    return env


@functools.cache
def compiled(env_id: str, envs: int) -> Any:
    return PPO(
        lambda: make(env_id),
        enable_evaluation=False,
        interface_name=f"{env_id.partition('-')[0]}_{envs}",
        N_ENVIRONMENTS=envs,
        ON_POLICY_RUNNER_STEPS_PER_ENV=ROLLOUT,
        TOTAL_STEP_LIMIT=10**8,
        ACTOR_ACTIVATION_FUNCTION="FAST_TANH",
        CRITIC_ACTIVATION_FUNCTION="FAST_TANH",
        INITIAL_ACTION_STD=1.0,
        ACTION_ENTROPY_COEFFICIENT=0.0,
        OPTIMIZER_ALPHA=3e-4,
    )


for seed, line in enumerate(sys.stdin):
    env_id, envs, steps = line.split()
    state = compiled(env_id, int(envs)).State(seed)
    start = time.perf_counter()
    for _ in range(int(steps) // (ROLLOUT * int(envs))):
        state.step()
    print(int(steps) / (time.perf_counter() - start), file=answers, flush=True)
