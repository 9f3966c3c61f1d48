"""What every kind of mark has in common."""

import hashlib
import json
import math
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from ward_plugins.core.scheme import Scheme
from ward_plugins.core.stored import AsStored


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


class Slot(AsStored):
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


class Layer(NamedTuple):
    """The colours that a mark leans toward."""

    scheme: Scheme
    collection: str | None = None
    """Whose secret audit key gives them. None for the public scan key."""


class Recognisable(NamedTuple):
    """A text by which a record is found again, and the places in it that a draw can change."""

    text: str
    slots: tuple[Slot, ...] = ()


class MarkRecord(AsStored):
    """All that marking and the ledger ask of a kind of mark.

    A kind also has `kind`, `original`, `published` and an `id` that does not depend on what was
    drawn or written.
    """

    always_written = frozenset({"kind"})

    test: ClassVar[Literal["echo", "green", "canary"]]
    """Which test of an audit scores it."""
    invented: ClassVar[bool] = False
    """Whether it is a document of its own, made to carry the mark."""

    @property
    def edits(self) -> list[Edit]:
        """What marking does to a passage that reads as `original`."""
        return []

    @property
    def slot_draws(self) -> tuple[Draw, ...]:
        """Its draws among wordings, which carry over to later revisions of the passage."""
        return ()

    @property
    def layer(self) -> Layer | None:
        return None

    @property
    def recognisable(self) -> list[Recognisable]:
        """Empty if it carries no mark."""
        raise NotImplementedError

    @property
    def note(self) -> str | None:
        """Why the passage was left as it is, if an owner should hear of that."""
        return None

    def is_weak(self, z: float, choice_nats: float) -> bool:
        """Whether a document marked this way is too faint to be found by itself, given its green
        test and the freedom that its slots offered."""
        return True
