"""Chooses the backend, and binds functions to it."""

import functools
import logging
import os
import shutil
import sys
from collections.abc import Callable

import torch

from rlx.compilation import cache
from rlx.compilation.tracing import NotCompilable, Trace, trace
from rlx.errors import RlxError, TrainingError

log = logging.getLogger(__name__)

Function = Callable[[], None]


class Compiler:
    """`backend` follows from the request, the functions and the machine, never from timing."""

    def __init__(self, requested: str, device: torch.device) -> None:
        self._required = requested == "compiled"
        self._bound: list[tuple[Function, Trace]] = []
        self.backend = "eager" if requested == "eager" else "compiled"
        if self.backend == "eager":
            return
        command = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
        if device.type != "cpu":
            self._fall_back("the compiled path is for CPUs", quietly=True)
        elif not shutil.which(command):
            self._fall_back(f"there is no C++ compiler ('{command}' is not on PATH)")

    def bind(self, function: Function) -> Function:
        """The fast form of a function that takes nothing and updates tensors in place."""
        if self.backend == "eager":
            return function
        try:
            recorded = trace(function)
            loader = cache.load(recorded)
        except NotCompilable as reason:
            self._fall_back(f"{function.__qualname__} cannot be compiled: {reason}")
            return function
        self._bound.append((function, recorded))
        inputs, run = recorded.inputs, loader.boxed_run
        return lambda: run(inputs[:])  # `boxed_run` empties the list that it gets

    def verify(self) -> None:
        """Stop if a compiled function no longer does what its Python source would."""
        for function, recorded in self._bound:
            if not recorded.same_as(trace(function)):
                raise TrainingError(
                    f"{function.__qualname__} reads a Python value that changed after it was "
                    "compiled. Keep values that change in `self.state`, or use backend=eager."
                )

    def _fall_back(self, reason: str, quietly: bool = False) -> None:
        if self._required:
            raise RlxError(f"backend=compiled, but {reason}.")
        if not quietly:
            _say_once(f"Training eagerly, several times slower, because {reason}.")
        self.backend = "eager"


@functools.cache
def _say_once(message: str) -> None:
    log.warning(message)
