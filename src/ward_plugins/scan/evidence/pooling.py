"""One test per mark of all the text that has no source, however it is cut and ordered.

A green count over all of it would drown a few marked chunks. So each scrap of text bets that it
is marked, with the factor 1 - f + f * (its likelihood ratio), where f is the share of marked
scraps. No window is in two scraps, so the product has mean 1 in unmarked text, and so has its
average over a fixed grid. The inverse of that average is a p-value (Markov's inequality).
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ward_plugins.core.colours import Palette
from ward_plugins.core.hashing import Ids, scramble
from ward_plugins.scan.evidence.alpha_allocation import POOLED
from ward_plugins.scan.evidence.blocks import BLOCK, WindowBlocks, first_sightings
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.owners import Mark

POOL_BYTES = 32 << 20
_MAX_COUNTS = 1 << 26
_SCRAP_BLOCKS = 3  # so that a count fits in a byte
_SIDE = _SCRAP_BLOCKS * BLOCK + 1
_MARKED_SHARES = 4.0 ** -np.arange(6)
_LIFTS = np.array([0.125, 0.5, 1.0])  # of the green share, as log odds ratios


def sample_share(text_bytes: int, texts: int, marks: int) -> float:
    """How much of the text can be pooled in bounded memory."""
    counts = (texts + text_bytes // 1000) * marks
    return min(POOL_BYTES / max(text_bytes, POOL_BYTES), _MAX_COUNTS / max(counts, _MAX_COUNTS))


class Pool(NamedTuple):
    """A batch's scraps: their windows in order, how many each has, and green counts by mark."""

    windows: Ids
    sizes: NDArray[np.uint8]
    green: NDArray[np.uint8]


class PoolSampler:
    """Cuts a batch's documents into scraps, and samples them by an unkeyed hash."""

    def __init__(self, blocks: WindowBlocks, share: float, marks: int) -> None:
        firsts = np.repeat(blocks.edges[:-1], np.diff(blocks.edges))
        place = (np.arange(len(firsts)) - firsts) % _SCRAP_BLOCKS
        self._starts = np.flatnonzero(place == 0)
        self._chosen = scramble(blocks.ids[self._starts * BLOCK]) >> np.uint64(32) < share * 2**32
        self._mask = blocks.mask(blocks.first_in_batch)
        self._mask[~self._chosen[np.cumsum(place == 0) - 1]] = 0
        sizes = self._count(self._mask[None])[0]
        green = np.empty((marks, len(sizes)), np.uint8)
        self.pool = Pool(blocks.windows_in(self._mask, 0, len(firsts)), sizes, green)

    def add(self, first_row: int, bits: Ids) -> None:
        self.pool.green[first_row : first_row + len(bits)] = self._count(bits & self._mask)

    def _count(self, bits: Ids) -> NDArray[np.uint8]:
        counts = np.add.reduceat(np.bitwise_count(bits), self._starts, axis=1, dtype=np.uint8)
        return np.asarray(counts[:, self._chosen])


def pooled_hits(pools: list[Pool], numbers: list[int], marks: Sequence[Mark]) -> Iterator[Hit]:
    if not any(len(pool.windows) for pool in pools):
        return
    windows = np.concatenate([pool.windows for pool in pools])
    sizes = np.concatenate([pool.sizes for pool in pools]).astype(np.intp)
    # Batches counted their own windows once. Take back those that an earlier batch had.
    again = np.flatnonzero(~first_sightings(windows))
    scrap = np.searchsorted(np.cumsum(sizes), again, "right")
    surplus, back = np.unique(windows[again], return_inverse=True)
    sizes -= np.bincount(scrap, minlength=len(sizes))
    for row, number in enumerate(numbers):
        _, key, scheme, _ = marks[number]
        green = np.concatenate([pool.green[row] for pool in pools]).astype(np.intp)
        green -= np.bincount(scrap[Palette(key, scheme).green(surplus)[back]], minlength=len(sizes))
        tally = np.bincount(sizes * _SIDE + green)
        seen = np.flatnonzero(tally)
        bets = tally[seen] @ _log_factors(scheme.gamma)[seen]
        log10_p = min(math.log(len(bets)) - float(logsumexp(bets)), 0) / math.log(10)
        yield Hit(POOLED, number, log10_p, int(green.sum()), int(sizes.sum()), [], False, None)


@lru_cache(maxsize=4)
def _log_factors(gamma: float) -> NDArray[np.float64]:
    """A row for each size and green count of a scrap, and a column for each bet."""
    size, green = np.divmod(np.arange(_SIDE**2)[:, None, None], _SIDE)
    ratio = np.exp(green * _LIFTS - size * np.log1p(gamma * np.expm1(_LIFTS)))
    shares = _MARKED_SHARES[:, None]
    return np.asarray(np.log(1 - shares + shares * ratio).reshape(_SIDE**2, -1))
