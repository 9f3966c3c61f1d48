"""Audits as they are stored, and which came before a new one.

Each report is also written to a journal in WARD_HOME, so that a copy or an older backup of the
ledger still knows what has been scored.
"""

import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import AwareDatetime, BaseModel, ValidationError

from ward_plugins.audit.evidence.format import VERSION, Claim
from ward_plugins.audit.plan import Plan, Purpose, Question
from ward_plugins.audit.report.parts import Verdict
from ward_plugins.connect import Reply
from ward_plugins.core.models import Frozen
from ward_plugins.errors import WardError
from ward_plugins.files import replacing, ward_home
from ward_plugins.owner.ledger.audits import AuditLog, StoredAudit

_Entry = TypeVar("_Entry", bound=BaseModel)


class AuditRequest(Frozen):
    """A plan, with what stays private to the owner."""

    request: str
    host: str | None = None
    """Of an endpoint, which is the same system under any name or port."""
    plan: Plan
    versions: tuple[dict[str, str], ...] = ()
    """Each question by style, if the audit chooses among them as it goes."""
    covered: tuple[str, ...] = ()
    """The ids of all records of its documents, asked about or not."""
    until: AwareDatetime | None = None
    """A monitor has considered the passages that were marked up to this time."""


class Result(Claim):
    complete: bool
    earlier_audits: int
    other_audits: int
    reported_at: AwareDatetime | None = None


class StoredReply(NamedTuple):
    reply: Reply
    style: str | None
    """That of its question, where the plan left it open."""


class Earlier(NamedTuple):
    """An audit whose scores someone may have seen."""

    plan: Plan
    host: str | None
    result: Result
    answers: Callable[[], list[str]]

    @property
    def scored(self) -> Sequence[Question]:
        return self.plan.questions[: self.result.queries]


class PastAudit(NamedTuple):
    """A line of `ward-audit --list`."""

    id: str
    planned_at: datetime
    target: str
    purpose: Purpose
    verdict: Verdict | None
    """None until it has a report."""
    queries: int
    log10_p: float
    alpha: float


class _JournalResult(BaseModel):
    """All that is read of an entry that the ledger knows too."""

    result: Result


class _JournalEntry(Frozen):
    plan: Plan
    host: str | None
    result: Result
    answers: list[str]


def request_of(stored: StoredAudit) -> AuditRequest:
    body = json.loads(stored.body)
    _refuse_newer(body["plan"])
    return AuditRequest.model_validate(body)


# Planning, opening and reporting an audit each go through all the earlier ones.
@lru_cache(maxsize=256)
def _read_plan(stored: str) -> Plan:
    _refuse_newer(fields := json.loads(stored))
    return Plan.model_validate(fields)


def _refuse_newer(plan: Mapping[str, Any]) -> None:
    if plan["version"] > VERSION:
        raise WardError(f"Audit {plan['id']} was planned by a newer ward-plugins. Upgrade.")


def result_of(stored: StoredAudit) -> Result | None:
    return Result.model_validate_json(stored.result) if stored.result else None


def replies_of(log: AuditLog, audit_id: str) -> dict[int, StoredReply]:
    return {position: read_reply(body) for position, body in log.replies(audit_id).items()}


def read_reply(body: str) -> StoredReply:
    fields = json.loads(body)
    style = fields.pop("style", None)
    return StoredReply(Reply.model_validate(fields), style)


def reply_body(reply: Reply, style: str | None) -> str:
    return json.dumps(reply.model_dump(mode="json") | ({"style": style} if style else {}))


def unfinished(log: AuditLog, target: str, request: str) -> list[str]:
    """The ids of the target's audits that were asked for in the same way and never ended."""
    same = (stored for stored in log.of_target(target) if request_of(stored).request == request)
    return [stored.id for stored in same if not ((result := result_of(stored)) and result.complete)]


