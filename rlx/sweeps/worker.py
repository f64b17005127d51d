"""The worker's side of a sweep: trains the job in its slot, and says how that went."""

import errno
import functools
import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig
from tqdm import tqdm

from rlx import records, redaction
from rlx.errors import RlxError, TrainingError, traceback_text
from rlx.sweeps.gpus import take_a_gpu
from rlx.sweeps.jobs import Job, Slot, State, Status, Terms, pause_note, write_json

REPORT_SECONDS = 0.5
SIGNALLED = "A signal stopped it, and it was not requeued."
TRACEBACK = "traceback.txt"


def work(composed: DictConfig) -> None:
    """The task that Hydra's launchers call."""
    hydra = HydraConfig.get()
    slot = Slot(Path(hydra.runtime.output_dir))
    if hydra.runtime.cwd not in sys.path:
        sys.path.append(hydra.runtime.cwd)  # for the user's own envs and learners
    with slot.busy:
        if slot.is_wanted():
            slot.report(Status("running"))
            job, terms = slot.assignment()
            serve(terms.owner)
            slot.report(status := _attempt(job, slot, terms))
            if status.error == SIGNALLED:
                _await_requeue(slot, terms.requeue_seconds)


@functools.cache
def serve(owner: int | None) -> None:
    """Prepare a worker process. It ends when `owner`, the sweep's process, does."""
    if owner == os.getpid():
        return
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    logging.getLogger("rlx.run.training").setLevel(logging.WARNING)  # the sweep says it once
    notices = logging.getLogger("rlx.compilation")
    notices.addHandler(logging.StreamHandler())
    notices.setLevel(logging.INFO)
    notices.propagate = False
    if owner:
        # Were one worker to die of a signal, joblib would kill the rest before they had saved.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        threading.Thread(target=_end_with, args=(owner,), daemon=True).start()


def _end_with(owner: int) -> None:
    with suppress(psutil.NoSuchProcess):
        sweep = psutil.Process(owner)
        while sweep.is_running() and sweep.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    kill_tree(os.getpid())


def kill_tree(pid: int) -> None:
    """Kill a worker, with its compiler and env processes."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        for process in [*worker.children(recursive=True), worker]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _await_requeue(slot: Slot, seconds: float) -> None:
    """Preemption is SIGTERM and then SIGUSR2, on which submitit requeues a job that still runs."""
    deadline = time.monotonic() + seconds
    while slot.is_wanted() and time.monotonic() < deadline:
        time.sleep(REPORT_SECONDS)


def _attempt(job: Job, slot: Slot, terms: Terms) -> Status:
    watch = _Watch(job, slot)
    try:
        from rlx.run.training import train_as_it_is  # the sweep's own process needs no torch

        if terms.owner and job.config.device != "cpu":  # a cluster hands out its own GPUs
            take_a_gpu()
        train_as_it_is(job.config, job.folder, quiet=True, observer=watch)
    except KeyboardInterrupt:
        if watch.has_paused:
            return watch.status("paused")
        return watch.status("stopped", SIGNALLED if slot.is_wanted() else "")
    except RlxError as error:
        return watch.status("failed" if isinstance(error, TrainingError) else "refused", str(error))
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return watch.status("stopped", str(error))  # no fault of the run's settings
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / TRACEBACK).write_text(traceback_text(), "utf-8")
        return watch.status("failed", f"{error!r} (see {TRACEBACK} in its folder)")
    (job.folder / TRACEBACK).unlink(missing_ok=True)
    return watch.status("finished")


class _Watch:
    """The run's observer: reports progress, and stops the run at its pause or when told to."""

    def __init__(self, job: Job, slot: Slot) -> None:
        self.job, self.slot = job, slot
        self.share = 0.0
        self.resumed_share = None if (job.folder / records.CHECKPOINT).exists() else 0.0
        self.has_paused = False
        self.reported = -REPORT_SECONDS

    def __call__(self, row: dict[str, float], share: float) -> bool:
        self.share = min(share, 1.0)
        if self.resumed_share is None:
            self.resumed_share = self.share
        if self.job.pause_at is not None and share >= self.job.pause_at:
            note = pause_note(self.job.folder, self.job.pause_at)
            if not note.exists():  # a run that was killed as it paused goes one update further
                write_json(note, row["return_mean"])
            self.has_paused = True
            return True
        if time.monotonic() - self.reported < REPORT_SECONDS:
            return False
        self.reported = time.monotonic()
        if not self.slot.is_wanted():
            return True
        self.slot.report(self.status("running"))
        return False

    def status(self, state: State, error: str = "") -> Status:
        return Status(state, self.share, self.resumed_share or 0.0, redaction.redact(error))
