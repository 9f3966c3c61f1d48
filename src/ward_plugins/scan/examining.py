"""Gather the evidence in an index: tests of marks, and matches with catalogues."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.fingerprints import Fingerprints
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.errors import WardError
from ward_plugins.notices.scopes import sites_in
from ward_plugins.progress import progress_bar
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import NAMELESS, SOURCED, Spool
from ward_plugins.scan.evidence.copies import Copy, IndexTexts, copies_in, telling_matches
from ward_plugins.scan.evidence.counting import BatchCounter, Counts
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.evidence.matching import FingerprintMatches, FingerprintTable
from ward_plugins.scan.evidence.significance import MarkTests
from ward_plugins.scan.memory import ScanMemory, look_up, marks_digest
from ward_plugins.scan.owners import KnownCatalogue, KnownOwners
from ward_plugins.scan.workers import Workers


@dataclass
class IndexEvidence:
    hits: list[Hit] = field(default_factory=list)
    copies: list[tuple[KnownCatalogue, Copy]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    documents: int = 0
    chunks_read: int = 0
    """Those whose words were read, rather than known from the memory."""


def examine(
    spool: Spool,
    layout: Layout,
    known: KnownOwners,
    alpha: float,
    memory: ScanMemory,
    *,
    workers: Workers | None = None,
    progress: bool = False,
) -> IndexEvidence:
    """Skips what `memory` has settled, and brings it up to date."""
    digests = layout.document_digests()
    to_read = _unsettled(layout, digests, known, alpha, memory)
    texts = to_read[layout.documents]
    evidence = IndexEvidence(chunks_read=int(layout.copy_counts()[texts].sum()))
    counter = BatchCounter(known.marks, alpha, fingerprints=bool(known.catalogues))
    fresh = []
    with closing(MarkTests()) as tests:
        with progress_bar("Scanning", int(texts.sum()), show=progress) as advance:
            size = int(layout.sizes[texts].sum())
            for result in (workers or Workers(1)).map(counter, layout.batches(to_read), size):
                tests.add(result.hits, result.counts)
                fresh.append(result.fingerprints)
                advance(len(result.texts))
        remembered = memory.tests[:, look_up(memory.tests[1], digests[~to_read])[0]]
        memory.tests = np.hstack([remembered, *_as_columns(tests.counts, digests)])
        tests.add([], _as_counts(remembered, counter))
        evidence.hits, distinct = tests.significant(known.marks, alpha)
        with_hits = [hit.document for hit in tests.hits if hit.document is not None]
    evidence.documents = distinct if known.marks else len(np.unique(digests))
    memory.marks = marks_digest(known.marks, alpha)
    memory.unmarked = np.setdiff1d(digests, digests[with_hits])

    if known.catalogues:
        _update_fingerprints(memory, layout, texts, fresh)
        index = _index_texts(spool, layout, memory.fingerprints)
        settled = look_up(digests, memory.unmatched)[0][layout.documents]
        memory.catalogues, matched = find_copies(
            index, known.catalogues, evidence, settled, memory.catalogues
        )
        memory.unmatched = np.setdiff1d(digests, digests[layout.documents[matched]])
    return evidence


def find_copies(
    index: IndexTexts,
    catalogues: list[KnownCatalogue],
    evidence: IndexEvidence,
    settled: NDArray[np.bool_] | None = None,
    settled_for: Iterable[str] = (),
) -> tuple[list[str], NDArray[np.bool_]]:
    """Adds to `evidence`. Returns the catalogues' checksums, and which texts had a match.

    The `settled` texts are not looked up in the catalogues that they are `settled_for`.
    """
    unchanged = set(settled_for)
    tables: dict[bool, tuple[FingerprintTable, Indices | None]] = {}
    checksums, matched = [], np.zeros(len(index.units), bool)
    for known in catalogues:
        try:
            contents = known.catalogue.contents()
            is_unchanged = contents.header.body_xxh128 in unchanged
            if is_unchanged not in tables:
                tables[is_unchanged] = _table(index, settled if is_unchanged else None)
            table, places = tables[is_unchanged]
            found = table.matches(contents.table)
            if places is not None:
                found = FingerprintMatches(places[found.places], found.documents)
            found = telling_matches(found, index)
            evidence.copies += [(known, each) for each in copies_in(found, index, contents)]
        except WardError as error:
            evidence.problems.append(str(error))
        else:
            checksums.append(contents.header.body_xxh128)
            matched[index.ends.searchsorted(found.places, "right")] = True
    return checksums, matched


def _table(
    index: IndexTexts, settled: NDArray[np.bool_] | None
) -> tuple[FingerprintTable, Indices | None]:
    values, counts = index.fingerprints
    if settled is None:
        return FingerprintTable(values), None
    places = np.flatnonzero(np.repeat(~settled, counts))
    return FingerprintTable(values[places]), places


def _unsettled(
    layout: Layout, digests: Ids, known: KnownOwners, alpha: float, memory: ScanMemory
) -> NDArray[np.bool_]:
    """The documents whose words must be read."""
    to_read = np.zeros(len(digests), bool)
    if known.marks:
        to_read = ~look_up(digests, memory.unmarked)[0]
        # A much smaller index has fewer tests, so that what was too faint may now be found.
        if memory.marks != marks_digest(known.marks, alpha) or (
            2 * len(digests) < len(memory.unmarked)
        ):
            to_read[:] = True
        # Stretches run across these, and must not be chosen by earlier results.
        to_read[layout.documents[layout.kinds == NAMELESS]] = True
    if known.catalogues:
        to_read[layout.documents[~look_up(layout.hashes, memory.texts)[0]]] = True
    return to_read


def _as_columns(by_batch: list[list[Counts]], digests: Ids) -> Iterator[Ids]:
    for readings in by_batch:
        for reading, each in enumerate(readings):
            rows = digests[each.documents], each.as_sets, each.as_sequences, each.stretches
            yield np.stack([r.astype(np.uint64) for r in (np.full_like(rows[0], reading), *rows)])


def _as_counts(columns: Ids, counter: BatchCounter) -> list[Counts]:
    counts = []
    for reading, marks in enumerate(counter.readings):
        _, _, as_sets, as_sequences, stretches = columns[:, columns[0] == reading]
        unknown = np.full(len(as_sets), -1)
        counts.append(Counts(marks, unknown, as_sets, as_sequences, stretches.astype(np.intp)))
    return counts


def _update_fingerprints(
    memory: ScanMemory, layout: Layout, read: NDArray[np.bool_], fresh: list[Fingerprints | None]
) -> None:
    """Leaves those of the layout's texts in the memory, in order. Empties `fresh`."""
    sources = look_up(layout.hashes, memory.texts)[1]
    sources[read] = len(memory.texts) + np.arange(np.count_nonzero(read))
    pool = Fingerprints.joined([memory.fingerprints, *filter(None, fresh)])
    fresh.clear()
    memory.texts, memory.fingerprints = layout.hashes, pool  # frees the old ones before the copy
    memory.fingerprints = pool.of(sources)


def _index_texts(spool: Spool, layout: Layout, fingerprints: Fingerprints) -> IndexTexts:
    loose = layout.kinds != SOURCED
    repeats = np.unique(np.frombuffer(spool.text_hashes, np.uint64), return_counts=True)[1]
    places = np.where(loose, layout.copy_counts(), 1)

    def sites(text: int) -> set[str]:
        return sites_in([spool.label(row).location or "" for row in layout.copies(text)])

    return IndexTexts(
        fingerprints, layout.documents, loose, places, sites, float(np.median(repeats))
    )
