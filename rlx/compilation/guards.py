"""Watches the Python values that a user's function read while it was traced.

A trace holds each as a constant, so it is right only until one of them changes.
"""

import operator
import pickle
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, override

import numpy as np
import torch

# They keep no changing values of their own.
_LIBRARIES = {
    "torch",
    "numpy",
    "gymnasium",
    "pydantic",
    "typing_extensions",
    *sys.stdlib_module_names,
}
_NUMBERS = (int, float, str, bytes, np.generic)
_ABSENT = object()


class Guard:
    """What a list, dict, array or closure held."""

    def __init__(self, holder: Any, label: str) -> None:
        self.holder, self.label = holder, label
        self.seen = self.read()

    def read(self) -> list[Any]:
        match holder := self.holder:
            case dict():
                return [*holder, *holder.values()]
            case CellType():
                with suppress(ValueError):  # not assigned yet
                    return [holder.cell_contents]
                return []
            case np.ndarray():
                return [holder.tobytes()]
            case np.random.Generator():
                return [pickle.dumps(holder.bit_generator.state)]
        return list(holder)

    def holds(self) -> bool:
        now = self.read()
        return len(now) == len(self.seen) and (
            all(map(operator.is_, now, self.seen, strict=True))
            or all(map(_same, now, self.seen, strict=True))
        )

    def undo(self) -> None:
        """Put back what a traced call moved on."""
        half = len(self.seen) // 2
        match holder := self.holder:
            case dict():
                holder.clear()
                holder.update(zip(self.seen[:half], self.seen[half:], strict=True))
            case list() | deque():
                holder.clear()
                holder.extend(self.seen)
            case np.random.Generator():
                holder.bit_generator.state = pickle.loads(self.seen[0])


class AttributeGuard(Guard):
    """Some of an object's own attributes, which need not exist yet."""

    def __init__(self, holder: Any, label: str, names: set[str]) -> None:
        self.names, self._owner = names, label
        super().__init__(holder, label)

    @override
    def read(self) -> list[Any]:
        own = vars(self.holder)
        return [x for name in sorted(own.keys() & self.names) for x in (name, own[name])]

    @override
    def holds(self) -> bool:
        if super().holds():
            return True
        self.label = ", ".join(f"{self._owner}.{name}" for name in self._differences())
        return False

    @override
    def undo(self) -> None:
        for name, value in self._differences().items():
            if value is _ABSENT:
                delattr(self.holder, name)
            else:
                setattr(self.holder, name, value)

    def _differences(self) -> dict[str, Any]:
        seen, own = dict(batched(self.seen, 2, strict=True)), vars(self.holder)
        before = {name: seen.get(name, _ABSENT) for name in sorted(self.names)}
        return {name: old for name, old in before.items() if not _same(own.get(name, _ABSENT), old)}


@contextmanager
def watch(function: Any) -> Iterator[list[Guard]]:
    """Fills a list with guards on all that user code can reach by the names that it uses."""
    watcher, previous = _Watcher(function), sys.getprofile()
    sys.setprofile(watcher.see)
    try:
        yield watcher.guards
    finally:
        sys.setprofile(previous)


class _Watcher:
    def __init__(self, function: Any) -> None:
        self.guards: list[Guard] = []
        self._names: set[str] = set()
        self._known: dict[int, Any] = {}  # holding each object keeps its id from being reused
        self._objects: list[tuple[Any, str]] = []
        self._function = function

    def see(self, frame: FrameType, event: str, _: Any) -> None:
        if event != "call":
            return
        code, caller = frame.f_code, frame.f_back
        if code.co_name == "__init__" and code.co_argcount:  # made in this call, so not kept
            made = frame.f_locals[code.co_varnames[0]]
            self._known[id(made)] = made
        module = frame.f_globals.get("__name__", "")
        is_called_by_user = caller is not None and _is_users(caller.f_globals.get("__name__", ""))
        if _is_users(module) or (is_called_by_user and module.startswith("rlx.")):
            self._enter(frame, code)

    def _enter(self, frame: FrameType, code: CodeType) -> None:
        # Strings too, for `getattr(self, "name")`.
        used = {*code.co_names, *(text for text in code.co_consts if isinstance(text, str))}
        new, objects = used - self._names, list(self._objects)
        self._names |= new
        for holder, label in objects:
            self._guard_attributes(holder, label, new)
        self._reach(self._function, "self")
        module = sys.modules.get(frame.f_globals.get("__name__", ""))
        self._reach(module, getattr(module, "__name__", ""))
        for name, value in frame.f_locals.items():
            if hasattr(value, "__dict__"):  # a list that is passed in may be a temporary
                self._reach(value, name)

    def _guard_attributes(self, holder: Any, label: str, names: set[str]) -> None:
        if names:
            self.guards.append(AttributeGuard(holder, label, set(names)))
        for name in names & vars(holder).keys():
            self._reach(vars(holder)[name], f"{label}.{name}")

    def _reach(self, value: Any, label: str) -> None:
        if (
            value is None
            or isinstance(value, (*_NUMBERS, torch.Tensor))
            or id(value) in self._known
        ):
            return
        self._known[id(value)] = value
        children: Any = ()
        match value:
            case MethodType():
                children = value.__self__, value.__func__
            case FunctionType():
                children = (value.__closure__ or ()) if _is_users(value.__module__ or "") else ()
            case tuple():
                children = value
            case (
                dict()
                | list()
                | set()
                | deque()
                | CellType()
                | np.ndarray()
                | np.random.Generator()
            ):
                self.guards.append(Guard(value, label))
                children = self.guards[-1].seen
            case ModuleType() if not _is_users(value.__name__):
                pass
            case type() if not _is_users(value.__module__):
                pass
            case _ if hasattr(value, "__dict__"):
                self._objects.append((value, label))
                self._guard_attributes(value, label, self._names)
                if isinstance(value, type):
                    children = value.__bases__
                else:
                    is_module = isinstance(value, torch.nn.Module)
                    children = (type(value), *(value.children() if is_module else ()))
        for child in children:
            self._reach(child, label)


def _is_users(module: str) -> bool:
    package = module.partition(".")[0]
    return not (package == "rlx" or package in _LIBRARIES or package.startswith("namedtuple_"))


def _same(now: Any, before: Any) -> bool:
    return now is before or (
        type(now) is type(before) and isinstance(now, _NUMBERS) and now == before
    )
