"""Counting green windows over a whole audit: each once, and none that was known beforehand."""

from collections.abc import Iterable, Sequence

import numpy as np

from ward_plugins.core.colours import Palette
from ward_plugins.core.windows import WindowReader


class GreenCount:
    """`colours` is the audit key's palette or, without the key, the counts that evidence claims."""

    def __init__(
        self, reader: WindowReader, known: Sequence[str], colours: Palette | Iterable[int]
    ) -> None:
        self.gamma = reader.scheme.gamma
        self.counts: list[int] = []
        """Of new green windows, for each reply."""
        self._reader = reader
        self._seen = set(reader.read(known).ids.tolist())
        self._colours = colours if isinstance(colours, Palette) else iter(colours)

    def add(self, answer: str) -> tuple[int, int]:
        """The green windows that the answer adds, and all that it adds."""
        new = set(self._reader.read([answer]).ids.tolist()) - self._seen
        self._seen |= new
        if isinstance(self._colours, Palette):
            green = int(self._colours.green(np.fromiter(new, np.uint64, len(new))).sum())
        else:
            green = min(max(next(self._colours, 0), 0), len(new))
        self.counts.append(green)
        return green, len(new)
