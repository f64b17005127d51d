"""Writes checkpoints atomically, and reads the newest whole one without running anything in it."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from rlx import records

Checkpoint = dict[str, Any]


def save(folder: Path, checkpoint: Checkpoint) -> None:
    write(folder / records.CHECKPOINT, checkpoint, folder / records.PREVIOUS_CHECKPOINT)


def write(path: Path, checkpoint: Checkpoint, previous: Path | None = None) -> None:
    content = io.BytesIO()  # torch would report a full disk as an obscure RuntimeError
    torch.save({"format_version": records.FORMAT_VERSION, **checkpoint}, content)
    with records.atomic_write(path) as file:
        file.write(content.getbuffer())
        file.flush()
        if previous and _is_whole(path):
            path.replace(previous)


def newest_first(folder: Path) -> list[Checkpoint]:
    """The whole checkpoints. An error if there are files but none is."""
    whole, errors = [], []
    for path in filter(Path.exists, (folder / name for name in records.CHECKPOINTS)):
        try:
            whole.append(read(path))
        except records.Damaged as error:
            errors.append(error)
    if errors and not whole:
        raise errors[0]
    return whole


def read(path: Path) -> Checkpoint:
    if not _is_whole(path):
        raise records.Damaged(f"{path} is damaged.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = int(checkpoint["format_version"])
    except pickle.UnpicklingError, RuntimeError, LookupError, TypeError:
        raise records.Damaged(
            f"{path} is not an rlx checkpoint, which holds only tensors and plain values. "
            "Nothing in it was run."
        ) from None
    records.check_version(version, path.parent)
    return checkpoint


def _is_whole(path: Path) -> bool:
    """`torch.load` does not look at the checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except records.ZIP_ERRORS:
        return False
