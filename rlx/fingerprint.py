"""Digests of the user's own code that a config names. Comments and docstrings do not count.

The user's code is whatever lies outside rlx, the standard library and site-packages. A module
counts whole, with the local modules that it imports. A script or notebook also holds the lines that
start the runs, so there only the named class counts, with the definitions that it uses.
"""

import ast
import dis
import functools
import hashlib
import importlib.util
import inspect
import itertools
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_DOTTED_PATH = re.compile(r"[^\W\d]\w*([.:][^\W\d]\w*)+")
_MUTATORS = {"append", "extend", "add", "update", "setdefault", "pop", "clear"}


def fingerprint(settings: Any, env_id: str) -> dict[str, str]:
    """A digest for each file behind the env, and behind the dotted paths among `settings`."""
    found = _Fingerprint()
    module, _, name = env_id.rpartition(":")
    spec = _registration(module, name)
    entry_points = (spec.entry_point, spec.vector_entry_point) if spec else ()
    for entry_point in filter(None, (*entry_points, module)):
        if isinstance(entry_point, str):
            found.add_path(entry_point)
        else:
            found.add_object(entry_point, name)
    if spec and not module and found.digests:  # the user's, registered by a script
        found.add_value((spec.kwargs, spec.max_episode_steps), f"gymnasium.register({name})")
    for path in filter(_DOTTED_PATH.fullmatch, _texts(settings)):
        found.add_path(path)
    return dict(sorted(found.digests.items()))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _registration(module: str, name: str) -> Any:
    if module:
        with suppress(Exception):  # building the env reports it
            importlib.import_module(module)
    gymnasium = sys.modules.get("gymnasium")  # without it, the user has registered nothing
    return gymnasium and gymnasium.registry.get(name)


class _Fingerprint:
    def __init__(self) -> None:
        self.digests: dict[str, str] = {}

    def add_path(self, path: str) -> None:
        first, *rest = re.split("[.:]", path)
        if first == "__main__":
            with suppress(AttributeError):
                self.add_object(functools.reduce(getattr, rest, sys.modules[first]), ".".join(rest))
            return
        for spec in _local_modules([first, *rest]):
            origin = Path(str(spec.origin))
            depth = spec.name.count(".") + 1 + (spec.submodule_search_locations is not None)
            name = "/".join(origin.parts[-depth:])
            if name not in self.digests:
                self.digests[name], imports = _as_imported(spec)
                for imported in imports:
                    self.add_path(imported)

    def add_object(self, thing: Any, name: str) -> None:
        if getattr(thing, "__module__", None) == "__main__" or isinstance(thing, functools.partial):
            self.add_value(thing, f"__main__.{name}")
        else:
            self._describe(thing, set(), set())  # which adds its module

    def add_value(self, thing: Any, name: str) -> None:
        self.digests[name] = _digest(repr(self._describe(thing, set(), set())).encode())

    def _describe(self, thing: Any, seen: set[int], written: set[str]) -> Any:
        """What a script's definition does, from its bytecode: a notebook has no source file."""
        describe = functools.partial(self._describe, seen=seen, written=written)
        match thing:
            case None | bool() | int() | float() | complex() | str() | bytes():
                return thing
            case np.ndarray() | np.generic() if not thing.dtype.hasobject:
                return thing.shape, _digest(thing.tobytes())
            case _ if (pandas := sys.modules.get("pandas")) and isinstance(thing, pandas.DataFrame):
                return describe(thing.select_dtypes("number").to_numpy(float))
            case set() | frozenset():
                return sorted(repr(describe(item)) for item in thing)
            case ModuleType() if thing.__name__ != "__main__":
                self.add_path(thing.__name__)
                return thing.__name__
            case CodeType():
                steps = [step for step in dis.get_instructions(thing) if step.opname != "NOP"]
                return [(step.opname, describe(step.argval)) for step in steps]
            case tuple():
                return list(map(describe, thing))
        if id(thing) in seen:
            return None
        seen.add(id(thing))
        match thing:
            case list():
                return list(map(describe, thing))
            case dict():
                return [(describe(key), describe(value)) for key, value in thing.items()]
            case functools.partial():
                return describe((thing.func, thing.args, thing.keywords))
            case type() | FunctionType() if thing.__module__ != "__main__":
                self.add_path(str(thing.__module__))
                return thing.__qualname__
            case type():
                methods = [(f.__name__, describe(f)) for f in _functions(thing)]
                constants = {
                    name: describe(value)
                    for name, value in sorted(vars(thing).items())
                    if not name.startswith(("__", "_abc")) and name not in written
                }
                return describe(thing.__bases__), sorted(methods, key=repr), constants
            case FunctionType():
                read = _names_read(thing.__code__, written)
                used = [thing.__globals__.get(name) for name in read if name not in written]
                for cell in thing.__closure__ or ():
                    with suppress(ValueError):  # an empty cell
                        used.append(cell.cell_contents)
                return describe((thing.__code__, thing.__defaults__, thing.__kwdefaults__, *used))
        if hasattr(thing, "__wrapped__"):
            return describe(thing.__wrapped__)
        if type(thing).__module__ == "__main__":
            return describe((type(thing), getattr(thing, "__dict__", None)))
        return describe(type(thing))


