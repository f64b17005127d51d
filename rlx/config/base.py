"""What all settings share: ranges, strictness and readable errors."""

import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from rlx.errors import RlxError, suggestion

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and not {bool, Any} & {kind, *get_args(kind)}:
            raise ValueError("This key does not take true or false")
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check plain values. Errors name each bad key as users type it, after `prefix`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise RlxError("\n".join(cls._explain(e, prefix) for e in error.errors())) from None

    @classmethod
    def _explain(cls, error: ErrorDetails, prefix: str) -> str:
        key = prefix + ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            owner: Any = cls
            for part in error["loc"][:-1]:
                owner = owner.model_fields[part].annotation
            group, dot, word = key.rpartition(".")
            known = [group + dot + name for name in owner.model_fields]
            return f"Unknown key '{key}'.{suggestion(group + dot + word, known)}"
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing" or isinstance(error["input"], Mapping):
            return f"{key.rstrip('.') or 'config'}: {message}."
        return f"{key}={error['input']}: {message}."


class AlgorithmConfig(Settings):
    # Keys that may be raised to extend a finished run. Without one, the env's budget applies.
    budget_keys: ClassVar[tuple[str, ...]] = ()

    name: Name  # the label in results and reports
    learner: str  # the dotted path of the class that trains

    @field_validator("learner", mode="before")
    @classmethod
    def _path_of_class(cls, learner: object) -> object:
        if isinstance(learner, type):
            return f"{learner.__module__}.{learner.__qualname__}"
        return learner


def locate(path: str, key: str) -> Any:
    """Import what the dotted path in the config's `key` names."""
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise RlxError(f"{key}: cannot import '{path}': {error}") from None
