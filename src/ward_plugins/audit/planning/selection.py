"""Allowing for choices that were made after scores had been seen.

The best few documents of an innocent target's audit look guilty when audited again. Whoever
chooses could have tried every choice, so p is multiplied by the number of choices like this one.

Questions choose passages just as well, in wordings that cannot be counted or recognised. So with
the owner's own questions, whatever earlier answers said is not scored again.
"""

import math
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import takewhile

from ward_plugins.audit.history import Earlier
from ward_plugins.audit.plan import Question
from ward_plugins.audit.planning.specs import QuestionSpec

Document = Sequence[str]
Audit = Sequence[Document]
_Group = str | Sequence["_Group"]


def scored_records(earlier: Sequence[Earlier]) -> set[str]:
    return {name for each in earlier for q in each.questions[: each.scored] for name in q.records}


def for_records(earlier: Sequence[Earlier], ids: Set[str]) -> float:
    audits = [_by_document(each.questions[: each.scored]) for each in earlier]
    return log10_penalty([list(audit.values()) for audit in audits], ids)


def with_answers_seen(
    specs: Sequence[QuestionSpec], earlier: Sequence[Earlier]
) -> list[QuestionSpec]:
    """Questions date from their first use, so asking all the same ones again costs nothing."""
    texts = {spec.question for spec in specs}
    spec_of = {record.id: number for number, spec in enumerate(specs) for record in spec.records}
    seen: list[dict[str, None]] = [{} for _ in specs]
    for audit in takewhile(lambda each: {q.text for q in each.questions} != texts, earlier):
        touched = {
            document: {spec_of[name] for name in names if name in spec_of}
            for document, names in _by_document(audit.questions).items()
        }
        replies = audit.replies() if any(touched.values()) else {}
        for position, question in enumerate(audit.questions[: audit.scored]):
            if (reply := replies.get(position)) and reply.text:
                for number in touched[question.document]:
                    seen[number][reply.text] = None
    return [replace(spec, seen=tuple(answers)) for spec, answers in zip(specs, seen, strict=True)]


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