def _names_read(code: CodeType, written: set[str]) -> list[str]:
    """The globals that `code` reads. What it assigns or mutates is state, and joins `written`."""
    names = []
    for step, following in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "LOAD_GLOBAL":
            names.append(step.argval)
        if step.opname in ("STORE_GLOBAL", "STORE_ATTR") or (
            following.opname == "LOAD_ATTR" and following.argval in _MUTATORS
        ):
            written.add(str(step.argval))
        if isinstance(step.argval, CodeType):
            names += _names_read(step.argval, written)
    return names


def _functions(owner: type | ModuleType) -> Iterator[FunctionType]:
    for value in list(vars(owner).values()):
        if isinstance(value, type) and value.__module__ == owner.__name__:
            yield from _functions(value)
        elif isinstance(value, property):
            yield from filter(inspect.isfunction, (value.fget, value.fset))
        elif isinstance(value, staticmethod | classmethod | functools.cached_property):
            inner: list[Any] = [getattr(value, name, None) for name in ("func", "__func__")]
            yield from filter(inspect.isfunction, inner)
        elif inspect.isfunction(value) and "__annotate" not in value.__name__:
            yield value


def _local_modules(parts: list[str]) -> Iterator[ModuleSpec]:
    """The user's packages and module along a dotted path, found without importing them."""
    if parts[0] == "rlx" or parts[0] in sys.stdlib_module_names:
        return
    try:
        spec = importlib.util.find_spec(parts[0])
    except ValueError:  # a module made in memory
        return
    for part in [*parts[1:], None]:
        if spec is None or (spec.has_location and _is_installed(Path(str(spec.origin)))):
            return
        if spec.has_location:
            yield spec
        if not (part and spec.submodule_search_locations):
            return
        folders = list(spec.submodule_search_locations)
        name, spec = f"{spec.name}.{part}", PathFinder.find_spec(part, folders)
        if spec:
            spec.name = name
            spec.submodule_search_locations = spec.submodule_search_locations and [
                str(Path(folder, part)) for folder in folders
            ]


def _is_installed(path: Path) -> bool:
    in_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_packages) or path.is_relative_to(sysconfig.get_path("stdlib"))


_first_seen: dict[str, tuple[tuple[Any, ...], tuple[str, tuple[str, ...]]]] = {}


def _as_imported(spec: ModuleSpec) -> tuple[str, tuple[str, ...]]:
    """A process goes on running the code that it imported, however the file is edited later."""
    loaded = _loaded(spec.name)
    before, summary = _first_seen.get(spec.name, ((), ("", ())))
    if not loaded or list(map(id, loaded)) != list(map(id, before)):
        summary = _summarize(Path(str(spec.origin)).read_bytes(), spec.parent)
        _first_seen[spec.name] = loaded, summary
    return summary


def note_imports() -> None:
    """Files that were read before their import, and have just been imported, keep that digest."""
    for name, (loaded, summary) in _first_seen.items():
        _first_seen[name] = loaded or _loaded(name), summary


def _loaded(name: str) -> tuple[Any, ...]:
    """Objects that a reload, or a notebook's autoreload, replaces."""
    module = sys.modules.get(name)
    return (module.__spec__, *(f.__code__ for f in _functions(module))) if module else ()


@functools.cache
def _summarize(source: bytes, package: str) -> tuple[str, tuple[str, ...]]:
    """A file's digest, and the dotted paths that it imports."""
    try:
        tree = _WithoutInertLines().visit(ast.parse(source))
    except SyntaxError, ValueError:  # a compiled extension, or an error that importing reports
        return _digest(source), ()
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{base}.{alias.name}" for alias in node.names]
    return _digest(ast.unparse(tree).encode()), tuple(imports)


class _WithoutInertLines(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_script = ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse
        return None if is_script else self.generic_visit(node)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
