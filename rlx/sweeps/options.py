"""Options that need no file: a Gymnasium id for `env`, and `module.Class` for `algorithm`."""

import functools
import re
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from pydantic import BaseModel

from rlx.config import AlgorithmConfig
from rlx.config.run import BUILT_IN_ALGORITHMS, algorithm_settings
from rlx.errors import RlxError

GROUPS = ("algorithm", "env", "suite", "recipe", "seeds", "tuning", "experiment")

_GYMNASIUM_ID = re.compile(r"[\w.]+:[\w./-]+|[\w./-]+-v\d+")
_CLASS_PATH = re.compile(r"\w+(\.\w+)+")
_CHOICE = re.compile(r"(env|algorithm)=(['\"]?)(.+)\2")


def provide(group: str, option: str) -> str:
    """The name under which Hydra finds `option`. A file of that name still wins."""
    folder, _, name = f"{group}/{option}".rpartition("/")  # an id may have a namespace
    store = functools.partial(ConfigStore.instance().store, name, group=folder, replace=True)
    if group == "env" and _GYMNASIUM_ID.fullmatch(option):
        if option in _built_in_ids():
            return _built_in_ids()[option]
        store({"defaults": ["/schema/env@_here_", "_self_"], "id": option})
    if group == "algorithm" and _CLASS_PATH.fullmatch(option):
        with suppress(RlxError):  # it may name a file. If not, `hydra_errors` gives this error.
            store(_variant(option))
    return option


def provide_for(override: str) -> str:
    choice = _CHOICE.fullmatch(override)
    if not choice:
        return override
    option = choice[3].replace("\\:", ":")  # as a sweep spells its values
    name = provide(choice[1], option)
    return override if name == option else f"{choice[1]}={name}"


def allow_any_key(override: str) -> str:
    """Let a sweep set a key that some of its algorithms or envs lack, or the default ones.

    Each job's keys are still checked, by the typed configs.
    """
    return f"++{override}" if re.match(r"(algorithm|env)\.[\w.]+=", override) else override


def defaults_of(settings: type[BaseModel]) -> dict[str, Any]:
    values = {
        name: "???" if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in settings.model_fields.items()
    }
    return {k: v.model_dump() if isinstance(v, BaseModel) else v for k, v in values.items()}


def nearest_built_in(settings: type[AlgorithmConfig]) -> type[AlgorithmConfig]:
    return next((base for base in settings.__mro__ if base in BUILT_IN_ALGORITHMS), AlgorithmConfig)


def _variant(learner: str) -> dict[str, Any]:
    """What its file would say: the algorithm whose recipes it takes, and its own defaults."""
    settings = algorithm_settings(learner)
    base = nearest_built_in(settings)
    inherited = defaults_of(base)
    own = {k: v for k, v in defaults_of(settings).items() if inherited.get(k, ...) != v}
    parents = [inherited["name"]] if base in BUILT_IN_ALGORITHMS else []
    name = learner.rpartition(".")[2].lower()
    if own.get("learner", learner) != learner:  # a subclass that shares its parent's Config
        own.pop("name", None)
    return {"defaults": [*parents, "_self_"], "name": name, **own, "learner": learner}


@functools.cache
def _built_in_ids() -> dict[str, str]:
    """The built-in envs that are their Gymnasium id, unchanged."""
    folder = Path(str(resources.files("rlx.conf")), "env")
    envs = {path.stem: yaml.load(path.read_bytes(), yaml.CSafeLoader) for path in folder.iterdir()}
    changes = {"kwargs", "wrappers", "max_episode_steps"}
    return {env["id"]: name for name, env in envs.items() if not changes & set(env)}
