"""Gets jobs through a launcher, despite killed workers, and stops them when interrupted."""

import secrets
import shutil
import signal
import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rlx.errors import Interrupted, RlxError
from rlx.run.folder import record_failure
from rlx.run.signals import deferred_signals
from rlx.sweeps.jobs import Job, Slot, Status
from rlx.sweeps.launchers import Workers
from rlx.sweeps.progress import Progress

POLL_SECONDS = 0.25
# A dead worker takes joblib's others with it, so only a job that dies alone is surely the cause.
DEATHS_BEFORE_RUNNING_ALONE = 2
KILLED = "Its process was killed three times. It may have run out of memory, or crashed in its env."


def run_jobs(
    jobs: Sequence[Job], workers: Workers, sweep: Path, progress: Progress
) -> dict[Path, Status]:
    """How each job ended, by its folder. Raises `Interrupted` once running jobs have saved."""
    ended: dict[Path, Status] = {}
    deaths: Counter[Path] = Counter()
    with deferred_signals() as signals:
        while left := [job for job in jobs if job.folder not in ended]:
            trusted = [job for job in left if deaths[job.folder] < DEATHS_BEFORE_RUNNING_ALONE]
            chosen = trusted[: workers.most_per_launch] or left[:1]
            launch = _Launch(chosen, workers, sweep, progress)
            statuses = launch.complete(signals)
            if signals:
                raise Interrupted(
                    "Stopped, and saved the running jobs. To go on, run the same command with "
                    f"hydra.sweep.dir={sweep}",
                    signals[0],
                )
            if not statuses:
                raise RlxError(f"The launcher started no job: {launch.error or 'no reason given'}")
            for job, status in statuses:
                if status.state == "running":
                    deaths[job.folder] += 1
                    if deaths[job.folder] <= DEATHS_BEFORE_RUNNING_ALONE:
                        progress.say(f"A worker died. {job.folder} goes on from its checkpoint.")
                        continue
                    status = Status("failed", error=KILLED)
                if status.state == "stopped" and launch.error and not status.error:
                    continue  # called off because of another job
                ended[job.folder] = status
                if status.has_failed:
                    record_failure(job.config, job.folder, status.error)
                    progress.complete(job.folder)
    return ended


class _Launch:
    """One call of the launcher. That blocks until all jobs end, so it gets a thread."""

    def __init__(self, jobs: list[Job], workers: Workers, sweep: Path, progress: Progress) -> None:
        self.workers, self.sweep, self.progress = workers, sweep, progress
        self.scratch = sweep / f".launch-{secrets.token_hex(4)}"
        self.slots = {Slot(self.scratch / str(index)): job for index, job in enumerate(jobs)}
        self.statuses: dict[Slot, Status] = {}
        self.error: BaseException | None = None

    def complete(self, signals: list[int]) -> list[tuple[Job, Status]]:
        """The last word of each job that started. That of a killed one is `running`."""
        try:
            for slot, job in self.slots.items():
                slot.assign(job, self.workers.terms)
            thread = threading.Thread(target=self._launch, daemon=True)
            thread.start()
            while thread.is_alive() and not signals:
                thread.join(POLL_SECONDS)
                self._poll()
            if signals or self.error:
                self._call_off()
                thread.join(2)  # lets joblib clear up. Slurm's launcher may wait much longer.
            self._poll()
        except KeyboardInterrupt:
            self.workers.drop_queue()
            raise
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
        return [(self.slots[slot], status) for slot, status in self.statuses.items()]

    def _launch(self) -> None:
        if hasattr(signal, "pthread_sigmask"):
            # Inherited, so that Ctrl-C does not kill the launcher's own helper processes.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        overrides = [
            [*job.overrides, f"seed={job.config.seed}", f"hydra.sweep.subdir={self._name(slot)}"]
            for slot, job in self.slots.items()
        ]
        try:
            for returned in self.workers.launcher.launch(overrides, initial_job_idx=0):
                _ = returned.return_value  # raises what the worker could not report
        except BaseException as error:
            self.error = error

    def _name(self, slot: Slot) -> str:
        return slot.path.relative_to(self.sweep).as_posix()

    def _poll(self) -> None:
        for slot, job in self.slots.items():
            known = self.statuses.get(slot)
            may_change = not known or known.state in ("running", "stopped")  # if it is requeued
            if may_change and (status := slot.status()):
                self.statuses[slot] = status
                self.progress.follow(job.folder, status)
                if status.has_failed:
                    self.progress.say(f"Failed: {job.folder}: {status.error.splitlines()[0]}")

    def _call_off(self) -> None:
        for slot in self.slots:
            slot.withdraw()
        for slot in self.slots:
            while slot.is_busy():
                time.sleep(POLL_SECONDS)
        self.workers.drop_queue()
