"""Finding which stretches of a text an edit touched, so that the rest keep their spelling."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

_TOKEN = re.compile(r"\w+ ?|\W")
_WINDOW = 128


def share_out(pieces: Sequence[str], new: str) -> list[str]:
    """Cut `new` into as many pieces as the old text was in, keeping what stayed in its piece.

    New words go to the piece where the words that they replace began.
    """
    old = "".join(pieces)
    if old == new:
        return list(pieces)
    starts = [0, *accumulate(map(len, pieces))]
    shares: list[list[str]] = [[] for _ in pieces]

    def piece_at(offset: int) -> int:
        return min(bisect_right(starts, offset), len(pieces)) - 1

    old_done = new_done = 0
    for old_at, new_at, length in [*_common_runs(old, new), (len(old), len(new), 0)]:
        # An insertion joins the text before it.
        home = old_done if old_at > old_done else max(old_done - 1, 0)
        shares[piece_at(home)].append(new[new_done:new_at])
        old_done, new_done = old_at + length, new_at + length
        while old_at < old_done:
            index = piece_at(old_at)
            end = min(starts[index + 1], old_done)
            shares[index].append(old[old_at:end])
            old_at = end
    return ["".join(share) for share in shares]


def _common_runs(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """A word diff in linear time: difflib sees only a window at a time."""
    old_words, new_words = _TOKEN.findall(old), _TOKEN.findall(new)
    old_starts, new_starts = ([0, *accumulate(map(len, w))] for w in (old_words, new_words))
    i = j = 0
    while i < len(old_words) and j < len(new_words):
        matcher = SequenceMatcher(None, old_words[i : i + _WINDOW], new_words[j : j + _WINDOW])
        step = _WINDOW, _WINDOW
        for a, b, size in matcher.get_matching_blocks()[:-1]:
            start = old_starts[i + a]
            yield start, new_starts[j + b], old_starts[i + a + size] - start
            # Matches near the window's far edge are unreliable; the next window redoes them.
            if max(a, b) + size >= _WINDOW // 2:
                step = a + size, b + size
                break
        i, j = i + step[0], j + step[1]
