"""The ledger's memory of documents: what each is called, has held, and is published as."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from ward_plugins.core.text import well_formed
from ward_plugins.documents import Document, Format
from ward_plugins.owner.ledger.database import Ledger


def now() -> str:
    """The time as the ledger stores it, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


class Work(NamedTuple):
    """How a document is cited."""

    id: str
    title: str | None = None
    url: str | None = None
    date: str | None = None

    @classmethod
    def of(cls, document: Document) -> Self:
        details = (document.title, document.url, document.date)
        return cls(well_formed(document.id), *(well_formed(str(d)) if d else None for d in details))


class Edition(NamedTuple):
    """One text of a document, as marking handed it out."""

    work: Work
    request: str
    """A digest of the given text and of every setting that decided what became of it."""
    records: Sequence[str]
    summary: str
    """JSON that the marking pipeline reads back, so that it need not work on the text again.
    Empty if the work is unfinished."""
    format: Format
    text: str


class Holding(NamedTuple):
    record: str
    marked_at: datetime
    """When the document first held it."""


@dataclass(frozen=True)
class StoredDocument:
    number: int
    work: Work
    run: datetime
    """When the run that first marked it began."""
    holdings: tuple[Holding, ...]
    """Every record that it ever held: in reading order, and then each revision's new ones."""

    @property
    def marked_at(self) -> datetime:
        return self.holdings[0].marked_at if self.holdings else self.run


@dataclass(frozen=True)
class PublishedDocument:
    id: str
    title: str | None
    url: str | None
    date: str | None
    marked_at: datetime
    format: Format
    text: str = field(repr=False)


