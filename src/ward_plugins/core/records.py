"""What is remembered about a marked passage. Ledgers and evidence store these as JSON."""

import hashlib
import json
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, TypeAdapter, model_validator

from ward_plugins.core.models import Frozen
from ward_plugins.core.names import NAME_COUNT, name_at
from ward_plugins.core.scheme import Scheme


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits that are in order and do not overlap."""
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def digest(*parts: object) -> str:
    """A stable 128-bit name for JSON-able values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


class Slot(Frozen):
    """A place in a passage with several faithful wordings, the original first."""

    start: int = Field(ge=0)
    end: int
    options: tuple[str, ...] = Field(min_length=2)


class Draw(Slot):
    """A slot once drawn. `probabilities` are conditional on the passage's earlier draws."""

    probabilities: tuple[Annotated[float, Field(ge=0)], ...]
    drawn: int = Field(ge=0)

    @model_validator(mode="after")
    def _is_a_possible_draw(self) -> Self:
        if not (
            self.drawn < len(self.options) == len(self.probabilities)
            and math.isclose(sum(self.probabilities), 1)
            and self.probabilities[self.drawn] > 0
        ):
            raise ValueError("the drawn option does not come from these probabilities")
        return self


def edit_record_id(original: str, slots: Iterable[Slot], scheme: Scheme, delta: float) -> str:
    options = [(slot.start, slot.end, slot.options) for slot in slots]
    return digest("edit", original, options, scheme.label, float(delta))


class EditRecord(Frozen):
    """A passage and its draws. No record's `id` depends on what was drawn or written."""

    kind: Literal["edit"] = "edit"
    original: str
    scheme: Scheme
    delta: float
    draws: tuple[Draw, ...]

    @model_validator(mode="after")
    def _slots_lie_in_the_original(self) -> Self:
        done = 0
        for draw in self.draws:
            if not done <= draw.start < draw.end <= len(self.original):
                raise ValueError("slots must be in order and must not overlap")
            if self.original[draw.start : draw.end] != draw.options[0]:
                raise ValueError("a slot's first option must be the original wording")
            done = draw.end
        return self

    @cached_property
    def id(self) -> str:
        return edit_record_id(self.original, self.draws, self.scheme, self.delta)

    @property
    def edits(self) -> list[Edit]:
        return [Edit(d.start, d.end, d.options[d.drawn]) for d in self.draws if d.drawn]

    @property
    def published(self) -> str:
        return edited(self.original, self.edits)


class ParaphraseRecord(Frozen):
    """A passage, or a whole document, rewritten under a collection's audit key."""

    kind: Literal["paraphrase"] = "paraphrase"
    original: str
    published: str
    """The original again, if no rewrite passed the guard."""
    scheme: Scheme
    delta: float
    collection: str
    scannable: bool
    """Whether the scan key shaped it too."""

    @cached_property
    def id(self) -> str:
        return digest("paraphrase", self.original, self.scheme.label, self.collection)

    @property
    def edits(self) -> list[Edit]:
        changed = self.published != self.original
        return [Edit(0, len(self.original), self.published)] if changed else []


class CanaryRecord(Frozen):
    """A fictional document. `original` is its template, with [[0]], [[1]] ... for its names."""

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


Record = Annotated[EditRecord | ParaphraseRecord | CanaryRecord, Field(discriminator="kind")]
RECORD: TypeAdapter[Record] = TypeAdapter(Record)
