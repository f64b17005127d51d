"""Loads and scores stored runs."""

import hashlib
import logging
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlx import evaluation, records, seeding
from rlx.agent import Agent
from rlx.config import EnvConfig, EvalConfig
from rlx.errors import RlxError
from rlx.fingerprint import fingerprint
from rlx.run import checkpoints, process
from rlx.run.tables import csv_bytes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    outcomes: list[evaluation.Outcome]

    @property
    def returns(self) -> list[float]:
        return [outcome.total for outcome in self.outcomes]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.returns)

    @property
    def std(self) -> float:
        return statistics.pstdev(self.returns)

    @property
    def capped(self) -> int:
        return sum(outcome.capped for outcome in self.outcomes)

    def write(self, path: Path) -> None:
        rows = [(index, *outcome) for index, outcome in enumerate(self.outcomes)]
        with records.atomic_write(path) as file:
            file.write(csv_bytes([("episode", "seed", "return", "length", "capped"), *rows]))


def load(folder: str | Path) -> Agent:
    """A finished run's final policy, or that of an unfinished one's newest whole checkpoint."""
    folder = Path(folder)
    result = _result(folder)
    if result.get("status") == "finished":
        return Agent.from_state_dict(_final_checkpoint(folder, result)["agent"])
    whole = checkpoints.newest_first(folder)
    if not whole:
        raise RlxError(f"{folder} is not a run folder: it has no {records.CHECKPOINT}.")
    step = f"{whole[0]['env_steps']:,}"
    log.warning("%s does not hold a finished result. This is its policy at step %s.", folder, step)
    return Agent.from_state_dict(whole[0]["agent"])


def is_final(checkpoint: checkpoints.Checkpoint, result: Mapping[str, Any]) -> bool:
    weights = checkpoint["agent"]["weights"].numpy()  # an Agent would import the user's model
    return hashlib.sha256(weights.tobytes()).hexdigest() == result["weights_sha256"]


def _final_checkpoint(folder: Path, result: Mapping[str, Any]) -> checkpoints.Checkpoint:
    reason = f"{folder / records.CHECKPOINT} is missing, damaged or another run's."
    try:
        for checkpoint in checkpoints.newest_first(folder):
            if is_final(checkpoint, result):
                return checkpoint
    except records.Damaged as error:
        reason = str(error)
    raise RlxError(
        f"{reason}\nNo checkpoint has the weights_sha256 in {records.RESULT}. To repair the run, "
        "repeat its training command on this folder."
    )


def _result(folder: Path) -> dict[str, Any]:
    return records.read_result(folder) if (folder / records.RESULT).exists() else {}


def evaluate(
    folder: str | Path,
    episodes: int | None = None,
    watch: evaluation.Watcher | None = None,
    render: bool = False,
    agent: Agent | None = None,
) -> Evaluation:
    """Score a stored run on its own evaluation seeds. More episodes go on with the same series."""
    # Only these parts are read, so the learner's code need not be at hand.
    config = records.read_config(Path(folder))
    env = EnvConfig.parse(config.get("env", {}), "env.")
    override = {} if episodes is None else {"episodes": episodes}
    settings = EvalConfig.parse(config.get("eval", {}) | override, "eval.")
    trained_with = _result(Path(folder)).get("code") or {}
    model = [config.get("algorithm", {}).get(key) for key in ("encoder", "model", "distribution")]
    code = fingerprint([env.kwargs, env.wrappers, model], env.id)
    if edited := [name for name in code if trained_with.get(name, code[name]) != code[name]]:
        log.warning("%s changed since this run was trained.", ", ".join(edited))
    return evaluate_agent(agent or load(folder), env, settings, config["seed"], watch, render)


def evaluate_agent(
    agent: Agent,
    env: EnvConfig,
    settings: EvalConfig,
    seed: int,
    watch: evaluation.Watcher | None = None,
    render: bool = False,
) -> Evaluation:
    seeds = seeding.evaluation_seeds(seed, settings.episodes)
    with process.limited_threads(1), process.own_generators():
        process.seed_globals(seeds[0], 0)
        return Evaluation(evaluation.evaluate(agent, env, seeds, settings.max_steps, watch, render))
