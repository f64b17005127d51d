"""Textbook PPO beside Stable-Baselines3 and the bare env, on one thread."""

from collections.abc import Iterator
from contextlib import closing
from statistics import median

from rlx.config import EnvConfig, PPOConfig, RunConfig
from rlx.policy_gradient.ppo import PPO
from scripts.bench.timing import Row, bare_rate, peer, peer_rate, rlx_rate, seconds

TARGETS = {
    "CartPole-v1": 12,
    "MountainCarContinuous-v0": 12,
    "LunarLanderContinuous-v3": 8,
    "BipedalWalker-v3": 4,
}
ROUNDS = 3  # taken in turns, so that a noisy moment hits both sides
STEPS = 4096
CAR_RACING = EnvConfig(
    id="CarRacing-v3",
    wrappers=[
        {"_target_": "rlx.envs.wrappers.GreyFrames", "size": 96},
        {"_target_": "gymnasium.wrappers.FrameStackObservation", "stack_size": 4},
    ],
)


def against_peer(env: EnvConfig, algorithm: PPOConfig, target: str) -> Row:
    rounds = [
        (
            rlx_rate(env, algorithm, STEPS, seed),
            peer_rate(peer(env, algorithm, seed), STEPS),
            bare_rate(env, STEPS),
        )
        for seed in range(ROUNDS)
    ]
    ours, theirs, bare = map(median, zip(*rounds, strict=True))
    rates = f"{ours:,.0f} steps/s against {theirs:,.0f}; bare env {bare:,.0f}"
    return f"{env.name} ({rates})", ours / theirs, target


def cnn_update() -> Row:
    algorithm, steps = PPOConfig(rollout_steps=256, epochs=2, hidden=[]), 8
    theirs = peer(CAR_RACING, algorithm, 0, "CnnPolicy").learn(algorithm.rollout_steps)
    with closing(PPO(RunConfig(env=CAR_RACING, algorithm=algorithm, device="cpu"))) as ours:
        ours.iterate()
        rounds = [(seconds(ours.learn), seconds(theirs.train)) for _ in range(3 * ROUNDS)]
    our_ms, their_ms = (1000 * median(times) / steps for times in zip(*rounds, strict=True))
    what = f"CNN update, 64 × 4×96×96 ({our_ms:.0f} ms against {their_ms:.0f} ms)"
    return what, their_ms / our_ms, "at least 1.5×"


def measure() -> Iterator[Row]:
    for env_id, target in TARGETS.items():
        yield against_peer(EnvConfig(id=env_id), PPOConfig(), f"at least {target}×")
    yield cnn_update()
