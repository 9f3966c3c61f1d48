"""The price of choosing documents after their scores have been seen.

The best few documents of an innocent target's audit look guilty when audited again. Whoever
chooses could have tried every choice, so p is multiplied by the number of choices like this one.
"""

import math
from collections.abc import Sequence, Set

Document = Sequence[str]
Audit = Sequence[Document]
_Group = str | Sequence["_Group"]


def log10_penalty(earlier: Sequence[Audit], chosen: Set[str]) -> float:
    """`earlier` has the ids of the records that each audit scored, by document.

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
