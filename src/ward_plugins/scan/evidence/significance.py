"""Keep those tests of a scan that are significant among all of them."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ward_plugins.scan.assembly.spool import Records
from ward_plugins.scan.evidence.alpha_allocation import (
    MarkOutcome,
    MarkShares,
    divisors,
    equal_shares,
)
from ward_plugins.scan.evidence.counting import BatchResult, Counts, count_tests
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.owners import Mark


class MarkTests:
    """Gathers the results of batches. Close it after use."""

    def __init__(self) -> None:
        self.hits: list[Hit] = []
        self.counts: list[list[Counts]] = []
        self._windows = Records()  # on disk, since every document of an index may be a hit

    def add(self, hits: list[Hit], counts: list[Counts]) -> None:
        self._windows.extend([hit.window_ids for hit in hits])
        self.hits += [hit._replace(window_ids=b"") for hit in hits]
        self.counts.append(counts)

    def significant(self, marks: list[Mark], alpha: float) -> tuple[list[Hit], int]:
        """Hits with corrected p-values of at most `alpha`, and the number of distinct documents."""
        log10_divisors: dict[int, list[float]] = {}
        documents = 0
        for reading in zip(*self.counts, strict=True):
            tests = count_tests(reading)
            documents = max(documents, tests[0])
            log10_divisors |= dict.fromkeys(reading[0].marks, np.log10(divisors(*tests)).tolist())
        outcomes = [
            MarkOutcome(hit.log10_p, log10_divisors[hit.mark][hit.test], hit.mark, number)
            for number, hit in enumerate(self.hits)
        ]
        shares = MarkShares(
            marks, alpha, outcomes, lambda number: np.frombuffer(self._windows[number], np.uint64)
        )
        corrections = [e.log10_divisor - math.log10(shares.of(e.mark, e.number)) for e in outcomes]
        return _corrected(self.hits, corrections, alpha), documents

    def close(self) -> None:
        self._windows.close()


def hits_by_document(results: Iterable[BatchResult], marks: list[Mark], alpha: float) -> list[Hit]:
    """As if each document, which must have a source, were a scan of its own with equal shares."""
    equal = equal_shares(marks, range(len(marks)))
    hits: list[Hit] = []
    # A document that fills several batches is tested in that many parts.
    parts: Counter[tuple[int, int | None]] = Counter()
    stretches: Counter[tuple[int, int | None]] = Counter()
    reading_of: dict[int, int] = {}
    for result in results:
        hits += [hit._replace(window_ids=b"") for hit in result.hits]
        for reading, counts in enumerate(result.counts):
            reading_of |= dict.fromkeys(counts.marks, reading)
            for document, inside in zip(counts.documents.tolist(), counts.stretches, strict=True):
                parts[reading, document] += 1
                stretches[reading, document] += int(inside)
    corrections = []
    for hit in hits:
        place = reading_of[hit.mark], hit.document
        divisor = divisors(parts[place], stretches[place])[hit.test]
        corrections.append(math.log10(divisor / equal[hit.mark]))
    return _corrected(hits, corrections, alpha)


def _corrected(hits: list[Hit], corrections: list[float], alpha: float) -> list[Hit]:
    return [
        hit._replace(log10_p=hit.log10_p + correction)
        for hit, correction in zip(hits, corrections, strict=True)
        if hit.log10_p + correction <= math.log10(alpha)
    ]
