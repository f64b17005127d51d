"""Other tools' log folders: Stable-Baselines3's, RL Zoo's, and TensorBoard's such as CleanRL's."""

import copy
import json
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from rlx.analysis.env_names import env_in
from rlx.analysis.runs import Curve, Run
from rlx.identity import Identity

EVALUATIONS, MONITOR, EVENTS = "evaluations.npz", "monitor.csv", "tfevents"
EVALUATION_TAGS = ("eval/mean_reward", "eval/episodic_return", "eval/return")
EPISODE_TAG, MEAN_TAG = "charts/episodic_return", "rollout/ep_rew_mean"
SMOOTHED_EPISODES = 10  # as in progress.csv
MOST_POINTS = 2000
# These name a part of a run's output, or all the runs, and so no algorithm.
GENERIC = re.compile(
    r"(?i)(eval\w*|train|monitors?|best(_model)?|(tb_?|tensorboard_?)?(logs?)?|runs|results|outputs)"
)
SEED = re.compile(r"(?i)(?:seed|run)[_=-]?(\d+)")
LAST_NUMBER = re.compile(r"(?:^|[_-])s?(\d+)$")
# Of the recorded arguments, those that differ between seeds of one experiment.
MECHANICS = re.compile(
    r"seed|exp_name|env_id|algo|env|.*(wandb|track|cuda|device|video|_model|hf_|run_name).*"
)


def is_log(name: str) -> bool:
    return name == EVALUATIONS or name.endswith(MONITOR) or f".{EVENTS}." in name


def run_folder(log: Path, root: Path) -> Path:
    """Where the run that wrote this file is, given that tools put their logs in subfolders."""
    prefix = log.name.removesuffix(MONITOR).strip("._") if log.name.endswith(MONITOR) else ""
    folder = log.parent / prefix if prefix and not prefix.isdigit() else log.parent
    inside = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
    seeded = [each for each in inside if SEED.search(each.name)]
    return next(iter(seeded or [e for e in inside if not GENERIC.fullmatch(e.name)]), root)


def read_logs(folder: Path, root: Path, files: Sequence[Path]) -> Run:
    """The run in `folder`, named by what it recorded, or else by its path from `root`."""
    tool = "tensorboard" if all(EVENTS in file.name for file in files) else "sb3"
    recorded: dict[str, Any] = {}
    results: dict[str, Any] = {}
    try:
        recorded |= _zoo_arguments(folder)
        if events := [file for file in files if EVENTS in file.name]:
            results |= _read_events(events, recorded)
        monitors = [file for file in files if file.name.endswith(MONITOR)]
        # An evaluation env's monitor holds no training episodes.
        if monitors := [m for m in monitors if "eval" not in str(m.relative_to(folder.parent))]:
            results |= _read_monitors(monitors, recorded)
        for file in files:
            if file.name == EVALUATIONS:
                results |= _read_evaluations(file)
        if not any(len(value) for value in results.values() if value is not None):
            tags = ", ".join([*EVALUATION_TAGS, EPISODE_TAG, MEAN_TAG])
            raise ValueError("it has no returns" + (f" (the tags {tags})" if events else ""))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, yaml.YAMLError) as error:
        results = {"problem": f"{folder} cannot be read: {error}"}
    settings = {key: value for key, value in recorded.items() if not MECHANICS.fullmatch(key)}
    run = Run(folder, *_names(folder, root, recorded), identity=Identity(settings), tool=tool)
    run = copy.replace(run, **results)
    ends = [curve.x[-1] for curve in (run.curve, run.evaluation_curve) if curve]
    score = float(run.episode_returns.mean()) if len(run.episode_returns) else math.nan
    return copy.replace(run, score=score, env_steps=max(ends, default=math.nan))


def _names(folder: Path, root: Path, recorded: dict[str, Any]) -> tuple[str, str, str]:
    if cleanrl := re.fullmatch(r"(.+)__(.+)__(\d+)__\d+", folder.name):
        recorded = dict(zip(("env_id", "algo", "seed"), cleanrl.groups(), strict=True)) | recorded
    parts, below = list(folder.absolute().parts[1:]), len(folder.relative_to(root).parts)
    in_path = env_in(reversed(parts[-below - 2 :]))
    parts = [part.replace(in_path, "") for part in parts]
    seed = folder.name
    for place in range(-1, -below - 2, -1):
        if found := SEED.search(parts[place]) or LAST_NUMBER.search(parts[place]):
            seed, parts[place] = str(int(found[1])), parts[place].replace(found[0], "")
            break
    parts = [re.sub(r"([_.-])[_.-]+", r"\1", part).strip("_.- ") for part in parts]
    parts = ["" if GENERIC.fullmatch(part) else part for part in parts]
    name = "/".join(filter(None, parts[len(parts) - below :]))
    name = name or next(filter(None, reversed(parts)), "other")
    return (
        str(recorded.get("algo") or recorded.get("exp_name") or name),
        str(recorded.get("env_id") or recorded.get("env") or in_path),
        str(recorded.get("seed", seed)),
    )


