"""Recognising a recorded passage after people have edited it.

Of a passage with draws, only wording that no draw can change is compared, so that a match does not
favour any option. benchmarks/tracing.py measures the thresholds. A miss is worse than a false
match: it lets marked text become an original, where a false match only leaves a passage unmarked.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ward_plugins.core.hashing import Ids, sliding_fingerprints
from ward_plugins.core.records import Record, Slot
from ward_plugins.core.sentences import sentence_spans
from ward_plugins.core.words import split_words

# Triples in about one sentence. That much in common is a match, however long the two texts are.
_AMPLE = 10
# With fewer triples than this, one typo can break too many, so pairs and single words count too.
_FEW = 10
_SHORT_WORDS = 40
# In words, and in triples. Less than this is a stock phrase.
_SHORTEST_SENTENCE, _FEWEST_REUSED = 5, 4


def shingles(text: str) -> Ids:
    """Fingerprints of every run of three words, in order."""
    return sliding_fingerprints(split_words([text]).ids, 3)


class Wording(NamedTuple):
    """Fingerprints of a text's runs of one, two and three words."""

    words: Ids
    pairs: Ids
    triples: Ids

    @classmethod
    def of(cls, text: str, without: tuple[Slot, ...] = ()) -> Self:
        words = split_words([text])
        in_slot = np.zeros(len(words.ids), np.uint64)
        for slot in without:
            in_slot[(words.end > slot.start) & (words.start < slot.end)] = 1
        return cls(
            *(
                sliding_fingerprints(words.ids, width)[sliding_fingerprints(in_slot, width) == 0]
                for width in (1, 2, 3)
            )
        )

    @property
    def to_index(self) -> Ids:
        """A lookup tries all its triples, so a sample of a long text's is enough."""
        if len(self.triples) < _FEW:
            return np.concatenate([self.triples, self.pairs])
        return self.triples if len(self.triples) < 2 * _FEW else self.triples[::2]

    @property
    def to_look_up(self) -> Ids:
        return np.concatenate([self.triples, self.pairs]) if self.is_short else self.triples

    @property
    def is_short(self) -> bool:
        return len(self.words) <= _SHORT_WORDS


def record_wordings(record: Record) -> list[Wording]:
    """The wording of each text that stands for a record. None if it carries no mark."""
    return [Wording.of(*each) for each in record.recognisable]


def likeness(text: Wording, known: Wording) -> int:
    """How much the two share, or 0 if that is too little to make one an edit of the other."""
    words, pairs, triples = (len(np.intersect1d(*runs)) for runs in zip(text, known, strict=True))
    length, known_length = len(text.triples), len(known.triples)
    alike = (
        triples >= max(_AMPLE, 0.1 * min(length, known_length))
        or triples >= max(2, 0.4 * known_length, 0.08 * length)
        or triples >= max(4, 0.3 * length)
        or (
            text.is_short
            and pairs > 0
            and words >= max(0.7 * len(np.unique(known.words)), 0.4 * len(text.words))
        )
    )
    return words + pairs + triples if alike else 0


def carries_mark_of(text: str, record: Record) -> bool:
    """Whether a text that is like a record follows its published wording, not its original."""
    if record.original in (text, record.published):
        return False
    own, published, original = map(shingles, (text, record.published, record.original))
    follows = len(np.intersect1d(own, published)) > len(np.intersect1d(own, original))
    return follows or text == record.published


def sentence_fingerprints(sentences: Sequence[str]) -> Ids:
    """One for each sentence that is long enough to be someone's own."""
    words = split_words(sentences)
    each = np.split(words.ids, np.searchsorted(words.text, np.arange(1, len(sentences))))
    whole = [sliding_fingerprints(ids, len(ids)) for ids in each if len(ids) >= _SHORTEST_SENTENCE]
    return np.concatenate([np.empty(0, np.uint64), *whole])


def sentences_of(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def marked_sentences(record: Record) -> list[str]:
    """The sentences that carry its mark: as published and, if they have slots, as written."""
    rewritten = set(sentences_of(record.published)) - set(sentences_of(record.original))
    return [] if record.invented else [*sorted(rewritten), *_sentences_with_slots(record)]


def _sentences_with_slots(record: Record) -> list[str]:
    starts = [draw.start for draw in record.slot_draws]
    return [
        record.original[start:end]
        for start, end in sentence_spans(record.original)
        if bisect_left(starts, start) < bisect_left(starts, end)
    ]


def has_sentence_of(text: Wording, record: Record) -> bool:
    """Whether the text has much of one of the record's marked sentences."""
    words = split_words(marked_sentences(record))
    within = words.text[:-2] == words.text[2:]
    sentence = words.text[2:][within]
    shared = np.bincount(
        sentence, np.isin(sliding_fingerprints(words.ids, 3)[within], text.triples)
    )
    return bool(np.any(shared >= np.maximum(_FEWEST_REUSED, 0.4 * np.bincount(sentence))))
