import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from rlx.cli import composition
from rlx.sweeps.composer import Composer


@pytest.fixture
def composer_of(tmp_path):
    """Composes a `-m` command line in this process. User configs go in `tmp_path / "conf"`."""
    (tmp_path / "conf" / "experiment").mkdir(parents=True)
    composition.register()

    def compose(*arguments):
        places = [f"hydra.sweep.dir={tmp_path}/sweep", f"hydra.searchpath=[{tmp_path}/conf]"]
        overrides = [*composition.for_hydra(arguments, is_sweep=True), *places]
        root = GlobalHydra.instance().hydra
        master = root.compose_config(
            "config", overrides, RunMode.MULTIRUN, activate_config_repository=True
        )
        return Composer(
            root.config_loader, master, OmegaConf.to_container(master.hydra.overrides.task)
        )

    with hydra.initialize_config_module("rlx.conf"):
        yield compose
    HydraConfig.instance().cfg = None
