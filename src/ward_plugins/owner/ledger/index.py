"""The ledger's index of wording: which records a text could have come from."""

import json
import sqlite3
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ward_plugins.core.hashing import Ids
from ward_plugins.core.near_match import (
    Wording,
    marked_sentences,
    record_wordings,
    sentence_fingerprints,
    sentences_of,
)
from ward_plugins.core.records import Record

_CANDIDATES = 5


class Entry(NamedTuple):
    record: int
    variant: str | None
    """The digest of the edited text that has the wording, if the record itself does not."""


class Probe(NamedTuple):
    """A text, ready to be looked up."""

    wording: Wording
    sentences: Ids


# A new passage is looked up again when its record is committed.
@lru_cache(maxsize=4096)
def probe(text: str) -> Probe:
    return Probe(Wording.of(text), sentence_fingerprints(sentences_of(text)))


class WordingIndex:
    """A fingerprint belongs to the first record that had it, which keeps stock phrases cheap."""

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def add_record(self, number: int, record: Record) -> None:
        for known in record_wordings(record):
            self._add(known.to_index, Entry(number, None))
        self.add_sentences(number, record)

    def add_sentences(self, number: int, record: Record) -> None:
        self._add(sentence_fingerprints(marked_sentences(record)), Entry(number, None))

    def add_variant(self, entry: Entry, text: str) -> None:
        self._add(Wording.of(text).to_index, entry)

    def candidates(self, own: Wording) -> list[Entry]:
        """Those that share most with a text. Whether that is enough is for the caller to say."""
        hits = self._hits(own.to_look_up).most_common(_CANDIDATES)
        return [entry for entry, count in hits if count > 1 or own.is_short]

    def with_sentences(self, fingerprints: Ids) -> list[Entry]:
        """Those that have one of these sentences, word for word."""
        return sorted(self._hits(fingerprints), key=lambda e: e.record)

    def _add(self, fingerprints: Ids, entry: Entry) -> None:
        self._sql.executemany(
            "INSERT OR IGNORE INTO shingles VALUES (?, ?, ?)",
            [(each, *entry) for each in fingerprints.view(np.int64).tolist()],
        )

    def _hits(self, fingerprints: Ids) -> Counter[Entry]:
        rows = self._sql.execute(
            "SELECT record, variant FROM shingles "
            "WHERE shingle IN (SELECT value FROM json_each(?))",
            [json.dumps(fingerprints.view(np.int64).tolist())],
        )
        return Counter(map(Entry._make, rows))
