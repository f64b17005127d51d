"""Textbook PPO beside Stable-Baselines3 and the bare env, on one thread."""

from collections.abc import Iterator
from contextlib import closing

from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.policy_gradient.ppo import PPO
from scripts.bench.timing import (
    Row,
    bare_rate,
    composed,
    in_turns,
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


def against_peer(env: EnvConfig, algorithm: PPOConfig, target: str) -> Row:
    ours, theirs, bare = in_turns(
        ROUNDS,
        lambda: rlx_rate(env, algorithm, STEPS),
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
        our_ms, their_ms = in_turns(
            3 * ROUNDS,
            lambda: 1000 * seconds(ours.learn) / steps,
            lambda: 1000 * seconds(theirs.train) / steps,
        )
    what = f"CNN update, 64 × 4×96×96 ({our_ms:.0f} ms against {their_ms:.0f} ms)"
    return what, their_ms / our_ms, "at least 1.5×"


def measure() -> Iterator[Row]:
    for env_id, target in TARGETS.items():
        yield against_peer(EnvConfig(id=env_id), PPOConfig(), f"at least {target}×")
    yield cnn_update()
