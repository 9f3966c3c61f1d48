"""Allowing for choices that were made after scores had been seen.

The best few documents of an innocent target's audit look guilty when audited again. Whoever
chooses could have tried every choice, so p is multiplied by the number of choices like this one.

Questions choose passages just as well, in wordings that cannot be counted or recognised. So with
the owner's own questions, whatever earlier answers said is not scored again.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import takewhile

from ward_plugins.audit.history import Earlier, earlier_audits
from ward_plugins.audit.plan import Plan, Question
from ward_plugins.owner.ledger.audits import AuditLog

Document = Sequence[str]
Audit = Sequence[Document]
_Group = str | Sequence["_Group"]

_PLANNED_UNDER_VERSION_1 = (
    "This audit is scored as an earlier release planned it. If the owner's questions quote the "
    "published text and the system remembers one question in answering another, the p-value is too "
    "small. A new audit rules that out."
)


def scores_seen(earlier: Sequence[Earlier], log: AuditLog) -> list[Audit]:
    """Packs count too, since the owner can read the expert's report."""
    return [*(list(_by_document(each.scored).values()) for each in earlier), *log.packs()]


def records_in(audits: Sequence[Audit]) -> set[str]:
    return {name for audit in audits for document in audit for name in document}


def allowing_for(log: AuditLog, plan: Plan, covered: Set[str]) -> Plan:
    """The plan with what earlier audits cost it.

    This is done again whenever an unfinished audit is opened, since a plan that was stored first
    can still be picked from among others by scores that were seen later.
    """
    earlier = [e for e in earlier_audits(log, plan.key_fingerprint) if e.plan.id != plan.id]
    audits = scores_seen(earlier, log)
    scored = records_in(audits)
    questions = [
        q if scored.isdisjoint(q.records) else q.model_copy(update={"scored_before": True})
        for q in plan.questions
    ]
    changes: dict[str, object] = {}
    # A monitor takes passages while they are unscored, and nobody chooses whether it goes on.
    if plan.purpose != "monitor":
        penalty = max(plan.log10_penalty, log10_penalty(audits, covered))
        forecast = plan.forecast.model_copy(update={"log10_penalty": penalty})
        changes |= {"log10_penalty": penalty, "forecast": forecast}
    if plan.writer == "owner":
        questions = _with_answers_seen(questions, earlier)
        if plan.version == 1:
            changes["cautions"] = (_PLANNED_UNDER_VERSION_1,)
        else:
            asked = (q for each in earlier if each.plan.writer == "owner" for q in each.scored)
            changes["remembered"] = tuple(dict.fromkeys(q.text for q in (*asked, *questions)))
    return plan.model_copy(update=changes | {"questions": tuple(questions)})


def _with_answers_seen(questions: Sequence[Question], earlier: Sequence[Earlier]) -> list[Question]:
    """Questions date from their first use, so asking all the same ones again costs nothing."""
    texts = {question.text for question in questions}
    number_of = {name: n for n, question in enumerate(questions) for name in question.records}
    seen = [dict.fromkeys(question.seen) for question in questions]

    def asked_others(audit: Earlier) -> bool:
        return not audit.result.complete or {q.text for q in audit.plan.questions} != texts

    for audit in takewhile(asked_others, earlier):
        touched = {
            document: {number_of[name] for name in names if name in number_of}
            for document, names in _by_document(audit.plan.questions).items()
        }
        answers = audit.answers() if any(touched.values()) else []
        for question, answer in zip(audit.scored, answers, strict=False):
            for number in touched[question.document] if answer else ():
                seen[number][answer] = None
    pairs = zip(questions, seen, strict=True)
    return [question.model_copy(update={"seen": tuple(answers)}) for question, answers in pairs]


def _by_document(questions: Sequence[Question]) -> dict[int, list[str]]:
    documents = defaultdict[int, list[str]](list)
    for question in questions:
        documents[question.document] += question.records
    return documents


def log10_penalty(earlier: Sequence[Audit], chosen: Set[str]) -> float:
    """`earlier` names what each audit scored, by document.

    Taking all of them or none is no choice. For the rest, the inverse penalties sum to at most 1.
    """
    seen: set[str] = set()
    audits = []
    for audit in earlier:
        documents = [[name for name in document if name not in seen] for document in audit]
        if documents := [document for document in documents if document]:
            audits.append(documents)
            seen.update(*documents)
    if seen <= chosen or seen.isdisjoint(chosen):
        return 0.0
    return _cost(audits, chosen)[2]


def _cost(group: _Group, chosen: Set[str]) -> tuple[bool, bool, float]:
    """Whether any of the group is chosen, whether all is, and log10 of the ways to say which."""
    if isinstance(group, str):
        return group in chosen, group in chosen, 0.0
    touched = [cost for cost in (_cost(member, chosen) for member in group) if cost[0]]
    partial = [cost for _, whole, cost in touched if not whole]
    ways = len(group) * math.comb(len(group), len(touched))
    if not isinstance(group[0], str):
        ways *= (len(touched) + 1) * math.comb(len(touched), len(partial))
    whole = len(touched) == len(group) and not partial
    return bool(touched), whole, math.log10(ways) + sum(partial)
