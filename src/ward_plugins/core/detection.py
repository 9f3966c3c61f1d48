"""The green test on one text."""

import math
from bisect import bisect_left
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ward_plugins.core.colours import Palette
from ward_plugins.core.green import log10_tail, z_score
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.errors import WardError

DEFAULT_ALPHA = 3e-5


class Detection(BaseModel):
    """How unlikely a text's colours are if it was written without the key."""

    model_config = ConfigDict(frozen=True)

    verdict: Literal["found", "not-found", "too-little-text"]
    """Too little: the text could not reach alpha even if every window were green."""
    windows: int
    """Distinct windows. Repeats count once."""
    green: int
    z: float
    log10_p: float
    """From the exact binomial tail."""
    certified_edits: int
    """A "found" survives any this many insertions, deletions or replacements of units or
    paragraph breaks, even by someone who holds the key."""
    green_spans: list[Span] = Field(repr=False)
    """Character ranges of the units whose windows are green."""
    scheme: Scheme

    @property
    def p_value(self) -> float:
        return math.pow(10, self.log10_p)


def detect_text(
    text: str, reader: WindowReader, palette: Palette, alpha: float = DEFAULT_ALPHA
) -> Detection:
    if not 0 < alpha < 1:
        raise WardError(f"alpha must lie between 0 and 1, not {alpha}.")
    scheme = reader.scheme
    windows = reader.read([text], spans=True)
    assert windows.start is not None and windows.end is not None
    is_green = palette.green(windows.ids)
    total, green = len(np.unique(windows.ids)), len(np.unique(windows.ids[is_green]))

    def significant(count: int) -> bool:
        return bool(log10_tail(count, total, scheme.gamma) <= math.log10(alpha))

    needed = bisect_left(range(total + 1), True, key=significant)
    run_edges = np.diff(is_green.astype(np.int8), prepend=0, append=0)
    run_starts, run_ends = windows.start[run_edges[:-1] == 1], windows.end[run_edges[1:] == -1]
    return Detection(
        verdict="too-little-text" if needed > total else "not-found" if green < needed else "found",
        windows=total,
        green=green,
        z=float(z_score(green, total, scheme.gamma)),
        log10_p=float(log10_tail(green, total, scheme.gamma)),
        # An edit removes at most h + 1 green windows and adds at most h + 1 red ones.
        certified_edits=max(green - needed, 0) // (scheme.h + 1),
        green_spans=list(zip(run_starts.tolist(), run_ends.tolist(), strict=True)),
        scheme=scheme,
    )


def count_green(texts: list[str], reader: WindowReader, palette: Palette) -> tuple[int, int]:
    """Green and total distinct windows, pooled over `texts`."""
    distinct = np.unique(reader.read(texts).ids)
    return int(palette.green(distinct).sum()), len(distinct)
