"""Opens a study's database, and refuses one that belongs to another search."""

import json
from pathlib import Path
from typing import Any

import optuna
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from rlx import records
from rlx.errors import RlxError
from rlx.sweeps.tuning import STUDY
from rlx.sweeps.tuning.space import Space

_ABSENT = "(not set)"


def open_study(folder: Path, space: Space, batch: int) -> optuna.Study:
    """`batch` is kept from the first start, so that resuming on other cores changes nothing."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    path, identity = folder / STUDY, _identity(space)
    if not path.exists():
        if any(folder.glob(f"*/{records.RESULT}")) or (folder / records.RESULT).exists():
            raise RlxError(f"{folder} holds runs, and no study. Use another hydra.sweep.dir.")
        name = f"{space.base.algorithm.name} on {space.base.env.name}"
        _create(path, name, {"identity": identity, "batch": batch})
    try:
        study = optuna.load_study(study_name=None, storage=_storage(path))
        stored = study.user_attrs["identity"]
    except (DatabaseError, KeyError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise RlxError(f"{path} is damaged, or is not rlx's: {reason}") from None
    changes = [
        f"  {key}: {stored.get(key, _ABSENT)} there, {identity.get(key, _ABSENT)} here"
        for key in identity | stored
        if stored.get(key, _ABSENT) != identity.get(key, _ABSENT)
    ]
    if changes:
        raise RlxError(
            "\n".join([f"{folder} holds a different study:", *changes[:8]])
            + "\nUse another folder. Only tuning.trials and the retest may change."
        )
    return study


def _create(path: Path, name: str, attributes: dict[str, Any]) -> None:
    """Under another name first, so that a kill cannot leave half of the tables."""
    partial = path.with_name(f".{path.name}.partial")
    for stale in path.parent.glob(f"{partial.name}*"):
        stale.unlink()
    storage = _storage(partial)
    study = optuna.create_study(storage=storage, study_name=name, direction="maximize")
    for key, value in attributes.items():
        study.set_user_attr(key, value)
    storage.engine.dispose()
    partial.replace(path)


def _storage(path: Path) -> optuna.storages.RDBStorage:
    url = URL.create("sqlite", database=str(path.absolute())).render_as_string()
    # A dashboard may be reading it.
    return optuna.storages.RDBStorage(url, engine_kwargs={"connect_args": {"timeout": 120}})


def _identity(space: Space) -> dict[str, Any]:
    scoring = space.tuning.model_dump(include={"seeds", "prune_at", "prune_below"})
    searched = {key: str(dimension) for key, dimension in space.dimensions.items()}
    identity = records.settings(space.base.model_dump()) | records.flatten(scoring, "tuning.")
    return json.loads(json.dumps(identity | searched))
