"""Decides when SIGINT and SIGTERM take effect."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from rlx.errors import Interrupted


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collects SIGINT and SIGTERM in a list. A second Ctrl-C interrupts at once."""
    received: list[int] = []

    def defer(number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with _handling(defer):
        yield received


def immediate_signals() -> AbstractContextManager[None]:
    """For work that has nothing to save: either signal interrupts it at once."""

    def interrupt(number: int, frame: Any) -> None:
        raise Interrupted("Stopped after training. The same command finishes the run.", number)

    return _handling(interrupt)


@contextmanager
def _handling(handler: Callable[[int, Any], None]) -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if may_handle else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
