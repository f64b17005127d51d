"""Whether a config means a stored run, and the settings with which that run goes on.

A run is what its user asked for. Where recipes and defaults now supply other values, it keeps those
that it has stored.
"""

import functools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, Self

from rlx import records, redaction
from rlx.config import RunConfig
from rlx.identity import Identity, comparable

type Changes = dict[str, tuple[Any, Any]]  # by dotted key: the stored value, and the config's

ABSENT = "(not set)"
_ALWAYS_GIVEN = frozenset({"seed", "env.id", "env.name", "algorithm.name", "algorithm.learner"})


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    config: dict[str, Any]
    result: dict[str, Any]  # empty if the run was killed before it wrote one

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = records.read_config(folder)
        config.get("env", {}).setdefault("simulator", "gymnasium")  # the only one at first
        if "sigma_max" in config.get("algorithm", {}):  # POEM's bonus had no bound at first
            config["algorithm"].setdefault("diversity_limit", None)
        return cls(folder, config, _result(folder))

    @property
    def identity(self) -> Identity:
        return Identity.of(self.config, self.result)

    @property
    def is_finished(self) -> bool:
        return self.result.get("status") == "finished"

    def conflicts(self, config: RunConfig) -> Changes:
        """What makes `config` another run. The budget is left to the caller."""
        changes = self.changes(config)
        chosen = _ALWAYS_GIVEN | config.given() | self.given(config) if changes else ()
        return {
            key: pair
            for key, pair in changes.items()
            if key in chosen and key not in config.budget_keys
        }

    def continued(self, config: RunConfig) -> RunConfig:
        """`config`, with this run's value for each key that the user did not give."""
        given, values = config.given() | _ALWAYS_GIVEN, _values(config)
        kept = {key: old for key, (old, _) in self.changes(config).items() if key in values}
        kept["eval.every_steps"] = self._values(config)["eval.every_steps"]
        return with_values(config, {key: kept[key] for key in kept.keys() - given})

    def changes(self, config: RunConfig) -> Changes:
        old, new = self._values(config), _values(config)
        pairs = {key: (old.get(key, ABSENT), new.get(key, ABSENT)) for key in new | old}
        return {
            k: pair for k, pair in pairs.items() if k not in records.MECHANICS and _differ(*pair)
        }

    def given(self, config: RunConfig) -> frozenset[str]:
        """The keys that this run's user chose."""
        if "given" in self.result:
            return frozenset(self.result["given"])
        # Older than that record: whatever neither a default nor a recipe of its day supplied.
        stored, defaults = self._values(config), config.defaults()
        candidates = [
            {k for k, v in stored.items() if _differ(v, (defaults | recipe).get(k, ABSENT))}
            for recipe in _recipes_of_its_day(stored)
        ]
        return frozenset(min(candidates, key=len) - {"env.simulator"})  # which `auto` chose

    def _values(self, config: RunConfig) -> dict[str, Any]:
        """A key that is newer than the run has its default, which is the old behaviour."""
        return config.defaults() | _by_key(self.config, _values(config))


def with_values(config: RunConfig, changes: Mapping[str, Any]) -> RunConfig:
    """`config` with other values under these dotted keys, and the same keys given."""
    values = config.model_dump()
    for key, value in changes.items():
        *groups, name = key.split(".")
        functools.reduce(dict.__getitem__, groups, values)[name] = value
    if values == config.model_dump():
        return config
    return RunConfig.parse(values).with_given(config.given())


def describe(changes: Changes, most: int = 8) -> list[str]:
    sides = zip(*changes.values(), strict=True)
    old, new = (records.flatten(dict(zip(changes, side, strict=True))) for side in sides)
    pairs = {key: (old.get(key, ABSENT), new.get(key, ABSENT)) for key in new | old}
    lines = [f"  {key}: {a} there, {b} here" for key, (a, b) in pairs.items() if _differ(a, b)]
    return lines[:most] + [f"  and {len(lines) - most} more"] * (len(lines) > most)


def _result(folder: Path) -> dict[str, Any]:
    if (folder / records.RESULT).exists():
        with suppress(records.Damaged):
            return records.read_result(folder)
    if not any((folder / name).exists() for name in records.CHECKPOINTS):
        return {}
    from rlx.run import checkpoints  # imports torch, which only this rare case needs

    return checkpoints.newest_first(folder)[0].get("identity", {})


def _values(config: RunConfig) -> dict[str, Any]:
    return _by_key(config.model_dump(), {key: None for key, *_ in config.leaves()})


def _by_key(config: Mapping[str, Any], keys: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattened no further than `keys`, so that `env.kwargs` stays one value."""
    flat: dict[str, Any] = {}
    for name, value in config.items():
        if isinstance(value, Mapping) and prefix + name not in keys:
            flat |= _by_key(value, keys, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _differ(old: Any, new: Any) -> bool:
    if comparable(old) == comparable(new):
        return False
    with suppress(redaction.MissingSecret):  # one side may spell out what the other refers to
        return comparable(redaction.reveal(old)) != comparable(redaction.reveal(new))
    return True


def _recipes_of_its_day(stored: Mapping[str, Any]) -> list[dict[str, Any]]:
    def of(family: str) -> list[dict[str, Any]]:
        by_env = _released_recipes()[family]
        return [_by_key(each, stored) for each in by_env.get(stored.get("env.name"), by_env["any"])]

    if "algorithm.population" in stored:
        return of("ga")
    additions = of("poem") if "algorithm.sigma_max" in stored else [{}]
    return [recipe | addition for recipe in of("ppo") for addition in additions]


@functools.cache
def _released_recipes() -> dict[str, Any]:
    return records.from_yaml((resources.files("rlx.run") / "released_recipes.yaml").read_bytes())
