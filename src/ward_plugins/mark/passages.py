"""Settling what each passage is published as: from the ledger, or else by marking it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Record, edited
from ward_plugins.mark.base import Marker, Prose, Skipped
from ward_plugins.mark.quotations import quoted_spans
from ward_plugins.mark.results import MarkedPassage
from ward_plugins.mark.revisions import carried_edits, revision_of
from ward_plugins.mark.terms import OwnTerms
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger, Relative
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks
from ward_plugins.progress import progress_bar

# In characters. Shorter ones are labels and captions, too short to recognise once edited.
SHORTEST_PASSAGE, _LONGEST_PASSAGE = 30, 100_000
_TOO_LONG = f"a paragraph has over {_LONGEST_PASSAGE:,} characters: break it up with blank lines"


@dataclass
class PassageMarking:
    marker: Marker
    key: Key
    ledger: Ledger
    drawing_key: Key
    """The owner's key, or a throwaway one for a preview."""
    terms: Callable[[], OwnTerms | None]
    """Called only if something is new."""
    progress: bool
    _tried: dict[str, MarkedPassage] = field(default_factory=dict)

    def settle(self, documents: Iterable[tuple[str, Sequence[Prose]]]) -> dict[str, MarkedPassage]:
        """By text, for the passages of these named documents."""
        waiting: dict[str, tuple[str, Prose]] = {}
        for name, passages in documents:
            for prose in passages:
                waiting.setdefault(prose.text, (name, prose))
        settled: dict[str, MarkedPassage] = {}
        # A new passage can turn out to share a sentence with one just marked, hence the rounds.
        while len(settled) < len(waiting):
            new: dict[str, tuple[str, Prose]] = {}
            for text, (name, prose) in waiting.items():
                if text not in settled:
                    outcome = self._recall(prose)
                    if isinstance(outcome, MarkedPassage):
                        settled[text] = outcome
                    else:
                        new |= {each.text: (name, each) for each in outcome if each.text not in new}
            if new:
                self._mark(new)
        return settled

    def _recall(self, prose: Prose) -> MarkedPassage | list[Prose]:
        """What a passage is published as, or else the parts of it that need marking first."""
        text = prose.text
        if len(text) > _LONGEST_PASSAGE:
            return MarkedPassage(text, note=_TOO_LONG)
        if known := self._exactly(text):
            return known
        if relatives := self._relatives(text):
            return self._revise(prose, relatives)
        return self._tried.get(text) or [prose]

    def _exactly(self, text: str) -> MarkedPassage | None:
        traces = self.ledger.trace(text, near=False)
        if traces and traces[0].relation != "original":
            return MarkedPassage(text, traces[0].edits, [each.record for each in traces])
        for record in (each.record for each in traces if self.marker.can_reuse(each.record)):
            return _as_recorded(record)
        return None

    def _relatives(self, text: str) -> list[Relative]:
        # An original that another kind of marker has had is still an original.
        return [] if self.ledger.trace(text, near=False) else self.ledger.relatives(text)

    def _revise(self, prose: Prose, relatives: Sequence[Relative]) -> MarkedPassage | list[Prose]:
        text = prose.text
        revision = revision_of(text, relatives)
        sources = dict(revision.sentences)
        new, notes = [], []
        runs = revision.new_runs if self.marker.marks_sentences else []
        for start, end in runs:
            run = text[start:end]
            # With no sentence accounted for, there is no telling where the marked wording is.
            if len(run) < SHORTEST_PASSAGE or run == text:
                continue
            if known := self._exactly(run) or self._alike(run) or self._tried.get(run):
                sources |= {span: known.record for span in sources if start <= span[0] < end}
                notes += [known.note] if known.note else []
            else:
                new.append(_part(prose, start, end))
        if new:
            return new
        records = {each.id: each for each in sources.values() if each}
        edits = sorted(
            edit
            for record in records.values()
            for edit in carried_edits(record, text, _spans_of(record, sources))
        )
        found = list(records.values()) or [relatives[0].record]
        if notes:
            return MarkedPassage(text, edits, found, notes[0])
        with self.ledger.writing():
            # Another process may have got there first, and then its answer stands.
            if not self.ledger.trace(text, near=False):
                first, *others = (record.id for record in found)
                self.ledger.add_variant(text, first, edits, others)
                self.ledger.add_variant(edited(text, edits), first, [], others)
            return self._exactly(text) or MarkedPassage(text, edits, found)

    def _alike(self, run: str) -> MarkedPassage | None:
        """A short text can match by itself what it did not match as part of a long one."""
        relatives = self._relatives(run)
        return MarkedPassage(run, records=[relatives[0].record]) if relatives else None

    def _mark(self, new: Mapping[str, tuple[str, Prose]]) -> None:
        unknown: dict[str, list[str]] = {}
        for text, (name, _) in new.items():
            unknown.setdefault(name, []).append(text)
        refuse_unrecorded_marks(unknown, self.key, self.ledger, self.marker.layer)
        terms = self.terms()
        passages = [replace(p, terms=terms.spans(p.text)) if terms else p for _, p in new.values()]
        outcomes = self.marker.mark(passages, self.drawing_key, self.ledger)
        with progress_bar("New passages", len(passages), show=self.progress) as advance:
            for prose, outcome in zip(passages, outcomes, strict=True):
                if isinstance(outcome, Skipped):
                    self._tried[prose.text] = MarkedPassage(prose.text, note=outcome.reason)
                else:
                    self._commit(prose.text, outcome)
                advance(1)

    def _commit(self, text: str, record: Record) -> None:
        # Another process, or an earlier passage here, may have got there first.
        with self.ledger.writing():
            if not self._exactly(text) and not self._relatives(text):
                self._tried[text] = _as_recorded(self.ledger.add(record))


def _as_recorded(record: Record) -> MarkedPassage:
    return MarkedPassage(record.original, record.edits, [record], record.note)


def _spans_of(record: Record, sources: Mapping[Span, Record | None]) -> list[Span]:
    return [span for span, source in sources.items() if source and source.id == record.id]


def _part(prose: Prose, start: int, end: int) -> Prose:
    """Some sentences of a passage. They may stand in a quotation that opens before them."""
    kept = [*prose.protected, *quoted_spans(prose.text)]
    return replace(
        prose,
        text=prose.text[start:end],
        rewritable=False,
        editable=lambda first, last: prose.editable(start + first, start + last),
        protected=[(a - start, b - start) for a, b in kept if a < end and start < b],
    )
