"""Turns a function that takes nothing and updates tensors in place into a fast one."""

import functools
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from rlx.compilation import cache
from rlx.compilation.programs import Program, cpu_program, cuda_program
from rlx.compilation.tracing import NotCompilable, Trace, trace
from rlx.errors import RlxError, TrainingError

log = logging.getLogger(__name__)

MOST_FORMS = 4  # of one function. More means a Python number that keeps changing.


class Compiler:
    """`backend` follows from the request, the functions and the machine, never from timing."""

    def __init__(self, requested: str, device: torch.device) -> None:
        self.requested, self.device = requested, device
        self.backend = "eager" if requested == "eager" else "compiled"
        self.seconds = 0.0  # spent on tracing and building
        self._bound: list[Compiled] = []

    def bind(self, function: Callable[[], Any], name: str) -> Compiled:
        self._bound.append(Compiled(self, function, name))
        return self._bound[-1]

    def verify(self, everything: bool) -> None:
        """Guards cannot see all that code may read, such as a clock. Another trace does."""
        for compiled in self._bound:
            compiled.verify(everything)

    def program(self, recorded: Trace, name: str) -> Program:
        try:
            if self.device.type == "cuda":
                return cuda_program(recorded)
            return cpu_program(recorded, cache.load(recorded, name))
        except NotCompilable, RlxError:
            raise
        except Exception as error:  # a cache that cannot be written, or a changed private API
            raise NotCompilable(f"{type(error).__name__}: {str(error).strip()[:400]}") from error

    def fall_back(self, name: str, reason: NotCompilable) -> None:
        if self.requested == "compiled":
            raise RlxError(f"backend=compiled, but {name} cannot be compiled: {reason}.")
        _say_once(str(reason))
        self.backend = "eager"


class Compiled:
    """Compiles at its first call, and again when a Python value that it read has changed."""

    def __init__(self, compiler: Compiler, function: Callable[[], Any], name: str) -> None:
        self._compiler, self._function, self._name = compiler, function, name
        self._is_eager = compiler.requested == "eager"
        self._program: Program = self.eagerly
        self._trace: Trace | None = None
        self._forms: set[str] = set()

    def __call__(self) -> None:
        self.program()(1)

    def program(self) -> Program:
        """For a tight loop. It is right until other Python code runs."""
        if self._is_eager:
            return self.eagerly
        changed = None if self._trace is None else self._trace.changed()
        if self._trace is None or changed:
            started = time.perf_counter()
            try:
                recorded = trace(self._function)
                self._forms.add(recorded.text)
                if changed and len(self._forms) > MOST_FORMS:
                    raise self._frozen(f"`{changed.label}`, which keeps changing")
                self._program, self._trace = self._compiler.program(recorded, self._name), recorded
            except NotCompilable as reason:
                self._compiler.fall_back(self._name, reason)
                self._is_eager, self._program, self._trace = True, self.eagerly, None
            self._compiler.seconds += time.perf_counter() - started
        return self._program

    def forget(self) -> None:
        """For when the function comes to work on other tensors."""
        self._trace = None

    def verify(self, everything: bool) -> None:
        recorded = self._trace
        if not recorded or not (everything or recorded.guards) or recorded.changed():
            return
        with suppress(NotCompilable):
            if recorded.same_as(trace(self._function)):
                return
        raise self._frozen("a Python value that changed after it was compiled")

    def eagerly(self, times: int) -> None:
        for _ in range(times):
            self._function()

    def _frozen(self, what: str) -> TrainingError:
        return TrainingError(
            f"Compiled code ({self._name}) reads {what}. Keep values that change in "
            "`self.state`, or use backend=eager."
        )


@functools.cache
def _say_once(reason: str) -> None:
    log.warning(
        "Training eagerly, several times slower, because it cannot be compiled: %s.", reason
    )
