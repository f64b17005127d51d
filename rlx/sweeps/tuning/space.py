"""What a study searches, and the configs that a point of that space stands for."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from hydra.core.override_parser.types import Override
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from rlx import records
from rlx.config import GAConfig, PPOConfig, RunConfig
from rlx.config.search import declared_ranges
from rlx.errors import RlxError
from rlx.run.continuation import StoredRun
from rlx.sweeps import naming, planning
from rlx.sweeps.composer import Composer
from rlx.sweeps.options import nearest_built_in
from rlx.sweeps.planning import Arm
from rlx.sweeps.resolving import plain
from rlx.sweeps.tuning.dimensions import around, dimension_of, valid_range
from rlx.sweeps.tuning.reading import unread_settings
from rlx.sweeps.tuning.settings import TuningConfig

type Params = Mapping[str, Any]

# Several values of these ask for several studies, as those of a group do.
_NAMES = ("env.id", "env.name", "algorithm.name", "algorithm.learner")


def spaces_of(composer: Composer) -> list[Space]:
    """One for each study of the command."""
    overrides = dict(composer.overrides)
    seed = overrides.pop("seed", None)
    scoring = {}
    if "seed" in composer.typed and seed and isinstance(seed.value(), int):
        scoring["seed"] = seed.value()
    ranges = {
        key: item
        for key, item in overrides.items()
        if item.is_sweep_override() and not (composer.is_group(key) or key in _NAMES)
    }
    others = {key: item for key, item in overrides.items() if key not in ranges}
    arms = planning.arms_of(composer, others, 1)
    tuning, *rest = (_settings(composer, arm) for arm in arms)
    if any(each != tuning for each in rest):
        raise RlxError("A command has one tuning, for all its runs. Give tuning=NAME.")
    planning.require_few_enough(len(arms) * tuning.trials * tuning.seeds)
    if tuning.eval_episodes and "eval.episodes" not in composer.typed:
        scoring["eval.episodes"] = tuning.eval_episodes

    studies: dict[tuple[str, ...], dict[tuple[str, ...], Arm]] = {}
    for arm in arms:
        shared = ("env", "env.id") if tuning.scope == "suite" else ()
        study = tuple(line for key, line in arm.lines.items() if key not in shared)
        studies.setdefault(study, {})[arm.overrides] = arm
    of_any = set().union(*(planning.algorithm_keys(composer, arm) for arm in arms))
    spaces = [
        Space(composer, list(each.values()), tuning, ranges, scoring, of_any)
        for each in studies.values()
    ]
    return list({space.name: space for space in spaces}.values())


class Space:
    """It has an arm for each env. `of_any` are the keys of all the command's algorithms."""

    def __init__(
        self,
        composer: Composer,
        arms: Sequence[Arm],
        tuning: TuningConfig,
        ranges: Mapping[str, Override],
        scoring: Mapping[str, Any],
        of_any: Collection[str],
    ) -> None:
        self.composer, self.arms, self.tuning, self._scoring = composer, arms, tuning, scoring
        self.metric = "area" if composer.settings.primary_metric in ("area", "steps") else "final"
        self.pauses = tuning.prune_at or []
        self.earlier: dict[Arm, StoredRun] = {}  # a stored trial, whose recipe the study keeps
        with arms[0].named_in_errors():
            self.base = self.config({}, arms[0])
        self.envs = [self.config({}, arm).env.name for arm in arms]
        self.title = f"{self.base.algorithm.name} on {', '.join(self.envs)}"
        self.name = naming.stem(self.base)
        if len(arms) > 1:
            self.name = f"{naming.safe(self.base.algorithm.name)}_suite_{self.name[-8:]}"

        of_others = set(of_any) - planning.algorithm_keys(composer, arms[0])
        offered = {
            key: self._valid_part(key, dimension)
            for key, dimension in sorted(self._offered(ranges).items())
            if key not in of_others and (key in ranges or key not in composer.overrides)
        }
        unread = {f"algorithm.{name}" for name in unread_settings(self.base.algorithm)}
        self.dimensions = {key: each for key, each in offered.items() if key not in unread}
        self.unread = {key: each for key, each in offered.items() if key in unread}
        if not self.dimensions:
            raise RlxError(
                f"There is nothing to search for {self.base.algorithm.name}: each key of "
                "tuning.space is fixed, or is not one that it reads."
            )

    def values(self, params: Params) -> dict[str, Any]:
        """A choice such as `[64,64]` is text to Optuna."""
        value_of = self.composer.value_of
        return {key: value_of(v) if isinstance(v, str) else v for key, v in params.items()}

    def config(self, params: Params, arm: Arm | None = None) -> RunConfig:
        return self.configs(params, arm or self.arms[0])[0]

    def configs(self, params: Params, arm: Arm, seeds: Sequence[int] = ()) -> list[RunConfig]:
        configs = self.composer.configs(
            arm.overrides, {**self._scoring, **self.values(params)}, seeds
        )
        return list(map(self.earlier[arm].continued, configs)) if arm in self.earlier else configs

    def describe(self) -> str:
        def names(keys: Collection[str]) -> str:
            return ", ".join(key.removeprefix("algorithm.") for key in keys)

        lines = [f"{self.title}: searching {names(self.dimensions)}."]
        if self.unread:
            lines.append(f"  Not searched, since it does not read them: {names(self.unread)}.")
        if unsearched := self._own_unsearched():
            lines.append(f"  Its own settings that are not searched: {names(unsearched)}.")
        return "\n".join(lines)

    def _own_unsearched(self) -> list[str]:
        settings = type(self.base.algorithm)
        family = GAConfig if issubclass(settings, GAConfig) else PPOConfig
        shared = family.model_fields if issubclass(settings, family) else ("name", "learner")
        own = [f"algorithm.{name}" for name in settings.model_fields if name not in shared]
        return [key for key in own if key not in self.dimensions]

    def _offered(self, ranges: Mapping[str, Override]) -> dict[str, BaseDistribution]:
        """Later sources win: `around`, the setting's `Search`, `tuning.space`, the command's."""
        settings, listed = type(self.base.algorithm), records.flatten(self.tuning.space)
        dimensions = {}
        if self.tuning.around:
            if len(self.arms) > 1:
                raise RlxError("tuning.around needs tuning.scope=env: each env has its own values.")
            dimensions = around(self.base, self.tuning.around)
        for name, text in declared_ranges(settings).items():
            key = f"algorithm.{name}"
            if name in nearest_built_in(settings).model_fields and listed.get(key, ...) is not None:
                listed.pop(key, None)  # a range for all variants gives way to this one's
            if not (self.tuning.around and text):
                listed.setdefault(key, text)
        searched = self.composer.parse_mapping({k: v for k, v in listed.items() if v is not None})
        dimensions = {key: each for key, each in dimensions.items() if key not in listed}
        for key, item in (searched | dict(ranges)).items():
            if not key.startswith(("algorithm.", "env.")):
                raise RlxError(f"{key} cannot be searched: only algorithm.* and env.* keys can.")
            dimensions[key] = dimension_of(item)
        return dimensions

    def _valid_part(self, key: str, dimension: BaseDistribution) -> BaseDistribution:
        if isinstance(dimension, FloatDistribution) and dimension.step is None:
            low, high = valid_range(self.base, key)
            if dimension.high < low or dimension.low > high:
                raise RlxError(f"{key}: the interval is outside the valid {low:g} to {high:g}.")
            low, high = max(low, dimension.low), min(high, dimension.high)
            dimension = FloatDistribution(low, high, log=dimension.log)
            self._check(key, [low, (low + high) / 2, low + (high - low) / math.pi, high])
        elif isinstance(dimension, FloatDistribution | IntDistribution):
            self._check(key, [dimension.low, dimension.high])
        elif isinstance(dimension, CategoricalDistribution):
            self._check(key, list(dimension.choices))
        return dimension

    def _check(self, key: str, samples: list[Any]) -> None:
        """Raise what is wrong with this key alone. Bad combinations are drawn again later."""
        for sample in samples:
            try:
                self.config({key: sample})
            except RlxError as error:
                if str(error).startswith((key, "Unknown key")):
                    name = self.base.algorithm.name
                    raise RlxError(f"In the search space for {name}: {error}") from None


def _settings(composer: Composer, arm: Arm) -> TuningConfig:
    values = plain(composer.compose(arm.overrides).own).get("tuning")
    if not isinstance(values, dict):
        raise RlxError(f"tuning: {values} is not a group of settings. Choose one: tuning=NAME.")
    return TuningConfig.parse(values, "tuning.")
