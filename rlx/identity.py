"""What makes two runs the same run: their settings, the user's code and their history."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from rlx import records, redaction

type Code = Mapping[str, str]  # a digest for each of the user's files


def settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The dotted keys that define a run, as they are compared and shown."""
    return {key: comparable(value) for key, value in records.settings(config).items()}


def comparable(value: Any) -> Any:
    """Neither a password nor the kind of a sequence makes another run."""
    if isinstance(value, list | tuple):
        return list(map(comparable, value))
    if isinstance(value, Mapping):
        return {key: comparable(item) for key, item in value.items()}
    return redaction.without_passwords(value)


def changed_files(one: Code | None, other: Code | None) -> list[str]:
    """None are named if either side's code is unknown."""
    if one is None or other is None:
        return []
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))


@dataclass(frozen=True)
class Identity:
    settings: Mapping[str, Any]
    code: Code | None = None  # None: stored before code was recorded
    # Each has `event` and `env_steps`. docs/run-folder.md lists them.
    history: Sequence[Mapping[str, Any]] = ()
    defaults: frozenset[str] = field(default_factory=frozenset)  # keys at their class's default

    @classmethod
    def of(cls, config: Mapping[str, Any], result: Mapping[str, Any]) -> Self:
        """From the contents of config.yaml and result.json."""
        history = tuple(result.get("history", ()))
        if "history" not in result and result.get("episodes_restarted"):
            history = ({"event": "restarted", "env_steps": None},)
        defaults = frozenset(result.get("defaults", ()))
        return cls(settings(config), result.get("code"), history, defaults)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.of(records.read_config(folder), records.read_result(folder))

    def events(self, kind: str) -> list[Mapping[str, Any]]:
        return [entry for entry in self.history if entry["event"] == kind]

    @property
    def code_is_known(self) -> bool:
        return self.code is not None and not self.events("code_unknown")

    @property
    def extended_at(self) -> tuple[str, ...]:
        """The earlier budgets that left a mark, such as `steps=4096`. Runs pool if these are equal.

        Without a schedule, an extended run has the weights of one that got its budget at once.
        """
        is_scheduled = (
            not str(self.settings.get("algorithm.learner")).startswith("rlx.")  # it may be
            or self.settings.get("algorithm.log_std_final") is not None
            or any(k.endswith("_schedule") and v != "constant" for k, v in self.settings.items())
        )
        budgets = [entry["from"] for entry in self.events("extended") if is_scheduled]
        return tuple(" ".join(f"{k}={v}" for k, v in budget.items()) for budget in budgets)


def with_later_keys(identities: Sequence[Identity]) -> list[Identity]:
    """The same runs, where one that is older than a key has that key's default."""
    defaults: dict[Any, dict[str, Any]] = {}
    for run in identities:
        defaults.setdefault(run.settings.get("algorithm.learner"), {}).update(
            {key: run.settings[key] for key in run.defaults if key in run.settings}
        )
    shared = {
        key: value
        for own in defaults.values()
        for key, value in own.items()
        if not key.startswith("algorithm.")
    }
    completed = []
    for run in identities:
        known = shared | defaults[run.settings.get("algorithm.learner")]
        later = {key: value for key, value in known.items() if key not in run.settings}
        completed.append(copy.replace(run, settings={**run.settings, **later}))
    return completed
