"""The fingerprints of a text, by which a catalogue recognises copies of it.

Every run of RUN normalised words is hashed, and the least hash of every WINDOW consecutive runs is
kept (winnowing: Schleimer, Wilkerson and Aiken, 2003). So two texts that share RUN + WINDOW - 1
words in a row share a fingerprint, wherever they were cut and whatever became of their line breaks.

The function has no key and is the same for all owners. Test vectors pin it: a change would
orphan every published catalogue.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ward_plugins.core.hashing import Ids, Indices, scramble, sliding_fingerprints
from ward_plugins.core.words import split_words

RUN = 6
WINDOW = 8
BITS = 40
"""A fingerprint fills the upper bits of a 64-bit word. Tables keep a number in the rest."""
NUMBER_MASK = np.uint64((1 << (64 - BITS)) - 1)

_NO_RUN = ~np.uint64(0)


class Fingerprints(NamedTuple):
    """The fingerprints of several texts, text after text and in reading order."""

    values: Ids
    counts: Indices
    """How many each text has."""

    @staticmethod
    def joined(parts: Sequence["Fingerprints"]) -> "Fingerprints":
        return Fingerprints(*map(np.concatenate, zip(*parts, strict=True)))

    def of(self, texts: Indices) -> "Fingerprints":
        """Those of some of the texts, in the order given."""
        # Texts that follow each other are copied in one piece, and most do.
        offsets = np.concatenate([[0], np.cumsum(self.counts)])
        starts = offsets[texts[np.diff(texts, prepend=-2) != 1]].tolist()
        ends = offsets[texts[np.diff(texts, append=-2) != 1] + 1].tolist()
        pieces = [self.values[start:end] for start, end in zip(starts, ends, strict=True)]
        return Fingerprints(np.concatenate([self.values[:0], *pieces]), self.counts[texts])


def fingerprint(texts: Sequence[str]) -> Fingerprints:
    words = split_words(texts)
    return winnow(words.ids, np.bincount(words.text, minlength=len(texts)))


def winnow(words: Ids, lengths: Indices) -> Fingerprints:
    """`words` has the word ids of several texts, one after another, and `lengths` their sizes."""
    least, width = _run_hashes(words), 1
    while width < WINDOW:
        least = np.minimum(least[:-width], least[width:])
        width *= 2
    # Windows that start in the last words of a text reach into the next.
    ends = np.cumsum(lengths)
    straddling = (ends[:, None] - np.arange(1, RUN + WINDOW - 1)).ravel()
    least[straddling[(straddling >= 0) & (straddling < len(least))]] = _NO_RUN
    kept = least != _NO_RUN
    kept[1:] &= least[1:] != least[:-1]
    places = np.flatnonzero(kept)
    return Fingerprints(_finished(least[places]), np.diff(np.searchsorted(places, ends), prepend=0))


def every_run(text: str) -> Ids:
    """Every fingerprint that any part of a text could have, whatever stands around it."""
    return _finished(_run_hashes(split_words([text]).ids))


def _run_hashes(words: Ids) -> Ids:
    return scramble(sliding_fingerprints(words, RUN))


def _finished(hashes: Ids) -> Ids:
    # The least hashes crowd near zero. Spread out again, they make full use of their bits.
    return scramble(hashes) & ~NUMBER_MASK


def spans(starts: Indices, counts: Indices) -> Indices:
    """The positions from each start, `counts` of them each, in one array."""
    shifts = starts - (np.cumsum(counts) - counts)
    positions: Indices = np.repeat(shifts, counts) + np.arange(counts.sum())
    return positions
