"""Choosing and renaming groups."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from rlx.analysis.groups import Group, bucket
from rlx.errors import RlxError, suggestion


def select(groups: Sequence[Group], only: Sequence[str], drop: Sequence[str]) -> list[Group]:
    """Each pattern is an env, an algorithm or a label, and may hold `*` and `?`."""
    for pattern in (*only, *drop):
        _check_found(pattern, groups)
    kept = [g for g in groups if not any(_matches(p, (*_envs(g), *_names(g))) for p in drop)]
    for names in (_envs, _names):
        if patterns := [p for p in only if any(_matches(p, names(group)) for group in groups)]:
            kept = [group for group in kept if any(_matches(p, names(group)) for p in patterns)]
    return kept


def rename(groups: Sequence[Group], names: Mapping[str, str]) -> list[Group]:
    """Each old name is an env, a label, or an algorithm, whose labels keep their settings."""
    for old in names:
        _check_found(old, groups, is_pattern=False)
    renamed = []
    for group in groups:
        label = names.get(group.algorithm, group.algorithm) + group.label[len(group.algorithm) :]
        label = names.get(group.label, names.get(group.caption, label))
        env = names.get(group.first.env, group.first.env) + group.env[len(group.first.env) :]
        renamed.append(copy.replace(group, env=names.get(group.env, env), label=label))
    for (env, label), alike in bucket(renamed, lambda group: (group.env, group.label)).items():
        if len(alike) > 1:
            raise RlxError(
                f"Renaming gives {len(alike)} groups on {env} the name '{label}'. "
                "Runs that differ in more than their seed are never pooled."
            )
    return renamed


def _envs(group: Group) -> tuple[str, ...]:
    return group.env, group.first.env


def _names(group: Group) -> tuple[str, ...]:
    return group.label, group.caption, group.algorithm


def _matches(pattern: str, names: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def _check_found(pattern: str, groups: Sequence[Group], is_pattern: bool = True) -> None:
    names = {name for group in groups for name in (*_envs(group), *_names(group))}
    if not (_matches(pattern, names) if is_pattern else pattern in names):
        raise RlxError(f"No env or algorithm is called '{pattern}'.{suggestion(pattern, names)}")
