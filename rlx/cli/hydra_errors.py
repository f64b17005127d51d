"""Rewrites Hydra's complaints about a command line as a few plain lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from rlx.config.run import algorithm_settings
from rlx.errors import RlxError, suggestion
from rlx.sweeps import spelling
from rlx.sweeps.options import GROUPS


@contextmanager
def plain_hydra_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        raise RlxError(_missing_option(error)) from None
    except OverrideParseException as error:
        raise RlxError(
            f"Cannot read '{error.override}'. Write key=value, and quote a value that holds "
            f"punctuation: \"key='a=(b)'\".\n{_parser_reason(error)}"
        ) from None
    except HydraException as error:
        raise RlxError(_unknown_key(error) or _with_cause(error)) from None
    except (OmegaConfBaseException, yaml.YAMLError) as error:
        raise RlxError(str(error).strip()) from None
    except ValueError as error:
        if not str(error).startswith(("Only one of --run", "The --resolve flag")):
            raise
        raise RlxError(str(error)) from None


def _parser_reason(error: OverrideParseException) -> str:
    lines = [line for line in str(error).splitlines() if not line.startswith("See http")]
    return lines[-1].partition(" expecting ")[0]


def _with_cause(error: HydraException) -> str:
    cause = str(error.__cause__ or "").partition("\n")[0]
    return "\n".join(filter(None, [str(error).strip(), "" if cause in str(error) else cause]))


def _missing_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not (group and error.options):
        return str(error).split("\nConfig search path")[0].strip()
    if group == "algorithm" and "." in option:
        algorithm_settings(option)  # raises why it names no class
    hint = " Or give a Gymnasium id, such as MountainCar-v0." if group == "env" else ""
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
    known = [*GROUPS, *spelling.built_in_keys()]
    if key in GROUPS:
        return f"There is no {key} to choose from. Add a folder of your own with -cd DIR."
    if key in known and key.startswith("tuning."):
        return f"'{key}' needs a study. Add -m tuning=NAME."
    if key in known:
        return f"'{key}' is not a setting of the chosen algorithm."
    return spelling.unknown_key(key, known)
