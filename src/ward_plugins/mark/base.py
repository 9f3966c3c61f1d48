"""What the marking pipeline asks of a marker, and what the edit marker asks of a proposer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Edit, Layer, Record, Slot
from ward_plugins.mark.style import HouseStyle
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger


class Skipped(NamedTuple):
    """A passage that is left as it is and not recorded, so that a later run tries it again."""

    reason: str


@dataclass(frozen=True)
class Prose:
    """A passage, and which parts of it may change where it stands."""

    text: str
    rewritable: bool
    editable: Callable[[int, int], bool]
    protected: Sequence[Span] = ()
    """The owner's protected terms."""
    style: HouseStyle = field(default_factory=HouseStyle)
    terms: Sequence[Span] = ()
    """Terms learned from the corpus. Only new draws avoid them, so that published text does not
    change as the corpus grows."""

    def allows(self, edit: Edit) -> bool:
        start, end, replacement = edit
        if (start, end) == (0, len(self.text)):
            kept = all(self.text[first:last] in replacement for first, last in self.protected)
            return self.rewritable and kept
        touched = any(first < end and start < last for first, last in self.protected)
        in_style = self.style.allows(self.text[start:end], replacement)
        return self.editable(start, end) and in_style and not touched


class Proposer(ABC):
    """Offers faithful options for a passage. It never sees a secret.

    Its repr names every setting that changes the options, because caches are keyed by it.
    """

    @abstractmethod
    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        """For each passage in turn: slots that are in order and do not overlap."""


class Marker(ABC):
    """One way to mark passages. It can be pickled, and loads no model until it needs one.

    Its repr names every setting that changes the output, because caches are keyed by it.
    """

    whole_documents: bool = False
    """Take each document as one passage, whatever its structure."""

    @property
    def layer(self) -> Layer | None:
        """The colours that it writes, so that text which has them already is never marked anew."""
        return None

    @property
    def marks_sentences(self) -> bool:
        """Whether it can mark the new sentences of a passage and leave the rest. A rewrite under
        an audit key cannot."""
        return not self.whole_documents and (self.layer is None or self.layer.collection is None)

    def is_final(self, note: str) -> bool:
        """Whether a passage that was skipped for this reason would only be skipped again."""
        return False

    @abstractmethod
    def can_reuse(self, record: Record) -> bool:
        """Whether an earlier record of the same original is what this marker should publish."""

    @abstractmethod
    def mark(
        self, passages: Sequence[Prose], key: Key, ledger: Ledger
    ) -> Iterator[Record | Skipped]:
        """For each passage in turn, its new record. The caller commits it to the ledger."""
