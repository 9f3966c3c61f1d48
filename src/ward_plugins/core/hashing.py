"""Unkeyed 64-bit fingerprints. Test vectors pin them: changing one loses every mark.

They need not be cryptographic. Two windows that collide are one PRF input and count once.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.uint64]
Indices = NDArray[np.intp]

BASE = 0x9E3779B97F4A7C15
_INVERSE_BASE = pow(BASE, -1, 2**64)


def scramble(values: Ids) -> Ids:
    """A bijection on 64-bit words that spreads every input bit (SplitMix64's finaliser)."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def powers(count: int) -> tuple[Ids, Ids]:
    """BASE ** i and BASE ** -i modulo 2 ** 64, for i below `count`."""
    size = max(count, 1024).bit_length()
    up, down = _power_tables(size) if size <= 21 else _power_tables.__wrapped__(size)
    return up[:count], down[:count]


@lru_cache
def _power_tables(bits: int) -> tuple[Ids, Ids]:
    tables = np.empty((2, 2**bits), np.uint64)
    tables[0], tables[1], tables[:, 0] = BASE, _INVERSE_BASE, 1
    up, down = np.cumprod(tables, axis=1, out=tables)
    return up, down


def sliding_fingerprints(units: Ids, width: int) -> Ids:
    """sum(unit[i + j] * BASE ** j) for every run of `width` units along the last axis."""
    length = units.shape[-1]
    count = max(length - width + 1, 0)
    up, down = powers(length + 1)
    totals = np.zeros((*units.shape[:-1], length + 1), np.uint64)
    np.cumsum(units * up[:length], axis=-1, out=totals[..., 1:])
    shifted: Ids = totals[..., width : width + count] - totals[..., :count]
    return shifted * down[:count]
