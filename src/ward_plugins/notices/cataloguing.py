"""Turn an owner's published documents into the contents of a catalogue."""

import hmac
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ward_plugins.core.fingerprints import NUMBER_MASK, every_run, fingerprint, spans
from ward_plugins.core.hashing import Ids, Indices
from ward_plugins.core.text import well_formed
from ward_plugins.documents import Document
from ward_plugins.documents.front_matter import body_start
from ward_plugins.notices.catalogue import (
    LEAST_MATCH,
    MAX_FIELD,
    MAX_SHARING,
    CatalogueContents,
    CataloguedDocument,
)

_TEXTS_AT_ONCE = 200
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+")
_OPAQUE_ID = re.compile(r"~[0-9a-f]{16}")
_NOT_CONTENT = re.compile(
    r"<(script|style|head|nav|footer|template|svg)[\s>].*?</\1\s*>|<!--.*?-->", re.I | re.S
)


class DraftEntry(NamedTuple):
    """A document on its way into a catalogue. Both arrays are sorted, without repeats."""

    id: str
    title: str | None
    url: str | None
    latest: Ids
    every: Ids
    """The fingerprints of its earlier versions too, since copies of those are still about."""
    size: int | None = None
    """Set for one that comes from an earlier catalogue, in place of `latest`."""


def listings_of(documents: Iterable[Document]) -> Iterator[DraftEntry]:
    documents = iter(documents)
    while batch := list(islice(documents, _TEXTS_AT_ONCE)):
        values, counts = fingerprint([_content(each) for each in batch])
        for document, own in zip(batch, np.split(values, np.cumsum(counts)[:-1]), strict=True):
            name, title, url = (
                well_formed(field)[:MAX_FIELD] if field else None
                for field in (document.id, document.title, document.url)
            )
            distinct = np.unique(own)
            yield DraftEntry(name or "", title, url, distinct, distinct)


def _content(document: Document) -> str:
    text = document.text[body_start(document.text) :]
    return _NOT_CONTENT.sub(" ", text) if document.format == "html" else text


def listings_in(contents: CatalogueContents) -> Iterator[DraftEntry]:
    numbers = (contents.table & NUMBER_MASK).astype(np.intp)
    values = (contents.table & ~NUMBER_MASK)[np.argsort(numbers, kind="stable")]
    ends = np.cumsum(np.bincount(numbers, minlength=contents.header.documents))
    for number, own in enumerate(np.split(values, ends)[:-1]):
        entry = contents.document(number)
        yield DraftEntry(entry.id, entry.title, entry.url, own[:0], own, entry.size)


class CatalogueDraft:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._listings: dict[str, DraftEntry] = {}
        self._canaries: list[DraftEntry] = []

    def add(self, listing: DraftEntry) -> None:
        """Pieces and versions of one document, told by its id and URL, become one entry."""
        name = self._opaque_id(listing)
        if known := self._listings.get(name):
            listing = known._replace(
                title=known.title or listing.title,
                latest=np.union1d(known.latest, listing.latest),
                every=np.union1d(known.every, listing.every),
            )
        if len(listing.every):
            self._listings[name] = listing

    def add_canaries(self, canaries: list[DraftEntry], outlines: list[str | None]) -> None:
        """Canaries of version 1 have outlines that other owners fill in too. Each keeps the
        fingerprints with its own names in them, and too few of the others to make a finding."""
        stock = []
        for canary, outline in zip(canaries, outlines, strict=True):
            shared = np.intersect1d(canary.every, every_run(_PROPER_NAME.sub("0", outline or "")))
            stock.append(shared[LEAST_MATCH - 1 :])
            self._canaries.append(_without(canary, stock[-1]))
        self.add_passages(self._canaries)
        carriers = self._holders([each.every for each in self._canaries])
        for carrier, values in zip(list(carriers), stock, strict=True):
            if carrier:
                self._listings[self._opaque_id(carrier)] = _without(carrier, values)

    def add_passages(self, passages: list[DraftEntry]) -> None:
        """Add those that no document holds."""
        holders = list(self._holders([each.every for each in passages]))
        for passage, holder in zip(passages, holders, strict=True):
            if holder is None:
                self.add(passage)

    def finish(self) -> tuple[Ids, list[CataloguedDocument], bool]:
        """The table, its documents in an order that tells nothing of their age or kind, and
        whether any title or URL had to be left out."""
        distinct: dict[bytes, str] = {}
        for name, listing in self._listings.items():
            distinct.setdefault(listing.every.tobytes(), name)
        self._listings = {name: self._listings[name] for name in sorted(distinct.values())}
        table = self._table()
        values = table & ~NUMBER_MASK
        shared = np.unique(values[MAX_SHARING:][values[MAX_SHARING:] == values[:-MAX_SHARING]])
        # A field that a canary lacks would give it away, and so would the look of its id.
        canaries = list(filter(None, self._holders([each.every for each in self._canaries])))
        titles, urls = all(each.title for each in canaries), all(each.url for each in canaries)
        entries = [
            CataloguedDocument(
                id=name if canaries else each.id,
                title=each.title if titles else None,
                url=each.url if urls else None,
                size=each.size or max(len(each.latest) - _count_in(shared, each.latest), 1),
            )
            for name, each in self._listings.items()
        ]
        lost = ((e.title and not titles) or (e.url and not urls) for e in self._listings.values())
        return table, entries, any(lost)

    def _opaque_id(self, listing: DraftEntry) -> str:
        if _OPAQUE_ID.fullmatch(listing.id):
            return listing.id
        name = json.dumps(["catalogue id", listing.id, listing.url]).encode()
        return "~" + hmac.digest(self._secret, name, "sha256")[:8].hex()

    def _table(self) -> Ids:
        rows = [each.every | np.uint64(n) for n, each in enumerate(self._listings.values())]
        return np.sort(np.concatenate([np.zeros(0, np.uint64), *rows]))

    def _holders(self, texts: list[Ids]) -> Iterator[DraftEntry | None]:
        """For each text, the listing that has the most of it, if that is nearly all."""
        if not texts:
            return
        table, listings = self._table(), list(self._listings.values())
        for values in texts:
            low = np.searchsorted(table, values)
            counts: Indices = np.searchsorted(table, values | NUMBER_MASK, "right") - low
            numbers, held = np.unique(table[spans(low, counts)] & NUMBER_MASK, return_counts=True)
            nearly_all = len(held) and held.max() >= 0.9 * len(values)
            yield listings[numbers[held.argmax()]] if nearly_all else None


def _count_in(table: Ids, values: Ids) -> int:
    return int((np.searchsorted(table, values, "right") - np.searchsorted(table, values)).sum())


def _without(listing: DraftEntry, values: Ids) -> DraftEntry:
    latest, every = (np.setdiff1d(each, values) for each in (listing.latest, listing.every))
    return listing._replace(latest=latest, every=every)
