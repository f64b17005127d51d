"""Loads and scores stored runs."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from rlx import evaluation, records, seeding
from rlx.agent import Agent
from rlx.config import EnvConfig, EvalConfig
from rlx.errors import RlxError
from rlx.run import checkpoints, logs, process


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
            file.write(logs.csv_bytes([("episode", "seed", "return", "length", "capped"), *rows]))


def load(folder: str | Path) -> Agent:
    """The policy in a run folder's newest whole checkpoint."""
    whole = checkpoints.newest_first(Path(folder))
    if not whole:
        raise RlxError(f"{folder} is not a run folder: it has no {records.CHECKPOINT}.")
    return Agent.from_state_dict(whole[0]["agent"])


def evaluate(
    folder: str | Path,
    episodes: int | None = None,
    watch: evaluation.Watcher | None = None,
    render: bool = False,
) -> Evaluation:
    """Score a stored run on its own evaluation seeds. More episodes go on with the same series."""
    # Only these parts are read, so the learner's code need not be at hand.
    config = records.read_config(Path(folder))
    env = EnvConfig.parse(config.get("env", {}), "env.")
    override = {} if episodes is None else {"episodes": episodes}
    settings = EvalConfig.parse(config.get("eval", {}) | override, "eval.")
    return evaluate_agent(load(folder), env, settings, config["seed"], watch, render)


def evaluate_agent(
    agent: Agent,
    env: EnvConfig,
    settings: EvalConfig,
    seed: int,
    watch: evaluation.Watcher | None = None,
    render: bool = False,
) -> Evaluation:
    seeds = seeding.evaluation_seeds(seed, settings.episodes)
    process.seed_globals(seeds[0], 0)
    with process.limited_threads(1):
        return Evaluation(evaluation.evaluate(agent, env, seeds, settings.max_steps, watch, render))
