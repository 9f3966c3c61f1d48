"""What an audit found, in figures and in plain language."""

from math import inf

from pydantic import Field

from ward_plugins.audit.plan import Plan
from ward_plugins.audit.report.parts import DocumentEvidence, Exchange, Outcome, Verdict
from ward_plugins.core.models import Frozen
from ward_plugins.core.phrasing import counted, first_few
from ward_plugins.core.text import without_controls


class AuditOutcome(Frozen):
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
    readers: tuple[str, ...] = ()
    """The language models that looked for the items of lists in the answers."""
    tests: tuple[Outcome, ...] = Field(repr=False)
    documents: tuple[DocumentEvidence, ...] = Field(repr=False)
    """Those asked about, in the order of the plan."""
    exchanges: tuple[Exchange, ...] = Field(repr=False)
    plan: Plan = Field(repr=False)

    @property
    def replicates(self) -> bool:
        """False if an earlier audit scored some of the same draws."""
        return not any(question.scored_before for question in self.plan.questions[: self.queries])

    @property
    def p_value(self) -> float:
        return float(10**self.log10_p)

    @property
    def headline(self) -> str:
        """The verdict in a sentence or two."""
        target, alpha = self.plan.target, self.plan.alpha
        p = f"{self.p_value:.2g}" if self.log10_p > -300 else f"1e{self.log10_p:.0f}"
        after = f"after {counted(self.queries, 'question')} (p = {p}, threshold {alpha:g})"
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
        if self.verdict == "not-found" and self.plan.power is not None:
            return (
                "Had nothing been removed, this check would have found the documents with a "
                f"chance of about {self.plan.power:.0%}. That estimate assumes that the system "
                "answers as it did in the earlier audit, and held these passages as fully as "
                "those. It cannot tell removal from filtering or rewording."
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
        plan, notes = self.plan, list(self.plan.cautions)
        if not self.replicates:
            notes.append(
                "An earlier audit scored some of the same draws, so this is no replication of it: "
                "a match that came about by luck would recur. A second opinion needs passages "
                "that were never scored."
            )
        if plan.purpose == "monitor":
            notes.append(
                "This is one running test over all of the monitor's runs, so their chances of a "
                "false finding do not add up."
            )
        if self.usable < self.queries:
            notes.append(
                f"Usable answers: {self.usable}. Refusals: {self.refusals}. "
                f"Stock answers: {self.repeats}. Errors: {self.errors}."
            )
        # A monitor's forecast is that of its last run alone.
        enough = 0 if plan.purpose == "monitor" else plan.forecast.queries_if_quoted or inf
        if self.verdict == "not-found" and self.usable < enough:
            notes.append(
                "This audit was too small to be likely to find even a system that quotes the "
                "documents. Give more documents, or allow more queries."
            )
        if self.earlier_audits:
            notes.append(
                f"{counted(self.earlier_audits, 'audit')} of this target came before. Over all of "
                "them, the chance of a false finding is the sum of their thresholds."
            )
        if self.other_audits:
            notes.append(
                f"The ledger has {counted(self.other_audits, 'earlier audit')} under other names. "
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
                f"Left out, because the ledger does not know them: {first_few(plan.left_out)}."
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
            if self.plan.purpose == "per-work":
                held = [each.name for each in ranked if each.held]
                lines.append(
                    f"Of {counted(len(self.plan.documents), 'work')}, {len(held):,} can be shown "
                    f"one by one to be held{': ' * bool(held)}{first_few(held)}."
                )
            elif carrying := [each.name for each in ranked if each.log10_evidence > 0]:
                lines.append(
                    f"The evidence lies in the answers about {first_few(carrying)}. The verdict is "
                    "about the collection, and not about any one document."
                )
        lines += filter(None, [self.plan.rests_on])
        # Names come from documents and targets, and must not steer a terminal.
        printable = (without_controls(s) for s in lines + self.notes)
        return "\n".join(printable)
