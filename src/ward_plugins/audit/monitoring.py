"""A monitor: one audit of a target whose plan grows with each run, so that alpha is spent once."""

from collections.abc import Callable, Sequence

from ward_plugins.audit.history import AuditRequest, earlier_audits, request_of, result_of
from ward_plugins.audit.session import Session
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog, StoredAudit
from ward_plugins.owner.ledger.database import Ledger

# A further product starts at most this often, so that a system which begins to use the documents
# late is not weighed down by its innocent weeks.
_QUESTIONS_BETWEEN_RESTARTS = 50

NextRun = Callable[[AuditRequest | None], AuditRequest | None]
"""Given the monitor so far, the questions to add. None if nothing new is due."""


def session(target: str, alpha: float, next_run: NextRun, key: Key, ledger: Ledger) -> Session:
    """The target's monitor, with a further run unless one is open or it has found the target."""
    log = AuditLog(ledger)
    stored = _monitor_of(target, log)
    so_far, result = (request_of(stored), result_of(stored)) if stored else (None, None)
    _refuse_an_older_ledger(target, key, ledger)
    if so_far and so_far.plan.alpha != alpha:
        raise WardError(
            f"The monitor of {target!r} has alpha = {so_far.plan.alpha:g}, which was fixed when it "
            "started. Pass that."
        )
    is_due = stored is None or (result and result.complete and result.verdict != "found")
    more = next_run(so_far) if is_due else None
    with ledger.writing():
        # Another run may have got there while this one wrote its questions.
        if more and _monitor_of(target, log) == stored:
            if so_far and result:
                log.set_body(so_far.plan.id, _extended(so_far, more).model_dump_json())
                reopened = result.model_copy(update={"complete": False})
                log.set_result(so_far.plan.id, reopened.model_dump_json())
            else:
                log.add(more.plan.id, target, more.model_dump_json())
    if (stored := _monitor_of(target, log)) is None:
        raise WardError(
            "There is nothing to monitor yet: no passage is both unscored and past its waiting "
            "time. Run this again later, or wait fewer days."
        )
    return Session(stored.id, key, ledger)


def _monitors_of(target: str, log: AuditLog) -> list[StoredAudit]:
    return [each for each in log.of_target(target) if request_of(each).plan.purpose == "monitor"]


def _monitor_of(target: str, log: AuditLog) -> StoredAudit | None:
    """Merged ledgers can have several. The longest goes on; the rest count as earlier audits."""
    return max(_monitors_of(target, log), key=_queries, default=None)


def _queries(stored: StoredAudit) -> int:
    return result.queries if (result := result_of(stored)) else 0


def _refuse_an_older_ledger(target: str, key: Key, ledger: Ledger) -> None:
    log = AuditLog(ledger)
    scored = {each.id: _queries(each) for each in _monitors_of(target, log)}
    for audit in earlier_audits(log, key.fingerprint):
        same = (audit.plan.purpose, audit.plan.target) == ("monitor", target)
        if same and audit.result.queries > scored.get(audit.plan.id, 0):
            raise WardError(
                f"{ledger.path} lacks runs of the monitor of {target!r}, and no run may be "
                "dropped. Use the ledger that has them, or add it with 'ward-key merge'."
            )


def _extended(so_far: AuditRequest, more: AuditRequest) -> AuditRequest:
    """A monitor with another run's questions after its own."""
    old, new = so_far.plan, more.plan
    count = len(old.questions)
    documents = list(zip(old.documents, old.works, strict=True))
    added = list(zip(new.documents, new.works, strict=True))
    numbers = {each: number for number, each in enumerate(documents)}
    for each in added:
        if numbers.setdefault(each, len(documents)) == len(documents):
            documents.append(each)
    questions = (
        q.model_copy(update={"document": numbers[added[q.document]]}) for q in new.questions
    )
    restart = (count,) if count - old.restarts[-1] >= _QUESTIONS_BETWEEN_RESTARTS else ()
    changes = {
        "documents": tuple(name for name, _ in documents),
        "works": tuple(work for _, work in documents),
        "documents_given": new.documents_given,
        "questions": (*old.questions, *questions),
        "restarts": old.restarts + restart,
        "forecast": new.forecast,
    }
    versions = (*_versions(so_far), *_versions(more))
    plan = old.model_copy(update=changes)
    return so_far.model_copy(update={"plan": plan, "versions": versions, "until": more.until})


def _versions(request: AuditRequest) -> Sequence[dict[str, str]]:
    return request.versions or [{q.style or "": q.text} for q in request.plan.questions]
