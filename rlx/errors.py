"""Errors that are shown to people as a few lines, without a traceback."""

import difflib
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rlx import redaction


class RlxError(Exception):
    """A problem that the user can act on. The message names the cause, and no secret."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redaction.redact(message))


class TrainingError(RlxError):
    """Training cannot go on, for example after a NaN. The last good checkpoint is kept."""


class Interrupted(KeyboardInterrupt):
    """A run was asked to stop, and has saved itself."""

    def __init__(self, message: str, signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the closest known word, or nothing."""
    closest = difflib.get_close_matches(word, list(known), n=1)
    return f" Did you mean '{closest[0]}'?" if closest else ""


def revealed(value: Any) -> Any:
    """A config's value with its secrets in place, to be handed to an env and nothing else."""
    try:
        return redaction.reveal(value)
    except redaction.MissingSecret as error:
        raise RlxError(str(error)) from None


def traceback_text() -> str:
    """The exception in hand, fit for a file or a message."""
    return redaction.redact(traceback.format_exc())


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with the message and a non-zero exit code."""
    try:
        yield
    except (RlxError, OSError) as error:
        is_bare = isinstance(error, OSError) and not error.errno  # such as an env's TimeoutError
        sys.exit(redaction.redact(f"error: {error!r}" if is_bare else f"error: {error}"))
    except Exception:
        sys.exit(traceback_text().rstrip())
    except KeyboardInterrupt as stop:
        print(str(stop) or "Interrupted.", file=sys.stderr)
        sys.exit(128 + getattr(stop, "signal_number", signal.SIGINT))
