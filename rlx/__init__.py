"""Fast reinforcement-learning experiments that end in a statistical verdict."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlx.cli.compare import compare
    from rlx.run.stored import evaluate, load
    from rlx.run.training import train

__all__ = ["compare", "evaluate", "load", "train"]

_MODULES = {
    "compare": "rlx.cli.compare",
    "train": "rlx.run.training",
    "load": "rlx.run.stored",
    "evaluate": "rlx.run.stored",
}


def __getattr__(name: str) -> Any:
    # On demand, because they import torch or Hydra, which analysis and `--help` must not wait for.
    if name not in _MODULES:
        raise AttributeError(f"module 'rlx' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)
