"""Pooling runs that differ only in their seed, under labels that say what else differs."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rlx.analysis.runs import RLX, LeftOut, Run
from rlx.analysis.stats import Floats

LONGEST_SETTINGS = 40  # characters in a label
# Labels, and the seed.
NAMES = ("seed", "env.name", "algorithm.name")
# Choices of training: scores and steps count the same under any of them.
NOT_THE_TASK = ("env.num_envs", "env.action_repeat", "env.simulator")
EXTENDED = "extended from"
CREDENTIAL = re.compile(r"(?i)(token|secret|passw(or)?d|api_?key|credentials?)$")

type Traits = Mapping[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """The seeds of one algorithm, with one set of settings and one version of code, on one env."""

    env: str
    label: str
    algorithm: str
    swept: Traits  # what tells it from other groups of its algorithm on this env
    task: Traits  # what tells its env from others of the same name
    runs: Sequence[Run]
    failed: Sequence[Run] = ()  # the seeds that have no result

    @property
    def first(self) -> Run:
        """A run to read the group's settings from."""
        return (self.runs or self.failed)[0]

    @property
    def caption(self) -> str:
        return caption(self.label)

    @property
    def scores(self) -> Floats:
        return np.array([run.score for run in self.runs])

    @property
    def episode_returns(self) -> Floats:
        return np.concatenate([[], *(run.episode_returns for run in self.runs)])

    @property
    def env_steps(self) -> float:
        return float(np.mean([run.env_steps for run in self.runs] or np.nan))

    def __repr__(self) -> str:
        return f"<Group: {self.label} on {self.env}, {len(self.runs)} seeds>"


def group_runs(runs: Iterable[Run]) -> tuple[list[Group], list[LeftOut]]:
    """The groups in the order first met, and the runs that repeat a seed of their group."""
    groups, repeats = [], []
    for env, env_runs in bucket(runs, lambda run: run.env).items():
        tasks = _split(env_runs, _task)
        env_labels = _labels(env, [task for task, _ in tasks])
        for env_label, (task, task_runs) in zip(env_labels, tasks, strict=True):
            for algorithm, same_name in bucket(task_runs, lambda run: run.algorithm).items():
                for label, swept, members in _variants(algorithm, same_name):
                    kept, failed, repeated = _one_run_a_seed(members)
                    groups.append(Group(env_label, label, algorithm, swept, task, kept, failed))
                    repeats += repeated
    return groups, repeats


def caption(label: str) -> str:
    """A label as figures and rounded tables give it."""
    return re.sub(r"(?<=[( ])algorithm\.", "", label)


