"""From a config that Hydra composed to a run's typed one."""

import re
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.sweeps import spelling

_UNKNOWN_KEY = re.compile(r"^Unknown key '([^']+)'.*", re.MULTILINE)


def plain(composed: DictConfig) -> dict[str, Any]:
    try:
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        reason = str(error).splitlines()[0]
        raise RlxError(f"{error.full_key}: {reason}") from None
    return values


def run_config(composed: DictConfig) -> RunConfig:
    values = plain(composed)
    for group in ("tuning", "suite"):
        values.pop(group, None)
    for group in ("experiment", "recipe", "seeds"):
        if isinstance(values.get(group), dict):
            raise RlxError(f"The chosen {group} file must start with `# @package _global_`.")
    if isinstance(env := values.get("env"), dict) and _is_named_after_another(env):
        env["name"] = ""
    try:
        return RunConfig.parse(values)
    except RlxError as error:
        raise RlxError(_with_better_hints(str(error), values)) from None


def _is_named_after_another(env: dict[str, Any]) -> bool:
    """As after `env=cartpole env.id=MountainCar-v0`."""
    if not (env.get("name") and HydraConfig.initialized()):
        return False
    if any(line.lstrip("+").startswith("env.name=") for line in HydraConfig.get().overrides.task):
        return False
    path = f"env/{env.get('name')}"
    for source in GlobalHydra.instance().config_loader().get_sources():
        if source.is_config(path):
            named: Any = OmegaConf.to_container(source.load_config(path).config)
            own_id = str(named.get("id", env.get("id")))
            return "${" not in own_id and own_id != str(env.get("id"))
    return False


def _with_better_hints(message: str, values: dict[str, Any]) -> str:
    """Each group's settings know only their own keys."""
    unknown = set(_UNKNOWN_KEY.findall(message))
    elsewhere = [key for key in spelling.built_in_keys() if not key.startswith("tuning.")]
    known = [key for key in (*records.flatten(values), *elsewhere) if key not in unknown]
    return _UNKNOWN_KEY.sub(lambda line: _best_hint(line, known), message)


def _best_hint(line: re.Match[str], known: list[str]) -> str:
    if line[1] in spelling.built_in_keys():
        return f"Unknown key '{line[1]}'. It is not a setting of the chosen algorithm."
    return spelling.unknown_key(line[1], known)
