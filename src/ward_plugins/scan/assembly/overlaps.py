"""Find which chunk continues which, from their text alone."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ward_plugins.core.hashing import BASE, Ids, Indices, scramble

# More chunks than this with one opening is boilerplate, and following it would be quadratic.
_MAX_SHARING = 4
_SEARCH_BYTES = 1 << 20
_CACHED_BYTES = 1 << 15


class Overlap(NamedTuple):
    """Text `second` begins at byte `offset` of text `first`, and they share `size` bytes."""

    size: int
    first: int
    second: int
    offset: int
    contained: bool


def find_overlaps(read: Callable[[int], bytes], groups: Indices, width: int) -> Iterator[Overlap]:
    """Overlaps of at least `width` bytes (a multiple of 8) between texts of the same group.

    `read(i)` gives text i. Texts are held only a few at a time.
    """
    count = len(groups)
    salts = scramble(groups.astype(np.uint64))
    heads = bytearray()
    for number in range(count):
        heads += read(number)[:width].ljust(width, b"\xff")  # UTF-8 never has this byte
    plain = _hash_rows(np.frombuffer(heads, np.uint8).reshape(count, width))
    order = np.argsort(plain + salts, kind="stable")
    table = (plain + salts)[order]

    # A bitmap of the openings rules out nearly every position before any search.
    shift = np.uint64(64 - min(count.bit_length() + 8, 27))
    seen = np.zeros(1 << (64 - int(shift)), bool)
    seen[_quick_hashes(heads, width)[::width] >> shift] = True

    for base, texts in _runs(read, count):
        joined = b"".join(texts)
        if len(joined) < width:
            continue
        starts = np.cumsum([0, *map(len, texts)])
        likely = np.empty(len(joined) - width + 1, bool)
        for start in range(0, len(likely), _CACHED_BYTES):
            hashes = _quick_hashes(joined[start : start + _CACHED_BYTES + width - 1], width)
            hashes >>= shift
            seen.take(hashes.view(np.int64), out=likely[start : start + len(hashes)], mode="wrap")
        at = np.flatnonzero(likely)
        within = np.searchsorted(starts, at, "right") - 1
        keys = _hash_rows(sliding_window_view(np.frombuffer(joined, np.uint8), width)[at])
        keys += salts[base + within]
        low, high = np.searchsorted(table, keys), np.searchsorted(table, keys, "right")
        offsets = at - starts[within]
        own_opening = (offsets == 0) & (high - low == 1)
        useful = (high > low) & (high - low <= _MAX_SHARING) & ~own_opening
        useful &= at + width <= starts[within + 1]
        tried: dict[tuple[int, int], int] = {}
        for index, offset, lo, hi in np.stack([within, offsets, low, high]).T[useful].tolist():
            tried[index, lo] = tried.get((index, lo), 0) + 1
            if tried[index, lo] > _MAX_SHARING:  # a text that repeats itself
                continue
            text, first = texts[index], base + index
            for second in order[lo:hi].tolist():
                other = read(second)
                size = min(len(other), len(text) - offset)
                if (offset or second != first) and text.startswith(other[:size], offset):
                    yield Overlap(size, first, second, offset, size == len(other))


def certain_links(overlaps: Iterator[Overlap]) -> Indices:
    """Pairs that continue each other and nothing else: safe to join with no source to go by."""
    pairs = np.fromiter(
        ((each.first, each.second) for each in overlaps if each.offset and not each.contained),
        np.dtype((np.intp, 2)),
    )
    first, second = pairs.T
    alone = (np.bincount(first)[first] == 1) & (np.bincount(second)[second] == 1)
    return pairs.compress(alone & (first != second), axis=0)


def _runs(read: Callable[[int], bytes], count: int) -> Iterator[tuple[int, list[bytes]]]:
    texts, size = [], 0
    for number in range(count):
        texts.append(read(number))
        size += len(texts[-1])
        if size >= _SEARCH_BYTES or number == count - 1:
            yield number + 1 - len(texts), texts
            texts, size = [], 0


def _quick_hashes(data: bytes | bytearray, width: int) -> Ids:
    """For every position, a hash of the first and last 8 of the `width` bytes there."""
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,)).copy()
    count = len(data) - width + 1
    hashes: Ids = eights[:count] * np.uint64(BASE)
    hashes += eights[width - 8 :]
    hashes *= np.uint64(BASE)
    return hashes


def _hash_rows(rows: np.typing.NDArray[np.uint8]) -> Ids:
    hashes = np.zeros(len(rows), np.uint64)
    for column in np.ascontiguousarray(rows).view("<u8").T:
        hashes = scramble(hashes + column)
    return hashes
