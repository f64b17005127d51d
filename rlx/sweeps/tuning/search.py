"""A study: batches of trials, then a retest of the best few.

Trials start together, pause together to be judged, and are told to Optuna in order. What a study
finds therefore does not depend on which worker was quicker.
"""

import json
import math
import statistics
from contextlib import closing
from pathlib import Path

import optuna
from hydra.plugins.launcher import Launcher
from optuna.trial import FrozenTrial, TrialState

from rlx import records
from rlx.envs.make import check_env
from rlx.errors import RlxError
from rlx.run.folder import finished_result, locked
from rlx.seeding import FIRST_TUNING_SEED
from rlx.sweeps.composer import Composer
from rlx.sweeps.dispatch import run_jobs
from rlx.sweeps.jobs import Job, Status, pause_note
from rlx.sweeps.launchers import Workers, workers_of
from rlx.sweeps.progress import Progress
from rlx.sweeps.tuning import findings
from rlx.sweeps.tuning.settings import MOST_SEEDS
from rlx.sweeps.tuning.space import Space
from rlx.sweeps.tuning.storage import open_study
from rlx.sweeps.tuning.suggestions import add_trial

SMALLEST_BATCH = 4
TRIALS_BEFORE_PRUNING = 4


def run_study(composer: Composer, launcher: Launcher) -> None:
    space = Space(composer)
    tuning, folder = space.tuning, composer.folder
    check_env(space.base.env)
    workers = workers_of(launcher, [space.base])
    with locked(folder):
        filling = max(SMALLEST_BATCH, math.ceil(workers.count / tuning.seeds))
        study = open_study(folder, space, filling)
        study.pruner = optuna.pruners.PercentilePruner(
            100 * (1 - tuning.prune_below), n_startup_trials=TRIALS_BEFORE_PRUNING
        )
        done = sum(trial.state.is_finished() for trial in study.trials)
        print(f"Study folder: {folder}\nSearching {', '.join(space.dimensions)}.")
        print(f"{done} of {tuning.trials} trials had finished.", flush=True)
        trials = max(tuning.trials, len(study.trials))
        runs = trials * tuning.seeds + min(tuning.retest, trials) * tuning.retest_seeds
        with closing(Progress(runs, done * tuning.seeds)) as progress:
            search = _Search(study, space, workers, progress)
            search.fill(tuning.batch or study.user_attrs["batch"])
            retested = search.retest()
        print(findings.write(folder, study, space, retested))


