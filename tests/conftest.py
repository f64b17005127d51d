import os

# One thread each: the tests run in parallel, and so do the commands that they start.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["SDL_VIDEODRIVER"] = os.environ["SDL_AUDIODRIVER"] = "dummy"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of those commands parses rlx anew

import pytest
from hypothesis import settings

from rlx import redaction

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_earlier_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", {})
