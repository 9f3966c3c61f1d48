"""Plans on passages that no audit has scored: a monitor's next run, and a takedown check."""

from collections.abc import Callable, Sequence
from datetime import datetime
from math import log

import numpy as np

from ward_plugins.audit.history import AuditRequest, earlier_audits
from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.planning.draft import Draft
from ward_plugins.audit.planning.schedule import schedule, testable
from ward_plugins.audit.planning.selection import records_in, scores_seen
from ward_plugins.audit.planning.sources import Traced, TracedSources, trace_sources
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import Style
from ward_plugins.core.records import Record
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger

_SIMULATED_CHECKS = 2000


class HeldOut:
    """The ledger's draws that were never scored, nor handed to anyone else to score."""

    def __init__(self, key: Key, ledger: Ledger) -> None:
        log = AuditLog(ledger)
        self.traced: TracedSources = trace_sources(None, None, key, ledger)
        self._spent = records_in(scores_seen(earlier_audits(log, key.fingerprint), log))
        self.made_at = {
            name: datetime.fromisoformat(at) for name, at in ledger.facts("made/").items()
        }
        """By record id, for canaries."""

    def specs(
        self, wanted: Callable[[Record], bool], budget: int, style: Style | None
    ) -> list[QuestionSpec]:
        # Paraphrases share one key's colours, so no part of them is ever held out.
        documents = [
            Traced(source, [r for r in records if not kind_of(r).test(r).scheme and wanted(r)])
            for source, records in self.traced.known
        ]
        unspent = testable(documents, self._spent)
        return schedule(unspent, self.traced.revision, budget, style, spare_the_rest=True)


def monitor_draft(
    held_out: HeldOut,
    so_far: AuditRequest | None,
    until: datetime,
    max_queries: int,
    alpha: float,
    style: Style | None,
) -> Draft:
    """Passages marked since the last run. Those beyond the budget stay held out."""
    since = so_far.until if so_far else None

    def is_due(record: Record) -> bool:
        if marked_at := held_out.traced.marked_at.get(record.id):
            return marked_at <= until and not (since and marked_at <= since)
        if kind_of(record).leads:
            return held_out.made_at.get(record.id, until) <= until
        return since is None

    specs = held_out.specs(is_due, max_queries, style)
    rests_on = "Each run drew on the passages that were newly marked and had never been scored."
    return Draft(specs, float(alpha), held_out.traced, 0, "monitor", rests_on=rests_on)


def takedown_draft(
    held_out: HeldOut,
    request: AuditRequest,
    finding: AuditScorer,
    max_queries: int,
    alpha: float,
    style: Style | None,
) -> Draft:
    """The rest of the passages of the documents that `finding` covered."""
    if finding.verdict != "found":
        raise WardError(
            f"Audit {request.plan.id} found nothing, so there is no takedown to check. Give the id "
            "of the audit that did: 'ward-audit --list' shows them."
        )
    planned = [name for question in request.plan.questions for name in question.records]
    covered = set(request.covered or planned)

    def was_there(record: Record) -> bool:
        marked_at = held_out.traced.marked_at.get(record.id)
        return record.id in covered or bool(
            request.until and marked_at and marked_at <= request.until
        )

    specs = held_out.specs(was_there, max_queries, style)
    if not specs:
        raise WardError(
            f"Every passage that audit {request.plan.id} covered has been scored, and scoring the "
            "same draws again is no new test. Run an ordinary audit of other documents."
        )
    plan, power = request.plan, _power(finding, specs, alpha)
    rests_on = (
        f"This check follows audit {plan.id} of {plan.created_at:%Y-%m-%d}, which found "
        f"{plan.target}. It drew on passages of the same documents that had never been scored."
    )
    return Draft(
        specs, float(alpha), held_out.traced, 0, "takedown", power=power, rests_on=rests_on
    )


def _power(finding: AuditScorer, specs: Sequence[QuestionSpec], alpha: float) -> float:
    """Simulates the check against a target that yields what it did before, per nat asked about."""
    records = {record.id: record for record in finding.records}
    yields: dict[str, list[float]] = {}
    for question, gain in zip(finding.plan.questions, np.diff([0, *finding.log_e]), strict=False):
        if own := [records[name] for name in question.records]:
            nats = sum(kind_of(record).expected_nats(record) for record in own)
            yields.setdefault(own[0].kind, []).append(gain / nats)
    rng, checks = np.random.default_rng(0), np.arange(_SIMULATED_CHECKS)
    # Each check has its own resample of the few earlier answers, since they are a sample too.
    samples = {kind: rng.choice(own, (len(checks), len(own))) for kind, own in yields.items()}
    log_e, peak = np.zeros(len(checks)), np.zeros(len(checks))
    for spec in specs:
        if spec.records and (sample := samples.get(spec.records[0].kind)) is not None:
            log_e += (
                spec.expected_nats * sample[checks, rng.integers(sample.shape[1], size=len(checks))]
            )
            peak = np.maximum(peak, log_e)
    # A simulation from a few answers cannot vouch for more.
    return min(float(np.mean(peak >= -log(alpha))), 0.99)
