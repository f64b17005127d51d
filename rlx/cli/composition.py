"""Connects Hydra's composed configs to the typed ones."""

import re
import secrets
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel

from rlx import records
from rlx.config import EnvConfig, RunConfig
from rlx.config.run import BUILT_IN_ALGORITHMS
from rlx.errors import RlxError

# Hydra would read `1e3` or `007` as a number, and so change the text.
_TEXT_KEYS = re.compile(r"\+{0,2}(algorithm\.name|env\.name|env\.id|hydra\.(run|sweep)\.dir)=")
_NUMBER_LIKE = re.compile(r"[+-]?[\d._][\d._eE+-]*|(?i:[+-]?(inf|nan)|true|false|null)")


def register() -> None:
    """Give Hydra the typed configs' defaults, as `schema/…`, so that each is written once."""
    store = ConfigStore.instance()
    run = _defaults(RunConfig)
    store.store(
        "run", {k: v for k, v in run.items() if k not in ("env", "algorithm")}, "schema", "_global_"
    )
    store.store("env", _defaults(EnvConfig), "schema")
    for settings in BUILT_IN_ALGORITHMS:
        defaults = _defaults(settings)
        store.store(defaults["name"], defaults, "schema")
    # Keeps two launches in the same second apart.
    OmegaConf.register_resolver(
        "rlx_token", lambda: secrets.token_hex(3), use_cache=True, replace=True
    )


def _defaults(settings: type[BaseModel]) -> dict[str, Any]:
    values = {
        name: "???" if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in settings.model_fields.items()
    }
    return {k: v.model_dump() if isinstance(v, BaseModel) else v for k, v in values.items()}


def built_in_keys() -> list[str]:
    algorithms = {key: None for settings in BUILT_IN_ALGORITHMS for key in settings.model_fields}
    groups = {"env": dict.fromkeys(EnvConfig.model_fields), "algorithm": algorithms}
    return list(records.flatten(_defaults(RunConfig) | groups))


def keep_text(argument: str) -> str:
    """Quote the values of a name or folder override that look like numbers."""
    key = _TEXT_KEYS.match(argument)
    if not key:
        return argument
    values = argument[key.end() :].split(",")
    return key[0] + ",".join(f"'{v}'" if _NUMBER_LIKE.fullmatch(v) else v for v in values)


def run_config(composed: DictConfig) -> RunConfig:
    try:
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        reason = str(error).splitlines()[0]
        raise RlxError(f"{error.full_key}: {reason}") from None
    values.pop("hydra", None)
    return RunConfig.parse(values)
