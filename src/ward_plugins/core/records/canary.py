"""The mark of a canary: invented names in an invented document."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from ward_plugins.core.names import NAME_COUNT, name_at
from ward_plugins.core.records.base import MarkRecord, Recognisable, digest


class CanaryRecord(MarkRecord):
    """A fictional document. `original` is its template, with [[0]], [[1]] ... for its names."""

    test = "canary"
    invented = True

    kind: Literal["canary"] = "canary"
    original: str
    questions: tuple[str, ...] = Field(min_length=1)
    """Written with the template, before any name was drawn."""
    names: tuple[Annotated[int, Field(ge=0, lt=NAME_COUNT)], ...]
    """Independent uniform draws, as indices for `name_at`."""

    @cached_property
    def id(self) -> str:
        return digest("canary", self.original)

    @property
    def published(self) -> str:
        text = self.original
        for number, index in enumerate(self.names):
            text = text.replace(f"[[{number}]]", name_at(index))
        return text

    @property
    def recognisable(self) -> list[Recognisable]:
        return [Recognisable(self.original)]
