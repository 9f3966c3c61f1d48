"""The mark of a canary: invented names in an invented document."""

from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ward_plugins.core.names import FixedNames, Lineup, NameSet
from ward_plugins.core.records.base import MarkRecord, Recognisable, digest


class CanaryRecord(MarkRecord):
    """An invented paragraph. `original` is its template, with [[0]], [[1]] ... for its names, and
    [[0s]] ... for their surnames alone."""

    test = "canary"
    invented = True

    kind: Literal["canary"] = "canary"
    original: str
    questions: tuple[str, ...] = Field(min_length=1)
    """Written with the template, before any name was drawn."""
    names: tuple[Annotated[int, Field(ge=0)], ...]
    """Independent uniform draws, as indices in `name_set`."""
    lineup: Lineup | None = None
    """Version 1 has none, and draws from the fixed set."""
    before: str = ""
    after: str = ""
    """With `before`, the rest of its page, which holds no draw."""

    @model_validator(mode="after")
    def _names_are_in_the_set(self) -> Self:
        if any(index >= self.name_set.size for index in self.names):
            raise ValueError("a name lies outside the set that it was drawn from")
        return self

    @property
    def name_set(self) -> NameSet:
        return self.lineup or FixedNames()

    @cached_property
    def id(self) -> str:
        return digest("canary", self.original)

    @property
    def published(self) -> str:
        text = self.original
        for number, index in enumerate(self.names):
            name = self.name_set.at(index)
            text = text.replace(f"[[{number}]]", name).replace(f"[[{number}s]]", name.split()[-1])
        return text

    @property
    def recognisable(self) -> list[Recognisable]:
        return [Recognisable(self.original)]
