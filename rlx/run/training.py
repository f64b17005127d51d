"""Trains one run in its folder, from the start or from where it stopped."""

import logging
import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, NoReturn

import torch
from tqdm import tqdm

from rlx import records
from rlx.agent import Agent
from rlx.config import RunConfig
from rlx.config.base import locate
from rlx.errors import Interrupted, RlxError, TrainingError
from rlx.fingerprint import note_imports
from rlx.learner import Episodes, Learner
from rlx.redaction import redact
from rlx.run import checkpoints, logs, process, successor
from rlx.run.curve import Curve
from rlx.run.default_recipe import with_default_recipe
from rlx.run.folder import Plan, locked, plan_run, write_config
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
    """Train, evaluate, and return the content of result.json.

    The default recipe fills in the settings that `config` was not given.
    """
    with process.own_generators():  # the env that is asked for its spaces may draw from them
        config = with_default_recipe(config)
    return train_as_it_is(config, folder, quiet, observer)


def train_as_it_is(
    config: RunConfig, folder: str | Path, quiet: bool = False, observer: Observer | None = None
) -> dict[str, Any]:
    """For a config that already holds its recipe."""
    folder = Path(folder)
    if config.device == "cuda" and not torch.cuda.is_available():
        raise RlxError("device=cuda, but torch finds no GPU. Use device=auto or device=cpu.")
    with locked(folder), process.limited_threads(config.threads), process.own_generators():
        successor.promote(folder)
        plan = plan_run(config, folder)
        for notice in plan.notices:
            log.warning("%s", notice)
        if not (plan.stored and plan.stored.is_finished):
            _carry_out(plan, folder, folder, quiet, observer)
        elif plan.action == "accept":
            records.write_result(folder, plan.stored.result | plan.identity())
        elif plan.action != "skip":
            later = successor.begin(plan, folder)
            _carry_out(later, folder / records.NEXT, folder, quiet, observer)
            successor.promote(folder)
        return records.read_result(folder)


def _carry_out(
    plan: Plan, folder: Path, home: Path, quiet: bool, observer: Observer | None
) -> None:
    config = plan.config
    checkpoint = None if plan.action in ("start", "redo") else _last_good_checkpoint(folder)
    process.seed_globals(config.seed, 0, may_start_gpu=True)
    learner = locate(config.algorithm.learner, "algorithm.learner")(config)
    note_imports()
    with ExitStack() as envs:
        envs.enter_context(closing(learner))
        _Run(learner, plan, folder, home, checkpoint).complete(envs.close, quiet, observer)


def _last_good_checkpoint(folder: Path) -> checkpoints.Checkpoint:
    whole = checkpoints.newest_first(folder)
    if not whole:
        raise RlxError(f"{folder} cannot go on: it has logs but no {records.CHECKPOINT}.")
    if len(whole) < sum((folder / name).exists() for name in records.CHECKPOINTS):
        log.warning("One checkpoint in %s is damaged. Going on from the other.", folder)
    return logs.first_reached(folder, whole)


