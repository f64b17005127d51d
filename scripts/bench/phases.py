"""Where each PPO variant's time goes on each kind of env, with few envs and with many."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from time import perf_counter
from typing import Any

from rlx.config import CPPOConfig, EnvConfig, KLPPOConfig, POEMConfig, PPOConfig, RunConfig
from rlx.config.base import locate
from scripts.bench.timing import Row, bare_rate, composed

VARIANTS = (PPOConfig, POEMConfig, KLPPOConfig, CPPOConfig)
PHASES = ("collect", "update")
NUM_ENVS = (1, 32)


def kinds() -> Iterator[tuple[EnvConfig, int, dict[str, Any]]]:
    """Each env, the steps of a rollout, and what differs from the textbook's settings."""
    yield EnvConfig(id="CartPole-v1"), 8192, {}
    yield EnvConfig(id="examples.own_env.grid_world:GridWorld-v0"), 8192, {}
    yield EnvConfig(id="LunarLanderContinuous-v3"), 8192, {}
    yield composed("env=alien_ram", "recipe=plain").env, 1024, {}
    yield composed("env=asterix", "recipe=plain").env, 128, {"hidden": []}


def microseconds(run: RunConfig) -> Counter[str]:
    """For each env step of an update, after one to warm up."""
    spent: Counter[str] = Counter()
    size = run.env.num_envs * run.algorithm.rollout_steps

    def timed(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = perf_counter()
            result = method(*arguments)
            spent[name] += (perf_counter() - start) * 1e6 / size
            return result

        return call

    with closing(locate(run.algorithm.learner, "learner")(run)) as learner:
        learner.iterate()
        for name in ("iterate", *PHASES):
            setattr(learner, name, timed(name, getattr(learner, name)))
        learner.iterate()
    return spent


def measure() -> Iterator[Row]:
    for env, steps, settings in kinds():
        bare = 1e6 / bare_rate(env, max(steps, 1024))
        for variant in VARIANTS:
            for count in NUM_ENVS:
                run = RunConfig(
                    env=env.model_copy(update={"num_envs": count}),
                    algorithm=variant(rollout_steps=steps // count, **settings),
                    device="cpu",
                )
                spent = microseconds(run)
                parts = ", ".join(f"{name} {spent[name]:,.1f}" for name in PHASES)
                what = f"{run.algorithm.name} on {env.name} × {count}"
                yield f"{what} (µs: {parts}; bare env {bare:,.1f})", spent["iterate"] / bare, ""
