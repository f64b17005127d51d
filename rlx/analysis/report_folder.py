"""Replacing an earlier report wholly, and nothing else that its folder holds."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rlx.errors import RlxError
from rlx.records import atomic_write

REPORT = "report.html"
FIGURES = "figures"
MANIFEST = ".rlx-report.json"  # the digests of the files that rlx wrote here
# What a report had before there were manifests.
UNLISTED = (
    *(REPORT, "scores.csv"),
    *(f"{name}.{kind}" for name in ("summary", "comparisons") for kind in ("csv", "md", "tex")),
    *(f"{FIGURES}/{name}-*.{kind}" for name in ("curves", "scores") for kind in ("png", "pdf")),
)


def check_free(out: Path, names: Iterable[str], inputs: Collection[Path]) -> set[Path]:
    """The earlier report's files, if nothing else is in the way of `names`."""
    earlier = _earlier_report(out)
    taken = [path for name in names if (path := out / name).exists()]
    for path in {*taken, *earlier}:
        if any(path.samefile(source) for source in inputs):
            raise RlxError(f"The analysis would replace its input {path}. Choose another --out.")
    if foreign := [str(path) for path in taken if path not in earlier]:
        raise RlxError(
            f"The analysis would replace {', '.join(foreign)}, which rlx did not write or which "
            "has been edited since. Move it away, or choose another --out."
        )
    return earlier


def replace_report(out: Path, files: Mapping[str, bytes], inputs: Collection[Path]) -> None:
    earlier = check_free(out, files, inputs)
    digests = [[name, _digest(content)] for name, content in files.items()]
    (out / FIGURES).mkdir(parents=True, exist_ok=True)
    # Both reports are listed at first, so that either is known for rlx's after a crash.
    _write(out / MANIFEST, json.dumps([*digests, *(_entry(out, p) for p in earlier)]).encode())
    for path in earlier - {out / name for name in files}:
        path.unlink()
    for name, content in files.items():
        _write(out / name, content)
    _write(out / MANIFEST, json.dumps(digests).encode())


def _earlier_report(out: Path) -> set[Path]:
    with suppress(FileNotFoundError, ValueError):
        listed = json.loads((out / MANIFEST).read_bytes())
        names = {name for name, _ in listed}
        present = [path for path in (*out.glob("*"), *out.glob(f"{FIGURES}/*")) if path.is_file()]
        named = [path for path in present if path.relative_to(out).as_posix() in names]
        return {path for path in named if _entry(out, path) in listed}
    with suppress(FileNotFoundError):
        if b"<title>rlx analysis</title>" in (out / REPORT).read_bytes():
            return {path for pattern in UNLISTED for path in out.glob(pattern)}
    return set()


def _entry(out: Path, path: Path) -> list[str]:
    return [path.relative_to(out).as_posix(), _digest(path.read_bytes())]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
