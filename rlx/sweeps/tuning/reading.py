"""Finds the built-in settings that a learner never reads, such as `clip` under another loss."""

import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rlx.config import AlgorithmConfig
from rlx.config.base import locate
from rlx.sweeps.options import nearest_built_in

_BY_NAME = {"getattr", "attrgetter"}  # beside these, a string may name a setting
_LIBRARIES = {"torch", "numpy", "scipy", "gymnasium", "pydantic", *sys.stdlib_module_names}


def unread_settings(config: AlgorithmConfig) -> set[str]:
    """No code that the learner can reach names these. A variant's own settings are never here."""
    settings = type(config)
    built_in = nearest_built_in(settings)
    redeclared = {
        name
        for own in settings.__mro__[: settings.__mro__.index(built_in)]
        for name in inspect.get_annotations(own)
    }
    reach = _Reach()
    reach.visit(locate(config.learner, "algorithm.learner"))
    return (
        built_in.model_fields.keys()
        - AlgorithmConfig.model_fields.keys()
        - redeclared
        - reach.names
    )


class _Reach:
    """Follows globals from a class through its bytecode, since a notebook has no source file."""

    def __init__(self) -> None:
        self.names: set[str] = set()  # attributes that are read and not called, and strings
        self._seen: dict[int, object] = {}

    def visit(self, thing: Any) -> None:
        if id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        parts: Any = ()
        match thing:
            case str():
                self.names.add(thing)
            case tuple() | list() | set() | frozenset():
                parts = list(thing)
            case dict():
                parts = list(thing.values())
            case functools.partial():
                parts = (thing.func, thing.args, thing.keywords)
            case property():
                parts = [thing.fget]
            case functools.cached_property():
                parts = [thing.func]
            case type() if not _is_library(thing.__module__):
                parts = list(_live_members(thing))
            case FunctionType() if not _is_library(thing.__module__):
                parts = list(self._used(thing.__code__, thing.__globals__))
                parts += [v for k, v in _closure(thing).items() if k != "__class__"]
        for part in (*parts, *filter(None, [inspect.getattr_static(thing, "__wrapped__", None)])):
            self.visit(part)
        if isinstance(thing, staticmethod | classmethod):
            self.visit(thing.__func__)

    def _used(self, code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
        for step, following in itertools.pairwise(dis.get_instructions(code)):
            if step.opname == "LOAD_ATTR":
                if not (step.arg and step.arg & 1) and following.opname != "PUSH_NULL":
                    self.names.add(step.argval)  # `x.clip(…)` is another clip
            elif step.opname in ("LOAD_GLOBAL", "IMPORT_NAME"):
                places = scope if step.opname == "LOAD_GLOBAL" else sys.modules
                found = places.get(step.argval)
                if not isinstance(found, ModuleType):
                    yield found
                elif not _is_library(found.__name__):
                    yield from (vars(found).get(name) for name in code.co_names)
            elif isinstance(step.argval, CodeType):
                yield from self._used(step.argval, scope)
            elif step.opname == "LOAD_CONST" and _BY_NAME.intersection(code.co_names):
                yield step.argval


def _live_members(owner: type) -> Iterator[Any]:
    """An overridden method counts only if something that overrides another calls it."""
    shadowed: set[str] = set()
    through_super: set[str] = set()
    for base in owner.__mro__:
        if _is_library(base.__module__):
            continue
        live = {k: v for k, v in vars(base).items() if k not in shadowed or k in through_super}
        through_super -= live.keys()
        for name, member in live.items():
            if isinstance(member, FunctionType | property | staticmethod | classmethod):
                through_super |= _super_names(member)
            is_method = inspect.isfunction(member) and not name.startswith("__annotate")
            if is_method or not name.startswith("__"):
                yield member
        shadowed |= vars(base).keys()


def _super_names(member: Any) -> set[str]:
    function = inspect.unwrap(getattr(member, "fget", member))
    codes = [function.__code__] if inspect.isfunction(function) else []
    for code in codes:
        codes += [const for const in code.co_consts if isinstance(const, CodeType)]
    return {name for code in codes if "super" in code.co_names for name in code.co_names}


def _closure(function: FunctionType) -> dict[str, Any]:
    try:
        return dict(inspect.getclosurevars(function).nonlocals)
    except ValueError:  # an empty cell
        return {}


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES - {"__main__"}
