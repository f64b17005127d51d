"""A study: batches of trials, then a retest of the best few.

Trials start together, pause together to be judged, and are told to Optuna in order. What a study
finds therefore does not depend on which worker was quicker.
"""

import itertools
import json
import math
import statistics
from collections.abc import Generator
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from rlx import records
from rlx.errors import RlxError
from rlx.run.folder import finished_result
from rlx.seeding import FIRST_TUNING_SEED
from rlx.sweeps.jobs import Job, Status, pause_note
from rlx.sweeps.progress import Progress
from rlx.sweeps.tuning import scores
from rlx.sweeps.tuning.settings import MOST_SEEDS
from rlx.sweeps.tuning.storage import StoredStudy
from rlx.sweeps.tuning.suggestions import add_trial

TRIALS_BEFORE_PRUNING = 4

# Yields jobs to be run and is sent how they ended, so that several studies can share a launch.
type Steps[Result] = Generator[list[Job], dict[Path, Status], Result]
type JobsByEnv = list[list[Job]]


class Search:
    def __init__(self, stored: StoredStudy, batch: int, progress: Progress, label: str) -> None:
        self.stored, self.study, self.progress, self.label = (
            stored,
            stored.open(batch),
            progress,
            label,
        )
        self.space, self.tuning = stored.space, stored.space.tuning
        self.retested: dict[int, float] = {}  # the best trials' scores on fresh seeds

    def steps(self) -> Steps[None]:
        study, sampler = self.study, self.space.composer.master.hydra.sweeper.sampler
        batch = self.tuning.batch or study.user_attrs["batch"]
        while True:
            running = self._running()
            first = running[0].number if running else len(study.trials)
            end = min(self.tuning.trials, (first // batch + 1) * batch)
            while len(study.trials) < end and add_trial(study, self.space, sampler):
                pass
            if not self._running():
                break
            for step, share in enumerate(self.space.pauses):
                yield from self._prune(step, share)
            yield from self._conclude()
        if len(study.trials) < self.tuning.trials:
            self._say(f"The search space ran out after {len(study.trials)} trials.")
        yield from self._retest()

    def _running(self) -> list[FrozenTrial]:
        return self.study.get_trials(states=[TrialState.RUNNING])

    def _prune(self, step: int, share: float) -> Steps[None]:
        # A trial that had passed before a restart must not face its own batch's completed trials.
        waiting = [trial for trial in self._running() if trial.user_attrs.get("passed", 0) < share]
        survivors = yield from self._train(waiting, share)
        reached = {}
        for trial, jobs in survivors:
            returns = [_return_at(share, each) for each in jobs]
            if all(map(math.isfinite, returns)):  # NaN only means that no episode has ended yet
                self._report(trial, step, returns)
                reached[trial.number] = returns
        view = scores.with_one_score(self.study)
        pruner = optuna.pruners.PercentilePruner(
            100 * (1 - self.tuning.prune_below), n_startup_trials=TRIALS_BEFORE_PRUNING
        )
        for trial, _ in survivors:
            if trial.number in reached and pruner.prune(view, view.trials[trial.number]):
                outcome = f"stopped early at return {_listed(reached[trial.number])}"
                self._tell(trial, TrialState.PRUNED, outcome)
            else:
                self.stored.trial(trial.number).set_user_attr("passed", share)

    def _report(self, frozen: FrozenTrial, step: int, returns: list[float]) -> None:
        trial = self.stored.trial(frozen.number)
        if len(returns) > 1:
            earlier = frozen.user_attrs.get(scores.REACHED, {})
            trial.set_user_attr(scores.REACHED, earlier | {str(step): returns})
        elif step not in frozen.intermediate_values:
            trial.report(returns[0], step)

    def _conclude(self) -> Steps[None]:
        for trial, jobs in (yield from self._train(self._running(), None)):
            values = [statistics.fmean(map(self._score, each)) for each in jobs]
            if all(map(math.isfinite, values)):
                self._tell(trial, TrialState.COMPLETE, f"score {_listed(values)}", values)
            else:
                self._fail(trial, f"Its score is {_listed(values)}.")

    def _retest(self) -> Steps[None]:
        """Part of the best trials' lead is luck."""
        best = scores.ranked(self.study)[: self.tuning.retest]
        planned = [self._jobs(trial, is_retest=True) for trial in best]
        yield from self._run([job for jobs in planned for job in itertools.chain(*jobs)])
        seeds = [[*map(self._score, seed)] for jobs in planned for seed in zip(*jobs, strict=True)]
        by_trial = itertools.batched(scores.combined(seeds), self.tuning.retest_seeds, strict=True)
        for trial, each in zip(best, by_trial, strict=True):
            self.retested[trial.number] = statistics.fmean(each)

    def _train(
        self, trials: list[FrozenTrial], pause_at: float | None
    ) -> Steps[list[tuple[FrozenTrial, JobsByEnv]]]:
        """Train up to the pause or the end. Returns the trials that did not fail."""
        planned = [(trial, self._jobs(trial, pause_at=pause_at)) for trial in trials]
        ended = yield from self._run([j for _, jobs in planned for j in itertools.chain(*jobs)])
        survivors = []
        for trial, jobs in planned:
            ends = [ended[job.folder] for job in itertools.chain(*jobs) if job.folder in ended]
            if errors := [end.error for end in ends if end.has_failed]:
                self._fail(trial, errors[0])
            else:
                survivors.append((trial, jobs))
        return survivors

    def _run(self, jobs: list[Job]) -> Steps[dict[Path, Status]]:
        missing = []
        for job in jobs:
            if finished_result(job.config, job.folder):
                self.progress.complete(job.folder)
            elif not _has_paused(job):
                missing.append(job)
        of_all = yield missing
        ended = {job.folder: of_all[job.folder] for job in missing}
        # These are no fault of a trial's settings, so the trials stay open for another try.
        blocked = [end for end in ended.values() if end.state == "stopped"]
        refusals = [end for end in ended.values() if end.state == "refused"]
        is_untried = not any(trial.state.is_finished() for trial in self.study.trials)
        if is_untried and len(refusals) == len(jobs) and len({r.error for r in refusals}) == 1:
            blocked = refusals
        if blocked:
            raise RlxError(
                f"{blocked[0].error or 'A run was interrupted.'}\nThe study can go on with "
                f"hydra.sweep.dir={self.space.composer.folder}"
            )
        self.stored.refuse_code_edited_meanwhile(
            run for run in ended if (run / records.RESULT).exists()
        )
        return ended

    def _jobs(
        self, trial: FrozenTrial, pause_at: float | None = None, is_retest: bool = False
    ) -> JobsByEnv:
        """All trials share their seeds, and so do all retests, which makes them easier to rank."""
        first = FIRST_TUNING_SEED + (2 * self.space.base.seed + is_retest) * MOST_SEEDS
        seeds = range(first, first + (self.tuning.retest_seeds if is_retest else self.tuning.seeds))
        drawn = [f"++{key}={value}" for key, value in trial.params.items()]
        jobs = []
        for index, arm in enumerate(self.space.arms):
            parent = self.stored.runs_of(trial.number, index, "retest" if is_retest else "trials")
            configs = self.space.configs(trial.params, arm, seeds)
            lines = (*arm.overrides, *drawn)
            jobs.append([Job(c, parent / f"seed{c.seed}", lines, pause_at) for c in configs])
        return jobs

    def _score(self, job: Job) -> float:
        return scores.run_score(job.folder, self.space.metric)

    def _fail(self, trial: FrozenTrial, error: str) -> None:
        self.stored.trial(trial.number).set_user_attr("error", error)
        self._tell(trial, TrialState.FAIL, f"failed: {error.splitlines()[0]}")

    def _tell(
        self, trial: FrozenTrial, state: TrialState, outcome: str, values: list[float] | None = None
    ) -> None:
        self.study.tell(trial.number, values, state)
        for job in itertools.chain(*self._jobs(trial)):
            self.progress.complete(job.folder)
        self._say(f"Trial {trial.number}: {outcome}")

    def _say(self, line: str) -> None:
        self.progress.say(self.label + line)


def _has_paused(job: Job) -> bool:
    if not (job.pause_at and pause_note(job.folder, job.pause_at).exists()):
        return False
    return records.read_result(job.folder)["status"] == "interrupted"


def _return_at(share: float, jobs: list[Job]) -> float:
    notes = [pause_note(job.folder, share) for job in jobs]
    returns = [json.loads(note.read_bytes()) for note in notes if note.exists()]
    return statistics.fmean(returns or [math.nan])


def _listed(values: list[float]) -> str:
    return ", ".join(f"{value:.5g}" for value in values)
