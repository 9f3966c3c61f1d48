"""The price of choosing documents after their scores have been seen.

The best few documents of an innocent target's audit look guilty when audited again. Whoever
chooses could have tried every choice, so p is multiplied by the number of choices like this one.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence, Set

from ward_plugins.audit.plan import Question

Document = Sequence[str]
Audit = Sequence[Document]
_Group = str | Sequence["_Group"]


def for_records(earlier: Sequence[Sequence[Question]], ids: Set[str]) -> float:
    return log10_penalty([_by_document(asked, lambda q: q.records) for asked in earlier], ids)


def for_questions(earlier: Sequence[Sequence[Question]], texts: Set[str]) -> float:
    """Asking again only the questions that went best picks passages just as well."""
    drawn_on = [asked for asked in earlier if any(question.text in texts for question in asked)]
    return log10_penalty([_by_document(asked, lambda q: [q.text]) for asked in drawn_on], texts)


def _by_document(asked: Sequence[Question], names: Callable[[Question], Sequence[str]]) -> Audit:
    documents = defaultdict[int, list[str]](list)
    for question in asked:
        documents[question.document] += names(question)
    return list(documents.values())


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
