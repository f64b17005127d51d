"""Prepares Hydra, and a command line for it."""

import functools
import re
import secrets
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from rlx.cli import user_files
from rlx.config import EnvConfig, RunConfig
from rlx.config.run import BUILT_IN_ALGORITHMS
from rlx.errors import RlxError
from rlx.redaction import passwords_as_variables
from rlx.sweeps import naming, options, sweeper
from rlx.sweeps.options import GROUPS, defaults_of
from rlx.sweeps.tuning.settings import TuningConfig

# Hydra would read `1e3` or `007` as a number, and so change the text.
_TEXT_KEYS = re.compile(r"\+{0,2}(algorithm\.name|env\.name|env\.id|hydra\.(run|sweep)\.dir)=")
_NUMBER_LIKE = re.compile(r"[+-]?[\d._][\d._eE+-]*|(?i:[+-]?(inf|nan)|true|false|null)")


def register() -> None:
    """Give Hydra the typed configs' defaults, as `schema/…`, so that each is written once."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for the user's own envs and learners
    store = functools.partial(ConfigStore.instance().store, replace=True)
    run = defaults_of(RunConfig)
    store(
        "run", {k: v for k, v in run.items() if k not in ("env", "algorithm")}, "schema", "_global_"
    )
    store("env", defaults_of(EnvConfig), "schema")
    for settings in BUILT_IN_ALGORITHMS:
        defaults = defaults_of(settings)
        store(defaults["name"], defaults, "schema")
    store("tuning", defaults_of(TuningConfig), "schema")
    token = secrets.token_hex(3)  # keeps two launches in the same second apart
    OmegaConf.register_resolver("rlx_token", lambda: token, replace=True)
    OmegaConf.register_resolver("rlx_groups", _groups_help, replace=True)
    OmegaConf.register_resolver("rlx_choice", _choice_as_file_name, replace=True)
    user_files.register()
    sweeper.register()


def for_hydra(arguments: Iterable[str], is_sweep: bool) -> list[str]:
    lines = [options.provide_for(_keep_text(passwords_as_variables(line))) for line in arguments]
    return list(map(options.allow_any_key, lines)) if is_sweep else lines


def refuse_in_single_run(composed: DictConfig) -> None:
    """What only a sweep can honour."""
    settings: Any = HydraConfig.get()
    sweeper.refuse_chdir(settings)
    if settings.mode == RunMode.MULTIRUN:
        return  # a sweeper of the user's own choosing
    choices = settings.runtime.choices
    typed = [line for line in settings.overrides.hydra if line.startswith("hydra.sweep.dir=")]
    causes = {
        f"tuning={choices.get('tuning')}": composed.get("tuning") is not None,
        f"suite={choices.get('suite')}": composed.get("suite") is not None,
        f"seeds={choices.get('seeds')}": settings.sweeper.get("seeds") is not None,
        "hydra.sweeper.params": settings.sweeper.get("params"),
        "hydra.sweeper.dry_run": settings.sweeper.get("dry_run"),
        **dict.fromkeys(typed, True),
    }
    for cause, applies in causes.items():
        if applies:
            raise RlxError(f"{cause} is for a sweep of several runs. Add -m to the command.")


def _groups_help() -> str:
    listed = GlobalHydra.instance().config_loader().get_group_options
    return "".join(f"{group}: {', '.join(listed(group))}\n" for group in GROUPS if listed(group))


def _choice_as_file_name(group: str, _root_: DictConfig) -> str:
    return naming.safe(str(_root_.hydra.runtime.choices[group]))


def _keep_text(argument: str) -> str:
    """Quote the values of a name or folder override that look like numbers."""
    key = _TEXT_KEYS.match(argument)
    if not key:
        return argument
    values = argument[key.end() :].split(",")
    return key[0] + ",".join(f"'{v}'" if _NUMBER_LIKE.fullmatch(v) else v for v in values)