def _zoo_arguments(folder: Path) -> dict[str, Any]:
    def read(path: Path) -> dict[str, Any]:
        # The base loader builds no objects. A dumped OrderedDict is a list that holds its items.
        stored = yaml.load(path.read_bytes(), yaml.CBaseLoader)
        return dict(stored[0] if isinstance(stored, list) else stored or {})

    for path in folder.glob("*/args.yml"):
        arguments, config = read(path), path.with_name("config.yml")
        kept = ("algo", "env", "seed", "n_timesteps", "env_kwargs")
        given = {k: v for k, v in arguments.items() if k in kept and v not in ("null", "-1")}
        return (read(config) if config.exists() else {}) | given
    return {}


def _read_evaluations(path: Path) -> dict[str, Any]:
    with np.load(path) as stored:
        steps, returns = stored["timesteps"], stored["results"].astype(float)
    returns = returns.reshape(len(steps), -1)
    return {"evaluation_curve": Curve.of(steps, returns.mean(1)), "episode_returns": returns[-1]}


def _read_monitors(paths: Sequence[Path], recorded: dict[str, Any]) -> dict[str, Any]:
    """The episodes of all of a vector env's copies, in the order that they ended."""
    tables = []
    for path in paths:
        with path.open(encoding="utf-8") as file:
            about = json.loads(file.readline().removeprefix("#"))
            table = pd.read_csv(file, usecols=["r", "l", "t"], dtype=float)
        tables.append(table.assign(t=table["t"] + about["t_start"]))
        if about.get("env_id") not in (None, "None"):
            recorded.setdefault("env_id", about["env_id"])
    episodes = pd.concat(tables).sort_values("t", kind="stable")
    return {"curve": _smoothed(episodes["l"].cumsum(), episodes["r"])}


def _read_events(paths: Sequence[Path], recorded: dict[str, Any]) -> dict[str, Any]:
    points = defaultdict(list)
    for step, value in _summaries(paths):
        if value.tag.startswith("hyperparameters") and value.tensor.string_val:
            rows = re.findall(r"(?m)^\|(\w+)\|(.*)\|$", value.tensor.string_val[0].decode())
            recorded |= {key: text for key, text in rows if key != "param"}
        elif value.tag in (*EVALUATION_TAGS, EPISODE_TAG, MEAN_TAG):
            tensor = value.tensor
            held = tensor.float_val or np.frombuffer(tensor.tensor_content, "<f4")
            points[value.tag].append((step, held[0] if len(held) else value.simple_value))
    series = {tag: np.array(pairs, dtype=float).T for tag, pairs in points.items()}
    results: dict[str, Any] = {}
    if EPISODE_TAG in series:
        results["curve"] = _smoothed(*series[EPISODE_TAG])
    elif MEAN_TAG in series:
        results["curve"] = Curve.of(*series[MEAN_TAG])
    for steps, returns in [series[tag] for tag in EVALUATION_TAGS if tag in series][:1]:
        if np.array_equal(steps, np.arange(len(steps))):  # CleanRL numbers its final episodes so
            return results | {"episode_returns": returns}
        means = pd.Series(returns).groupby(steps).mean()
        results["evaluation_curve"] = Curve.of(means.index, means)
        results["episode_returns"] = returns[steps == steps.max()]
    return results


def _summaries(paths: Sequence[Path]) -> Iterator[tuple[int, Any]]:
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    for path in sorted(paths):
        for event in LegacyEventFileLoader(str(path)).Load():
            yield from ((event.step, value) for value in event.summary.value)


def _smoothed(steps: Any, returns: Any) -> Curve | None:
    means = pd.Series(np.asarray(returns)).rolling(SMOOTHED_EPISODES, min_periods=1).mean()
    kept = np.unique(np.linspace(0, len(means) - 1, min(len(means), MOST_POINTS)).astype(int))
    return Curve.of(np.asarray(steps)[kept], means.to_numpy()[kept])
