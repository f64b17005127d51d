"""Trains one run in its folder, from the start or from where it stopped."""

import logging
import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from rlx import records
from rlx.agent import Agent
from rlx.config import RunConfig
from rlx.config.base import locate
from rlx.errors import Interrupted, RlxError, TrainingError
from rlx.learner import Episodes, Learner
from rlx.run import checkpoints, logs, process
from rlx.run.folder import finished_result, locked
from rlx.run.signals import deferred_signals, immediate_signals
from rlx.run.stored import Evaluation, evaluate_agent

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 30
RECENT_EPISODES = 10  # the fewest that `return_mean` averages, once there are that many

# Gets each row of progress.csv and the share of the budget spent. Returns True to stop the run.
Observer = Callable[[dict[str, float], float], bool | None]


def train(
    config: RunConfig, folder: str | Path, quiet: bool = False, observer: Observer | None = None
) -> dict[str, Any]:
    """Train, evaluate, and return the content of result.json."""
    folder = Path(folder)
    if config.device == "cuda" and not torch.cuda.is_available():
        raise RlxError("device=cuda, but torch finds no GPU. Use device=auto or device=cpu.")
    with locked(folder), process.limited_threads(config.threads):
        if result := finished_result(config, folder):
            return result
        checkpoint = _last_good_checkpoint(folder)
        process.seed_globals(config.seed, 0)
        learner = locate(config.algorithm.learner, "algorithm.learner")(config)
        with closing(learner):
            return _Run(learner, folder, checkpoint).complete(quiet, observer)


def _last_good_checkpoint(folder: Path) -> checkpoints.Checkpoint | None:
    whole = checkpoints.newest_first(folder)
    for checkpoint in whole:
        if logs.reach(folder, checkpoint["log_sizes"]):
            return checkpoint
    if whole:
        raise RlxError(
            f"{folder} cannot go on: its {records.PROGRESS} or {records.EPISODES} has lost rows."
        )
    if not logs.are_empty(folder):
        raise RlxError(f"{folder} cannot go on: it has logs but no {records.CHECKPOINT}.")
    return None


