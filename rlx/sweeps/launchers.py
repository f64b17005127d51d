"""What differs between Hydra's launchers: how many jobs fit, and how a launch is called off."""

import copy
import logging
import math
import multiprocessing
import os
import subprocess
from pathlib import Path
from typing import Any, override

import joblib
from hydra.core.plugins import Plugins
from hydra_plugins.hydra_joblib_launcher.joblib_launcher import JoblibLauncher
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import LocalLauncher, SlurmLauncher
from joblib.externals.loky import get_reusable_executor

from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.sweeps import worker
from rlx.sweeps.composer import Composer
from rlx.sweeps.jobs import QueuedConfigs, Terms

log = logging.getLogger(__name__)


class Workers:
    """Any launcher, left as it is configured."""

    count = 1  # jobs that run at once, where that is known
    terms = Terms()

    def __init__(self, launcher: Any, threads: int, cores: int, most_queued: int) -> None:
        self.launcher, self.most_per_launch = launcher, most_queued

    def drop_queue(self) -> None:
        """Once the running jobs have saved: keep the launcher from starting the others."""


class _Joblib(Workers):
    def __init__(
        self, launcher: JoblibLauncher, threads: int, cores: int, most_queued: int
    ) -> None:
        super().__init__(launcher, threads, cores, most_queued)
        options = launcher.joblib
        if options["n_jobs"] == 0:
            raise RlxError("hydra.launcher.n_jobs=0: give a number of jobs, or -1 for every core.")
        if options["backend"] != "loky":
            raise RlxError("hydra.launcher.backend: rlx needs loky, which notices a dead worker.")
        self.terms = Terms(owner=os.getpid())
        self.count = joblib.effective_n_jobs(options["n_jobs"])
        if options["n_jobs"] < 0:
            self.count = max(1, self.count // cores)
        options.update(n_jobs=self.count, batch_size=1)
        options.update(initializer=worker.serve, initargs=(self.terms.owner,))
        options["inner_max_num_threads"] = options["inner_max_num_threads"] or threads
        if self.count == 1:  # joblib would train in this process, where a crash ends the sweep
            options.update(n_jobs=2, pre_dispatch=1)

    @override
    def drop_queue(self) -> None:
        for child in multiprocessing.active_children():
            if child.pid and child.name.startswith("LokyProcess"):  # a notebook has others too
                worker.kill_tree(child.pid)


class _SubmititLocal(Workers):
    def __init__(self, launcher: LocalLauncher, threads: int, cores: int, most_queued: int) -> None:
        self.count = max(1, joblib.cpu_count() // cores)
        # It starts all that it is given at once.
        super().__init__(launcher, threads, cores, min(self.count, most_queued))
        self.terms = Terms(owner=os.getpid(), requeue_seconds=30)


class _Slurm(Workers):
    # After its SIGTERM, Slurm always goes on to requeue the job or to kill it.
    terms = Terms(requeue_seconds=math.inf)

    def __init__(self, launcher: SlurmLauncher, threads: int, cores: int, most_queued: int) -> None:
        super().__init__(launcher, threads, cores, most_queued)
        params = launcher.params
        params["cpus_per_task"] = params["cpus_per_task"] or cores
        log.info(
            "Each Slurm job asks for %s minutes, and resumes up to %s times if they run out.",
            params["timeout_min"],
            params["max_num_timeout"],
        )

    @override
    def drop_queue(self) -> None:
        # The launcher keeps its jobs to itself, but names each script after the id.
        folder = Path(self.launcher.params["submitit_folder"].partition("%")[0])
        ids = {script.name.partition("_")[0] for script in folder.rglob("[0-9]*_submission.sh")}
        if ids:
            subprocess.run(["scancel", "--quiet", *sorted(ids)], check=False)


def workers_of(composer: Composer, configs: list[RunConfig]) -> Workers:
    loader: Any = QueuedConfigs()
    context = copy.replace(composer.context, config_loader=loader)
    launcher = Plugins.instance().instantiate_launcher(context, worker.work, composer.master)
    kinds = {JoblibLauncher: _Joblib, LocalLauncher: _SubmititLocal, SlurmLauncher: _Slurm}
    threads = max(config.threads for config in configs)
    cores = max(threads, *(config.env.workers for config in configs))
    kind = kinds.get(type(launcher), Workers)
    return kind(launcher, threads, cores, composer.settings.most_queued)


def end_idle_workers() -> None:
    """joblib keeps them for a later call, which would then run the code that they once imported."""
    get_reusable_executor(reuse=True).shutdown()
