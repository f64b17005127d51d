"""Textbook PPO beside Stable-Baselines3 and the bare env, on one thread."""

from collections.abc import Iterator
from contextlib import closing

from stable_baselines3 import PPO as PeerPPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.policy_gradient.ppo import PPO
from scripts.bench.timing import (
    Row,
    bare_rate,
    composed,
    in_turns,
    one_core,
    peer,
    peer_rate,
    rlx_rate,
    seconds,
)

TARGETS = {
    "CartPole-v1": 12,
    "MountainCarContinuous-v0": 12,
    "LunarLanderContinuous-v3": 8,
    "BipedalWalker-v3": 4,
}
ROUNDS = 3
STEPS = 4096
OUR_STEPS = 8 * STEPS  # which take about as long


def against_peer(env: EnvConfig, algorithm: PPOConfig, target: str) -> Row:
    ours, theirs, bare = in_turns(
        ROUNDS,
        lambda: rlx_rate(env, algorithm, OUR_STEPS),
        lambda: peer_rate(env, algorithm, STEPS),
        lambda: bare_rate(env, STEPS),
    )
    rates = f"{ours:,.0f} steps/s against {theirs:,.0f}; bare env {bare:,.0f}"
    return f"{env.name} ({rates})", ours / theirs, target


def cnn_update() -> Row:
    env = composed("env=car_racing", "recipe=plain").env
    algorithm, steps = PPOConfig(rollout_steps=256, epochs=2, hidden=[]), 8
    theirs = peer(env, algorithm).learn(algorithm.rollout_steps)
    with closing(PPO(RunConfig(env=env, algorithm=algorithm, device="cpu"))) as ours:
        ours.iterate()
        batch = ours.main_step.minibatches.stored
        our_ms, their_ms = in_turns(
            3 * ROUNDS,
            lambda: 1000 * seconds(lambda: ours.main_step.run(batch, 2)) / steps,
            lambda: 1000 * seconds(theirs.train) / steps,
        )
    what = f"CNN update, 64 × 4×96×96 ({our_ms:.0f} ms against {their_ms:.0f} ms)"
    return what, their_ms / our_ms, "at least 1.5×"


def asterix() -> Row:
    """Each side with its own settings. The peer's are RL Zoo's for Atari."""
    run = composed("env=asterix")
    envs = VecFrameStack(make_atari_env("ale_py:AsterixNoFrameskip-v4", 8, seed=0), 4)
    zoo = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "clip_range": 0.1, "ent_coef": 0.01}
    model = PeerPPO("CnnPolicy", envs, 2.5e-4, **zoo, seed=0, device="cpu")
    ours, theirs = in_turns(
        ROUNDS,
        lambda: rlx_rate(run.env.model_copy(update={"workers": 1}), run.algorithm, 2 * STEPS),
        lambda: 2048 / seconds(lambda: model.learn(2048, reset_num_timesteps=False)),
    )
    return f"Asterix ({ours:,.0f} steps/s against {theirs:,.0f})", ours / theirs, "at least 3×"


def measure() -> Iterator[Row]:
    for env_id, target in TARGETS.items():
        yield against_peer(EnvConfig(id=env_id), PPOConfig(), f"at least {target}×")
    yield cnn_update()
    with one_core():
        yield asterix()
