"""Opens a study's database, and refuses one that belongs to another search or to other code."""

import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution
from sqlalchemy import URL
from sqlalchemy.exc import DatabaseError

from rlx import identity, records
from rlx.errors import RlxError
from rlx.run.continuation import ABSENT, StoredRun, describe
from rlx.run.folder import code_of
from rlx.sweeps.planning import Arm
from rlx.sweeps.tuning import STUDY
from rlx.sweeps.tuning.space import Params, Space

SUPERSEDED = ".superseded"


class StoredStudy:
    """A study, checked against its space. Nothing is written before `open`."""

    def __init__(self, folder: Path, space: Space) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.folder, self.space = folder, space
        self.trials: list[optuna.trial.FrozenTrial] = []
        self.action = "start"
        if not (folder / STUDY).exists():
            if any(folder.glob(f"*/{records.RESULT}")) or (folder / records.RESULT).exists():
                raise RlxError(f"{folder} holds runs, and no study. Use another hydra.sweep.dir.")
            return
        self._load()
        if edited := identity.changed_files(self.study.user_attrs.get("code"), self._code()):
            if space.base.changed_code == "refuse":
                raise RlxError(
                    f"The study in {folder} was run with other code: {', '.join(edited)} changed "
                    "since.\nAdd changed_code=redo to tune again from the start, or "
                    "changed_code=accept if the change does not affect it."
                )
            if space.base.changed_code == "redo":
                self.action = "redo"
                return
        self.action, self.trials = "accept" if edited else "resume", self.study.trials
        self._keep_its_settings()
        self._refuse_another_search()

    def open(self, batch: int) -> optuna.Study:
        """`batch` is kept from the first start, so that resuming on other cores changes nothing."""
        if self.action == "redo":
            self._storage.engine.dispose()
            set_aside(self.folder, ["trials", "retest", "best.yaml", "trials.csv", STUDY])
        if self.action in ("start", "redo"):
            self._create({"identity": self._identity(), "batch": batch, "code": self._code()})
            self._load()
        if self.action == "accept":
            self.study.set_user_attr("code", self._code())
        return self.study

    def refuse_code_edited_meanwhile(self, runs: Iterable[Path]) -> None:
        """A new worker imports a file as it is by then."""
        code = self.study.user_attrs.get("code") or {}
        for run in runs:
            with suppress(records.Damaged):
                ran = records.read_result(run).get("code") or {}
                if edited := [name for name in ran if code.get(name, ran[name]) != ran[name]]:
                    raise RlxError(
                        f"{', '.join(edited)} changed while the study in {self.folder} ran.\n"
                        "Repeat the command with changed_code=redo or changed_code=accept."
                    )

    def trial(self, number: int) -> optuna.Trial:
        """An open trial, whichever process began it."""
        study_id = self._storage.get_study_id_from_name(self.study.study_name)
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(study_id, number)
        return optuna.Trial(self.study, trial_id)

    def runs_of(self, number: int, arm: int, part: str = "trials") -> Path:
        folder = self.folder / part / f"{number:04}"
        return folder / f"env{arm}" if len(self.space.arms) > 1 else folder

    def _load(self) -> None:
        path = self.folder / STUDY
        try:
            self._storage = _storage(path)
            self.study = optuna.load_study(study_name=None, storage=self._storage)
            self._stored: dict[str, Any] = self.study.user_attrs["identity"]
        except (DatabaseError, KeyError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise RlxError(f"{path} is damaged, or is not rlx's: {reason}") from None

    def _create(self, attributes: dict[str, Any]) -> None:
        """Under another name first, so that a kill cannot leave half of the tables."""
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f".{STUDY}.partial"
        for stale in self.folder.glob(f"{partial.name}*"):
            stale.unlink()
        storage, space = _storage(partial), self.space
        directions = [optuna.study.StudyDirection.MAXIMIZE] * len(space.arms)
        study = optuna.create_study(storage=storage, study_name=space.title, directions=directions)
        for key, value in attributes.items():
            study.set_user_attr(key, value)
        storage.engine.dispose()
        partial.replace(self.folder / STUDY)

    def _keep_its_settings(self) -> None:
        """A study keeps its space, pauses and recipe, whatever a later version would choose."""
        space = self.space
        if space.tuning.prune_at is None:
            space.pauses = self._stored.get("tuning.prune_at", [])
        for key in [k for k, each in space.unread.items() if self._stored.get(k) == str(each)]:
            space.dimensions = dict(
                sorted({**space.dimensions, key: space.unread.pop(key)}.items())
            )
        for index, arm in enumerate(space.arms if self.trials else ()):
            for path in sorted(self.runs_of(0, index).glob(f"seed*/{records.CONFIG}"))[:1]:
                with suppress(RlxError):  # `_refuse_another_search` says what differs
                    run = StoredRun.read(path.parent)
                    if run.conflicts(space.config(self.trials[0].params, arm)).keys() <= {"seed"}:
                        space.earlier[arm] = run

    def _refuse_another_search(self) -> None:
        new = self._identity()
        # A key that is newer than the study has its default there.
        old = json.loads(json.dumps(records.flatten(self.space.base.defaults())))
        old = {key: value for key, value in old.items() if key in new} | self._stored
        pairs = {key: (old.get(key, ABSENT), new.get(key, ABSENT)) for key in new | old}
        if changes := {key: (a, b) for key, (a, b) in pairs.items() if a != b}:
            raise RlxError(
                "\n".join([f"{self.folder} holds a different study:", *describe(changes)])
                + "\nUse another folder. Only tuning.trials and the retest may change."
            )

    def _identity(self) -> dict[str, Any]:
        space = self.space
        scoring = space.tuning.model_dump(include={"seeds", "prune_below"})
        scoring["prune_at"] = space.pauses
        searched = {key: str(dimension) for key, dimension in space.dimensions.items()}
        first, *others = (space.config({}, arm) for arm in space.arms)
        settings = identity.settings(first.model_dump())
        if space.metric != "final":
            settings["hydra.sweeper.metric"] = space.metric
        if others:
            settings["envs"] = space.envs
        return json.loads(json.dumps(settings | records.flatten(scoring, "tuning.") | searched))

    def _code(self) -> dict[str, str]:
        """Of each env, and of each class that a choice names."""
        space = self.space
        points: list[tuple[Params, Arm]] = [({}, arm) for arm in space.arms]
        for key, dimension in space.dimensions.items():
            choices = dimension.choices if isinstance(dimension, CategoricalDistribution) else ()
            points += [({key: each}, space.arms[0]) for each in choices if isinstance(each, str)]
        code: dict[str, str] = {}
        for params, arm in points:
            with suppress(RlxError):  # a choice that is valid only with others
                code |= code_of(space.config(params, arm))
        return code


def set_aside(folder: Path, names: Iterable[str]) -> None:
    """Out of the analysis's sight, but not lost."""
    aside = folder / SUPERSEDED / secrets.token_hex(4)
    for name in names:
        if (folder / name).exists():
            aside.mkdir(parents=True, exist_ok=True)
            (folder / name).replace(aside / name)


def _storage(path: Path) -> optuna.storages.RDBStorage:
    url = URL.create("sqlite", database=str(path.absolute())).render_as_string()
    # A dashboard may be reading it.
    return optuna.storages.RDBStorage(url, engine_kwargs={"connect_args": {"timeout": 120}})
