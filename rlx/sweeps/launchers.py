"""What differs between Hydra's launchers: how many jobs fit, and how a launch is called off."""

import logging
import multiprocessing
import os
import subprocess
from pathlib import Path
from typing import Any

import joblib
from hydra.plugins.launcher import Launcher
from hydra_plugins.hydra_joblib_launcher.joblib_launcher import JoblibLauncher
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import LocalLauncher, SlurmLauncher

from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.sweeps import worker

log = logging.getLogger(__name__)


class Workers:
    """Any launcher, left as it is configured."""

    count = 1  # jobs that run at once, where that is known
    most_per_launch: int | None = None
    owner: int | None = None  # the process that the workers must not outlive

    def __init__(self, launcher: Any, threads: int, cores: int) -> None:
        self.launcher = launcher

    def drop_queue(self) -> None:
        """Once the running jobs have saved: keep the launcher from starting the others."""


class _Joblib(Workers):
    def __init__(self, launcher: JoblibLauncher, threads: int, cores: int) -> None:
        super().__init__(launcher, threads, cores)
        options = launcher.joblib
        if options["n_jobs"] == 0:
            raise RlxError("hydra.launcher.n_jobs=0: give a number of jobs, or -1 for every core.")
        if options["backend"] != "loky":
            raise RlxError("hydra.launcher.backend: rlx needs loky, which notices a dead worker.")
        self.owner = os.getpid()
        self.count = joblib.effective_n_jobs(options["n_jobs"])
        if options["n_jobs"] < 0:
            self.count = max(1, self.count // cores)
        options.update(n_jobs=self.count, batch_size=1)
        options.update(initializer=worker.serve, initargs=(self.owner,))
        options["inner_max_num_threads"] = options["inner_max_num_threads"] or threads
        if self.count == 1:  # joblib would train in this process, where a crash ends the sweep
            options.update(n_jobs=2, pre_dispatch=1)

    def drop_queue(self) -> None:
        for child in multiprocessing.active_children():
            if child.pid:
                worker.kill_tree(child.pid)


class _SubmititLocal(Workers):
    def __init__(self, launcher: LocalLauncher, threads: int, cores: int) -> None:
        super().__init__(launcher, threads, cores)
        self.owner = os.getpid()
        # It starts all that it is given at once.
        self.count = self.most_per_launch = max(1, joblib.cpu_count() // cores)


class _Slurm(Workers):
    def __init__(self, launcher: SlurmLauncher, threads: int, cores: int) -> None:
        super().__init__(launcher, threads, cores)
        params = launcher.params
        params["cpus_per_task"] = params["cpus_per_task"] or cores
        log.info(
            "Each Slurm job asks for %s minutes, and resumes up to %s times if they run out.",
            params["timeout_min"],
            params["max_num_timeout"],
        )

    def drop_queue(self) -> None:
        # The launcher keeps its jobs to itself, but names each script after the id.
        folder = Path(self.launcher.params["submitit_folder"].partition("%")[0])
        ids = {script.name.partition("_")[0] for script in folder.rglob("[0-9]*_submission.sh")}
        if ids:
            subprocess.run(["scancel", "--quiet", *sorted(ids)], check=False)


def workers_of(launcher: Launcher, configs: list[RunConfig]) -> Workers:
    kinds = {JoblibLauncher: _Joblib, LocalLauncher: _SubmititLocal, SlurmLauncher: _Slurm}
    threads = max(config.threads for config in configs)
    cores = max(threads, *(config.env.workers for config in configs))
    return kinds.get(type(launcher), Workers)(launcher, threads, cores)
