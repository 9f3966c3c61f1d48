"""The edit marker: a proposer offers options, and keyed draws choose among them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Edit, EditRecord, Layer, Record, Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Proposer, Prose, Skipped
from ward_plugins.mark.edit.local import LocalProposer
from ward_plugins.mark.edit.local.proposer import NOT_ENGLISH
from ward_plugins.mark.verbatim import narrowed, sparing, verbatim_spans
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

_MAX_DELTA = 10
_MAX_H = 64


@dataclass(frozen=True)
class EditMarker(Marker):
    """Marks text by choosing among wordings that mean the same.

    Args:
        proposer: Where options come from: a LocalProposer, a ChatProposer or ReviewedOptions.
        delta: How hard draws lean toward the scan key's green windows. More helps scans and leaves
            less for audits. 0 marks for audits alone.
        scheme: The windows that a scan reads. It must count words, with h up to 64.
    """

    proposer: Proposer = field(default_factory=LocalProposer)
    delta: float = 0.75
    scheme: Scheme = field(default_factory=Scheme)

    def __post_init__(self) -> None:
        if not isinstance(self.proposer, Proposer):
            raise WardError("Pass a LocalProposer, or wrap a chat model: ChatProposer(model).")
        if not 0 <= self.delta <= _MAX_DELTA:
            raise WardError(f"delta must be from 0 to {_MAX_DELTA}, not {self.delta}.")
        if self.scheme.unit != "words" or self.scheme.h > _MAX_H:
            raise WardError(
                f"The edit marker needs a word scheme with h up to {_MAX_H}. "
                "For Ward's scheme or Unigram, use ParaphraseMarker."
            )

    @property
    def layer(self) -> Layer:
        return Layer(self.scheme)

    def is_final(self, note: str) -> bool:
        return note == NOT_ENGLISH.reason

    def can_reuse(self, record: Record) -> bool:
        # Whatever the settings, so that a published passage never changes under its readers.
        return isinstance(record, EditRecord)

    def mark(
        self, passages: Sequence[Prose], key: Key, ledger: Ledger
    ) -> Iterator[Record | Skipped]:
        palette = Palette(key.scan_key, self.scheme)
        proposals = self.proposer.propose([passage.text for passage in passages])
        for passage, slots in zip(passages, proposals, strict=True):
            if isinstance(slots, Skipped):
                yield slots
            else:
                free = free_slots(slots, passage)
                yield draw_passage(passage.text, free, palette, self.delta, key.draw_key)


def free_slots(slots: Iterable[Slot], passage: Prose) -> list[Slot]:
    """What is left of any proposer's slots under the owner's rules and the built-in ones."""
    spans = [*verbatim_spans(passage.text), *passage.terms]
    free = []
    for slot in sparing(passage.text, slots, spans):
        edits = (Edit(slot.start, slot.end, option) for option in slot.options[1:])
        free += narrowed(slot, [edit.replacement for edit in edits if passage.allows(edit)])
    return free
