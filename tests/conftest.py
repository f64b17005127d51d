import os

# One thread each: the tests run in parallel, and so do the commands that they start.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["SDL_VIDEODRIVER"] = os.environ["SDL_AUDIODRIVER"] = "dummy"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of those commands parses rlx anew

import pytest
from hypothesis import settings

from rlx import redaction
from rlx.cli.compare import multirun
from tests.support import skip_pictures

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_earlier_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", {})


@pytest.fixture(autouse=True)
def _no_learning_curves(request, monkeypatch):
    if not request.node.get_closest_marker("draws"):  # they take most of a small run's time
        monkeypatch.setattr("rlx.run.pictures.draw", lambda *_: None)


@pytest.fixture
def places(tmp_path):
    """User configs go in `tmp_path / "conf"`."""
    for group in ("experiment", "suite", "env"):
        (tmp_path / "conf" / group).mkdir(parents=True)
    return [f"hydra.sweep.dir='{tmp_path}/sweep'", f"hydra.searchpath=['{tmp_path}/conf']"]


@pytest.fixture
def run_here(places, monkeypatch):
    """Runs a `-m` command in this process."""
    skip_pictures(monkeypatch)
    monkeypatch.setattr("rlx.sweeps.worker.serve", lambda owner: None)
    return lambda *lines: multirun(["hydra/launcher=basic", *places, *lines])