def bucket[T, Key: Hashable](items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    buckets = defaultdict(list)
    for item in items:
        buckets[key(item)].append(item)
    return dict(buckets)


def settings_text(run: Run) -> dict[str, str]:
    return _settings(run, lambda key: True)


def _settings(run: Run, considered: Callable[[str], bool]) -> dict[str, str]:
    keys = [key for key in run.settings if key not in NAMES and considered(key)]
    return {key: _text(key, run.settings[key]) for key in keys}


def _text(key: str, value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)  # 1 and 1.0 are the same setting
    if isinstance(value, str):
        if key == "env.id":
            return value.rpartition(":")[2]  # the module only registers it
        return f"***{_digest(value)}" if CREDENTIAL.search(key) else value
    if type(value) in (int, float):
        return str(value)
    return json.dumps(value, default=str, ensure_ascii=False, sort_keys=True)


def _task(run: Run) -> Traits | None:
    if run.tool != RLX:
        return None
    return _settings(run, lambda key: key.startswith("env.") and key not in NOT_THE_TASK)


def _settings_and_history(run: Run) -> Traits:
    extended = " and ".join(run.identity.extended_at)
    return settings_text(run) | ({EXTENDED: extended} if extended else {})


def _code(run: Run) -> Traits | None:
    code = run.identity.code
    return None if code is None else {name: digest[:6] for name, digest in code.items()}


def _split(
    runs: Sequence[Run], traits_of: Callable[[Run], Traits | None]
) -> list[tuple[dict[str, str], list[Run]]]:
    """The runs by the traits in which they differ. Runs whose traits are unknown tell none."""
    traits = {run: traits_of(run) for run in runs}
    known = [each for each in traits.values() if each is not None]
    keys = dict.fromkeys(key for each in known for key in each)
    varying = [key for key in keys if len({each.get(key, "null") for each in known}) > 1]

    def values(run: Run) -> tuple[str, ...]:
        return () if (own := traits[run]) is None else tuple(own.get(k, "null") for k in varying)

    parts = bucket(runs, values)
    in_order = sorted(parts, key=lambda part: [natural_order(value) for value in part])
    return [(dict(zip(varying, part, strict=False)), parts[part]) for part in in_order]


def _variants(algorithm: str, runs: list[Run]) -> Iterator[tuple[str, Traits, list[Run]]]:
    """Runs of two tools never pool, since neither knows the other's settings."""
    kinds = bucket(runs, lambda run: (run.tool != RLX, run.tool, bool(run.tuned)))
    tools = {run.tool for run in runs}
    for (is_imported, tool, is_tuned), members in sorted(kinds.items()):
        marks = [f"source={tool}"] * (is_imported and len(tools) > 1) + ["tuned"] * is_tuned
        parts = [
            (settings | code, same_code)
            for settings, alike in _by_settings(members)
            for code, same_code in _split(alike, _code)
        ]
        labels = _labels(algorithm, [swept for swept, _ in parts], marks)
        yield from ((label, *part) for label, part in zip(labels, parts, strict=True))


def _by_settings(runs: list[Run]) -> Sequence[tuple[dict[str, str], list[Run]]]:
    """A swept recipe's name stands for all that it sets, alike on every env."""
    parts = _split(runs, _settings_and_history)
    recipes = bucket(parts, lambda part: max(run.recipe for run in part[1]))
    if "" in recipes or len(recipes) == 1:
        return parts
    return [
        ({"recipe": recipe} | settings, alike)
        for recipe in sorted(recipes, key=lambda name: (name != "plain", name))  # the baseline
        for settings, alike in _split(
            [run for _, members in recipes[recipe] for run in members], _settings_and_history
        )
    ]


def _labels(name: str, siblings: Sequence[Traits], marks: Sequence[str] = ()) -> list[str]:
    """With the keys as typed if they fit, else without their section, else with a digest."""
    whole = [", ".join(filter(None, map(_trait_text, each.items()))) for each in siblings]
    bare = [re.sub(r"(^|, )(algorithm|env\.kwargs|env)\.", r"\1", text) for text in whole]
    digests = [text and f"#{_digest(text)}" for text in whole]
    fitting = (
        texts
        for texts in (whole, bare)
        if max(map(len, texts)) <= LONGEST_SETTINGS and len(set(texts)) == len(texts)
    )
    details = [", ".join(filter(None, [*marks, text])) for text in next(fitting, digests)]
    return [f"{name} ({text})" if text else name for text in details]


def _trait_text(trait: tuple[str, str]) -> str:
    key, value = trait
    if key == EXTENDED:
        return "" if value == "null" else f"{key} {value}"
    return f"{key}={value}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def natural_order(text: str) -> tuple[float, str]:
    is_number = re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", text)
    return float(text) if is_number else np.inf, "" if text == "null" else text


def _one_run_a_seed(runs: list[Run]) -> tuple[list[Run], list[Run], list[LeftOut]]:
    kept, failed, repeats = [], [], []
    by_seed = bucket(runs, lambda run: run.seed)
    for seed in sorted(by_seed, key=natural_order):
        if finished := [run for run in by_seed[seed] if not run.problem]:
            kept.append(finished[0])
            repeats += [_repeat(run, finished[0]) for run in finished[1:]]
        else:
            failed.append(by_seed[seed][0])
    return kept, failed, repeats


def _repeat(run: Run, first: Run) -> LeftOut:
    return LeftOut(
        run.source,
        f"{run.algorithm} on {run.env} repeats seed {run.seed} of {first.source}, which counts "
        f"instead (score {run.score:g} here, {first.score:g} there).",
    )
