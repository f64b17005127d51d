"""Times rlx, Stable-Baselines3 and the bare env on the same work."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from stable_baselines3 import PPO as PeerPPO
from stable_baselines3.common.vec_env import DummyVecEnv

import rlx
from rlx.config import EnvConfig, EvalConfig, PPOConfig, RunConfig
from rlx.envs.make import make_env

Row = tuple[str, float, str]  # what, the measured figure, its target


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rlx_rate(env: EnvConfig, algorithm: PPOConfig, steps: int, seed: int) -> float:
    """Steps a second, from a real run's `train_seconds`, which includes its logging."""
    run = RunConfig(
        env=env,
        algorithm=algorithm,
        steps=steps,
        seed=seed,
        device="cpu",
        eval=EvalConfig(episodes=1),
    )
    with tempfile.TemporaryDirectory() as folder:
        result = rlx.train(run, folder, quiet=True)
    return result["env_steps"] / result["train_seconds"]


def peer(env: EnvConfig, algorithm: PPOConfig, seed: int, policy: str = "MlpPolicy") -> PeerPPO:
    """Stable-Baselines3 with the same rollout and gradient steps. Its defaults are `plain`."""
    return PeerPPO(
        policy,
        DummyVecEnv([lambda: make_env(env)] * env.num_envs),
        n_steps=algorithm.rollout_steps,
        batch_size=algorithm.batch_size,
        n_epochs=algorithm.epochs,
        seed=seed,
        device="cpu",
    )


def peer_rate(model: PeerPPO, steps: int) -> float:
    elapsed = seconds(lambda: model.learn(steps))
    return model.num_timesteps / elapsed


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
