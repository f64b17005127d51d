"""One name for each env, however the results spell it: `cartpole` is `CartPole-v1`."""

import copy
import functools
import importlib.resources
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from rlx import records
from rlx.analysis.groups import Group
from rlx.analysis.runs import Run
from rlx.errors import RlxError

GYMNASIUM_ID = re.compile(r"[A-Z][A-Za-z0-9]*(?:-[A-Za-z0-9]+)*?-v\d+")
UNNAMED = "unnamed"
_CHANGES = ("env.kwargs.", "env.wrappers", "env.max_episode_steps")


def with_common_env_names(runs: Sequence[Run], env: str | None = None) -> list[Run]:
    """Runs that name no env get `env`, or else the only one that the others have."""
    named = [_true_name(run) or env or "" for run in runs]
    present = set(named)
    names: dict[str, str] = {}  # by Gymnasium id
    own = zip(named, (run.settings for run in runs), strict=True)
    for name, settings in [*_built_in().items(), *own]:
        plain_id = str(settings.get("env.id", name)).rpartition(":")[2]
        is_usual = _changes(settings) in ({}, _changes(_built_in().get(name, {})))
        if name in present and name != plain_id and is_usual:
            names.setdefault(plain_id, name)
    named = [names.get(name.rpartition(":")[2], name) for name in named]
    others = sorted(set(named) - {""})
    if "" in named and len(others) > 1:
        raise RlxError(
            f"{runs[named.index('')].source} does not name its env, and the other results have "
            f"several: {', '.join(others)}. Name it with --env."
        )
    only = others[0] if others else UNNAMED
    return [_renamed(run, name, only) for run, name in zip(runs, named, strict=True)]


def env_spellings(group: Group) -> list[str]:
    """The names under which an option or a file may refer to a group's env."""
    name = group.first.env
    env_id = group.first.settings.get("env.id") or _built_in().get(name, {}).get("env.id", name)
    built_in = [each for each, settings in _built_in().items() if settings["env.id"] == name]
    return [group.env, name, str(env_id).rpartition(":")[2], *built_in]


def env_in(names: Iterable[str]) -> str:
    """The env that the first of these file or folder names holds, if any does."""
    known = "|".join(sorted(_built_in(), key=len, reverse=True))
    for name in names:
        if found := GYMNASIUM_ID.search(name) or re.search(f"(?<![a-z])({known})(?![a-z])", name):
            return found[0]
    return ""


def _renamed(run: Run, name: str, only: str) -> Run:
    if name or only == UNNAMED:
        return copy.replace(run, env=name or only)
    caution = f"The results of {run.algorithm} name no env, and are taken to be of {only}."
    return copy.replace(run, env=only, cautions=(*run.cautions, caution))


def _true_name(run: Run) -> str:
    """A run could be stored under a built-in name after `env.id` had replaced that env."""
    usual_id = _built_in().get(run.env, {}).get("env.id")
    actual_id = run.settings.get("env.id", usual_id)
    return run.env if usual_id in (None, actual_id) else str(actual_id).rpartition(":")[2]


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        for key, value in settings.items()
        if key.startswith(_CHANGES) and value not in (None, [])
    }


@functools.cache
def _built_in() -> dict[str, dict[str, Any]]:
    files = Path(str(importlib.resources.files("rlx.conf"))).glob("env/*.yaml")
    configs = [yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in sorted(files)]
    return {env["name"]: records.flatten(env, "env.") for env in configs if env.get("name")}
