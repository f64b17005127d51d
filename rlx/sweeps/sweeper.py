"""The Hydra sweeper behind `-m`. Every command imports this file, so it imports little."""

from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from hydra_plugins.hydra_submitit_launcher.config import LocalQueueConf, SlurmQueueConf
from omegaconf import DictConfig

from rlx.config.base import Name, Settings
from rlx.errors import RlxError
from rlx.sweeps.composer import Composer

DAY_MINUTES = 24 * 60


class _Reporting(Settings):
    report: bool
    baseline: Name | None


class RlxSweeper(Sweeper):
    def __init__(self, report: Any, baseline: Any, **read_by_others: Any) -> None:
        self.reporting = _Reporting.parse(
            {"report": report, "baseline": baseline}, "hydra.sweeper."
        )

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        from rlx.sweeps.worker import work

        self.config, self.hydra_context = config, hydra_context
        self.launcher = Plugins.instance().instantiate_launcher(hydra_context, work, config)

    def sweep(self, arguments: list[str]) -> None:
        assert self.config is not None and self.hydra_context and self.launcher
        if any(line.startswith("hydra.run.dir=") for line in self.config.hydra.overrides.hydra):
            raise RlxError("With -m, the folder is set by hydra.sweep.dir, not hydra.run.dir.")
        composer = Composer(self.hydra_context.config_loader, self.config, arguments)
        if self.config.get("tuning") is None:
            from rlx.sweeps.grid import run_grid

            run_grid(composer, self.launcher, self.reporting.report, self.reporting.baseline)
        else:
            from rlx.sweeps.tuning.search import run_study

            run_study(composer, self.launcher)


def refuse_chdir(hydra: Any) -> None:
    if hydra.job.chdir:
        raise RlxError(
            "hydra.job.chdir=true is not supported: a run stays in the folder of its command, "
            "so that relative paths mean the same when it is resumed or evaluated."
        )


def register() -> None:
    Plugins.instance().register(RlxSweeper)
    # The plugin's own defaults kill a job after an hour, and never resume it.
    logs = "${hydra.sweep.dir}/.submitit/${rlx_token:}/%j"
    launchers = {
        "submitit_local": LocalQueueConf(submitit_folder=logs, timeout_min=365 * DAY_MINUTES),
        "submitit_slurm": SlurmQueueConf(
            submitit_folder=logs, timeout_min=DAY_MINUTES, max_num_timeout=30
        ),
    }
    for name, node in launchers.items():
        ConfigStore.instance().store(name, node, "hydra/launcher", replace=True)
