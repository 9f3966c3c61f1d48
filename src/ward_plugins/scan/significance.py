"""Run every test of a scan, and keep those that are significant among all of them.

The error rate is split equally between owners, an owner's share equally between their marks, a
mark's by WEIGHTS between kinds of test, and a kind's equally between its distinct tests. None of
this looks at a colour, so the chance of any false finding is at most the rate (Bonferroni).
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ward_plugins.core.colours import Palette
from ward_plugins.core.green import log10_tail
from ward_plugins.scan.batches import Layout
from ward_plugins.scan.counting import BatchCounter, Counts
from ward_plugins.scan.hits import DOCUMENT, POOLED, STRETCH, WEIGHTS, Hit
from ward_plugins.scan.owners import Mark

POOL_BYTES = 32 << 20
"""Of more text without a source than this, a sample is pooled."""
# Below this, starting workers takes longer than they save.
_PARALLEL_BYTES = 48 << 20


def significant_hits(
    layout: Layout,
    marks: list[Mark],
    alpha: float,
    *,
    workers: int | None = 1,
    ray: bool = False,
    each_alone: bool = False,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[list[Hit], int]:
    """Hits with corrected p-values of at most `alpha`, and the number of distinct documents."""
    per_owner = Counter(mark.owner for mark in marks)
    divisors = [math.log10(len(per_owner) * per_owner[mark.owner]) for mark in marks]
    counter = BatchCounter(
        marks,
        [math.log10(alpha) - divisor for divisor in divisors],
        POOL_BYTES / max(layout.loose_bytes, POOL_BYTES),
        each_alone,
    )
    by_batch = []
    for size, counts in _run(counter, layout, workers, ray):
        by_batch.append(counts)
        advance(size)

    hits, documents = [], 0
    for reading in zip(*by_batch, strict=True):
        totals = _count_tests(reading)
        documents = max(documents, totals[DOCUMENT])
        alone = _count_tests_by_document(reading) if each_alone else None
        for hit in (*(hit for counts in reading for hit in counts.hits), *_pooled(reading, marks)):
            tests = totals[hit.test] if alone is None else alone[hit.document, hit.test]
            log10_p = hit.log10_p + divisors[hit.mark] + math.log10(tests / WEIGHTS[hit.test])
            if log10_p <= math.log10(alpha):
                hits.append(hit._replace(log10_p=log10_p))
    return hits, documents


def _run(
    counter: BatchCounter, layout: Layout, workers: int | None, ray: bool
) -> Iterable[tuple[int, list[Counts]]]:
    if ray:
        from ward_plugins.cluster import map_on_ray

        return map_on_ray(counter, layout.batches())
    if workers == 1 or (workers is None and layout.bytes < _PARALLEL_BYTES):
        return map(counter, layout.batches())
    # Unlike multiprocessing, joblib needs no __main__ guard in the caller's script.
    from joblib import Parallel, delayed

    parallel = Parallel(workers or -1, return_as="generator", batch_size=1, max_nbytes=None)
    return parallel(delayed(counter)(batch) for batch in layout.batches())  # type: ignore[no-any-return]


def _count_tests(reading: tuple[Counts, ...]) -> dict[int, int]:
    sets = np.concatenate([counts.as_sets for counts in reading])
    sequences = np.concatenate([counts.as_sequences for counts in reading])
    inside = np.concatenate([counts.stretches for counts in reading])
    distinct = inside[np.unique(sequences, return_index=True)[1]]
    across = sum(counts.loose_stretches for counts in reading)
    return {DOCUMENT: len(np.unique(sets)), STRETCH: int(distinct.sum()) + across, POOLED: 1}


def _count_tests_by_document(reading: tuple[Counts, ...]) -> Counter[tuple[int | None, int]]:
    tests: Counter[tuple[int | None, int]] = Counter()
    for counts in reading:
        for document, inside in zip(counts.documents.tolist(), counts.stretches, strict=True):
            tests[document, DOCUMENT] += 1
            tests[document, STRETCH] += int(inside)
    return tests


def _pooled(reading: tuple[Counts, ...], marks: list[Mark]) -> Iterator[Hit]:
    pool = np.concatenate([counts.pool for counts in reading])
    if not len(pool):
        return
    pool.sort()
    # Batches counted their own windows once. Take back those that several of them had.
    surplus = pool[1:][pool[1:] == pool[:-1]]
    windows = len(pool) - len(surplus)
    totals = np.sum([counts.pool_green for counts in reading if counts.pool_green], axis=0)
    for number, total in zip(reading[0].marks, totals.tolist(), strict=True):
        mark = marks[number]
        green = total - int(Palette(mark.scan_key, mark.scheme).green(surplus).sum())
        log10_p = float(log10_tail(green, windows, mark.scheme.gamma))
        yield Hit(POOLED, number, log10_p, green, windows, [], False, None)
