"""Runs in rejax's own environment. For each line `env_id envs steps`, prints steps a second."""

import functools
import sys
import time
from typing import Any

import jax
from rejax import PPO

ROLLOUT, BATCH = 2048, 64


@functools.cache
def compiled(env_id: str, envs: int, steps: int) -> Any:
    algorithm = PPO.create(
        env=env_id,
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=envs,
        num_steps=ROLLOUT,
        num_epochs=10,
        num_minibatches=envs * ROLLOUT // BATCH,
        learning_rate=3e-4,
        ent_coef=0.0,
        max_grad_norm=0.5,
        agent_kwargs={"activation": "tanh"},
    ).replace(eval_callback=lambda *_: ())
    return jax.jit(algorithm.train).lower(jax.random.PRNGKey(0)).compile()


for seed, line in enumerate(sys.stdin):
    env_id, envs, steps = line.split()
    train, key = compiled(env_id, int(envs), int(steps)), jax.random.PRNGKey(seed)
    start = time.perf_counter()
    jax.block_until_ready(train(key))
    print(int(steps) / (time.perf_counter() - start), flush=True)
