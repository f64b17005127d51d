"""Names a grid's run folders after what they hold."""

import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError


def budget_keys(config: RunConfig) -> list[str]:
    return ["steps", "episodes", *(f"algorithm.{key}" for key in config.algorithm.budget_keys)]


def run_folders(configs: list[RunConfig], sweep: Path) -> list[Path]:
    """The budget is no part of a name, so raising it extends the run, unless it is swept."""
    names = [_name(config) for config in configs]
    budgets = [_budget(config.model_dump(), config) for config in configs]
    swept = defaultdict(set)
    for name, budget in zip(names, budgets, strict=True):
        swept[name].add(budget)
    folders = []
    for config, name, budget in zip(configs, names, budgets, strict=True):
        usual, apart = sweep / name, sweep / f"{name}_{budget}"
        is_usual = len(swept[name]) == 1 or _stored_budget(usual, config) == budget
        folders.append(usual if is_usual and not apart.exists() else apart)
    return folders


def _name(config: RunConfig) -> str:
    # Without the defaults, so that a key which a later version adds leaves the name as it is.
    settings = records.settings(config.model_dump(exclude_defaults=True))
    for key in ("seed", *budget_keys(config)):
        settings.pop(key, None)
    identity = [config.algorithm.name, config.algorithm.learner, settings]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:8]
    return f"{safe(config.algorithm.name)}_{safe(config.env.name)}_{digest}_seed{config.seed}"


def safe(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:40].strip("-") or "x"


def _budget(values: dict[str, Any], config: RunConfig) -> str:
    flat = records.flatten(values)
    keys = [key for key in budget_keys(config) if flat.get(key)]
    return "_".join(f"{key.removeprefix('algorithm.')}{flat[key]}" for key in keys)


def _stored_budget(folder: Path, config: RunConfig) -> str | None:
    try:
        return _budget(records.read_config(folder), config)
    except RlxError:
        return None
