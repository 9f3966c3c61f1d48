"""Marked runs inside a longer text: which are tested, and where one begins and ends."""

import math

import numpy as np

from ward_plugins.core.hashing import Indices

LENGTHS = (4, 6, 8, 11, 16, 23, 32, 45, 64)
"""In blocks: 256 to 4,096 windows. Each starts at every block, or eighth of its length."""
LONG = 20
"""Blocks from which a text is searched in stretches too."""

# What an edge costs, in nats: a gap or a tail must speak clearly to be left out.
_EDGE_COST = 5.0


def stretches(starts: Indices, ends: Indices) -> tuple[Indices, Indices, Indices]:
    """The stretches of texts that span these blocks: each one's text, first block and end."""
    found = [np.zeros((3, 0), np.intp)]
    for text in np.flatnonzero(ends - starts >= LONG).tolist():
        start, end = int(starts[text]), int(ends[text])
        for length in (length for length in LENGTHS if length < end - start):
            step = max(length // 8, 1)
            first = np.append(np.arange(start, end - length, step), end - length)
            found.append(np.stack([np.full_like(first, text), first, first + length]))
    texts, firsts, lasts = np.concatenate(found, axis=1)
    return texts, firsts, lasts


def marked_runs(green: Indices, total: Indices, gamma: float, rate: float) -> list[tuple[int, int]]:
    """The likeliest runs of blocks whose green share is `rate` rather than `gamma` (Viterbi).

    This only places a finding that a test has already made.
    """
    gains = green * math.log(rate / gamma) + (total - green) * math.log((1 - rate) / (1 - gamma))
    # How far the best path that ends inside a run is ahead of the best that ends outside one.
    leads, lead = [], 0.0
    for gain in gains.tolist():
        lead = min(max(lead, -_EDGE_COST), _EDGE_COST) + gain
        leads.append(lead)
    inside = np.zeros(len(leads), np.int8)
    needed = 0.0
    for block in reversed(range(len(leads))):
        inside[block] = leads[block] > needed
        needed = -_EDGE_COST if inside[block] else _EDGE_COST
    edges = np.flatnonzero(np.diff(inside, prepend=0, append=0)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
