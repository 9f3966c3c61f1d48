"""The parts of an audit's report."""

from typing import Literal

from ward_plugins.audit.plan import CitedWork, PlannedTest
from ward_plugins.connect import Reply
from ward_plugins.core.models import Frozen
from ward_plugins.core.paragraphs import Span

Verdict = Literal["found", "not-found", "inconclusive"]
Status = Literal["usable", "refused", "repeated", "failed"]


class PublishedPassage(Frozen):
    text: str
    drawn: tuple[Span, ...]
    """Where it has wording that was drawn."""


class Exchange(Frozen):
    """One question and what came of it."""

    question: str
    style: str | None = None
    document: str
    reply: Reply
    status: Status
    """Repeated: a stock answer, given before about another document."""
    spans: tuple[Span, ...]
    """Where `reply.text` has drawn wording or a canary's name. In order, without overlaps."""
    passages: tuple[PublishedPassage, ...] = ()
    """The one that was asked about, and any other that the answer matches."""
    log10_p: float
    """Of the whole audit up to here: the curve of evidence against queries."""


class Outcome(Frozen):
    """What one test saw."""

    test: PlannedTest
    weight: float
    log10_p: float
    """Of this test alone, before its weight and any penalty."""
    hits: int
    trials: int
    """Echo: draws that the answers took a side on, and hits those where it was the drawn one.
    Canary: names asked for, and names given. Green: distinct windows, and green ones."""
    expected: float
    """The hits that chance would give."""
    z: float | None = None
    """For a green test."""


class DocumentEvidence(Frozen):
    """Where the evidence lies. Only a per-work audit tests each document."""

    name: str
    work: CitedWork = CitedWork()
    queries: int
    hits: int
    trials: int
    log10_evidence: float
    """The log10 of how much better its answers fit use of the document than chance."""
    log10_p: float | None = None
    """In a per-work audit: of this work alone, corrected for the number of works."""
    held: bool | None = None
