"""Envs whose simulator is the cost: against Stable-Baselines3, with workers, and in evaluation."""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import rlx
from rlx.config import RunConfig
from rlx.envs.atari_loading import spare_games
from scripts.bench.timing import (
    Row,
    bare_rate,
    composed,
    in_turns,
    one_core,
    peer_rate,
    rlx_rate,
    seconds,
)

ROUNDS = 3
SIMULATORS = ("gymnasium", "envpool") if find_spec("envpool") else ("gymnasium",)
# A short rollout changes nothing about the work for each step.
SHORT = "algorithm.rollout_steps=16"
SIXTEEN = ("recipe=plain", "env.num_envs=16", "algorithm.rollout_steps=128")


def rate(run: RunConfig, steps: int, **env: object) -> float:
    return rlx_rate(run.env.model_copy(update=env), run.algorithm, steps)


def against_peer(
    run: RunConfig, steps: int, target: str = "", rounds: int = ROUNDS
) -> Iterator[Row]:
    on_gymnasium = run.env.model_copy(update={"simulator": "gymnasium"})
    with one_core():
        theirs, *rates = in_turns(
            rounds,
            partial(peer_rate, on_gymnasium, run.algorithm, steps),
            *(partial(rate, run, steps, simulator=name, workers=1) for name in SIMULATORS),
        )
    label = f"{run.env.name}, {run.env.num_envs} envs"
    for name, ours in zip(SIMULATORS, rates, strict=True):
        yield f"{label} on {name} ({ours:,.0f} steps/s against {theirs:,.0f})", ours / theirs, ""
    if len(rates) > 1:
        yield f"{label}: EnvPool's ratio against Gymnasium's", rates[1] / rates[0], target


def two_workers(run: RunConfig, steps: int) -> Row:
    one, two = in_turns(ROUNDS, *(partial(rate, run, steps, workers=n) for n in (1, 2)))
    what = f"{run.env.name} on {run.env.simulator}, two workers against one"
    return f"{what} ({two:,.0f} steps/s against {one:,.0f})", two / one, ""


def evaluation(run: RunConfig, episodes: int) -> Iterator[Row]:
    def evaluation_rate(loads_games: bool) -> float:
        if loads_games:
            spare_games.cache_clear()
        outcomes = []
        elapsed = seconds(lambda: outcomes.extend(rlx.evaluate(folder, episodes).outcomes))
        return sum(outcome.length for outcome in outcomes) / elapsed

    with tempfile.TemporaryDirectory() as folder, one_core():
        rlx.train(run, folder, quiet=True)
        bare, after_training, loading = in_turns(
            ROUNDS,
            partial(bare_rate, run.env, 8192),
            *(partial(evaluation_rate, loads_games) for loads_games in (False, True)),
        )
    for when, ours, target in (
        ("after training", after_training, "at least 0.5×"),
        ("and loading its games", loading, ""),
    ):
        what = f"evaluating {run.env.name} {when} ({ours:,.0f} steps/s)"
        yield f"{what} against the bare emulator ({bare:,.0f})", ours / bare, target


def measure() -> Iterator[Row]:
    for env in ("lunar_lander", "bipedal_walker"):
        yield from against_peer(composed(f"env={env}", *SIXTEEN), 4096, "at least 1.5×")
    yield from against_peer(composed("env=car_racing", SHORT), 512, rounds=1)
    yield two_workers(composed("env=bipedal_walker"), 4096)
    brief = ("steps=1", SHORT, "env.workers=1", "eval.episodes=1", "device=cpu")
    yield from evaluation(composed("env=asterix", *brief), 15)
