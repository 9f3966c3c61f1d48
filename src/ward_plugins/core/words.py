"""Split text into normalised words, many texts at a time.

A word is a run of letters, digits and marks after compatibility decomposition and case folding,
without accents. Hyphens and apostrophes join. In scripts without spaces each character is a word.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.hashing import BASE, Ids, Indices, powers, scramble
from ward_plugins.core.markup import hide_markup
from ward_plugins.core.paragraphs import paragraph_breaks

_UNSEEN, _SEPARATOR, _PART, _WHOLE_WORD = range(4)
_JOINERS = frozenset("'’‘ʼ-‐‑")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_SLICE = 1 << 15

# Per code point, filled on first sight: its role, and the hash and length of its normal form.
_ROLES = np.zeros(0x110000, np.uint8)
_HASHES = np.zeros(0x110000, np.uint64)
_LENGTHS = np.zeros(0x110000, np.uint8)


@dataclass(frozen=True)
class Words:
    """Parallel arrays with one entry per word, in reading order."""

    ids: Ids
    text: Indices
    """Which of the texts the word is in."""
    paragraph: Indices
    """Rises at every paragraph break and new text."""
    start: Indices
    end: Indices


def split_words(texts: Sequence[str]) -> Words:
    visible = [hide_markup(text) for text in texts]
    offsets = np.cumsum([1, *(len(text) + 1 for text in visible)])
    joined = " ".join(["", *visible, ""]).encode("utf-32-le", "surrogatepass")
    ids, start, end = _hash_in_slices(np.frombuffer(joined, "<u4"), offsets)

    breaks = []
    for offset, text in zip(offsets.tolist(), visible, strict=False):
        breaks.append(offset)
        if "\n" in text:
            breaks += [offset + gap_end for _, gap_end in paragraph_breaks(text)]
    text_index = _section_of(start, offsets[:-1])
    shift = offsets[text_index]
    paragraph = _section_of(start, np.array(breaks, np.intp))
    return Words(ids, text_index, paragraph, start - shift, end - shift)


def _section_of(positions: Indices, section_starts: Indices) -> Indices:
    sizes = np.diff(np.searchsorted(positions, section_starts), append=len(positions))
    return np.repeat(np.arange(len(section_starts)), sizes)


def _hash_in_slices(codes: NDArray[np.uint32], offsets: Indices) -> tuple[Ids, Indices, Indices]:
    """A few texts at a time, so that the arrays stay in the processor's cache."""
    gaps = offsets - 1
    cuts = [*gaps[np.diff(gaps // _SLICE, prepend=-1) > 0].tolist(), len(codes) - 1]
    ids, starts, ends = [], [], []
    for first, last in pairwise(cuts):
        hashed, start, end = _hash_words(codes[first : last + 1].astype(np.intp))
        ids.append(hashed)
        starts.append(start + first)
        ends.append(end + first)
    return np.concatenate(ids), np.concatenate(starts), np.concatenate(ends)


def _hash_words(codes: Indices) -> tuple[Ids, Indices, Indices]:
    """`codes` begins and ends with a separator."""
    roles = _ROLES.take(codes)
    if not roles.all():
        for code in np.unique(codes[roles == _UNSEEN]).tolist():
            _learn(code)
        roles = _ROLES.take(codes)
    inside, part = roles > _SEPARATOR, roles == _PART
    boundary = ~(part[:-1] & part[1:])
    before = np.flatnonzero(boundary & inside[1:])
    last = np.flatnonzero(boundary & inside[:-1])

    position = _LENGTHS.take(codes).astype(np.intp).cumsum()
    up, down = powers(int(position[-1]) + 1)
    totals = np.zeros(len(codes), np.uint64)
    terms = _HASHES.take(codes[1:])
    terms *= up.take(position[:-1])
    np.cumsum(terms, out=totals[1:])

    has_letters = position.take(last) > position.take(before)
    if not has_letters.all():
        before, last = before[has_letters], last[has_letters]
    ids = scramble((totals.take(last) - totals.take(before)) * down.take(position.take(before)))
    return ids, before + 1, last + 1


def _learn(code: int) -> None:
    character = chr(code)
    category = unicodedata.category(character)
    letters = ""
    if character in _JOINERS or (category == "Cf" and character != "\u200b"):
        role = _PART
    elif category[0] in "LNM":
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        letters = "".join(
            letter
            for letter in folded
            if unicodedata.category(letter)[0] in "LNM" and not unicodedata.combining(letter)
        )
        unspaced = letters and unicodedata.name(letters[0], "").startswith(_UNSPACED_SCRIPTS)
        role = _WHOLE_WORD if unspaced else _PART
    else:
        role = _SEPARATOR
    _HASHES[code] = sum(ord(letter) * BASE**i for i, letter in enumerate(letters)) % 2**64
    _LENGTHS[code] = len(letters)
    # Last, so that another thread never sees a half-learnt character.
    _ROLES[code] = role
