"""Run every test of a scan, and keep those that are significant among all of them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing

import numpy as np

from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import Records
from ward_plugins.scan.evidence.alpha_allocation import (
    POOLED,
    MarkEvidence,
    MarkShares,
    divisors,
    equal_shares,
)
from ward_plugins.scan.evidence.counting import BatchCounter, Counts, count_tests
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.evidence.pooling import pooled_hits, sample_share
from ward_plugins.scan.owners import Mark

# Below this, starting workers takes longer than they save.
_PARALLEL_BYTES = 48 << 20


def significant_hits(
    layout: Layout,
    marks: list[Mark],
    alpha: float,
    *,
    workers: int | None = 1,
    ray: bool = False,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[list[Hit], int]:
    """Hits with corrected p-values of at most `alpha`, and the number of distinct documents."""
    share = sample_share(layout.loose_bytes, layout.loose_texts, len(marks))
    counter = BatchCounter(marks, alpha, share)
    hits: list[Hit] = []
    by_batch = []
    windows = Records()  # on disk, since every document of an index may be a hit
    with closing(windows):
        for size, batch_hits, counts in _run(counter, layout, workers, ray):
            for hit in batch_hits:
                windows.append(hit.window_ids)
                hits.append(hit._replace(window_ids=b""))
            by_batch.append(counts)
            advance(size)

        log10_divisors: dict[int, list[float]] = {}
        pooled: list[Hit] = []
        documents = 0
        for reading in zip(*by_batch, strict=True):
            numbers, tests = reading[0].marks, count_tests(reading)
            documents = max(documents, tests[0])
            log10_divisors |= dict.fromkeys(numbers, np.log10(divisors(*tests)).tolist())
            pooled += pooled_hits([each.pool for each in reading if each.pool], numbers, marks)
        evidence = [
            MarkEvidence(hit.log10_p, log10_divisors[hit.mark][hit.test], hit.mark, number)
            for number, hit in enumerate(hits)
        ]
        shares = MarkShares(marks, alpha, evidence, lambda n: np.frombuffer(windows[n], np.uint64))
        corrections = [e.log10_divisor - math.log10(shares.of(e.mark, e.number)) for e in evidence]

    # No evidence is independent of a pool, so that test keeps the share that its mark began with.
    equal = equal_shares(marks, range(len(marks)))
    corrections += [log10_divisors[h.mark][POOLED] - math.log10(equal[h.mark]) for h in pooled]
    return _corrected(hits + pooled, corrections, alpha), documents


def hits_by_document(layout: Layout, marks: list[Mark], alpha: float) -> list[Hit]:
    """As if each document, which must have a source, were a scan of its own with equal shares."""
    equal = equal_shares(marks, range(len(marks)))
    counter = BatchCounter(marks, alpha, pool_share=0, each_alone=True)
    hits: list[Hit] = []
    # A document that fills several batches is tested in that many parts.
    parts: Counter[tuple[int, int | None]] = Counter()
    stretches: Counter[tuple[int, int | None]] = Counter()
    reading_of: dict[int, int] = {}
    for _, batch_hits, readings in map(counter, layout.batches()):
        hits += [hit._replace(window_ids=b"") for hit in batch_hits]
        for reading, counts in enumerate(readings):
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


def _run(
    counter: BatchCounter, layout: Layout, workers: int | None, ray: bool
) -> Iterable[tuple[int, list[Hit], list[Counts]]]:
    if ray:
        from ward_plugins.cluster import map_on_ray

        return map_on_ray(counter, layout.batches())
    if workers == 1 or (workers is None and layout.bytes < _PARALLEL_BYTES):
        return map(counter, layout.batches())
    # Unlike multiprocessing, joblib needs no __main__ guard in the caller's script.
    from joblib import Parallel, delayed

    parallel = Parallel(workers or -1, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(delayed(counter)(batch) for batch in layout.batches())  # type: ignore[no-any-return]
