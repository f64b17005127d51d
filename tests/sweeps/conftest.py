import sys

import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import HydraContext, RunMode
from omegaconf import OmegaConf

from rlx.cli import composition
from rlx.sweeps.composer import Composer
from rlx.sweeps.grid import plan


@pytest.fixture
def composer_of(places):
    """Composes a `-m` command line in this process."""
    composition.register()

    def compose(*arguments):
        overrides = composition.for_hydra([*arguments, *places], is_sweep=True)
        root = GlobalHydra.instance().hydra
        master = root.compose_config(
            "config", overrides, RunMode.MULTIRUN, activate_config_repository=True
        )
        typed = OmegaConf.to_container(master.hydra.overrides.task)
        return Composer(HydraContext(root.config_loader, None), master, typed)

    with hydra.initialize_config_module("rlx.conf"):
        yield compose
    HydraConfig.instance().cfg = None


@pytest.fixture
def jobs_of(composer_of):
    return lambda *lines: [job for jobs in plan(composer_of(*lines)).values() for job in jobs]


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Writes or edits a user's module, which is then imported as in a new process."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        sys.modules.pop(name, None)
        names.add(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)
