"""What an audit found."""

import os
from math import inf
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr

from ward_plugins.audit.plan import Plan, PlannedTest
from ward_plugins.connect import Reply
from ward_plugins.core.models import Frozen
from ward_plugins.core.paragraphs import Span
from ward_plugins.errors import WardError

Verdict = Literal["found", "not-found", "inconclusive"]
Status = Literal["usable", "refused", "repeated", "failed"]

_DOCUMENTS_NAMED = 5


class Exchange(Frozen):
    """One question and what came of it."""

    question: str
    document: str
    reply: Reply
    status: Status
    """Repeated: a stock answer, given before about another document."""
    spans: tuple[Span, ...]
    """Where `reply.text` has drawn wording or a canary's name. In order, without overlaps."""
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
    """A description of where the evidence lies, and not a test of the document."""

    name: str
    queries: int
    hits: int
    trials: int
    log10_evidence: float
    """The log10 of how much better its answers fit use of the document than chance."""


class AuditReport(Frozen):
    """The result of an audit. `str()` gives it in plain language."""

    verdict: Verdict
    log10_p: float
    queries: int
    """The questions that were scored. A few more may have been in flight when it stopped."""
    usable: int
    refusals: int
    repeats: int
    errors: int
    complete: bool
    """False while pasted answers are still missing and could change the verdict."""
    earlier_audits: int
    """In this ledger, under the same name or of the same host. Chances of error add up."""
    other_audits: int
    """The rest of the ledger's audits. Any of them could have been of the same system."""
    log10_p_avoidance: float
    """Small if the answers shun the published wording. That never counts as "found"."""
    tests: tuple[Outcome, ...] = Field(repr=False)
    documents: tuple[DocumentEvidence, ...] = Field(repr=False)
    """Those asked about, in the order of the plan."""
    exchanges: tuple[Exchange, ...] = Field(repr=False)
    plan: Plan = Field(repr=False)

    _evidence: str = PrivateAttr("")

    @property
    def p_value(self) -> float:
        return float(10**self.log10_p)

    @property
    def headline(self) -> str:
        """The verdict in a sentence or two."""
        target, alpha = self.plan.target, self.plan.alpha
        p = f"{self.p_value:.2g}" if self.log10_p > -300 else f"1e{self.log10_p:.0f}"
        after = f"after {_count(self.queries, 'question')} (p = {p}, threshold {alpha:g})"
        if self.verdict == "found":
            return f"Found: the answers of {target} depend on the marked documents, {after}."
        if self.verdict == "not-found":
            return f"Not found: too little evidence that {target} uses the documents, {after}."
        if not self.complete:
            return (
                f"Inconclusive so far, {after}. Answers count in order, and question "
                f"{self.queries + 1} of {len(self.plan.questions)} has none yet."
            )
        return f"Inconclusive: {target} gave too few usable answers to judge, {after}."

    @property
    def meaning(self) -> str:
        """What the verdict does and does not prove."""
        if self.verdict == "found":
            return (
                "A system that never saw the marked text would be found in at most 1 of "
                f"{int(round(1 / self.plan.alpha, 3)):,} audits. This does not show how the text "
                "got there, who put it there, or that its use is unlawful."
            )
        if self.verdict == "not-found":
            return (
                "This does not clear the provider. It may hold few of the documents, hold "
                "unmarked copies, or reword what it retrieves."
            )
        return "This says nothing either way about whether the documents are used."

    @property
    def notes(self) -> list[str]:
        """Whatever else a reader should know, one sentence or two each."""
        plan, notes = self.plan, []
        if self.usable < self.queries:
            notes.append(
                f"Usable answers: {self.usable}. Refusals: {self.refusals}. "
                f"Stock answers: {self.repeats}. Errors: {self.errors}."
            )
        if self.verdict == "not-found" and self.usable < (plan.forecast.queries_if_quoted or inf):
            notes.append(
                "This audit was too small to be likely to find even a system that quotes the "
                "documents. Give more documents, or allow more queries."
            )
        if self.earlier_audits:
            notes.append(
                f"{_count(self.earlier_audits, 'audit')} of this target came before. Over all of "
                "them, the chance of a false finding is the sum of their thresholds."
            )
        if self.other_audits:
            notes.append(
                f"The ledger has {_count(self.other_audits, 'earlier audit')} under other names. "
                "Any that reached this same system add their thresholds to the chance of a false "
                "finding."
            )
        if plan.log10_penalty:
            notes.append(
                "The documents are a selection from earlier audits, which could have "
                "been made on their scores. To allow for that, p was multiplied by "
                f"10^{plan.log10_penalty:.1f}. Using all of them, or only new ones, avoids this."
            )
        if plan.writer == "owner":
            notes.append(
                "The owner supplied the questions. p holds only if they were written without "
                "regard to the marked wording."
            )
        if any(question.seen for question in plan.questions):
            notes.append(
                "The questions could have been aimed at what did well in earlier audits, so "
                "wording that those audits' answers already had was not counted. Built-in or "
                "model-written questions avoid this."
            )
        if plan.left_out:
            notes.append(
                f"Left out, because the ledger does not know them: {_names(list(plan.left_out))}."
            )
        if 10**self.log10_p_avoidance <= plan.alpha:
            notes.append(
                "The answers avoid the published wording more than chance allows (log10 p = "
                f"{self.log10_p_avoidance:.1f}), as a system told to reword its sources might. "
                "That is not a finding of use. Canaries can settle it."
            )
        return notes

    def __str__(self) -> str:
        lines = [self.headline, self.meaning]
        if self.verdict == "found":
            ranked = sorted(self.documents, key=lambda each: -each.log10_evidence)
            if carrying := [each.name for each in ranked if each.log10_evidence > 0]:
                lines.append(
                    f"The evidence lies in the answers about {_names(carrying)}. The verdict is "
                    "about the collection, and not about any one document."
                )
        # Names come from documents and targets, and must not steer a terminal.
        printable = ("".join(c if c.isprintable() else " " for c in s) for s in lines + self.notes)
        return "\n".join(printable)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write evidence.json and report.html into `folder`, and return the evidence's path."""
        from ward_plugins.audit.report.page import render_page  # It imports this module.

        folder = Path(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _replace(folder / "evidence.json", self._evidence)
            _replace(folder / "report.html", render_page(self))
        except OSError as error:
            raise WardError(
                f"Cannot write to {folder}: {error.strerror or error}. The ledger still has this "
                f"audit, under the id {self.plan.id}. Save it to another folder."
            ) from error
        return folder / "evidence.json"

    def _repr_html_(self) -> str:
        from ward_plugins.audit.report.page import render_notebook

        return render_notebook(self)


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _names(names: list[str]) -> str:
    more = len(names) - _DOCUMENTS_NAMED
    return ", ".join(names[:_DOCUMENTS_NAMED]) + (f" and {more:,} more" if more > 0 else "")
