"""Names a grid's run folders after what they hold, and finds those of earlier commands."""

import functools
import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlx import identity, records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.run.continuation import StoredRun, with_values

_RUN_FOLDER = re.compile(r"(?P<stem>.+_[0-9a-f]{8})_seed\d+(?P<budget>_.+)?")


def placed(configs: list[RunConfig], sweep: Path) -> list[tuple[RunConfig, Path]]:
    """Each config as it will be run, and its folder.

    The budget is no part of a name, so raising it extends the run, unless it is swept.
    """
    earlier = _EarlierArms(sweep)
    named = [earlier.join(config) for config in configs]
    budgets = [_budget(config.model_dump(), config) for config, _ in named]
    swept = defaultdict(set)
    for (_, name), budget in zip(named, budgets, strict=True):
        swept[name].add(budget)
    places = []
    for (config, name), budget in zip(named, budgets, strict=True):
        usual, apart = sweep / name, sweep / f"{name}_{budget}"
        is_usual = len(swept[name]) == 1 or _stored_budget(usual, config) == budget
        places.append((config, usual if is_usual and not apart.exists() else apart))
    return places


def stem(config: RunConfig) -> str:
    """What the folders of an arm's seeds begin with."""
    # Without the defaults, so that a key which a later version adds leaves the name as it is.
    settings = identity.settings(config.model_dump(exclude_defaults=True))
    for key in ("seed", *config.budget_keys):
        settings.pop(key, None)
    defining = [config.algorithm.name, config.algorithm.learner, settings]
    digest = hashlib.sha256(json.dumps(defining, sort_keys=True).encode()).hexdigest()[:8]
    return f"{safe(config.algorithm.name)}_{safe(config.env.name)}_{digest}"


def stem_of(folder: Path) -> str | None:
    name = _RUN_FOLDER.fullmatch(folder.name)
    return name["stem"] if name else None


def safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:40].strip("-") or "x"


class _EarlierArms:
    """New seeds take an earlier arm's settings, even if a recipe has changed since."""

    def __init__(self, sweep: Path) -> None:
        self._folders: dict[str, Path] = {}
        for config in sorted(sweep.glob(f"*/{records.CONFIG}"), key=lambda path: len(str(path))):
            if name := stem_of(config.parent):
                self._folders.setdefault(name, config.parent)
        self._read = functools.cache(StoredRun.read)
        self._found: dict[str, StoredRun | None] = {}

    def join(self, config: RunConfig) -> tuple[RunConfig, str]:
        own = stem(config)
        if own not in self._found:
            self._found[own] = self._find(config, own)
        if not (run := self._found[own]):
            return config, f"{own}_seed{config.seed}"
        continued = run.continued(config)
        if not re.search(r"_seed\d+$", run.folder.name):  # its budget is one of several
            flat = records.flatten(config.model_dump())
            continued = with_values(continued, {key: flat[key] for key in config.budget_keys})
        return continued, f"{stem_of(run.folder)}_seed{config.seed}"

    def _find(self, config: RunConfig, own: str) -> StoredRun | None:
        namesakes = [name for name in self._folders if name[:-8] == own[:-8]]
        for name in [own] if own in namesakes else namesakes:
            with suppress(RlxError):  # a damaged run is reported when its own turn comes
                run = self._read(self._folders[name])
                if not run.conflicts(config).keys() - {"seed"}:
                    return run
        return None


def _budget(values: Mapping[str, Any], config: RunConfig) -> str:
    flat = records.flatten(values)
    keys = [key for key in config.budget_keys if flat.get(key)]
    return "_".join(f"{key.removeprefix('algorithm.')}{flat[key]}" for key in keys)


def _stored_budget(folder: Path, config: RunConfig) -> str | None:
    try:
        return _budget(records.read_config(folder), config)
    except RlxError:
        return None
