import importlib
import sys
import textwrap

import gymnasium as gym
import pytest


@pytest.fixture
def save_module(tmp_path, monkeypatch):
    """Writes a file of the user's own, and forgets what was imported, as a new command would."""
    root = tmp_path / "code"
    root.mkdir()
    monkeypatch.syspath_prepend(root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    registered, names = set(gym.registry), set()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in names]:
            del sys.modules[name]
        for env_id in gym.registry.keys() - registered:
            if env_id.startswith("Own"):
                del gym.registry[env_id]
        importlib.invalidate_caches()

    def save(name, source):
        path = root / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source))
        names.add(name.partition("/")[0].removesuffix(".py"))
        forget()
        return path

    yield save
    forget()
