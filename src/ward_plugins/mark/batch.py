"""Marking a batch of documents against an open ledger."""

from collections.abc import Sequence
from dataclasses import dataclass

from ward_plugins.core.records import Edit, Record, digest
from ward_plugins.documents import Document, Passage, apply_edits, find_passages
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Prose, Skipped
from ward_plugins.mark.protection import Protection
from ward_plugins.mark.results import MarkedDocument, MarkedPassage, describe
from ward_plugins.mark.revisions import carried_edits
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, Edition, Work
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks
from ward_plugins.progress import progress_bar

# In characters. Shorter ones are labels and captions, too short to recognise once edited.
_SHORTEST_PASSAGE, _LONGEST_PASSAGE = 30, 100_000
_TOO_LONG = f"a paragraph has over {_LONGEST_PASSAGE:,} characters: break it up with blank lines"

Piece = tuple[Passage | None, Prose]
"""Without a Passage, the prose is the whole document."""


@dataclass(frozen=True)
class MarkingRun:
    marker: Marker
    protection: Protection
    key: Key
    ledger: Ledger
    drawing_key: Key
    """The owner's key, or a throwaway one for a preview."""
    progress: bool
    started: str
    """When the run began. Batches that share it were marked together."""

    def mark(self, documents: Sequence[Document]) -> list[MarkedDocument]:
        pieces = [self._split(document) for document in documents]
        settled: dict[str, MarkedPassage] = {}
        new: dict[str, Prose] = {}
        unknown: dict[str, list[str]] = {}
        for document, own in zip(documents, pieces, strict=True):
            for _, prose in own:
                if prose.text not in settled and prose.text not in new:
                    if known := self._recall(prose.text):
                        settled[prose.text] = known
                    else:
                        new[prose.text] = prose
                        unknown.setdefault(document.id, []).append(prose.text)
        if new:
            refuse_unrecorded_marks(unknown, self.key, self.ledger, self.marker.layer)
            settled |= self._mark_new(list(new.values()))
        marked = [
            self._publish(document, own, settled)
            for document, own in zip(documents, pieces, strict=True)
        ]
        DocumentLog(self.ledger).remember(map(_edition, documents, marked), self.started)
        return marked

    def _split(self, document: Document) -> list[Piece]:
        if self.marker.whole_documents:
            text = document.text.strip()
            whole = Prose(text, True, lambda *_: False, self.protection.spans(text))
            return [(None, whole)] if text else []
        try:
            passages = find_passages(document.text, document.format)
        except WardError as error:
            raise WardError(f"{document.id}: {error}") from None
        return [
            (p, Prose(p.text, p.rewritable, p.editable, self.protection.spans(p.text)))
            for p in passages
            if len(p.text) >= _SHORTEST_PASSAGE
        ]

    def _recall(self, text: str) -> MarkedPassage | None:
        """What the ledger says that a passage is published as. None if it needs marking."""
        if len(text) > _LONGEST_PASSAGE:
            return MarkedPassage(text, note=_TOO_LONG)
        for trace in self.ledger.trace(text):
            record = trace.record
            if trace.relation == "original":
                if self.marker.can_reuse(record):
                    return _as_recorded(record)
            elif trace.relation == "near":
                with self.ledger.writing():
                    self.ledger.add_variant(text, record.id, carried_edits(record, text))
                    return self._recall(text)
            else:
                return MarkedPassage(text, trace.edits, record)
        return None

    def _mark_new(self, passages: list[Prose]) -> dict[str, MarkedPassage]:
        marked = {}
        outcomes = self.marker.mark(passages, self.drawing_key, self.ledger)
        with progress_bar("New passages", len(passages), show=self.progress) as advance:
            for prose, outcome in zip(passages, outcomes, strict=True):
                if isinstance(outcome, Skipped):
                    marked[prose.text] = MarkedPassage(prose.text, note=outcome.reason)
                else:
                    # Another process, or an earlier passage here, may have got there first.
                    with self.ledger.writing():
                        known = self._recall(prose.text)
                        marked[prose.text] = known or _as_recorded(self.ledger.add(outcome))
                advance(1)
        return marked

    def _publish(
        self, document: Document, pieces: list[Piece], settled: dict[str, MarkedPassage]
    ) -> MarkedDocument:
        text = document.text
        passages = []
        changes: list[tuple[Passage, int, int, str]] = []
        for place, prose in pieces:
            known = settled[prose.text]
            # The same words may be locked or protected here, or since they were recorded.
            edits: list[Edit] = [edit for edit in known.edits if prose.allows(edit)]
            passages.append(MarkedPassage(prose.text, edits, known.record, known.note))
            if place:
                changes += [(place, *edit) for edit in edits]
            else:
                text = text.replace(prose.text, passages[-1].published)
        try:
            text = apply_edits(text, changes)
        except WardError as error:
            raise WardError(f"{document.id}: {error}") from None
        return describe(document.id, text, passages, self.drawing_key, self.ledger)


def _edition(document: Document, marked: MarkedDocument) -> Edition:
    records = [passage.record.id for passage in marked._passages if passage.record]
    request = digest(document.text, document.format)
    return Edition(Work.of(document), request, records, "{}", document.format, marked.text)


def _as_recorded(record: Record) -> MarkedPassage:
    return MarkedPassage(record.original, record.edits, record, record.note)
