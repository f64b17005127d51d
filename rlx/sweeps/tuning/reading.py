"""Finds the built-in settings that a learner never reads, such as `clip` under another loss.

It follows globals from the class through bytecode, since a notebook has no source file.
"""

import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rlx.config import AlgorithmConfig
from rlx.config.base import locate
from rlx.sweeps.options import nearest_built_in

_BY_NAME = {"getattr", "attrgetter"}  # beside these, a string may name a setting
_LIBRARIES = {"torch", "numpy", "scipy", "gymnasium", "pydantic", *sys.stdlib_module_names}


def unread_settings(config: AlgorithmConfig) -> set[str]:
    """No code that the learner can reach names these. What a variant declares is never here."""
    settings = type(config)
    built_in = nearest_built_in(settings)
    own_classes = settings.__mro__[: settings.__mro__.index(built_in)]
    declared = {name for own in own_classes for name in inspect.get_annotations(own)}
    inherited = built_in.model_fields.keys() - AlgorithmConfig.model_fields.keys() - declared
    return inherited - _names_reached(locate(config.learner, "algorithm.learner"))


def _names_reached(start: type) -> set[str]:
    reached: dict[int, Any] = {}
    waiting: list[Any] = [start]
    while waiting:
        if id(thing := waiting.pop()) not in reached:
            reached[id(thing)] = thing
            waiting += _parts(thing)
    return {thing for thing in reached.values() if isinstance(thing, str)}


def _parts(thing: Any) -> Iterator[Any]:
    match thing:
        case tuple() | list() | set() | frozenset():
            yield from thing
        case dict():
            yield from thing.values()
        case functools.partial():
            yield from (thing.func, thing.args, thing.keywords)
        case property():
            yield thing.fget
        case functools.cached_property():
            yield thing.func
        case staticmethod() | classmethod():
            yield thing.__func__
        case type() if not _is_library(thing.__module__):
            yield from _live_members(thing)
        case FunctionType() if not _is_library(thing.__module__):
            yield from _used(thing)
    yield inspect.getattr_static(thing, "__wrapped__", None)


def _used(function: FunctionType) -> Iterator[Any]:
    for code in _nested(function.__code__):
        yield from _attributes_read(code)
        if _BY_NAME.intersection(code.co_names):
            yield from code.co_consts
        for name in code.co_names:
            found = function.__globals__.get(name, sys.modules.get(name))
            if not isinstance(found, ModuleType):
                yield found
            elif not _is_library(found.__name__):
                yield from map(vars(found).get, code.co_names)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # an empty cell
            yield None if name == "__class__" else cell.cell_contents


@functools.cache
def _attributes_read(code: CodeType) -> list[str]:
    """But not those that are called: `x.clip(…)` is another clip."""
    return [
        step.argval
        for step, following in itertools.pairwise(dis.get_instructions(code))
        if step.opname == "LOAD_ATTR"
        if not (step.arg and step.arg & 1) and following.opname != "PUSH_NULL"
    ]


def _live_members(owner: type) -> Iterator[Any]:
    """An overridden method counts only if a subclass reaches it through `super`."""
    shadowed: set[str] = set()
    for base in owner.__mro__:
        if _is_library(base.__module__):
            continue
        live = {name: member for name, member in vars(base).items() if name not in shadowed}
        shadowed |= live.keys()
        for name, member in live.items():
            shadowed -= _names_beside_super(member)
            is_method = inspect.isfunction(member) and not name.startswith("__annotate")
            if is_method or not name.startswith("__"):
                yield member


def _names_beside_super(member: Any) -> set[str]:
    if not isinstance(member, FunctionType | property | staticmethod | classmethod):
        return set()
    wrapped: Any = member.fget if isinstance(member, property) else member
    function = inspect.unwrap(wrapped)
    codes = _nested(function.__code__) if inspect.isfunction(function) else ()
    return {name for code in codes if "super" in code.co_names for name in code.co_names}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_library(module: str | None) -> bool:
    return module != "__main__" and str(module).partition(".")[0] in _LIBRARIES
