"""Group a spool's chunks into documents, and documents into batches. No key is involved."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.hashing import Ids, Indices, scramble
from ward_plugins.scan.assembly.overlaps import certain_links, find_overlaps
from ward_plugins.scan.assembly.spool import SOURCED, Spool

BATCH_BYTES = 1 << 20
_LOOSE_OVERLAP = 32


class Batch(NamedTuple):
    """Distinct texts of one kind, with each document's together. Lists are parallel."""

    kind: int
    numbers: list[int]
    """Of its texts in the layout."""
    texts: list[bytes]
    starts: list[int]
    documents: list[int]


class Layout:
    """Numbers the distinct texts of a spool, document by document in order of first arrival.

    `kinds`, `documents`, `sizes` and `hashes` have an entry for each text.
    """

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        sources = np.frombuffer(spool.source_hashes, np.uint64)
        original = _first_equal(scramble(sources) + np.frombuffer(spool.text_hashes, np.uint64))
        self._by_original = np.argsort(original, kind="stable")
        self._originals = original[self._by_original]

        rows = np.flatnonzero(original == np.arange(len(original)))
        kinds = np.frombuffer(spool.kinds, np.int8)[rows]
        documents = _first_equal(sources[rows])
        if len(loose := np.flatnonzero(kinds != SOURCED)):
            documents[loose] = loose[self._join(rows[loose], kinds[loose].astype(np.intp))]
        order = np.lexsort((documents, kinds))
        self._rows, self.kinds = rows[order], kinds[order]
        opens_a_document = np.diff(documents[order], prepend=-1) != 0
        self._first_texts = np.flatnonzero(opens_a_document)
        self.documents: Indices = np.cumsum(opens_a_document) - 1
        self.sizes = np.diff(np.frombuffer(spool.texts.offsets, np.int64))[self._rows]
        self.hashes = np.frombuffer(spool.text_hashes, np.uint64)[self._rows]

    def _join(self, rows: Indices, kinds: Indices) -> Indices:
        """For each text without a source, the first of those that overlaps tie it to."""
        from scipy.sparse import coo_array, csgraph

        texts = self._spool.texts
        links = certain_links(find_overlaps(lambda i: texts[rows[i]], kinds, _LOOSE_OVERLAP))
        graph = coo_array((np.ones(len(links), bool), tuple(links.T)), (len(rows), len(rows)))
        return _first_equal(csgraph.connected_components(graph, directed=False)[1])

    def __len__(self) -> int:
        return len(self._rows)

    def copies(self, number: int) -> list[int]:
        """The spool's rows that hold this text."""
        low, high = np.searchsorted(self._originals, self._rows[number] + np.arange(2))
        return list(self._by_original[low:high].tolist())

    def siblings(self, number: int) -> int:
        """How many texts this one's document has."""
        first, last = self.documents.searchsorted(self.documents[number] + np.arange(2))
        return int(last - first)

    def copy_counts(self) -> Indices:
        return np.bincount(self._originals)[self._rows]

    def document_digests(self) -> Ids:
        """Of all that a document's tests depend on, in any order. The same in every process."""
        starts = np.frombuffer(self._spool.starts, np.uint64)[self._rows]
        mixed = scramble(self.hashes + scramble(starts) + self.kinds.astype(np.uint64))
        return np.add.reduceat(mixed, self._first_texts)

    def batches(self, chosen: NDArray[np.bool_] | None = None) -> Iterator[Batch]:
        """Of all documents, or the chosen. Only one that is larger than a batch is divided."""
        numbers = np.arange(len(self)) if chosen is None else np.flatnonzero(chosen[self.documents])
        kinds, documents = self.kinds[numbers], self.documents[numbers]
        offsets = np.concatenate([[0], np.cumsum(self.sizes[numbers])])
        boundaries = np.flatnonzero(np.diff(documents, append=-1)) + 1
        start = 0
        while start < len(numbers):
            end = int(np.searchsorted(offsets, offsets[start] + BATCH_BYTES, "right")) - 1
            end = min(max(end, start + 1), int(np.searchsorted(kinds, kinds[start], "right")))
            whole = int(np.searchsorted(boundaries, end, "right"))
            if whole and boundaries[whole - 1] > start:
                end = int(boundaries[whole - 1])
            rows = self._rows[numbers[start:end]].tolist()
            yield Batch(
                int(kinds[start]),
                numbers[start:end].tolist(),
                [self._spool.texts[row] for row in rows],
                [self._spool.starts[row] for row in rows],
                documents[start:end].tolist(),
            )
            start = end


def _first_equal(values: np.typing.NDArray[np.integer]) -> Indices:
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]
