"""Times rlx, Stable-Baselines3 and the bare env on the same work."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium as gym
import yaml
from stable_baselines3 import PPO as PeerPPO
from stable_baselines3.common.vec_env import DummyVecEnv

import rlx
from rlx import records
from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.envs.make import make_env
from rlx.errors import Interrupted

ROOT = Path(__file__).parents[2]
TRAIN = [sys.executable, str(ROOT / "train.py")]

Row = tuple[str, float, str]  # what, the measured figure, its target


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. Taking turns makes a noisy moment hit all sides."""
    figures = [[timer() for timer in timers] for _ in range(rounds)]
    return list(map(median, zip(*figures, strict=True)))


@contextmanager
def one_core() -> Iterator[None]:
    """For this process and those that it starts: JAX and EnvPool have threads of their own."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def composed(*overrides: str) -> RunConfig:
    """What `train.py` would run."""
    text = subprocess.check_output([*TRAIN, *overrides, "--cfg", "job", "--resolve"])
    return RunConfig.parse(yaml.safe_load(text))


def rlx_rate(env: EnvConfig, algorithm: PPOConfig, steps: int, seed: int = 0) -> float:
    """Steps a second, from a real run's `train_seconds`, which includes its logging."""
    run = RunConfig(env=env, algorithm=algorithm, steps=steps, seed=seed, device="cpu")
    with tempfile.TemporaryDirectory() as folder:
        with suppress(Interrupted):  # stopped at the end, which spares the evaluation
            rlx.train(run.plain(), folder, quiet=True, observer=lambda _, spent: spent >= 1)
        result = records.read_result(Path(folder))
    return result["env_steps"] / result["train_seconds"]


def peer(env: EnvConfig, algorithm: PPOConfig) -> PeerPPO:
    """Stable-Baselines3 with the same network, rollout and gradient steps."""
    envs = DummyVecEnv([lambda: make_env(env)] * env.num_envs)
    has_images = len(envs.observation_space.shape or ()) == 3
    return PeerPPO(
        "CnnPolicy" if has_images else "MlpPolicy",
        envs,
        n_steps=algorithm.rollout_steps,
        batch_size=algorithm.batch_size,
        n_epochs=algorithm.epochs,
        policy_kwargs={"net_arch": list(algorithm.hidden)},
        seed=0,
        device="cpu",
    )


def peer_rate(env: EnvConfig, algorithm: PPOConfig, steps: int) -> float:
    """Simulator steps a second."""
    model = peer(env, algorithm)
    elapsed = seconds(lambda: model.learn(steps // env.action_repeat))
    return model.num_timesteps * env.action_repeat / elapsed


def bare_rate(config: EnvConfig, steps: int) -> float:
    """Gymnasium alone, with random actions drawn ahead."""
    env = gym.make(config.id, **config.kwargs)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def play() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / seconds(play)
