"""Carries to a worker what only a script or notebook defines: its classes, and its envs."""

import hashlib
import pickle
import re
import sys
from pathlib import Path

import cloudpickle

from rlx.config import RunConfig
from rlx.errors import RlxError

_IN_MAIN = re.compile(r"\b__main__[.:](\w+)")


def save(config: RunConfig, folder: Path) -> str:
    """Returns the file's name. Jobs share it, since an env's registration may hold much data."""
    import gymnasium

    main = vars(sys.modules["__main__"])
    spec = gymnasium.registry.get(config.env.id)  # `module:id` registers itself
    names = _IN_MAIN.findall(f"{config.model_dump()} {spec and spec.entry_point}")
    path = folder / f"{hashlib.sha256(repr([names, config.env.id]).encode()).hexdigest()}.pickle"
    if path.exists():
        return path.name
    try:
        content = cloudpickle.dumps(({name: main[name] for name in names if name in main}, spec))
    except (pickle.PicklingError, TypeError) as error:
        raise RlxError(
            f"{', '.join(names) or config.env.id} cannot be sent to a worker: {error}. "
            "Move it to a module, and import that."
        ) from None
    path.write_bytes(content)
    return path.name


def load(path: Path) -> None:
    import gymnasium

    import rlx.envs.make  # noqa: F401  # it registers an env, and warns if that is there already

    objects, spec = pickle.loads(path.read_bytes())
    vars(sys.modules["__main__"]).update(objects)
    if spec:
        gymnasium.registry[spec.id] = spec
