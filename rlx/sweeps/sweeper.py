"""The Hydra sweeper behind `-m`. Every command imports this file, so it imports little."""

from typing import TYPE_CHECKING, Any, override

from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from hydra_plugins.hydra_submitit_launcher.config import LocalQueueConf, SlurmQueueConf
from omegaconf import DictConfig, OmegaConf

from rlx.errors import RlxError
from rlx.sweeps.composer import Composer

if TYPE_CHECKING:
    from rlx.analysis import Analysis

DAY_MINUTES = 24 * 60


class RlxSweeper(Sweeper):
    def __init__(self, **read_by_the_composer: Any) -> None:
        pass

    @override
    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.config, self.hydra_context = config, hydra_context

    @override
    def sweep(self, arguments: list[str]) -> Analysis | None:
        assert self.config is not None and self.hydra_context
        _refuse_other_folders(self.config.hydra)
        composer = Composer(self.hydra_context, self.config, arguments)
        if self.config.get("tuning") is None:
            from rlx.sweeps.grid import run_grid

            return run_grid(composer)
        from rlx.sweeps.tuning.command import run_tuning

        return run_tuning(composer)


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


def _refuse_other_folders(hydra: DictConfig) -> None:
    refuse_chdir(hydra)
    if any(line.startswith("hydra.run.dir=") for line in hydra.overrides.hydra):
        raise RlxError("With -m, the folder is set by hydra.sweep.dir, not hydra.run.dir.")
    sweep: Any = OmegaConf.to_container(hydra.sweep)
    if sweep["subdir"] != "${hydra.job.num}":
        raise RlxError(
            "hydra.sweep.subdir is not supported: rlx names each run's folder after its settings, "
            "so that a later command finds it. Set hydra.sweep.dir alone."
        )
