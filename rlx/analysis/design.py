"""What a sweep folder records about how its runs came about, for every later analysis of it."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from rlx.errors import RlxError
from rlx.records import atomic_write

DESIGN = "rlx-design.json"
BATCH = 5
MOST_SEEDS = 25


@dataclass(frozen=True)
class Design:
    looks: list[int] = field(default_factory=list)  # the seed counts at which it may stop
    tuned: dict[str, list[str]] = field(default_factory=dict)  # run folder: the searched keys
    recipes: dict[str, str] = field(default_factory=dict)  # of the run folders, if they were swept


def looks(most: int = MOST_SEEDS, batch: int = BATCH) -> list[int]:
    """The seed counts at which `seeds=auto` tests. The error rate is held for any such list."""
    return [*range(batch, most, batch), most]


def record_looks(sweep: Path, counts: Iterable[int]) -> None:
    """Looks that an earlier command planned stay, since they may have been taken."""
    design = read_design(sweep)
    _write(sweep, replace(design, looks=sorted({*design.looks, *counts})))


def record_tuned(sweep: Path, runs: Iterable[Path], keys: Iterable[str]) -> None:
    """Mark run folders under `sweep` as using the best values that a search found for `keys`."""
    design = read_design(sweep)
    names = [Path(os.path.relpath(run, sweep)).as_posix() for run in runs]
    _write(sweep, replace(design, tuned=design.tuned | dict.fromkeys(names, sorted(keys))))


def record_recipes(sweep: Path, recipes: Mapping[str, str]) -> None:
    """A run stores only settings, and a recipe is a far shorter label than they are."""
    design = read_design(sweep)
    _write(sweep, replace(design, recipes={**design.recipes, **recipes}))


def read_design(sweep: Path) -> Design:
    path = sweep / DESIGN
    try:
        stored = json.loads(path.read_bytes())
        looks = [int(count) for count in stored["looks"]]
        return Design(looks, dict(stored["tuned"]), dict(stored["recipes"]))
    except FileNotFoundError:
        return Design()
    except (ValueError, KeyError, TypeError) as error:
        raise RlxError(f"{path} is damaged: {error!r}") from None


def _write(sweep: Path, design: Design) -> None:
    sweep.mkdir(parents=True, exist_ok=True)
    with atomic_write(sweep / DESIGN) as file:
        file.write(json.dumps(asdict(design), indent=2).encode())
