"""How a scan's error rate is shared between its marks, and a mark's share between its tests.

Marks start with equal shares, by owner. A mark is *established* by a test that is significant at
KEPT of that share. If any is, every mark keeps only KEPT, and the established ones share the rest.

Shares that a test could raise by its own luck would break the error rate. So for a test T, let
E(T) be the marks that are still established when T's windows are counted as red, and s(T, m) the
share of mark m under E(T). Then:

1. s(T, m) does not depend on the colours of T's windows, so T is falsely significant with a chance
   of at most alpha * E[s(T, m)] / (T's divisor).
2. Counting windows as red only lowers counts, so E(T) is part of E, the marks established by all
   the evidence. It lacks only marks that read windows as T does, and so their shares together are
   at most what they are under E. Under E, all shares add up to 1.
3. The inverses of a mark's divisors add up to at most 1. Summing 1 over all tests gives alpha.

`MarkShares.of` never exceeds s(T, m). Step 1 takes it that the colours of T's windows had no say in
the index's other text. They had if T is the unmarked original of a text that m marked: that test
still has a chance of at most alpha / (its divisor).
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ward_plugins.core.colours import Palette
from ward_plugins.core.green import log10_tail
from ward_plugins.core.hashing import Ids
from ward_plugins.scan.owners import Mark

DOCUMENT, STRETCH = range(2)
KEPT = 0.2

# Stretches overlap so much that this many have about one document's chance of a false finding.
_STRETCHES_PER_DOCUMENT = 16
# A few huge texts must not drown all the short ones.
_LEAST_FOR_DOCUMENTS = 1 / 3
_WITNESSES = 4


def divisors(documents: int, stretches: int) -> tuple[float, float]:
    """What a mark's share is divided by for one test of each kind. More tests never lower it."""
    units = max(documents, 1) + stretches / _STRETCHES_PER_DOCUMENT
    document = min(units, max(documents, 1) / _LEAST_FOR_DOCUMENTS)
    stretch = max(units * _STRETCHES_PER_DOCUMENT, stretches / (1 - _LEAST_FOR_DOCUMENTS))
    return document, stretch


def equal_shares(marks: Sequence[Mark], among: Iterable[int]) -> dict[int, float]:
    """Equal between the owners of these marks, then between each owner's."""
    owners = {number: marks[number].owner for number in among}
    held = Counter(owners.values())
    return {number: 1 / (len(held) * held[owner]) for number, owner in owners.items()}


class MarkOutcome(NamedTuple):
    """A test's outcome. They sort by strength."""

    log10_p: float
    log10_divisor: float
    mark: int
    number: int


class _Witness(NamedTuple):
    green: Ids
    windows: int
    log10_limit: float


class MarkShares:
    """`evidence` has every mark's best tests, and `windows_of(number)` the windows of one."""

    def __init__(
        self,
        marks: Sequence[Mark],
        alpha: float,
        evidence: Iterable[MarkOutcome],
        windows_of: Callable[[int], Ids],
    ) -> None:
        self._marks, self._windows_of = marks, windows_of
        self._equal = equal_shares(marks, range(len(marks)))
        # By p-value, so that copies of a document are one witness.
        self._witnesses: dict[int, dict[float, _Witness]] = {}
        for log10_p, log10_divisor, mark, number in sorted(evidence):
            limit = math.log10(alpha * KEPT * self._equal[mark]) - log10_divisor
            if log10_p <= limit and len(found := self._witnesses.setdefault(mark, {})) < _WITNESSES:
                windows = windows_of(number)
                green = windows[Palette(marks[mark].scan_key, marks[mark].scheme).green(windows)]
                found[log10_p] = _Witness(np.sort(green), len(windows), limit)
        self._extra = equal_shares(marks, self._witnesses)

    def of(self, mark: int, number: int) -> float:
        """The mark's share for one of its tests."""
        equal = self._equal[mark]
        if mark in self._witnesses and self._stands_without(mark, self._windows_of(number)):
            return KEPT * equal + (1 - KEPT) * self._extra[mark]
        others_are_established = len(self._witnesses) > (mark in self._witnesses)
        return KEPT * equal if others_are_established else equal

    def _stands_without(self, mark: int, windows: Ids) -> bool:
        gamma = self._marks[mark].scheme.gamma
        for green, total, limit in self._witnesses[mark].values():
            shared = np.count_nonzero(
                green.take(green.searchsorted(windows), mode="clip") == windows
            )
            if not shared or log10_tail(len(green) - shared, total, gamma) <= limit:
                return True
        return False
