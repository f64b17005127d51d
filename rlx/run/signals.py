"""Decides when SIGINT and SIGTERM take effect."""

import itertools
import math
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from rlx.errors import Interrupted

SIGNALS = (signal.SIGINT, signal.SIGTERM)
# `timeout` and schedulers signal a process and then its group. That is one request.
ECHO_SECONDS = 0.1
STUCK_SECONDS = 0.5  # without Python getting to a signal's handler

_STOPPED = "Stopped at once. The last checkpoint is kept."
_last_handled = -math.inf


@contextmanager
def deferred_signals(quiet: bool = False) -> Iterator[list[int]]:
    """Collects the first SIGINT or SIGTERM in a list, and says so. A second one interrupts."""
    received: list[int] = []
    is_heard = False

    def defer(number: int, frame: Any) -> None:
        nonlocal is_heard
        if is_heard:
            raise Interrupted(_STOPPED, number)
        if number not in received:
            received.append(number)
            time.sleep(ECHO_SECONDS)
            is_heard = True
            if not quiet:
                _say("Stopping once the current update is saved. A second signal ends it at once.")

    with _handling(defer):
        yield received


def immediate_signals() -> AbstractContextManager[None]:
    """For work that has nothing to save: either signal interrupts it at once."""

    def interrupt(number: int, frame: Any) -> None:
        raise Interrupted("Stopped. The same command finishes the run.", number)

    return _handling(interrupt)


def answer_while_stuck() -> None:
    """For a command's process. Python runs no handler while an env hangs in native code."""
    inbox, outbox = socket.socketpair()
    outbox.setblocking(False)
    signal.set_wakeup_fd(outbox.detach())
    if hasattr(os, "register_at_fork"):  # a signal to an env's own child is not one to the run
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def watch() -> None:
        for count in itertools.count():
            number = inbox.recv(1)[0]
            while number not in SIGNALS:
                number = inbox.recv(1)[0]
            arrived = time.monotonic()
            time.sleep(ECHO_SECONDS)
            if select.select([inbox], [], [], 0)[0]:
                inbox.recv(64)
            time.sleep(STUCK_SECONDS)
            if _last_handled > arrived - ECHO_SECONDS:
                continue
            if count:
                _say(_STOPPED)
                os._exit(128 + number)
            _say("Stopping once the env or torch returns. A second signal ends it at once.")

    threading.Thread(target=watch, daemon=True).start()


def _say(message: str) -> None:
    """Past `sys.stderr`, which the interrupted code may be writing to."""
    with suppress(OSError):
        os.write(2, f"\n{message}\n".encode())


@contextmanager
def _handling(handler: Callable[[int, Any], None]) -> Iterator[None]:
    def handle(number: int, frame: Any) -> None:
        global _last_handled
        _last_handled = time.monotonic()
        handler(number, frame)

    may_handle = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in SIGNALS if may_handle}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
