"""Rewrites Hydra's complaints about a command line as a few plain lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from rlx.cli import composition
from rlx.errors import RlxError, suggestion


@contextmanager
def plain_hydra_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        raise RlxError(_missing_option(error)) from None
    except HydraException as error:
        raise RlxError(_unknown_key(error) or str(error).strip()) from None
    except (OmegaConfBaseException, yaml.YAMLError) as error:
        raise RlxError(str(error).strip()) from None


def _missing_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not (group and error.options):
        return str(error).split("\nConfig search path")[0].strip()
    hint = " For any Gymnasium id, use env=gym env.id=ID." if group == "env" else ""
    return (
        f"Unknown {group} '{option}'.{suggestion(option, error.options)}\n"
        f"Options: {', '.join(error.options)}.{hint}"
    )


def _unknown_key(error: HydraException) -> str | None:
    match = re.match(r"Could not override '([^']+)'", str(error))
    if not match:
        return None
    key = match[1]
    if key.startswith("env.kwargs."):
        return f"The env has no '{key}' yet. To add it, write +{key}=VALUE"
    known = [*composition.GROUPS, *composition.built_in_keys()]
    if key in known:
        return f"'{key}' is not a setting of the chosen algorithm or groups."
    return f"Unknown key '{key}'.{suggestion(key, known)}"
