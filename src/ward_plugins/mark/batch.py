"""Marking a batch of documents against an open ledger."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version

from ward_plugins.core.records import digest
from ward_plugins.documents import Document, Passage, apply_edits, find_passages
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Prose
from ward_plugins.mark.passages import SHORTEST_PASSAGE, PassageMarking
from ward_plugins.mark.protection import Protection
from ward_plugins.mark.results import MarkedDocument, MarkedPassage, describe
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.summaries import as_marked, labels_in, summarise
from ward_plugins.mark.terms import OwnTerms
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, Edition, Work

# Another release may read a format differently.
_RELEASE = version("ward-plugins")
# Recurring phrases are counted in this many passages, so that a small change stays quick.
_MOST_COUNTED = 10_000

Piece = tuple[Passage | None, Prose]
"""Without a Passage, the prose is the whole document."""


@dataclass(frozen=True)
class Settings:
    """Its repr names everything that decides what becomes of a text."""

    marker: Marker
    protect: Protection
    style: HouseStyle


@dataclass(frozen=True)
class MarkingRun:
    settings: Settings
    key: Key
    ledger: Ledger
    drawing_key: Key
    """The owner's key, or a throwaway one for a preview."""
    progress: bool
    started: str
    """When the run began. Batches that share it were marked together."""

    def mark(
        self, documents: Sequence[Document], terms: Callable[[], OwnTerms | None]
    ) -> list[MarkedDocument]:
        self.ledger.upgrade()
        requests = self._requests(documents)
        before = list(map(self._edition_before, requests))
        pieces = {at: self._split(each) for at, each in enumerate(documents) if not before[at]}
        settled = PassageMarking(
            self.settings.marker, self.key, self.ledger, self.drawing_key, terms, self.progress
        ).settle((documents[at].id, [prose for _, prose in own]) for at, own in pieces.items())

        marked, editions = [], []
        for at, (document, edition) in enumerate(zip(documents, before, strict=True)):
            if edition:
                marked.append(as_marked(document.id, edition, self.ledger))
                editions.append(edition._replace(work=Work.of(document)))
            else:
                marked.append(self._publish(document, pieces[at], settled))
                editions.append(_edition(document, requests[at], marked[-1]))
        DocumentLog(self.ledger).remember(editions, self.started)
        return marked

    def learn_terms(self, corpus: Iterable[Document]) -> OwnTerms:
        """From originals only: published wording would let draws decide later options."""
        labels: set[str] = set()
        originals: dict[str, None] = {}
        for document in corpus:
            edition = self._edition_before(*self._requests([document]))
            labels.update(labels_in(edition) if edition else _labels(document))
            if len(originals) < _MOST_COUNTED:
                originals |= dict.fromkeys(self._originals(document, edition))
        return OwnTerms(labels, originals)

    def _originals(self, document: Document, edition: Edition | None) -> list[str]:
        if edition:
            return self.ledger.originals(edition.records)
        return [
            original
            for _, prose in self._split(document)
            for original in [t.record.original for t in self.ledger.trace(prose.text)]
            or [prose.text]
        ]

    def _requests(self, documents: Sequence[Document]) -> list[str]:
        settings = digest(_RELEASE, repr(self.settings))
        return [digest(settings, each.format, each.text) for each in documents]

    def _edition_before(self, request: str) -> Edition | None:
        # A preview's ledger is gone by the time that anyone reads its passages.
        is_preview = self.drawing_key != self.key
        return None if is_preview else DocumentLog(self.ledger).edition(request)

    def _split(self, document: Document) -> list[Piece]:
        protected, style = self.settings.protect.spans, self.settings.style
        if self.settings.marker.whole_documents:
            text = document.text.strip()
            return [(None, Prose(text, True, lambda *_: False, protected(text)))] if text else []
        try:
            passages = find_passages(document.text, document.format)
        except WardError as error:
            raise WardError(f"{document.id}: {error}") from None
        return [
            (p, Prose(p.text, p.rewritable, p.editable, protected(p.text), style))
            for p in passages
            if len(p.text) >= SHORTEST_PASSAGE
        ]

    def _publish(
        self, document: Document, pieces: list[Piece], settled: Mapping[str, MarkedPassage]
    ) -> MarkedDocument:
        text = document.text
        passages = []
        changes: list[tuple[Passage, int, int, str]] = []
        for place, prose in pieces:
            known = settled[prose.text]
            # The same words may be locked or protected here, or since they were recorded.
            edits = [edit for edit in known.edits if prose.allows(edit)]
            passages.append(replace(known, edits=edits))
            if place:
                changes += [(place, *edit) for edit in edits]
            else:
                text = text.replace(prose.text, passages[-1].published)
        try:
            text = apply_edits(text, changes)
        except WardError as error:
            raise WardError(f"{document.id}: {error}") from None
        return describe(document.id, text, passages, self.drawing_key, self.ledger)


def _edition(document: Document, request: str, marked: MarkedDocument) -> Edition:
    records = [record.id for passage in marked._passages for record in passage.records]
    summary = summarise(marked, _labels(document))
    return Edition(Work.of(document), request, records, summary, document.format, marked.text)


def _labels(document: Document) -> list[str]:
    return []
