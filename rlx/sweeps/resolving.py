"""From a config that Hydra composed to a run's typed one."""

import re
from collections.abc import Collection
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.plugins.config_source import ConfigResult
from hydra.types import RunMode
from omegaconf import Container, DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.redaction import hide_variables
from rlx.sweeps import spelling
from rlx.sweeps.options import GROUPS

_VARIABLE = re.compile(r"\$\{oc\.env:[\s'\"\\]*(\w+)")
_UNKNOWN_KEY = re.compile(r"^Unknown key '([^']+)'.*", re.MULTILINE)


def plain(composed: DictConfig) -> dict[str, Any]:
    try:
        values: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        reason = str(error).splitlines()[0]
        raise RlxError(f"{error.full_key}: {reason}") from None
    return values


def run_config(composed: DictConfig, given: Collection[str] | None = None) -> RunConfig:
    """`given` are the keys that the user chose, by default those of the running Hydra job."""
    if given is None and HydraConfig.initialized():
        given = given_keys(HydraConfig.get())
    values, raw = plain(composed), unresolved(composed)
    for group in ("tuning", "suite"):
        values.pop(group, None)
    for group in ("experiment", "recipe", "seeds"):
        if isinstance(values.get(group), dict):
            raise RlxError(f"The chosen {group} file must start with `# @package _global_`.")
    if isinstance(env := values.get("env"), dict) and isinstance(raw["env"], dict):
        for key in {"kwargs", "wrappers"} & env.keys():
            env[key] = _without_variables(env[key], raw["env"][key], str(raw))
        if _is_named_after_another(env):
            env["name"] = ""
    try:
        config = RunConfig.parse(values)
    except RlxError as error:
        raise RlxError(_with_better_hints(str(error), values)) from None
    if given is None:
        return config
    config = config.with_given(given)
    if "algorithm.diversity_limit" not in given:  # stored runs of recipe=plain may have none
        config.algorithm.model_fields_set.discard("diversity_limit")
    if _load(f"recipe/ppo/best/{HydraConfig.get().runtime.choices.get('env')}"):
        return config
    from rlx.run.default_recipe import with_default_recipe  # imports Gymnasium

    return with_default_recipe(config)


def unresolved(composed: Container) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(composed)
    return values


def given_keys(hydra: Any) -> set[str]:
    """All but those that only rlx's own defaults, recipes and env files set.

    A stored run keeps its value of the others, however a later version changes them.
    """
    lines = list(hydra.overrides.task)
    given = {line.lstrip("+~").partition("=")[0] for line in lines} - set(GROUPS)
    if hydra.runtime.choices.get("recipe") != "best":
        given |= {"algorithm", "env.num_envs", "env.action_repeat"}
    lines += [line for line in hydra.overrides.hydra if "hydra.searchpath=" in line]
    loader = GlobalHydra.instance().config_loader()
    for entry in loader.compute_defaults_list(hydra.job.config_name, lines, RunMode.RUN).defaults:
        path = str(entry.config_path)
        if path.startswith(("hydra/", "schema/")):
            continue
        file = _load(path)
        if file and not (file.provider == "main" and path.startswith(("recipe/", "env/"))):
            prefix = f"{entry.package}." if entry.package else ""
            given |= records.flatten(unresolved(file.config), prefix).keys()
    return given


def _load(path: str) -> ConfigResult | None:
    sources = GlobalHydra.instance().config_loader().get_sources()
    return next((each.load_config(path) for each in sources if each.is_config(path)), None)


def _without_variables(value: Any, raw: Any, whole_config: str) -> Any:
    """References in place of what `${oc.env:NAME}` put into a value, since it may be a secret."""
    if isinstance(raw, dict):
        return {key: _without_variables(value[key], raw[key], whole_config) for key in raw}
    if isinstance(raw, list | tuple):
        return type(raw)(
            _without_variables(*pair, whole_config) for pair in zip(value, raw, strict=True)
        )
    if "${" not in str(raw):
        return value
    refers_to_a_key = re.search(r"\$\{(?!oc\.(env|decode):)", raw)
    return hide_variables(value, _VARIABLE.findall(whole_config if refers_to_a_key else raw))


def _is_named_after_another(env: dict[str, Any]) -> bool:
    """As after `env=cartpole env.id=MountainCar-v0`."""
    if not (env.get("name") and HydraConfig.initialized()):
        return False
    if any(line.lstrip("+").startswith("env.name=") for line in HydraConfig.get().overrides.task):
        return False
    file = _load(f"env/{env['name']}")
    own_id = unresolved(file.config).get("id") if file else None
    return bool(own_id) and "${" not in str(own_id) and own_id != env.get("id")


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