class DocumentLog:
    """A version 1 ledger reads as one with no documents, whose records are all undocumented."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._sql = ledger, ledger.sql

    def documents(self) -> list[StoredDocument]:
        """Every document that was ever marked, withdrawn ones too, oldest first."""
        held: dict[int, list[Holding]] = {}
        for number, record, at in self._read("SELECT * FROM holdings ORDER BY marked_at, rowid"):
            held.setdefault(number, []).append(Holding(record, datetime.fromisoformat(at)))
        return [
            StoredDocument(
                number, Work(*work), datetime.fromisoformat(run), (*held.get(number, ()),)
            )
            for number, *work, run in self._read("SELECT * FROM documents ORDER BY run, number")
        ]

    def undocumented(self) -> list[str]:
        """The ids of records whose first document is not known, oldest first: canaries, and what
        was marked into a version 1 ledger."""
        condition = (
            "id IN (SELECT record FROM inherited) OR id NOT IN (SELECT record FROM holdings)"
            if self._ledger.version > 1
            else "true"
        )
        rows = self._sql.execute(f"SELECT id FROM records WHERE {condition} ORDER BY number")
        return [name for (name,) in rows]

    def published(self) -> Iterator[PublishedDocument]:
        """The latest marked text of every document. One that was marked in pieces, such as pages
        under one id, comes once for each piece."""
        for _, at, edition in self._editions():
            yield PublishedDocument(
                *edition.work, datetime.fromisoformat(at), edition.format, edition.text
            )

    def edition(self, request: str) -> Edition | None:
        """What the same request gave before, if that was finished."""
        return next((each for *_, each in self._editions(request) if each.summary), None)

    def remember(self, editions: Iterable[Edition], run: str) -> None:
        """Call this before the texts are handed out."""

        def write() -> None:
            at = now()
            for edition in editions:
                if (number := self._place(edition.work, edition.records, run)) is not None:
                    self._publish(number, edition, at)

        self._ledger.upgrade()
        if self._ledger.version > 1:
            self._ledger.write_if_possible(write)

    def add_all(self, other: "DocumentLog") -> None:
        """Take in the documents of another ledger of the same key."""
        numbers = {}
        for number, *work, run in other._read("SELECT * FROM documents ORDER BY number"):
            held = other._read(
                "SELECT record, marked_at FROM holdings WHERE document = ? ORDER BY rowid", number
            )
            own = self._place(Work(*work), [record for record, _ in held], run, keep=True)
            if own is not None:
                numbers[number] = own
                self._hold(own, held)
        for number, at, edition in other._editions():
            self._publish(numbers[number], edition, at)

    def _place(
        self, work: Work, records: Sequence[str], run: str, *, keep: bool = False
    ) -> int | None:
        """The number of the document, new or known. `keep` prefers the details that are here."""
        # A text without a name is called by its position in a list, which says nothing about it.
        if not work.id.isdigit():
            rows = self._read("SELECT number FROM documents WHERE id = ?", work.id)
        elif records:
            rows = self._read(
                "SELECT number FROM holdings CROSS JOIN documents ON number = document "
                "WHERE record IN (SELECT value FROM json_each(?)) AND id = ? "
                "GROUP BY number ORDER BY count(*) DESC, number LIMIT 1",
                json.dumps(records),
                work.id,
            )
        else:
            return None
        if not rows:
            insert = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?)"
            return self._sql.execute(insert, [*work, run]).lastrowid
        number = int(rows[0][0])
        *known, first_run = self._read("SELECT * FROM documents WHERE number = ?", number)[0][1:]
        merged = [
            (old or new) if keep else (new or old) for old, new in zip(known, work, strict=True)
        ]
        if merged != known or run < first_run:
            self._sql.execute(
                "UPDATE documents SET title = ?, url = ?, date = ?, run = ? WHERE number = ?",
                [*merged[1:], min(run, first_run), number],
            )
        return number

    def _hold(self, number: int, held: Iterable[tuple[str, str]]) -> None:
        rows = [(number, *holding) for holding in held]
        # A merge can bring an earlier first holding, which then takes its place in the order.
        later = "DELETE FROM holdings WHERE document = ? AND record = ? AND marked_at > ?"
        self._sql.executemany(later, rows)
        self._sql.executemany("INSERT OR IGNORE INTO holdings VALUES (?, ?, ?)", rows)

    def _publish(self, number: int, edition: Edition, at: str) -> None:
        """A text takes the place of an older one only if it is plainly a revision of it, because
        the pages of one file, or the front pages of two sites, can share an id."""
        same = "SELECT summary, marked_at FROM texts WHERE request = ? AND document = ?"
        for summary, other_at in self._read(same, edition.request, number):
            if summary or other_at >= at:
                return
            self._drop(number, edition.request)
        self._hold(number, [(record, at) for record in edition.records])
        records = set(edition.records)
        for request, other_at, other in self._read(
            "SELECT request, marked_at, records FROM texts WHERE document = ? AND marked_at != ?",
            number,
            at,
        ):
            if other_at > at and _revises(set(json.loads(other)), records):
                return
            if other_at < at and _revises(records, set(json.loads(other))):
                self._drop(number, request)
        text = zlib.compress(edition.text.encode(errors="surrogatepass"))
        self._sql.execute(
            "INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                number,
                edition.request,
                at,
                json.dumps(edition.records),
                edition.summary,
                edition.format,
                text,
            ],
        )

    def _drop(self, number: int, request: str) -> None:
        self._sql.execute("DELETE FROM texts WHERE request = ? AND document = ?", [request, number])

    def _editions(self, request: str | None = None) -> Iterator[tuple[int, str, Edition]]:
        # In pages, because an open cursor would keep every other process from committing.
        query = (
            "SELECT texts.rowid, document, marked_at, id, title, url, date, request, records, "
            "summary, format, text FROM texts JOIN documents ON number = document "
            f"WHERE texts.rowid > ? {'AND request = ?' if request else ''} ORDER BY 1 LIMIT 16"
        )
        last = 0
        while rows := self._read(query, last, *([request] if request else [])):
            last = rows[-1][0]
            for _, number, at, *work, name, records, summary, format, packed in rows:
                text = zlib.decompress(packed).decode(errors="surrogatepass")
                edition = Edition(Work(*work), name, json.loads(records), summary, format, text)
                yield number, at, edition

    def _read(self, query: str, *values: object) -> list[Any]:
        return self._sql.execute(query, values).fetchall() if self._ledger.version > 1 else []


def _revises(new: set[str], old: set[str]) -> bool:
    return not old or 2 * len(new & old) > min(len(old), len(new) or len(old))
