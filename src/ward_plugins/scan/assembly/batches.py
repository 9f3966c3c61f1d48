"""Group a spool's chunks into documents, and documents into batches. No key is involved."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ward_plugins.core.hashing import Indices, scramble
from ward_plugins.scan.assembly.overlaps import certain_links, find_overlaps
from ward_plugins.scan.assembly.spool import SOURCED, Spool

BATCH_BYTES = 1 << 20
_LOOSE_OVERLAP = 32


class Batch(NamedTuple):
    """Distinct texts of one kind, with each document's together. Lists are parallel."""

    kind: int
    first: int
    """The number of its first text in the layout."""
    texts: list[bytes]
    starts: list[int]
    documents: list[int]


class Layout:
    """Numbers the distinct texts of a spool, document by document in order of first arrival."""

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
        self._rows, self._kinds, self._documents = rows[order], kinds[order], documents[order]
        sizes = np.diff(np.frombuffer(spool.texts.offsets, np.int64))[self._rows]
        self._ends = np.cumsum(sizes)
        self.bytes = int(sizes.sum())
        self.loose_texts = len(loose)
        self.loose_bytes = int(sizes[self._kinds != SOURCED].sum())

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

    def size(self, number: int) -> int:
        return int(self._ends[number] - (self._ends[number - 1] if number else 0))

    def batches(self) -> Iterator[Batch]:
        """Only a document that is larger than a batch is ever divided."""
        boundaries = np.flatnonzero(np.diff(self._documents, append=-1)) + 1
        start = 0
        while start < len(self):
            limit = self._ends[start] - self.size(start) + BATCH_BYTES
            end = max(int(np.searchsorted(self._ends, limit, "right")), start + 1)
            end = min(end, int(np.searchsorted(self._kinds, self._kinds[start], "right")))
            whole = int(np.searchsorted(boundaries, end, "right"))
            if whole and boundaries[whole - 1] > start:
                end = int(boundaries[whole - 1])
            rows = self._rows[start:end].tolist()
            yield Batch(
                int(self._kinds[start]),
                start,
                [self._spool.texts[row] for row in rows],
                [self._spool.starts[row] for row in rows],
                self._documents[start:end].tolist(),
            )
            start = end


def _first_equal(values: np.typing.NDArray[np.integer]) -> Indices:
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first[inverse]
