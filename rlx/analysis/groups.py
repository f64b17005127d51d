"""Pooling runs that differ only in their seed, under labels that say what else differs."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rlx.analysis.runs import LeftOut, Run
from rlx.analysis.stats import Floats

T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Group:
    """The seeds of one algorithm, with one set of settings, on one env."""

    env: str
    algorithm: str
    swept: Mapping[str, str]
    runs: Sequence[Run]

    @property
    def label(self) -> str:
        return _label(self.algorithm, self.swept)

    @property
    def scores(self) -> Floats:
        return np.array([run.score for run in self.runs])

    @property
    def episode_returns(self) -> Floats:
        return np.concatenate([run.episode_returns for run in self.runs])

    @property
    def env_steps(self) -> float:
        return float(np.mean([run.result.get("env_steps", np.nan) for run in self.runs]))


def group_runs(runs: Iterable[Run]) -> tuple[list[Group], list[LeftOut]]:
    """The groups in the order first met, and the runs that repeat a seed of their group."""
    groups, repeats = [], []
    for env, env_runs in bucket(runs, lambda run: run.env).items():
        for task, task_runs in _split(env_runs, _changes_task):
            for algorithm, same_name in bucket(task_runs, lambda run: run.algorithm).items():
                for swept, members in _split_variants(same_name):
                    by_seed = bucket(members, lambda run: run.seed)
                    kept = [by_seed[seed][0] for seed in sorted(by_seed, key=_natural_order)]
                    groups.append(Group(_label(env, task), algorithm, swept, kept))
                    for first, *others in by_seed.values():
                        repeats += [_repeat(run, first) for run in others]
    return groups, repeats


def bucket[T, Key: Hashable](items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    buckets = defaultdict(list)
    for item in items:
        buckets[key(item)].append(item)
    return dict(buckets)


def setting_text(run: Run, key: str) -> str:
    value = run.settings.get(key)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # 1 and 1.0 are the same setting
    if isinstance(value, str):
        return value
    return json.dumps(value, default=str, ensure_ascii=False, sort_keys=True)


def varying_settings(runs: Sequence[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    known = [run for run in runs if not run.from_csv]
    return [key for key in keys if len({setting_text(run, key) for run in known}) > 1]


def _changes_task(key: str) -> bool:
    """Copies and action repeat are choices of training: scores and steps count the same."""
    return key.startswith("env.") and key not in ("env.num_envs", "env.action_repeat")


def _split(
    runs: list[Run], considered: Callable[[str], bool] = lambda key: True
) -> Iterator[tuple[dict[str, str], list[Run]]]:
    keys = list(filter(considered, varying_settings(runs)))
    parts = bucket(
        runs, lambda run: () if run.from_csv else tuple(setting_text(run, k) for k in keys)
    )
    for values in sorted(parts, key=lambda values: [_natural_order(v) for v in values]):
        yield dict(zip(keys, values, strict=False)), parts[values]


def _split_variants(runs: list[Run]) -> Iterator[tuple[dict[str, str], list[Run]]]:
    """A CSV file's settings are unknown, so its runs never join those of run folders."""
    imported = [run for run in runs if run.from_csv]
    own = [run for run in runs if not run.from_csv]
    yield from _split(own)
    if imported:
        yield {"source": "csv"} if own else {}, imported


def _label(name: str, swept: Mapping[str, str]) -> str:
    settings = ", ".join(f"{key}={value}" for key, value in swept.items())
    return f"{name} ({settings})" if settings else name


def _natural_order(text: str) -> tuple[float, str]:
    is_number = re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", text)
    return float(text) if is_number else np.inf, text


def _repeat(run: Run, first: Run) -> LeftOut:
    return LeftOut(
        run.source,
        f"{run.algorithm} on {run.env} repeats seed {run.seed} of {first.source}, which counts "
        f"instead (score {run.score:g} here, {first.score:g} there).",
    )
