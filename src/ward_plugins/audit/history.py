"""Audits as the ledger stores them, and what the earlier ones mean for a new one."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ward_plugins.audit.evidence.format import VERSION, Claim
from ward_plugins.audit.plan import Plan, Question
from ward_plugins.connect import Reply
from ward_plugins.core.models import Frozen
from ward_plugins.errors import WardError
from ward_plugins.owner.ledger.audits import AuditLog, StoredAudit


class AuditRequest(Frozen):
    request: str
    host: str | None = None
    """Of an endpoint, which is the same system under any name or port."""
    plan: Plan


class Result(Claim):
    complete: bool
    earlier_audits: int
    other_audits: int


class Earlier(NamedTuple):
    """An audit whose scores someone may have seen."""

    questions: Sequence[Question]
    scored: int
    replies: Callable[[], dict[int, Reply]]


def body_of(stored: StoredAudit) -> AuditRequest:
    body = json.loads(stored.body)
    if body["plan"]["version"] > VERSION:
        raise WardError(f"Audit {stored.id} was planned by a newer ward-plugins. Upgrade.")
    return AuditRequest.model_validate(body)


def result_of(stored: StoredAudit) -> Result | None:
    return Result.model_validate_json(stored.result) if stored.result else None


def replies_of(log: AuditLog, audit_id: str) -> dict[int, Reply]:
    return {at: Reply.model_validate_json(body) for at, body in log.replies(audit_id).items()}


def unfinished(log: AuditLog, target: str, request: str) -> list[str]:
    """The ids of the target's audits that were asked for in the same way and never ended."""
    bodies = ((stored, body_of(stored)) for stored in log.of_target(target))
    results = ((stored, result_of(stored)) for stored, body in bodies if body.request == request)
    return [stored.id for stored, result in results if not (result and result.complete)]


def scored_earlier(log: AuditLog) -> list[Earlier]:
    """Against any target: names are easily changed, and innocent systems favour the same words."""
    audits = ((stored.id, body_of(stored), result_of(stored)) for stored in log.reported())
    return [
        Earlier(body.plan.questions, result.queries, partial(replies_of, log, audit_id))
        for audit_id, body, result in audits
        if result
    ]


def refuse_retired(log: AuditLog, collections: list[str | None]) -> None:
    for collection in collections:
        if collection is not None and (audit := log.retired_by(collection)):
            raise WardError(
                f"The audit key of collection {collection!r} was disclosed in audit {audit}, so "
                "anyone can forge its mark. Mark the originals again under a new collection name."
            )


def refuse_superseded(log: AuditLog, plan: Plan) -> None:
    if not log.superseded().isdisjoint(name for each in plan.questions for name in each.records):
        raise WardError(
            f"Audit {plan.id} cannot go on. A merge of ledgers showed that one of its originals "
            "was marked text, so its questions could give that mark away. Start a new audit of "
            "the same documents."
        )
