"""Lets a setting declare the range that tuning searches."""

from dataclasses import dataclass

from pydantic import BaseModel


@dataclass(frozen=True)
class Search:
    """As in `epsilon: Annotated[float, Search("interval(0.05, 0.5)")] = 0.2`.

    The text is a dimension of `tuning.space`. `Search(None)` keeps a setting out of searches.
    """

    space: str | None


def declared_ranges(settings: type[BaseModel]) -> dict[str, str | None]:
    return {
        name: mark.space
        for name, field in settings.model_fields.items()
        for mark in field.metadata
        if isinstance(mark, Search)
    }
