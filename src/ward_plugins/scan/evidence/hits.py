"""The green tests on a batch: whole documents, and stretches of long ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.green import log10_tail
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.scan.assembly.batches import Batch
from ward_plugins.scan.evidence.alpha_allocation import DOCUMENT, STRETCH
from ward_plugins.scan.evidence.blocks import WindowBlocks
from ward_plugins.scan.evidence.stretches import LONG, marked_runs, stretches

# A chunk belongs to a run if half of it lies there, or this much.
_SHARED_CHARACTERS = 1200


class Hit(NamedTuple):
    """A test that may prove significant once the number of tests is known."""

    test: int
    mark: int
    log10_p: float
    green: int
    windows: int
    texts: list[int]
    """Where the mark seems to be, as numbers in the layout."""
    whole: bool
    document: int | None
    """None for a stretch across chunks that have no source."""
    window_ids: bytes = b""


class Tests:
    """Ranges of blocks to test, fixed by the text alone.

    A page is a document, or with `across` the whole batch. `mask` has the windows that count.
    """

    def __init__(
        self, batch: Batch, blocks: WindowBlocks, mask: Ids, pages: Indices, across: bool = False
    ) -> None:
        self._batch, self._blocks, self._mask = batch, blocks, mask
        self._pages, self._across = pages, across
        self.documents, firsts = np.unique(batch.documents, return_index=True)
        self._texts = [*firsts.tolist(), len(batch.texts)]
        page, start, end = stretches(pages[:-1], pages[1:])
        self.stretch_counts = np.bincount(page, minlength=len(pages) - 1)
        self._wholes = 0 if across else len(pages) - 1
        self._page = np.concatenate([np.arange(self._wholes), page])
        self._start = np.concatenate([pages[: self._wholes], start])
        self._end = np.concatenate([pages[1 : self._wholes + 1], end])
        self._filled = np.bitwise_count(mask).astype(np.intp)
        self._windows = self._in_ranges(self._filled[None])[0]

    def hits(
        self, bits: Ids, marks: list[int], gammas: list[float], by_kind: NDArray[np.float64]
    ) -> Iterator[Hit]:
        """`bits` has a row of colours per mark, and `by_kind` the highest log10 p worth keeping.

        A page's own test and its best stretch are always among the hits, if they are worth it.
        """
        by_block = np.bitwise_count(bits & self._mask)
        green, gamma = self._in_ranges(by_block), np.array(gammas)
        kinds = np.where(np.arange(len(self._page)) < self._wholes, DOCUMENT, STRETCH)
        limits = by_kind[kinds]
        # Exact tails are slow, so most counts are ruled out first: a tail is at least its first
        # term, which is at least exp(-n KL) / sqrt(2n), and n KL is at most z squared.
        room = -math.log(10) * limits - np.log(2 * self._windows + 1) / 2
        by_page: dict[tuple[int, int], dict[int, float]] = {}
        for value in set(gammas):
            mean = self._windows * value
            needed = np.maximum(mean + np.sqrt(mean * (1 - value) * np.maximum(room, 0)), 1)
            rows, tests = np.nonzero(green >= needed.astype(green.dtype))
            rows, tests = rows[gamma[rows] == value], tests[gamma[rows] == value]
            log10_p = log10_tail(green[rows, tests], self._windows[tests], value)
            for i in np.flatnonzero(log10_p <= limits[tests]).tolist():
                place = int(rows[i]), int(self._page[tests[i]])
                by_page.setdefault(place, {})[int(tests[i])] = float(log10_p[i])
        for (row, page), found in by_page.items():
            for test, texts in self._place(page, found, green[row], by_block[row], gammas[row]):
                yield Hit(
                    int(kinds[test]),
                    marks[row],
                    found[test],
                    int(green[row, test]),
                    int(self._windows[test]),
                    [self._batch.numbers[text] for text in texts],
                    not self._across and len(texts) == len(self._texts_of(page)),
                    None if self._across else int(self.documents[page]),
                    self._blocks.windows_in(
                        self._mask, self._start[test], self._end[test]
                    ).tobytes(),
                )

    def _place(
        self, page: int, found: dict[int, float], green: Indices, by_block: Indices, gamma: float
    ) -> Iterator[tuple[int, list[int]]]:
        """The test that speaks best for each marked run of a page, and the run's texts."""
        start, end = self._pages[page : page + 2].tolist()
        if end - start < LONG:
            yield page, list(self._texts_of(page))
            return
        ranked = np.array(sorted(found, key=found.__getitem__))
        # The best test overstates the green share, and a high estimate would break runs up.
        rate = gamma + 0.8 * (green[ranked[0]] / self._windows[ranked[0]] - gamma)
        runs = marked_runs(
            by_block[start:end].astype(np.intp), self._filled[start:end], gamma, rate
        )
        parts = ranked[ranked >= self._wholes]
        runs = [(start + low, start + high) for low, high in runs]
        runs = runs or [(int(self._start[ranked[0]]), int(self._end[ranked[0]]))]
        texts = {run: self._texts_in(*run) for run in runs}
        best_is_placed = not len(parts)
        for low, high in runs:
            shared = np.minimum(self._end[parts], high) - np.maximum(self._start[parts], low)
            if len(mostly := parts[2 * shared >= self._end[parts] - self._start[parts]]):
                best_is_placed |= mostly[0] == parts[0]
                yield int(mostly[0]), texts[low, high]
        if not best_is_placed:  # it spans several short runs
            low, high = int(self._start[parts[0]]), int(self._end[parts[0]])
            touched = {t for run in runs if run[0] < high and low < run[1] for t in texts[run]}
            yield int(parts[0]), sorted(touched) or self._texts_in(low, high)
        if page < self._wholes and page in found:
            yield page, sorted({text for run in runs for text in texts[run]})

    def _texts_in(self, start: int, end: int) -> list[int]:
        touched = self._blocks.coverage(start, end, self._batch.texts)
        enough = math.inf if self._across else _SHARED_CHARACTERS
        chosen = [text for text, shared, size in touched if shared >= min(size / 2, enough)]
        return chosen or [text for text, _, _ in sorted(touched, key=lambda t: -t[1])[:1]]

    def _texts_of(self, page: int) -> range:
        return range(self._texts[page], self._texts[page + 1])

    def _in_ranges(self, by_block: NDArray[np.integer]) -> Indices:
        totals = np.zeros((len(by_block), by_block.shape[1] + 1), np.int32)
        np.cumsum(by_block, axis=1, out=totals[:, 1:])
        return np.asarray(totals[:, self._end] - totals[:, self._start])