class _Run:
    def __init__(
        self, learner: Learner, folder: Path, checkpoint: checkpoints.Checkpoint | None
    ) -> None:
        self.learner, self.folder, self.config = learner, folder, learner.run
        self.seconds = 0.0
        self.recent_returns: list[float] = []
        self.is_new = checkpoint is None
        if checkpoint:
            learner.env_steps, learner.episodes = checkpoint["env_steps"], checkpoint["episodes"]
            learner.load_state_dict(checkpoint["learner"])
            self.seconds = checkpoint["train_seconds"]
            self.recent_returns = checkpoint["recent_returns"]
            log.info("Resuming %s from step %s.", folder, f"{learner.env_steps:,}")
            # Before the config: a crash must not leave "finished" beside a raised budget.
            self.record("running")
        records.write_config(folder, self.config.model_dump())
        self.logs = logs.Logs(folder, checkpoint["log_sizes"] if checkpoint else {})

    def complete(self, quiet: bool, observer: Observer | None) -> dict[str, Any]:
        with closing(self.logs):
            try:
                with deferred_signals() as signals:
                    if self.is_new:
                        self.record("running")
                        self.save()
                    self.loop(signals, quiet, observer)
                    self.learner.finish(self.folder)
                    self.save()
                    self.stop_if_asked(signals)
                with immediate_signals():
                    return self.conclude()
            except KeyboardInterrupt:
                self.record("interrupted")
                raise
            except Exception as error:
                known = isinstance(error, RlxError)
                with suppress(OSError):  # the disk may be what failed
                    self.record("failed", error=str(error) if known else repr(error))
                if isinstance(error, TrainingError):
                    raise TrainingError(
                        f"{error}\nThe last good checkpoint is kept in {self.folder}."
                    ) from None
                raise

    def loop(self, signals: list[int], quiet: bool, observer: Observer | None) -> None:
        learner, every = self.learner, self.config.checkpoint.every_steps
        saved_steps, saved_seconds = learner.env_steps, self.seconds
        with _progress_bar(self.config, learner.progress(), quiet) as bar:
            origin = time.perf_counter() - self.seconds
            while learner.progress() < 1:
                process.seed_globals(self.config.seed, learner.env_steps)
                metrics, episodes = learner.iterate()
                row = self.row(episodes, time.perf_counter() - origin) | metrics
                self.logs.add(row, episodes)
                self.seconds = time.perf_counter() - origin
                if every:
                    is_due = learner.env_steps // every > saved_steps // every
                else:
                    is_due = self.seconds - saved_seconds >= CHECKPOINT_SECONDS
                if observer and observer(row, learner.progress()):
                    signals.append(0)
                if is_due or signals:
                    self.save()
                    self.stop_if_asked(signals)
                    self.record("running")
                    saved_steps, saved_seconds = learner.env_steps, self.seconds
                status = f"{learner.env_steps:,} steps, return {row['return_mean']:.4g}"
                bar.set_postfix_str(status, refresh=False)
                bar.update(min(learner.progress(), 1) - bar.n)
            self.seconds = time.perf_counter() - origin

    def row(self, episodes: Episodes, seconds: float) -> dict[str, float]:
        returns = episodes.returns
        self.recent_returns += returns[-RECENT_EPISODES:].tolist()
        del self.recent_returns[:-RECENT_EPISODES]
        if len(returns) > RECENT_EPISODES:
            mean = float(returns.mean())
        else:
            mean = sum(self.recent_returns) / (len(self.recent_returns) or math.nan)
        return {
            "env_steps": self.learner.env_steps,
            "episodes": self.learner.episodes,
            "seconds": seconds,
            "return_mean": mean,
        }

    def stop_if_asked(self, signals: list[int]) -> None:
        if signals:
            raise Interrupted(
                f"Stopped at step {self.learner.env_steps:,} and saved. To go on, run the same "
                f"command with hydra.run.dir={self.folder}",
                signals[0] or signal.SIGINT,
            )

    def save(self) -> None:
        learner = self.learner
        checkpoint = {
            "env_steps": learner.env_steps,
            "episodes": learner.episodes,
            "train_seconds": self.seconds,
            "recent_returns": self.recent_returns,
            "log_sizes": self.logs.sync(),
            "learner": learner.state_dict(),
            "agent": learner.agent().state_dict(),
        }
        checkpoints.save(self.folder, checkpoint)

    def conclude(self) -> dict[str, Any]:
        from rlx.run import pictures  # only now, so that training does not wait for Matplotlib

        # As `rlx-evaluate` will find it: on the CPU, and from the stored form.
        agent = Agent.from_state_dict(self.learner.agent().state_dict())
        evaluation = evaluate_agent(agent, self.config.env, self.config.eval, self.config.seed)
        evaluation.write(self.folder / records.EVALUATION)
        config = self.config
        title = f"{config.algorithm.name} on {config.env.name}, seed {config.seed}"
        pictures.draw(self.folder, title, self.learner.diagnostics)
        self.record("finished", evaluation)
        return records.read_result(self.folder)

    def record(self, status: str, evaluation: Evaluation | None = None, **more: Any) -> None:
        learner, config = self.learner, self.config
        result = {
            "status": status,
            **more,
            "algorithm": config.algorithm.name,
            "env": config.env.name,
            "seed": config.seed,
            "env_steps": learner.env_steps,
            "episodes": learner.episodes,
            "train_seconds": self.seconds,
            "eval_return_mean": evaluation and evaluation.mean,
            "eval_return_std": evaluation and evaluation.std,
            "eval_episodes_capped": evaluation and evaluation.capped,
            "weights_sha256": learner.agent().weights_sha256(),
            "backend": learner.backend,
            **learner.summary(),
            **process.provenance(config.env.simulator),
        }
        records.write_result(self.folder, result)


def _progress_bar(config: RunConfig, done: float, quiet: bool) -> tqdm:
    return tqdm(
        total=1.0,
        initial=min(done, 1),
        desc=f"{config.algorithm.name} on {config.env.name}",
        bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        mininterval=0.2 if sys.stderr.isatty() else 10,
        disable=quiet,
    )
