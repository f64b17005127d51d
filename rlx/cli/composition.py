"""Connects Hydra's composed configs to the typed ones."""

import functools
import re
import secrets
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf
from pydantic import BaseModel

from rlx import records
from rlx.cli import user_files
from rlx.config import EnvConfig, RunConfig
from rlx.config.run import BUILT_IN_ALGORITHMS
from rlx.sweeps import sweeper
from rlx.sweeps.tuning.settings import TuningConfig

GROUPS = ("algorithm", "env", "recipe", "seeds", "tuning", "experiment")

# Hydra would read `1e3` or `007` as a number, and so change the text.
_TEXT_KEYS = re.compile(r"\+{0,2}(algorithm\.name|env\.name|env\.id|hydra\.(run|sweep)\.dir)=")
_NUMBER_LIKE = re.compile(r"[+-]?[\d._][\d._eE+-]*|(?i:[+-]?(inf|nan)|true|false|null)")


def register() -> None:
    """Give Hydra the typed configs' defaults, as `schema/…`, so that each is written once."""
    store = functools.partial(ConfigStore.instance().store, replace=True)
    run = _defaults(RunConfig)
    store(
        "run", {k: v for k, v in run.items() if k not in ("env", "algorithm")}, "schema", "_global_"
    )
    store("env", _defaults(EnvConfig), "schema")
    for settings in BUILT_IN_ALGORITHMS:
        defaults = _defaults(settings)
        store(defaults["name"], defaults, "schema")
    store("tuning", _defaults(TuningConfig), "schema")
    token = secrets.token_hex(3)  # keeps two launches in the same second apart
    OmegaConf.register_resolver("rlx_token", lambda: token, replace=True)
    OmegaConf.register_resolver("rlx_groups", _groups_help, replace=True)
    user_files.register()
    sweeper.register()


def _groups_help() -> str:
    options = GlobalHydra.instance().config_loader().get_group_options
    return "".join(f"{group}: {', '.join(options(group))}\n" for group in GROUPS if options(group))


def _defaults(settings: type[BaseModel]) -> dict[str, Any]:
    values = {
        name: "???" if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in settings.model_fields.items()
    }
    return {k: v.model_dump() if isinstance(v, BaseModel) else v for k, v in values.items()}


def built_in_keys() -> list[str]:
    algorithms = {key: None for settings in BUILT_IN_ALGORITHMS for key in settings.model_fields}
    groups = {"env": dict.fromkeys(EnvConfig.model_fields), "algorithm": algorithms}
    groups["tuning"] = dict.fromkeys(TuningConfig.model_fields)
    return list(records.flatten(_defaults(RunConfig) | groups))


def keep_text(argument: str) -> str:
    """Quote the values of a name or folder override that look like numbers."""
    key = _TEXT_KEYS.match(argument)
    if not key:
        return argument
    values = argument[key.end() :].split(",")
    return key[0] + ",".join(f"'{v}'" if _NUMBER_LIKE.fullmatch(v) else v for v in values)


def allow_swept_keys(argument: str) -> str:
    """Let a sweep set a key that the default algorithm or env lacks.

    Hydra first composes a sweep with the defaults of its swept groups. Each job's keys are still
    checked, by the typed configs.
    """
    return f"++{argument}" if re.match(r"(algorithm|env)\.[\w.]+=", argument) else argument
