"""Envs whose simulator is the cost: against Stable-Baselines3, and with worker processes."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

from rlx.config import RunConfig
from scripts.bench.timing import Row, composed, in_turns, one_core, peer_rate, rlx_rate

ROUNDS = 3
# A short rollout changes nothing about the work for each step.
TEXTBOOK_PIXELS = ("recipe=plain", "algorithm.hidden=[]", "algorithm.rollout_steps=256")
SHORT = "algorithm.rollout_steps=32"


def rate(run: RunConfig, steps: int, **env: object) -> float:
    return rlx_rate(run.env.model_copy(update=env), run.algorithm, steps)


def against_peer(label: str, run: RunConfig, steps: int, *simulators: str) -> Iterator[Row]:
    on_gymnasium = run.env.model_copy(update={"simulator": "gymnasium"})
    with one_core():
        theirs, *rates = in_turns(
            ROUNDS,
            partial(peer_rate, on_gymnasium, run.algorithm, steps),
            *(partial(rate, run, steps, simulator=name, workers=1) for name in simulators),
        )
    for name, ours in zip(simulators, rates, strict=True):
        what = f"{run.env.name}, {label}, rlx on {name} ({ours:,.0f} steps/s against {theirs:,.0f})"
        yield what, ours / theirs, "at least 2×" if name == simulators[-1] else ""


def two_workers(run: RunConfig, steps: int) -> Row:
    one, two = in_turns(ROUNDS, *(partial(rate, run, steps, workers=n) for n in (1, 2)))
    what = f"{run.env.name} on {run.env.simulator}, two workers against one"
    return f"{what} ({two:,.0f} steps/s against {one:,.0f})", two / one, ""


def measure() -> Iterator[Row]:
    simulators = ("gymnasium", "envpool") if find_spec("envpool") else ("gymnasium",)
    textbook = composed("env=car_racing", *TEXTBOOK_PIXELS)
    yield from against_peer("textbook", textbook, 256, *simulators)
    yield from against_peer("recipe", composed("env=car_racing", SHORT), 1024, *simulators)
    yield from against_peer(
        "textbook", composed("env=alien_ram", "recipe=plain"), 2048, "gymnasium"
    )
    yield two_workers(composed("env=bipedal_walker"), 16_000)
    yield two_workers(composed("env=alien_ram"), 4096)
    yield two_workers(composed("env=car_racing", SHORT), 2000)
