"""A batch's distinct windows in blocks of 64, so that one word of bits holds a block's colours."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.hashing import Ids, Indices, scramble
from ward_plugins.core.windows import WindowReader, Windows, word_context
from ward_plugins.scan.assembly.joining import Piece

BLOCK = 64
_ENDS_A_SENTENCE = frozenset(".!?:…。！？\"'”’)]*_>|`")
_LONGEST_HEADING = 100


class WindowBlocks:
    """Each document starts a new block and has each of its windows once, in reading order."""

    def __init__(self, documents: list[list[Piece]], reader: WindowReader, windows: Windows):
        self._pieces = [piece for document in documents for piece in document]
        self._reader, self._windows = reader, windows
        document_of = np.repeat(np.arange(len(documents)), [len(each) for each in documents])

        kept = np.flatnonzero(self._clear_of_cuts())
        ids, document = windows.ids[kept], document_of[windows.text[kept]]
        first = first_sightings(
            ids + scramble(np.arange(len(documents), dtype=np.uint64))[document]
        )
        self._kept, ids = kept[first], ids[first]

        self.sizes = np.diff(np.searchsorted(document[first], np.arange(len(documents) + 1)))
        self.edges = np.concatenate([[0], np.cumsum(-(-self.sizes // BLOCK))])
        """Document d has the blocks from edges[d] to edges[d + 1]."""
        shift = self.edges[:-1] * BLOCK - (np.cumsum(self.sizes) - self.sizes)
        self._slots = np.arange(len(ids)) + np.repeat(shift, self.sizes)
        self.distinct = ids
        self.ids = np.zeros(self.edges[-1] * BLOCK, np.uint64)
        self.ids[self._slots] = ids
        self.filled = self.mask(np.True_)

    def mask(self, chosen: NDArray[np.bool_] | np.bool_) -> Ids:
        """One word per block, with a bit for each chosen one of `distinct`."""
        bits = np.zeros(len(self.ids), bool)
        bits[self._slots] = chosen
        return np.packbits(bits).view(np.uint64)

    def windows_in(self, mask: Ids, start: int, end: int) -> Ids:
        """Those that a mask chooses in a range of blocks."""
        chosen = np.unpackbits(mask[start:end].view(np.uint8)).view(bool)
        return self.ids[start * BLOCK : end * BLOCK].compress(chosen)

    @cached_property
    def first_in_batch(self) -> NDArray[np.bool_]:
        return first_sightings(self.distinct)

    def fingerprints(self) -> tuple[Ids, Ids]:
        """Of each document's windows as a set, and as a sequence."""
        ends = np.cumsum(self.sizes)
        starts = ends - self.sizes
        place = (np.arange(len(self.distinct)) - np.repeat(starts, self.sizes)).astype(np.uint64)
        mixed = scramble(self.distinct)
        totals = np.zeros((2, len(mixed) + 1), np.uint64)
        np.cumsum(mixed, out=totals[0, 1:])
        np.cumsum(mixed * place, out=totals[1, 1:])
        as_set, weighted = totals[:, ends] - totals[:, starts]
        return as_set, as_set + weighted

    def coverage(self, start: int, end: int, texts: list[bytes]) -> list[tuple[int, int, int]]:
        """Texts that the blocks touch: (number, characters within the blocks, all characters)."""
        low, high = np.searchsorted(self._slots, [start * BLOCK, end * BLOCK])
        first, last = self._kept[[low, high - 1]]
        windows, found = self._with_spans, []
        assert windows.start is not None and windows.end is not None
        for number in range(windows.text[first], windows.text[last] + 1):
            piece = self._pieces[number]
            left = windows.start[first] if number == windows.text[first] else 0
            right = windows.end[last] if number == windows.text[last] else len(piece.text)
            for member, opens, closes in piece.spans(texts):
                if (shared := min(right, closes) - max(left, opens)) > 0:
                    found.append((member, int(shared), closes - opens))
        return found

    @cached_property
    def _with_spans(self) -> Windows:
        if self._windows.start is not None:
            return self._windows
        return self._reader.read([piece.text for piece in self._pieces], spans=True)

    def _clear_of_cuts(self) -> NDArray[np.bool_]:
        """Windows that reach past a cut inside a sentence were never marked, and only add noise."""
        clear = np.ones(len(self._windows.ids), bool)
        if self._reader.scheme.unit == "words":
            before, after = word_context(self._reader.scheme.h)
            edges = np.searchsorted(self._windows.text, np.arange(len(self._pieces) + 1)).tolist()
            for piece, start, end in zip(self._pieces, edges, edges[1:], strict=False):
                if piece.text[:1].islower():
                    clear[start : min(start + before, end)] = False
                if piece.text[-1:] in _ENDS_A_SENTENCE:
                    continue
                tail = piece.text[-2 * _LONGEST_HEADING :].rstrip()[-_LONGEST_HEADING:]
                if len(tail) == _LONGEST_HEADING and not (
                    "\n" in tail or tail[-1] in _ENDS_A_SENTENCE
                ):
                    clear[max(end - after, start) : end] = False
        return clear


def first_sightings(keys: Ids) -> NDArray[np.bool_]:
    # A plain sort is several times faster than np.unique's, and most batches have no repeats.
    ordered = np.sort(keys)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    first = np.ones(len(keys), bool)
    if len(repeated):
        likely = np.zeros(1 << 20, bool)
        likely[_bucket(repeated)] = True
        suspects = np.flatnonzero(likely[_bucket(keys)])
        first[suspects] = False
        first[suspects[np.unique(keys[suspects], return_index=True)[1]]] = True
    return first


def _bucket(keys: Ids) -> Indices:
    return (keys & np.uint64((1 << 20) - 1)).astype(np.intp)
