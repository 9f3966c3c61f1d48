"""The mark of the edit marker: draws among faithful wordings."""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal, Self

from pydantic import model_validator

from ward_plugins.core.records.base import (
    Draw,
    Edit,
    Layer,
    MarkRecord,
    Recognisable,
    Slot,
    digest,
    edited,
)
from ward_plugins.core.scheme import Scheme

# With less choice than this, a scan's z is usually below 4.5, about what one owner needs among a
# thousand documents. It is judged by options, not draws, so that it is safe to act on.
_WEAK_NATS = 30


def edit_record_id(original: str, slots: Iterable[Slot], scheme: Scheme, delta: float) -> str:
    options = [(slot.start, slot.end, slot.options) for slot in slots]
    return digest("edit", original, options, scheme.label, float(delta))


class EditRecord(MarkRecord):
    """A passage and its draws."""

    test = "echo"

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

    @property
    def slot_draws(self) -> tuple[Draw, ...]:
        return self.draws

    @property
    def layer(self) -> Layer:
        return Layer(self.scheme)

    @property
    def recognisable(self) -> list[Recognisable]:
        return [Recognisable(self.original, self.draws)] if self.draws else []

    def is_weak(self, z: float, choice_nats: float) -> bool:
        return choice_nats < _WEAK_NATS
