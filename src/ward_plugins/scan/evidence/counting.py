"""The work on one batch. It is the same in this process, in a pool and on Ray."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ward_plugins.core.colours import Palette, green_bits
from ward_plugins.core.fingerprints import Fingerprints, spans, winnow
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.core.windows import WindowReader, word_windows
from ward_plugins.core.words import Words, split_words
from ward_plugins.owner.tokenizers import reader_from_json
from ward_plugins.scan.assembly.batches import Batch
from ward_plugins.scan.assembly.joining import Piece, join_documents
from ward_plugins.scan.assembly.spool import NAMELESS
from ward_plugins.scan.evidence.alpha_allocation import divisors
from ward_plugins.scan.evidence.blocks import WindowBlocks
from ward_plugins.scan.evidence.hits import Hit, Tests
from ward_plugins.scan.owners import Mark

_MARKS_AT_ONCE = 128


@dataclass
class Counts:
    """A batch's tests for the marks that share one way of reading windows."""

    marks: list[int]
    documents: Indices
    as_sets: Ids
    """With `as_sequences`, fingerprints that let copies of a document count once."""
    as_sequences: Ids
    stretches: Indices
    """How many were tested in each document."""
    loose_stretches: int = 0


def count_tests(batches: Sequence[Counts]) -> tuple[int, int]:
    """How many distinct documents and stretches are tested."""
    sets = np.concatenate([counts.as_sets for counts in batches])
    sequences = np.concatenate([counts.as_sequences for counts in batches])
    inside = np.concatenate([counts.stretches for counts in batches])
    distinct = inside[np.unique(sequences, return_index=True)[1]]
    across = sum(counts.loose_stretches for counts in batches)
    return len(np.unique(sets)), int(distinct.sum()) + across


class BatchResult(NamedTuple):
    texts: list[int]
    hits: list[Hit]
    counts: list[Counts]
    """One for each way of reading windows."""
    fingerprints: Fingerprints | None


@dataclass(frozen=True)
class BatchCounter:
    marks: list[Mark]
    alpha: float
    fingerprints: bool = False
    each_alone: bool = False
    """Every document has the whole error rate to itself."""

    @property
    def readings(self) -> list[list[int]]:
        """The marks, grouped by the way in which they read windows."""
        groups: dict[object, list[int]] = {}
        for number, (_, _, scheme, _) in enumerate(self.marks):
            groups.setdefault((scheme.tokenizer_fingerprint, scheme.h), []).append(number)
        return list(groups.values())

    def __call__(self, batch: Batch) -> BatchResult:
        # Once it has freed a block this large, glibc reuses memory for smaller arrays instead of
        # mapping fresh pages for each. That saves about a tenth of the time.
        np.empty(24 << 20, np.uint8)
        documents = join_documents(batch)
        pieces = [piece for document in documents for piece in document]
        texts = [piece.text for piece in pieces]
        words = cache(lambda: split_words(texts))
        counts, hits = [], []
        for numbers in self.readings:
            _, _, scheme, tokenizer = self.marks[numbers[0]]
            reader = reader_from_json(scheme, tokenizer) if tokenizer else WindowReader(scheme)
            windows = reader.read(texts) if tokenizer else word_windows(words(), scheme.h)
            counted, found = self._count(batch, WindowBlocks(documents, reader, windows), numbers)
            counts.append(counted)
            hits += found
        prints = _fingerprints(batch, pieces, words()) if self.fingerprints else None
        return BatchResult(batch.numbers, hits, counts, prints)

    def _count(
        self, batch: Batch, blocks: WindowBlocks, numbers: list[int]
    ) -> tuple[Counts, list[Hit]]:
        tests = Tests(batch, blocks, blocks.filled, blocks.edges)
        tested = blocks.sizes > 0
        as_sets, as_sequences = (each[tested] for each in blocks.fingerprints())
        counts = Counts(
            numbers, tests.documents[tested], as_sets, as_sequences, tests.stretch_counts[tested]
        )
        across = None
        if batch.kind == NAMELESS and len(tests.documents) > 1:
            fresh = blocks.mask(blocks.first_in_batch)
            across = Tests(batch, blocks, fresh, blocks.edges[[0, -1]], across=True)
            counts.loose_stretches = int(across.stretch_counts[0])
        # The scan has at least as many tests as this batch, so weaker results can be let go here.
        least = (1, 0) if self.each_alone else count_tests([counts])
        limits = np.log10(self.alpha / np.array(divisors(*least)))

        hits: list[Hit] = []
        for start in range(0, len(numbers), _MARKS_AT_ONCE):
            some = numbers[start : start + _MARKS_AT_ONCE]
            palettes = [Palette(self.marks[n].scan_key, self.marks[n].scheme) for n in some]
            bits = green_bits(palettes, blocks.ids).view(np.uint64)
            gammas = [palette.scheme.gamma for palette in palettes]
            for each in filter(None, (tests, across)):
                hits += each.hits(bits, some, gammas, limits)
        return counts, hits


def _fingerprints(batch: Batch, pieces: list[Piece], words: Words) -> Fingerprints:
    """Of each text, from the words of its piece, since splitting words is the costly step."""
    bases = np.cumsum([0, *(len(piece.text) + 1 for piece in pieces)])
    ranges = np.zeros((len(batch.texts), 2), np.intp)
    for base, piece in zip(bases.tolist(), pieces, strict=False):
        for member, start, end in piece.spans(batch.texts):
            ranges[member] = base + start, base + end
    first, last = np.searchsorted(bases[words.text] + words.start, ranges.T)
    return winnow(words.ids[spans(first, last - first)], last - first)
