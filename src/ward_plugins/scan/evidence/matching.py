"""Look an index's fingerprints up in a catalogue. Both are sorted, so each is read in one pass."""

from typing import NamedTuple

import numpy as np

from ward_plugins.core.fingerprints import NUMBER_MASK, spans
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.notices.catalogue import MAX_SHARING

_SEGMENT = int(NUMBER_MASK) + 1
_SLICE = 1 << 16
_MAX_BITMAP_BITS = 27


class FingerprintMatches(NamedTuple):
    """Parallel arrays: which fingerprint of the index is in which catalogued document."""

    places: Indices
    documents: Indices


class FingerprintTable:
    """An index's fingerprints, sorted once for any number of catalogues."""

    def __init__(self, values: Ids) -> None:
        self._segments = []
        for start in range(0, len(values), _SEGMENT):
            segment = np.arange(min(_SEGMENT, len(values) - start), dtype=np.uint64)
            segment |= values[start : start + _SEGMENT]
            segment.sort()
            self._segments.append(segment)
        # Which upper bits occur. This rules most of a catalogue out before any search.
        bits = min(len(values).bit_length() + 5, _MAX_BITMAP_BITS)
        self._shift, self._size = np.uint64(64 - bits), len(values)
        self._present = np.zeros(1 << bits, bool)
        for segment in self._segments:
            for start in range(0, len(segment), _SLICE):
                self._present[(segment[start : start + _SLICE] >> self._shift).view(np.intp)] = True

    def matches(self, catalogue: Ids) -> FingerprintMatches:
        """The fingerprints that many of the catalogue's documents share are left out."""
        few = self._size * 32 < len(catalogue)
        likely = catalogue if few else self._likely(catalogue)
        found = [np.zeros((2, 0), np.intp)]
        for number, segment in enumerate(self._segments):
            shared = _shared(segment, likely) if few else _shared(likely, segment)
            first, sharing = _ranges(likely, shared)
            sharing[sharing > MAX_SHARING] = 0
            entries = likely[spans(first, sharing)]
            first, repeats = _ranges(segment, entries)
            places = (segment[spans(first, repeats)] & NUMBER_MASK).view(np.intp)
            documents = np.repeat((entries & NUMBER_MASK).view(np.intp), repeats)
            found.append(np.stack([places + number * _SEGMENT, documents]))
        return FingerprintMatches(*np.concatenate(found, axis=1))

    def _likely(self, catalogue: Ids) -> Ids:
        parts = (catalogue[start : start + _SLICE] for start in range(0, len(catalogue), _SLICE))
        kept = (p.compress(self._present.take((p >> self._shift).view(np.intp))) for p in parts)
        return np.concatenate([catalogue[:0], *kept])


def _shared(shorter: Ids, longer: Ids) -> Ids:
    """The distinct fingerprints that two tables have in common."""
    values = shorter & ~NUMBER_MASK
    nearest = longer.take(longer.searchsorted(values), mode="clip")
    return np.unique(values[nearest & ~NUMBER_MASK == values])


def _ranges(table: Ids, values: Ids) -> tuple[Indices, Indices]:
    """Where each fingerprint's entries start, and how many there are."""
    first = table.searchsorted(values & ~NUMBER_MASK)
    return first, table.searchsorted(values | NUMBER_MASK, "right") - first