def earlier_audits(log: AuditLog, fingerprint: str) -> list[Earlier]:
    """In the order in which their scores were seen, against any target: names are easily changed,
    and innocent systems favour the same words."""
    audits = {}
    for plan_json, host, result_json in log.reported():
        plan, result = _read_plan(plan_json), Result.model_validate_json(result_json)
        answers = partial(_answers, log, plan.id, result.queries)
        audits[plan.id] = Earlier(plan, host, result, answers)
    for path in _journal(fingerprint).glob("*.json"):
        known = audits.get(path.stem)
        if known and _read_entry(path, _JournalResult).result.queries <= known.result.queries:
            continue
        entry = _read_entry(path, _JournalEntry)
        known = audits.get(entry.plan.id)
        if known is None or known.result.queries < entry.result.queries:
            audits[entry.plan.id] = Earlier(
                entry.plan, entry.host, entry.result, entry.answers.copy
            )
    return sorted(audits.values(), key=lambda each: each.result.reported_at or each.plan.created_at)


def _answers(log: AuditLog, audit_id: str, count: int) -> list[str]:
    replies = replies_of(log, audit_id)
    return [replies[position].reply.text for position in range(count)]


def _journal(fingerprint: str) -> Path:
    return ward_home() / "audits" / fingerprint


def _read_entry(path: Path, model: type[_Entry]) -> _Entry:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError:
        raise WardError(
            f"{path} is damaged, or was written by a newer ward-plugins. Upgrade, or delete it if "
            "the ledger in use has that audit."
        ) from None


def write_journal(plan: Plan, host: str | None, result: Result, replies: Sequence[Reply]) -> None:
    entry = _JournalEntry(plan=plan, host=host, result=result, answers=[r.text for r in replies])
    folder = _journal(plan.key_fingerprint)
    path = folder / f"{plan.id}.json"
    try:
        # Another copy of the ledger may have taken this audit further.
        if path.is_file() and _read_entry(path, _JournalResult).result.queries > result.queries:
            return
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(path, mode=0o600) as draft:
            draft.write_text(entry.model_dump_json(), encoding="utf-8")
    except OSError as error:
        warnings.warn(
            f"Cannot write to {folder} ({error.strerror}), so only this ledger knows of audit "
            f"{plan.id}. Never audit from a copy of it that is older than this.",
            stacklevel=1,
        )


def count_others(log: AuditLog, plan: Plan, host: str | None) -> tuple[int, int]:
    """The other audits that got an answer: of this system, and the rest."""
    reported = (each for each in earlier_audits(log, plan.key_fingerprint) if each.result.queries)
    targets = {each.plan.id: (each.plan.target, each.host) for each in reported}
    targets |= log.answered()
    targets.pop(plan.id, None)
    same = sum(name == plan.target or bool(host and at == host) for name, at in targets.values())
    return same, len(targets) - same


def past_audits(log: AuditLog, fingerprint: str) -> list[PastAudit]:
    known = {stored.id: (request_of(stored).plan, result_of(stored)) for stored in log.all()}
    known |= {each.plan.id: (each.plan, each.result) for each in earlier_audits(log, fingerprint)}
    audits = [
        PastAudit(
            plan.id,
            plan.created_at,
            plan.target,
            plan.purpose,
            result.verdict if result else None,
            result.queries if result else 0,
            result.log10_p if result else 0.0,
            plan.alpha,
        )
        for plan, result in known.values()
    ]
    return sorted(audits, key=lambda audit: audit.planned_at)


def refuse_retired(log: AuditLog, collections: list[str | None]) -> None:
    for collection in collections:
        if collection is not None and (audit := log.retired_by(collection)):
            raise WardError(
                f"The audit key of collection {collection!r} was disclosed in audit {audit}, so "
                "anyone can forge its mark. Mark the originals again under a new collection name."
            )


def refuse_superseded(log: AuditLog, plan: Plan, scored: int) -> None:
    open_records = (name for question in plan.questions[scored:] for name in question.records)
    if not log.superseded().isdisjoint(open_records):
        raise WardError(
            f"Audit {plan.id} cannot go on. A merge of ledgers showed that one of its originals "
            "was marked text, so its questions could give that mark away. Start a new audit of "
            "the same documents."
        )