class _Run:
    """`home` is the folder that the user named. The run is trained there, or in its `next/`."""

    def __init__(
        self,
        learner: Learner,
        plan: Plan,
        folder: Path,
        home: Path,
        checkpoint: checkpoints.Checkpoint | None,
    ) -> None:
        self.learner, self.config, self.identity = learner, plan.config, plan.identity()
        self.folder, self.home = folder, home
        self.seconds = 0.0
        self.recent_returns: list[float] = []
        self.signals: list[int] = []
        self.is_new = checkpoint is None
        if checkpoint:
            self.restore(checkpoint)
            # Before the config: a crash must not leave a raised budget without its record.
            self.record("running")
        elif plan.stored:
            successor.clear(folder)
        write_config(self.config, folder)
        self.logs = logs.Logs(folder, checkpoint)
        self.curve = Curve(self.config, folder, self.logs, learner.env_steps)

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        learner = self.learner
        learner.env_steps, learner.episodes = checkpoint["env_steps"], checkpoint["episodes"]
        learner.load_state_dict(checkpoint["learner"])
        self.seconds, self.recent_returns = (
            checkpoint["train_seconds"],
            checkpoint["recent_returns"],
        )
        log.info("Resuming %s from step %s.", self.home, f"{learner.env_steps:,}")
        # What happened after the checkpoint is undone, but a raised budget stays raised.
        history = [
            event | {"env_steps": min(event["env_steps"] or 0, learner.env_steps)}
            for event in self.identity["history"]
        ]
        before = checkpoint["learner"].get("episodes_restarted", 0)
        restart = {"event": "restarted", "env_steps": learner.env_steps}
        if learner.summary().get("episodes_restarted", 0) > before and restart not in history:
            history.append(restart)
        self.identity["history"] = history

    def complete(
        self, close_envs: Callable[[], None], quiet: bool, observer: Observer | None
    ) -> None:
        with closing(self.logs), closing(self.curve):
            try:
                with deferred_signals(quiet) as self.signals:
                    if self.is_new:
                        self.record("running")
                        self.save()
                    self.loop(quiet, observer)
                    self.learner.finish(self.folder)
                    self.save()
                    self.stop_if_asked()
                with immediate_signals():
                    close_envs()  # evaluation may need the simulator that they hold
                    self.conclude()
            except KeyboardInterrupt:
                self.record("interrupted")
                raise
            except Exception as error:
                self.fail(error)

    def fail(self, error: Exception) -> NoReturn:
        kept = f"The last good checkpoint is kept in {self.folder}."
        message = str(error) if isinstance(error, RlxError) else repr(error)
        with suppress(OSError):  # the disk may be what failed
            self.record("interrupted" if any(self.signals) else "failed", error=redact(message))
        if any(self.signals):  # a scheduler signals every process, the env's simulator too
            stop = f"Stopped before it could save: {redact(message)}\n{kept}"
            raise Interrupted(stop, self.signals[0]) from None
        if isinstance(error, TrainingError):
            raise TrainingError(f"{error}\n{kept}") from None
        raise error

    def loop(self, quiet: bool, observer: Observer | None) -> None:
        learner, every = self.learner, self.config.checkpoint.every_steps
        saved_steps, saved_at = learner.env_steps, time.monotonic()
        with _progress_bar(self.config, learner.progress(), quiet) as bar:
            origin = self.clock() - self.seconds
            while learner.progress() < 1:
                if self.curve.is_due(learner.env_steps):
                    paused = self.clock()
                    self.curve.add(learner.env_steps, learner.agent())
                    origin += self.clock() - paused
                process.seed_globals(self.config.seed, learner.env_steps)
                metrics, episodes = learner.iterate()
                row = self.row(episodes, self.clock() - origin) | metrics
                self.logs.add(row, episodes)
                self.seconds = self.clock() - origin
                if every:
                    is_due = learner.env_steps // every > saved_steps // every
                else:
                    is_due = time.monotonic() - saved_at >= CHECKPOINT_SECONDS
                if observer and observer(row, learner.progress()):
                    self.signals.append(0)
                if is_due or self.signals:
                    self.save()
                    self.stop_if_asked()
                    self.record("running")
                    saved_steps, saved_at = learner.env_steps, time.monotonic()
                status = f"{learner.env_steps:,} steps, return {row['return_mean']:.4g}"
                bar.set_postfix_str(status, refresh=False)
                bar.update(min(learner.progress(), 1) - bar.n)
            self.seconds = self.clock() - origin

    def clock(self) -> float:
        return time.perf_counter() - self.learner.build_seconds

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

    def stop_if_asked(self) -> None:
        if self.signals:
            raise Interrupted(
                f"Stopped at step {self.learner.env_steps:,} and saved. To go on, run the same "
                f"command with hydra.run.dir={self.home}",
                self.signals[0] or signal.SIGINT,
            )

    def save(self) -> None:
        learner = self.learner
        checkpoint = {
            "env_steps": learner.env_steps,
            "episodes": learner.episodes,
            "train_seconds": self.seconds,
            "recent_returns": self.recent_returns,
            "log_sizes": self.logs.sync(),
            "identity": self.identity | {"env_steps": learner.env_steps},  # if result.json is lost
            "learner": learner.state_dict(),
            "agent": learner.agent().state_dict(),
        }
        checkpoints.save(self.folder, checkpoint)

    def conclude(self) -> None:
        from rlx.run import pictures  # only now, so that training does not wait for Matplotlib

        # As `rlx-evaluate` will find it: on the CPU, and from the stored form.
        agent = Agent.from_state_dict(self.learner.agent().state_dict())
        evaluation = evaluate_agent(agent, self.config.env, self.config.eval, self.config.seed)
        evaluation.write(self.folder / records.EVALUATION)
        self.curve.complete(self.learner.env_steps, evaluation)
        config = self.config
        title = f"{config.algorithm.name} on {config.env.name}, seed {config.seed}"
        pictures.draw(self.folder, title, self.learner.diagnostics)
        self.record("finished", evaluation)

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
            **self.identity,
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
