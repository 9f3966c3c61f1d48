"""The work on one batch. It is the same in this process, in a pool and on Ray."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ward_plugins.core.colours import Palette, green_bits
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.core.windows import WindowReader, word_windows
from ward_plugins.core.words import split_words
from ward_plugins.owner.tokenizers import reader_from_json
from ward_plugins.scan.assembly.batches import Batch
from ward_plugins.scan.assembly.joining import join_documents
from ward_plugins.scan.assembly.spool import NAMELESS, SOURCED
from ward_plugins.scan.evidence.alpha_allocation import divisors
from ward_plugins.scan.evidence.blocks import WindowBlocks
from ward_plugins.scan.evidence.hits import Hit, Tests
from ward_plugins.scan.evidence.pooling import Pool, PoolSampler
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
    pool: Pool | None = None


def count_tests(batches: Sequence[Counts]) -> tuple[int, int]:
    """How many distinct documents and stretches are tested."""
    sets = np.concatenate([counts.as_sets for counts in batches])
    sequences = np.concatenate([counts.as_sequences for counts in batches])
    inside = np.concatenate([counts.stretches for counts in batches])
    distinct = inside[np.unique(sequences, return_index=True)[1]]
    across = sum(counts.loose_stretches for counts in batches)
    return len(np.unique(sets)), int(distinct.sum()) + across


@dataclass(frozen=True)
class BatchCounter:
    marks: list[Mark]
    alpha: float
    pool_share: float
    """The share of the text without a source that is pooled."""
    each_alone: bool = False
    """Every document has the whole error rate to itself."""

    def __call__(self, batch: Batch) -> tuple[int, list[Hit], list[Counts]]:
        # Once it has freed a block this large, glibc reuses memory for smaller arrays instead of
        # mapping fresh pages for each. That saves about a tenth of the time.
        np.empty(24 << 20, np.uint8)
        documents = join_documents(batch)
        texts = [piece.text for document in documents for piece in document]
        words = cache(lambda: split_words(texts))
        readings: dict[object, list[int]] = {}
        for number, mark in enumerate(self.marks):
            readings.setdefault((mark.scheme.tokenizer_fingerprint, mark.scheme.h), []).append(
                number
            )
        counts, hits = [], []
        for numbers in readings.values():
            _, _, scheme, tokenizer = self.marks[numbers[0]]
            reader = reader_from_json(scheme, tokenizer) if tokenizer else WindowReader(scheme)
            windows = reader.read(texts) if tokenizer else word_windows(words(), scheme.h)
            counted, found = self._count(batch, WindowBlocks(documents, reader, windows), numbers)
            counts.append(counted)
            hits += found
        return len(batch.texts), hits, counts

    def _count(
        self, batch: Batch, blocks: WindowBlocks, numbers: list[int]
    ) -> tuple[Counts, list[Hit]]:
        tests = Tests(batch, blocks, blocks.filled, blocks.edges)
        tested = blocks.sizes > 0
        as_sets, as_sequences = (each[tested] for each in blocks.fingerprints())
        counts = Counts(
            numbers, tests.documents[tested], as_sets, as_sequences, tests.stretch_counts[tested]
        )
        across = scraps = None
        if batch.kind == NAMELESS and len(tests.documents) > 1:
            fresh = blocks.mask(blocks.first_in_batch)
            across = Tests(batch, blocks, fresh, blocks.edges[[0, -1]], across=True)
            counts.loose_stretches = int(across.stretch_counts[0])
        if batch.kind != SOURCED and tested.any():
            scraps = PoolSampler(blocks, self.pool_share, len(numbers))
            counts.pool = scraps.pool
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
            if scraps:
                scraps.add(start, bits)
        return counts, hits
