"""The mark of the paraphrase marker: a rewrite that leans toward green tokens."""

from functools import cached_property
from typing import Literal

from ward_plugins.core.records.base import Edit, Layer, MarkRecord, Recognisable, digest
from ward_plugins.core.scheme import Scheme

_WEAK_Z = 4


class ParaphraseRecord(MarkRecord):
    """A passage, or a whole document, rewritten under a collection's audit key."""

    test = "green"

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

    @property
    def layer(self) -> Layer:
        return Layer(self.scheme, self.collection)

    @property
    def recognisable(self) -> list[Recognisable]:
        return [Recognisable(self.published), Recognisable(self.original)] if self.edits else []

    @property
    def note(self) -> str | None:
        return None if self.edits else "no rewrite passed the guard"

    def is_weak(self, z: float, choice_nats: float) -> bool:
        return z < _WEAK_Z
