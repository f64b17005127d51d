"""What a study searches, and the config that a point of that space stands for."""

import math
from collections.abc import Mapping
from typing import Any

from hydra_plugins.hydra_optuna_sweeper._impl import create_optuna_distribution_from_override
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BaseModel

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.sweeps.composer import Composer
from rlx.sweeps.resolving import plain
from rlx.sweeps.tuning.settings import TuningConfig

Params = Mapping[str, Any]


class Space:
    """Later sources win: `around`, `tuning.space`, a file's `params`, the command line."""

    def __init__(self, composer: Composer) -> None:
        self.composer = composer
        overrides = dict(composer.overrides)
        if "seed" not in composer.typed:
            overrides.pop("seed", None)  # an experiment's seeds are for its final runs
        swept = {key: item for key, item in overrides.items() if item.is_sweep_override()}
        _refuse_several_studies(composer, list(swept))
        self.fixed = tuple(str(v.input_line) for k, v in overrides.items() if k not in swept)
        self.tuning = _settings(plain(composer.compose(self.fixed)[0])["tuning"])
        self._scoring = {}
        if self.tuning.eval_episodes and "eval.episodes" not in composer.typed:
            self._scoring["eval.episodes"] = self.tuning.eval_episodes
        self.base = composer.config(self.fixed, self._scoring)

        listed = records.flatten(self.tuning.space)
        dimensions = _around(self.base, self.tuning.around) if self.tuning.around else {}
        dimensions = {k: v for k, v in dimensions.items() if k not in listed}
        searched = composer.parse_mapping({k: v for k, v in listed.items() if v is not None})
        for key, item in (searched | swept).items():
            if not item.is_sweep_override():
                raise RlxError(
                    f"tuning.space: {item.input_line} is one value. Write interval(LOW,HIGH), "
                    "choice(A,B), or null to leave the key out."
                )
            if not key.startswith(("algorithm.", "env.")):
                raise RlxError(f"{key} cannot be searched: only algorithm.* and env.* keys can.")
            try:
                dimensions[key] = create_optuna_distribution_from_override(item)
            except (ValueError, AssertionError) as error:
                raise RlxError(f"{item.input_line}: {error}") from None
        self.dimensions = {
            key: self._valid_part(key, dimension)
            for key, dimension in sorted(dimensions.items())
            if key in swept or key not in overrides
        }
        if not self.dimensions:
            raise RlxError("There is nothing to search: every key of tuning.space is fixed.")

    def values(self, params: Params) -> dict[str, Any]:
        """A choice such as `[64,64]` is text to Optuna."""
        value_of = self.composer.value_of
        return {key: value_of(v) if isinstance(v, str) else v for key, v in params.items()}

    def config(self, params: Params, seed: int = 0) -> RunConfig:
        return self.composer.config(
            self.fixed, self._scoring | self.values(params) | {"seed": seed}
        )

    def _valid_part(self, key: str, dimension: BaseDistribution) -> BaseDistribution:
        if isinstance(dimension, FloatDistribution) and dimension.step is None:
            low, high = _valid_range(self.base, key)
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


def _settings(values: Any) -> TuningConfig:
    if not isinstance(values, dict):
        raise RlxError(f"tuning: {values} is not a group of settings. Choose one: tuning=NAME.")
    return TuningConfig.parse(values, "tuning.")


def _refuse_several_studies(composer: Composer, swept: list[str]) -> None:
    if "seed" in swept or "seeds" in composer.typed:
        raise RlxError(
            "A study draws its own seeds. Set how many with tuning.seeds=N, and which with seed=N."
        )
    for key in swept:
        if composer.is_group(key):
            raise RlxError(f"A study has one {key}. Give {key}=NAME, and run one command for each.")


def _around(base: RunConfig, share: float) -> dict[str, BaseDistribution]:
    settings = records.flatten(base.algorithm.model_dump(), "algorithm.")
    return {
        key: FloatDistribution(value - share * abs(value), value + share * abs(value))
        for key, value in settings.items()
        if isinstance(value, float) and value
    }


def _valid_range(base: RunConfig, key: str) -> tuple[float, float]:
    *path, name = key.split(".")
    owner: Any = base
    for part in path:
        owner = getattr(owner, part, None)
    field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
    low, high = -math.inf, math.inf
    for limit in field.metadata if field else ():
        low, high = getattr(limit, "ge", low), getattr(limit, "le", high)
        # Open ends keep a margin that float32, which training uses, can still tell apart.
        if hasattr(limit, "gt"):
            low = limit.gt + max(abs(limit.gt) * 1e-6, 1e-30)
        if hasattr(limit, "lt"):
            high = limit.lt - max(abs(limit.lt) * 1e-6, 1e-30)
    return low, high