class _Search:
    def __init__(
        self, study: optuna.Study, space: Space, workers: Workers, progress: Progress
    ) -> None:
        self.study, self.space, self.workers, self.progress = study, space, workers, progress
        self.tuning, self.folder = space.tuning, space.composer.folder

    def fill(self, batch: int) -> None:
        study, sampler = self.study, self.space.composer.master.hydra.sweeper.sampler
        while True:
            running = self.running()
            first = running[0].number if running else len(study.trials)
            end = min(self.tuning.trials, (first // batch + 1) * batch)
            while len(study.trials) < end and add_trial(study, self.space, sampler):
                pass
            if not self.running():
                break
            for share in self.tuning.prune_at:
                self.prune(share)
            self.conclude()
        if len(study.trials) < self.tuning.trials:
            self.progress.say(f"The search space ran out after {len(study.trials)} trials.")

    def running(self) -> list[FrozenTrial]:
        return self.study.get_trials(states=[TrialState.RUNNING])

    def prune(self, share: float) -> None:
        # A trial that had passed before a restart must not face its own batch's completed trials.
        waiting = [trial for trial in self.running() if trial.user_attrs.get("passed", 0) < share]
        step = self.tuning.prune_at.index(share)
        for frozen, jobs in self.train(waiting, share):
            notes = [pause_note(job.folder, share) for job in jobs]
            returns = [json.loads(note.read_bytes()) for note in notes if note.exists()]
            reached = statistics.fmean(returns or [math.nan])
            trial = optuna.Trial(self.study, frozen._trial_id)
            if math.isfinite(reached):  # NaN only means that no episode has ended yet
                if step not in frozen.intermediate_values:
                    trial.report(reached, step)
                if trial.should_prune():
                    self.tell(frozen, TrialState.PRUNED, f"stopped early at return {reached:.5g}")
                    continue
            trial.set_user_attr("passed", share)

    def conclude(self) -> None:
        for trial, jobs in self.train(self.running(), None):
            score = statistics.fmean(map(_score, jobs))
            if math.isfinite(score):
                self.tell(trial, TrialState.COMPLETE, f"score {score:.5g}", score)
            else:
                self.fail(trial, f"Its score is {score}.")

    def train(
        self, trials: list[FrozenTrial], pause_at: float | None
    ) -> list[tuple[FrozenTrial, list[Job]]]:
        """Train up to the pause or the end. Returns the trials that did not fail."""
        planned = [(trial, self.jobs(trial, pause_at=pause_at)) for trial in trials]
        ended = self.run([job for _, jobs in planned for job in jobs])
        survivors = []
        for trial, jobs in planned:
            ends = [ended[job.folder] for job in jobs if job.folder in ended]
            if errors := [end.error for end in ends if end.has_failed]:
                self.fail(trial, errors[0])
            else:
                survivors.append((trial, jobs))
        return survivors

    def run(self, jobs: list[Job]) -> dict[Path, Status]:
        missing = []
        for job in jobs:
            if finished_result(job.config, job.folder):
                self.progress.complete(job.folder)
            elif not _has_paused(job):
                missing.append(job)
        ended = run_jobs(missing, self.workers, self.folder, self.progress)
        # These are no fault of a trial's settings, so the trials stay open for another try.
        blocked = [end for end in ended.values() if end.state == "stopped"]
        refusals = [end for end in ended.values() if end.state == "refused"]
        is_untried = not any(trial.state.is_finished() for trial in self.study.trials)
        if is_untried and len(refusals) == len(jobs) and len({r.error for r in refusals}) == 1:
            blocked = refusals
        if blocked:
            raise RlxError(
                f"{blocked[0].error or 'A run was interrupted.'}\nThe study can go on with "
                f"hydra.sweep.dir={self.folder}"
            )
        return ended

    def jobs(
        self, trial: FrozenTrial, pause_at: float | None = None, is_retest: bool = False
    ) -> list[Job]:
        """All trials share their seeds, and so do all retests, which makes them easier to rank."""
        first = FIRST_TUNING_SEED + (2 * self.space.base.seed + is_retest) * MOST_SEEDS
        count = self.tuning.retest_seeds if is_retest else self.tuning.seeds
        parent = self.folder / ("retest" if is_retest else "trials") / f"{trial.number:04}"
        lines = (*self.space.fixed, *(f"++{key}={value}" for key, value in trial.params.items()))
        return [
            Job(
                self.space.config(trial.params, seed),
                parent / f"seed{seed}",
                (*lines, f"seed={seed}"),
                pause_at,
            )
            for seed in range(first, first + count)
        ]

    def fail(self, trial: FrozenTrial, error: str) -> None:
        optuna.Trial(self.study, trial._trial_id).set_user_attr("error", error)
        self.tell(trial, TrialState.FAIL, f"failed: {error.splitlines()[0]}")

    def tell(
        self, trial: FrozenTrial, state: TrialState, outcome: str, score: float | None = None
    ) -> None:
        self.study.tell(trial.number, score, state)
        for job in self.jobs(trial):
            self.progress.complete(job.folder)
        self.progress.say(f"Trial {trial.number}: {outcome}")

    def retest(self) -> dict[int, list[float]]:
        """The best trials' scores on fresh seeds, since part of their lead is luck."""
        best = findings.ranked(self.study)[: self.tuning.retest]
        planned = {trial.number: self.jobs(trial, is_retest=True) for trial in best}
        self.run([job for jobs in planned.values() for job in jobs])
        return {number: list(map(_score, jobs)) for number, jobs in planned.items()}


def _has_paused(job: Job) -> bool:
    if not (job.pause_at and pause_note(job.folder, job.pause_at).exists()):
        return False
    return records.read_result(job.folder)["status"] == "interrupted"


def _score(job: Job) -> float:
    score = records.read_result(job.folder).get("eval_return_mean")
    return math.nan if score is None else score
