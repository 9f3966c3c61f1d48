"""Recognising a recorded passage after people have edited it.

A match compares only wording that no draw can change, so it never depends on the mark.
"""

import numpy as np

from ward_plugins.core.hashing import Ids, sliding_fingerprints
from ward_plugins.core.records import CanaryRecord, EditRecord, Record
from ward_plugins.core.words import split_words

_WIDTH = 3
# About one long sentence. That much in common is a match, however long the two texts are.
_AMPLE = 16


def shingles(text: str) -> Ids:
    """Fingerprints of every run of three words, in order."""
    return sliding_fingerprints(split_words([text]).ids, _WIDTH)


def record_shingles(record: Record) -> list[Ids]:
    """The shingles of each text that stands for a record. None if it carries no mark."""
    if isinstance(record, EditRecord):
        if not record.draws:
            return []
        words = split_words([record.original])
        in_slot = np.zeros(len(words.ids), np.uint64)
        for draw in record.draws:
            in_slot[(words.end > draw.start) & (words.start < draw.end)] = 1
        fixed = sliding_fingerprints(in_slot, _WIDTH) == 0
        return [sliding_fingerprints(words.ids, _WIDTH)[fixed]]
    if isinstance(record, CanaryRecord):
        return [shingles(record.original)]
    return [shingles(record.published), shingles(record.original)] if record.edits else []


def carries_mark_of(text: str, record: Record) -> bool:
    """Whether a text that is like a record follows its published wording, not its original."""
    if record.published == record.original or text == record.original:
        return False
    own, published, original = map(shingles, (text, record.published, record.original))
    follows = len(np.intersect1d(own, published)) > len(np.intersect1d(own, original))
    return follows or text == record.published


def shared_if_alike(text: Ids, known: Ids) -> int:
    """How many shingles the two share, or 0 if that is too few to make one an edit of the other."""
    shared = len(np.intersect1d(text, known))
    alike = (
        shared >= max(_AMPLE, 0.1 * min(len(text), len(known)))
        or (shared >= max(2, 0.4 * len(known)) and shared >= 0.15 * len(text))
        or shared >= max(5, 0.4 * len(text))
    )
    return shared if alike else 0
