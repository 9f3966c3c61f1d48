"""Marking a batch of documents against an open ledger."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version

from ward_plugins.core.records import digest
from ward_plugins.documents import (
    Document,
    Passage,
    Scope,
    UnreadableError,
    apply_edits,
    find_labels,
)
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Prose
from ward_plugins.mark.passages import SHORTEST_PASSAGE, PassageMarking
from ward_plugins.mark.protection import Protection
from ward_plugins.mark.results import UNREADABLE_NOTE, MarkedDocument, MarkedPassage, describe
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
    scope: Scope


@dataclass
class _Job:
    """A document that is left as it is, one that was marked before, or one to work on."""

    document: Document
    request: str
    left_because: str | None = None
    before: Edition | None = None
    pieces: list[Piece] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)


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
        self, documents: Sequence[Document], corpus_terms: Callable[[], OwnTerms | None]
    ) -> list[MarkedDocument]:
        """Where `corpus_terms` gives none, terms are learned from the documents themselves."""
        self.ledger.upgrade()
        jobs = list(map(self._job, documents))

        @cache
        def terms() -> OwnTerms | None:
            learns = self.settings.style.learn_terms and self.settings.marker.marks_sentences
            return (corpus_terms() or self._terms_of(jobs)) if learns else None

        settled = PassageMarking(
            self.settings.marker, self.key, self.ledger, self.drawing_key, terms, self.progress
        ).settle((job.document.id, [prose for _, prose in job.pieces]) for job in jobs)

        marked, editions = [], []
        for job in jobs:
            if job.before:
                marked.append(as_marked(job.document.id, job.before, self.ledger))
                editions.append(job.before._replace(work=Work.of(job.document)))
            else:
                marked.append(self._publish(job, settled))
                editions += [] if job.left_because else [self._edition(job, marked[-1])]
        DocumentLog(self.ledger).remember(editions, self.started)
        return marked

    def learn_terms(self, corpus: Iterable[Document]) -> OwnTerms:
        return self._terms_of(map(self._job, corpus))

    def _terms_of(self, jobs: Iterable[_Job]) -> OwnTerms:
        """From originals only: published wording would let draws decide later options."""
        labels: set[str] = set()
        originals: dict[str, None] = {}
        for job in jobs:
            labels.update(labels_in(job.before) if job.before else job.labels)
            if len(originals) < _MOST_COUNTED:
                originals |= dict.fromkeys(self._originals(job))
        return OwnTerms(labels, originals)

    def _originals(self, job: _Job) -> Iterator[str]:
        if job.before:
            yield from self.ledger.originals(job.before.records)
        for _, prose in job.pieces:
            yield from [t.record.original for t in self.ledger.trace(prose.text)] or [prose.text]

    @cached_property
    def _settings_digest(self) -> str:
        return digest(_RELEASE, repr(self.settings))

    def _job(self, document: Document) -> _Job:
        job = _Job(document, digest(self._settings_digest, document.format, document.text))
        try:
            job.left_because = self.settings.scope.excludes(document)
            # A preview's ledger is gone by the time that anyone reads its passages.
            if not job.left_because and self.drawing_key == self.key:
                job.before = DocumentLog(self.ledger).edition(job.request)
            if not job.left_because and not job.before:
                job.labels = list(dict.fromkeys(find_labels(document)))
                job.pieces = self._split(document)
        except UnreadableError as error:
            job.left_because = f"{UNREADABLE_NOTE}{error}"
        except WardError as error:
            raise WardError(f"{document.id}: {error}") from None
        return job

    def _split(self, document: Document) -> list[Piece]:
        protected, style = self.settings.protect.spans, self.settings.style
        if self.settings.marker.whole_documents:
            text = document.text.strip()
            return [(None, Prose(text, True, lambda *_: False, protected(text)))] if text else []
        return [
            (p, Prose(p.text, p.rewritable, p.editable, protected(p.text), style))
            for p in self.settings.scope.passages(document)
            if len(p.text) >= SHORTEST_PASSAGE
        ]

    def _publish(self, job: _Job, settled: Mapping[str, MarkedPassage]) -> MarkedDocument:
        text, note = job.document.text, job.left_because
        passages = []
        changes: list[tuple[Passage, int, int, str]] = []
        for place, prose in job.pieces:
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
        except UnreadableError as error:
            # It keeps its records all the same, since its draws may be the cause.
            note, passages = f"{UNREADABLE_NOTE}{error}", [replace(p, edits=()) for p in passages]
        marked = describe(job.document.id, text, passages, self.drawing_key, self.ledger)
        return replace(marked, notes=(note, *marked.notes)) if note else marked

    def _edition(self, job: _Job, marked: MarkedDocument) -> Edition:
        records = [record.id for passage in marked._passages for record in passage.records]
        is_finished = all(map(self.settings.marker.is_final, marked.notes))
        work, summary = Work.of(job.document), summarise(marked, job.labels) if is_finished else ""
        return Edition(work, job.request, records, summary, job.document.format, marked.text)
