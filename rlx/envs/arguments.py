"""Turns an env's or wrapper's settings, which are plain data, into its constructor's arguments."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from rlx.config.base import locate
from rlx.config.env import OBJECT, TUPLE


def arguments(settings: Mapping[str, Any], constructor: Callable[..., Any]) -> dict[str, Any]:
    """A list becomes a tuple where the constructor's default is one."""
    parameters = inspect.signature(constructor).parameters.values()
    tuples = {each.name for each in parameters if isinstance(each.default, tuple)}
    return {
        key: tuple(value) if key in tuples and isinstance(value, list) else value
        for key, value in decoded(settings).items()
    }


def decoded(value: Any) -> Any:
    match value:
        case {**parts} if parts.keys() == {OBJECT}:
            return locate(str(parts[OBJECT]), f"env: {OBJECT}")
        case {**parts} if parts.keys() == {TUPLE} and isinstance(parts[TUPLE], list):
            return tuple(decoded(parts[TUPLE]))
        case {**parts}:
            return {key: decoded(part) for key, part in parts.items()}
        case list():
            return list(map(decoded, value))
    return value


def with_shapes_as_tuples(value: Any) -> Any:
    """Every list of whole numbers, at any depth, as a tuple."""
    if type(value) is dict:
        return {key: with_shapes_as_tuples(part) for key, part in value.items()}
    if type(value) is list:
        is_shape = all(isinstance(part, int) for part in value)
        return tuple(value) if is_shape else list(map(with_shapes_as_tuples, value))
    return value
