"""Which runs a command stands for: its arms, each on the same seeds."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from omegaconf import OmegaConf

from rlx.config import RunConfig
from rlx.config.run import algorithm_settings
from rlx.errors import RlxError
from rlx.sweeps.composer import Composer
from rlx.sweeps.jobs import Job
from rlx.sweeps.naming import placed
from rlx.sweeps.resolving import plain
from rlx.sweeps.settings import MOST_RUNS

type Lines = dict[str, str]  # an override for each key


@dataclass(frozen=True, eq=False)
class Arm:
    """One combination of the swept values."""

    lines: Lines
    swept: Sequence[str] = ()  # the keys in which the command's arms differ
    tuned: Mapping[str, Any] = field(default_factory=dict)  # what a search found

    @property
    def overrides(self) -> tuple[str, ...]:
        return tuple(self.lines.values())

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except RlxError as error:
            chosen = [line.lstrip("+") for key, line in self.lines.items() if key in self.swept]
            where = f"\nIn the job with {' '.join(chosen)}" if chosen else ""
            raise RlxError(f"{error}{where}") from None


def arms_of(composer: Composer, overrides: Mapping[str, Override], runs_each: int) -> list[Arm]:
    axes = {key: _lines(item) for key, item in overrides.items() if key != "seed"}
    axes = _with_suite(composer, axes)
    require_few_enough(math.prod(map(len, axes.values())) * runs_each)
    swept = [key for key, axis in axes.items() if len(axis) > 1]
    combinations = [
        dict(zip(axes, each, strict=True)) for each in itertools.product(*axes.values())
    ]
    if "env=gym" in axes.get("env", ()):  # the id is meant for the one env that has none
        for lines in combinations:
            if lines["env"] != "env=gym":
                lines.pop("env.id", None)
    arms = [Arm(lines, swept) for lines in combinations]
    for arm in arms:
        if composer.compose(arm.overrides).own.get("tuning") and not composer.master.get("tuning"):
            raise RlxError("A command has one tuning, for all its runs. Give tuning=NAME.")
    keys = [algorithm_keys(composer, arm) for arm in arms]
    of_any = set().union(*keys)
    return [
        Arm({key: line for key, line in arm.lines.items() if key not in of_any - own}, swept)
        for arm, own in zip(arms, keys, strict=True)
    ]


def algorithm_keys(composer: Composer, arm: Arm) -> set[str]:
    """A command's key is set in the algorithms that have it, so a baseline can stand beside it."""
    learner = OmegaConf.select(composer.compose(arm.overrides).own, "algorithm.learner")
    with arm.named_in_errors():
        return {f"algorithm.{key}" for key in algorithm_settings(str(learner)).model_fields}


def has_auto_seeds(composer: Composer) -> bool:
    return "seed" in composer.overrides and composer.overrides["seed"].value() == "auto"


def seeds_of(composer: Composer) -> list[Any]:
    """Empty where the config's own seed stands."""
    if has_auto_seeds(composer):
        from rlx.analysis.design import MOST_SEEDS  # takes seconds to import

        return list(range(composer.settings.most_seeds or MOST_SEEDS))
    if "seed" not in composer.overrides:
        return []
    item = composer.overrides["seed"]
    return _values(item) if item.is_sweep_override() else [item.value()]


def jobs_of(composer: Composer, arms: Sequence[Arm]) -> dict[Arm, list[Job]]:
    """Each arm's jobs, in the order of the seeds. A run that two arms name goes to the first."""
    seeds = seeds_of(composer)
    configs: list[tuple[Arm, RunConfig]] = []
    for arm in arms:
        with arm.named_in_errors():
            configs += [(arm, each) for each in composer.configs(arm.overrides, arm.tuned, seeds)]
    places = placed([config for _, config in configs], composer.folder)
    by_folder: dict[Path, Job] = {}
    jobs: dict[Arm, list[Job]] = {}
    for (arm, _), (config, folder) in zip(configs, places, strict=True):
        job = Job(config, folder, arm.overrides)
        twin = by_folder.setdefault(folder, job)
        if twin is job:
            jobs.setdefault(arm, []).append(job)
        elif twin.config.model_dump() != config.model_dump():
            differing = " and ".join(sorted(set(twin.overrides) ^ set(job.overrides)))
            raise RlxError(
                f"{differing} give the same run, carried out in two ways. "
                "To compare them, give each its own hydra.sweep.dir."
            )
    return jobs


def require_few_enough(runs: int) -> None:
    if runs > MOST_RUNS:
        raise RlxError(
            f"A command takes at most {MOST_RUNS:,} runs, and this one has more. "
            "Split it: several commands may share a hydra.sweep.dir."
        )


def _with_suite(composer: Composer, axes: dict[str, list[str]]) -> dict[str, list[str]]:
    """A suite stands for a sweep of `env`. Whichever of the two was typed wins."""
    if {"env", "suite"} <= composer.typed.keys() and composer.typed["suite"].value() is not None:
        raise RlxError("env and suite both choose the envs. Give one of them.")
    others = {key: axis for key, axis in axes.items() if key not in ("env", "suite")}
    firsts = [axis[0] for axis in others.values()]
    chosen = [composer.compose([line, *firsts]).own for line in axes.get("suite", ())]
    envs = []
    for suite in (
        each.suite for each in chosen or [composer.master] if each.get("suite") is not None
    ):
        listed = plain(suite).get("envs") if OmegaConf.is_dict(suite) else None
        if not (listed and isinstance(listed, list) and len(suite) == 1):
            raise RlxError("A suite's file holds one list, such as `envs: [cartpole, Taxi-v4]`.")
        envs += [f"env={env}" for env in listed]
    if not envs or "env" in composer.typed:
        return axes
    return {"env": list(dict.fromkeys(envs))} | others


def _lines(item: Override) -> list[str]:
    if not item.is_sweep_override():
        return [str(item.input_line)]
    _values(item)
    return [f"{item.get_key_element()}={text}" for text in item.sweep_string_iterator()]


def _values(item: Override) -> list[Any]:
    if not item.is_discrete_sweep():
        raise RlxError(f"{item.input_line}: a grid needs values. To search, add tuning=NAME.")
    values = list(itertools.islice(item.sweep_iterator(), MOST_RUNS + 1))
    if not values:
        raise RlxError(f"{item.input_line} gives no values.")
    require_few_enough(len(values))
    return values
