"""The run folder's format, as docs/run-folder.md describes it."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import yaml

from rlx.errors import RlxError

FORMAT_VERSION = 1

RESULT = "result.json"
CONFIG = "config.yaml"
PROGRESS = "progress.csv"
EPISODES = "episodes.csv"
EVALUATION = "eval.csv"
EVALUATIONS = "evaluations.csv"
CHECKPOINT = "checkpoint.pt"
PREVIOUS_CHECKPOINT = "checkpoint.previous.pt"
CHECKPOINTS = (CHECKPOINT, PREVIOUS_CHECKPOINT)
PICTURES = ("learning_curve.png", "diagnostics.png", "policy.png")
POLICIES = ".policies"  # those that wait for their row of evaluations.csv
TENSORBOARD = "tensorboard"
LOCK = ".lock"
NEXT = "next"  # a run folder inside a finished one, which it replaces once it has finished too

# These say how a run is carried out, not what it is: they may differ on resume or between seeds.
MECHANICS = frozenset(
    {"threads", "device", "backend", "changed_code", "checkpoint.every_steps", "eval.every_steps"}
    | {"env.workers", "env.default_steps"}
)


# What reading a damaged checkpoint, which is a zip file, can raise.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, ValueError, EOFError, RuntimeError)


class Damaged(RlxError):
    """A file of a run folder is there, but cannot be read."""


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Write a file so that a crash leaves either the old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # a full disk names none
    finally:
        partial.unlink(missing_ok=True)


def write_result(folder: Path, result: Mapping[str, Any]) -> None:
    with atomic_write(folder / RESULT) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, **result}, indent=2).encode())


def read_result(folder: Path) -> dict[str, Any]:
    path = folder / RESULT
    try:
        result = json.loads(path.read_bytes())
        version = int(result["format_version"])
    except FileNotFoundError:
        raise RlxError(f"{folder} is not a run folder: it has no {RESULT}.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise Damaged(f"{path} is damaged: {error!r}") from None
    check_version(version, folder)
    return result


def check_version(version: int, folder: Path) -> None:
    if version > FORMAT_VERSION:
        raise RlxError(
            f"{folder} has format version {version}, and this rlx reads up to {FORMAT_VERSION}. "
            "Upgrade rlx."
        )


def to_yaml(values: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(values), sort_keys=False)


def from_yaml(text: str | bytes) -> dict[str, Any]:
    return dict(yaml.load(text, yaml.CSafeLoader))


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    with atomic_write(folder / CONFIG) as file:
        file.write(to_yaml(config).encode())


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    try:
        return from_yaml(path.read_bytes())
    except FileNotFoundError:
        raise RlxError(f"{folder} is not a run folder: it has no {CONFIG}.") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        raise Damaged(f"{path} is damaged: {error}") from None


def is_successor(folder: Path) -> bool:
    """Whether this is the unfinished `next` of another run folder, and so no run of its own."""
    return folder.name == NEXT and (folder.parent / CONFIG).exists()


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested config under the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The dotted keys that define a run."""
    return {key: value for key, value in flatten(config).items() if key not in MECHANICS}
