"""What all settings share: ranges, strictness and readable errors."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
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

    def leaves(self, prefix: str = "") -> Iterator[tuple[str, Settings, str]]:
        """Each dotted key, with the settings that hold it and its name there."""
        for name, value in self:
            if isinstance(value, Settings):
                yield from value.leaves(f"{prefix}{name}.")
            else:
                yield prefix + name, self, name

    def given(self) -> frozenset[str]:
        """The dotted keys that the user chose. A stored run keeps its own values of the others."""
        leaves = self.leaves()
        return frozenset(key for key, owner, name in leaves if name in owner.model_fields_set)

    def with_given(self, keys: Iterable[str]) -> Self:
        """A copy, in which the user chose at most `keys`. `env` stands for all below it."""
        chosen, marked = tuple(f"{key}." for key in keys), self.model_copy(deep=True)
        for key, owner, name in marked.leaves():
            # An item, such as `env.kwargs.size`, stands for the key that holds it.
            if not (f"{key}.".startswith(chosen) or any(c.startswith(f"{key}.") for c in chosen)):
                owner.model_fields_set.discard(name)
        return marked

    def defaults(self) -> dict[str, Any]:
        """The default of each dotted key that has one."""
        fields = {key: type(owner).model_fields[name] for key, owner, name in self.leaves()}
        return {
            key: field.get_default(call_default_factory=True)
            for key, field in fields.items()
            if not field.is_required()
        }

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
