"""The ledger: one private SQLite file with every original, option and draw of one key."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from ward_plugins.core.near_match import Wording, has_sentence_of, likeness, record_wordings
from ward_plugins.core.records import RECORD, Edit, Layer, Record, digest
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.files import new_private_file
from ward_plugins.owner.ledger.index import Entry, WordingIndex, probe
from ward_plugins.owner.ledger.tables import APPLICATION_ID, KIND, VERSION, VERSION_1, VERSION_2

_LOCK_WAIT_SECONDS = 300


class NotALedger(WardError):
    """The file is something else, or is damaged."""


@dataclass(frozen=True)
class Trace:
    """What a text has to do with a record."""

    record: Record
    relation: Literal["original", "published", "variant", "near"]
    """A variant is an edited text that was marked before. A near match has not been seen yet."""
    edits: tuple[Edit, ...] = ()
    """For a variant, the edits that it was published with."""


@dataclass(frozen=True)
class Relative:
    """A record that a text has wording from."""

    record: Record
    variants: list[str]
    """Earlier edits of the record that the text is like."""


class Ledger:
    """An open ledger. Processes can share the file; each thread opens its own."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise WardError(f"There is no ledger file {path}. Check the path.")
        self.path = path
        self.sql = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode=rw",
            uri=True,
            timeout=_LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._index = WordingIndex(self.sql)
        self._opened_current = False
        try:
            self._check_format()
            self._opened_current = self.version == VERSION
        except BaseException:
            self.sql.close()
            raise

    @staticmethod
    def create(path: Path, key_fingerprint: str) -> None:
        with new_private_file(path) as draft, closing(sqlite3.connect(draft)) as sql:
            sql.executescript(f"BEGIN; {VERSION_1} {VERSION_2} COMMIT;")
            with sql:
                sql.execute("INSERT INTO facts VALUES ('key', ?)", [key_fingerprint])

    def _check_format(self) -> None:
        try:
            application = self.sql.execute("PRAGMA application_id").fetchone()[0]
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            application = None
        if application != APPLICATION_ID:
            raise NotALedger(
                f"{self.path} is not a ledger. Check the path, or bring the ledger back with "
                "'ward-key restore'."
            )
        if self.version > VERSION:
            raise WardError(f"{self.path} was written by a newer ward-plugins. Upgrade to read it.")

    @property
    def version(self) -> int:
        # Asking locks the file, and only an old ledger can be upgraded by another process.
        if self._opened_current:
            return VERSION
        return int(self.sql.execute("PRAGMA user_version").fetchone()[0])

    def upgrade(self) -> None:
        """Bring a version 1 file up to date, in one transaction. Reading never calls for this."""
        if self.version < VERSION:
            self.write_if_possible(self._add_version_2)

    def _add_version_2(self) -> None:
        if self.version == 1:  # Another process may have held the lock to do the same.
            for statement in VERSION_2.split(";"):
                self.sql.execute(statement)
            for number, body in self.sql.execute("SELECT number, body FROM records"):
                self._index.add_sentences(number, self._parse(body))

    def check_intact(self) -> None:
        """Read every page, which opening does not."""
        try:
            intact = self.sql.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            intact = False
        if not intact:
            raise NotALedger(f"{self.path} is damaged. Bring it back with 'ward-key restore'.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sql.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, with other writers locked out from its start."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute("BEGIN IMMEDIATE")
        with self.sql:
            yield

    def write_if_possible(self, write: Callable[[], None]) -> None:
        """For what a read-only ledger can do without. It still serves to publish known text."""
        try:
            with self.writing():
                write()
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
                raise

    def fact(self, name: str) -> str | None:
        row = self.sql.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return str(row[0]) if row else None

    def facts(self, prefix: str) -> dict[str, str]:
        """The facts whose names start with `prefix`, by the rest of the name."""
        query = "SELECT name, value FROM facts WHERE name BETWEEN ? AND ?"
        return {
            name[len(prefix) :]: value
            for name, value in self.sql.execute(query, [prefix, prefix + "\U0010ffff"])
        }

    def set_fact(self, name: str, value: str) -> None:
        self.sql.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [name, value])

    def __len__(self) -> int:
        return int(self.sql.execute("SELECT count(*) FROM records").fetchone()[0])

    def records(self) -> Iterator[Record]:
        """Every record, oldest first."""
        # In pages, because an open cursor would keep every other process from committing.
        query, last = "SELECT number, body FROM records WHERE number > ? ORDER BY 1 LIMIT 256", 0
        while rows := self.sql.execute(query, [last]).fetchall():
            last = rows[-1][0]
            yield from (self._parse(body) for _, body in rows)

    def record(self, record_id: str) -> Record | None:
        return next(iter(self._select("id = ?", record_id)), None)

    def record_ids(self) -> list[str]:
        return [name for (name,) in self.sql.execute("SELECT id FROM records ORDER BY id")]

    def originals(self, record_ids: Sequence[str]) -> list[str]:
        query = (
            "SELECT json_extract(body, '$.original') FROM records "
            "WHERE id IN (SELECT value FROM json_each(?))"
        )
        return [text for (text,) in self.sql.execute(query, [json.dumps(record_ids)])]

    def ids_of_kinds(self, kinds: Sequence[str]) -> set[str]:
        query = f"SELECT id FROM records WHERE {KIND} IN ({', '.join('?' * len(kinds))})"
        return {name for (name,) in self.sql.execute(query, kinds)}

    def copy_to(self, path: Path) -> None:
        """Write the ledger as of one moment, even while another process is writing."""
        with new_private_file(path) as draft, closing(sqlite3.connect(draft)) as copy:
            self.sql.backup(copy)

    def add(self, record: Record) -> Record:
        """Insert the record if its id is absent, and return the one that the ledger now holds."""
        with self.writing():
            if stored := self.record(record.id):
                return stored
            number = self.sql.execute(
                "INSERT INTO records (id, original, published, body) VALUES (?, ?, ?, ?)",
                [
                    record.id,
                    digest(record.original),
                    digest(record.published),
                    record.model_dump_json(),
                ],
            ).lastrowid
            assert number is not None
            self._index.add_record(number, record)
            if record.layer:
                self.add_layer(record.layer)
        return record

    def add_variant(
        self, text: str, record_id: str, edits: list[Edit], others: Sequence[str] = ()
    ) -> None:
        """Remember an edited text, so that it is published the same each time and further edits
        of it still lead to the first original. It has sentences of `others` too."""
        with self.writing():
            query = self.sql.execute("SELECT number FROM records WHERE id = ?", [record_id])
            (number,) = query.fetchone()
            self.sql.execute(
                "INSERT OR IGNORE INTO variants VALUES (?, ?, ?, ?)",
                [digest(text), number, text, json.dumps(edits)],
            )
            for other in others:
                self.sql.execute("INSERT OR IGNORE INTO parts VALUES (?, ?)", [digest(text), other])
            self._index.add_variant(Entry(number, digest(text)), text)

    def trace(self, text: str, *, near: bool = True) -> list[Trace]:
        """The records that a passage comes from, oldest first; none if it is new.

        There are several where one original was marked in several ways, and where an edited text
        has sentences from several. The first of those then holds all its edits.
        """
        name = digest(text)
        if records := self._select("original = ?", name):
            return [Trace(record, "original") for record in records]
        if records := self._select("published = ?", name):
            return [Trace(records[0], "published")]
        query = self.sql.execute("SELECT record, edits FROM variants WHERE digest = ?", [name])
        if row := query.fetchone():
            edits = tuple(Edit(*edit) for edit in json.loads(row[1]))
            first = Trace(self._select("number = ?", row[0])[0], "variant", edits)
            return [first, *(Trace(record, "variant") for record in self._parts(name))]
        return [Trace(each.record, "near") for each in self.relatives(text)] if near else []

    def add_layer(self, layer: Layer, tokenizer_json: str | None = None) -> None:
        """Note colours that text is marked with, so that such text is noticed ever after."""
        self.add_scheme(layer.scheme, tokenizer_json)
        if layer.collection is not None:
            self.set_fact(f"collection/{layer.collection}", "")

    def collections(self) -> list[str]:
        """Those whose audit keys have marked text."""
        names = set(self.facts("collection/"))
        if self.version == 1:
            rows = self.sql.execute("SELECT json_extract(body, '$.collection') FROM records")
            names.update(name for (name,) in rows if name is not None)
        return sorted(names)

    def add_scheme(self, scheme: Scheme, tokenizer_json: str | None = None) -> None:
        """Keeping the tokenizer means that text stays detectable whatever becomes of its hub."""
        self.sql.execute(
            "INSERT INTO schemes VALUES (?, ?, ?) ON CONFLICT (label) DO UPDATE "
            "SET tokenizer = excluded.tokenizer WHERE tokenizer IS NULL "
            "AND excluded.tokenizer IS NOT NULL",
            [scheme.label, scheme.model_dump_json(), tokenizer_json],
        )

    def schemes(self) -> list[Scheme]:
        rows = self.sql.execute("SELECT body FROM schemes ORDER BY rowid")
        try:
            return [Scheme.model_validate_json(body) for (body,) in rows.fetchall()]
        except ValidationError:
            raise self._unknown("scheme") from None

    def tokenizer_json(self, scheme: Scheme) -> str | None:
        query = self.sql.execute("SELECT tokenizer FROM schemes WHERE label = ?", [scheme.label])
        row = query.fetchone()
        return row[0] if row else None

    def _parse(self, body: str) -> Record:
        try:
            return RECORD.validate_json(body)
        except ValidationError:
            raise self._unknown("record") from None

    def _unknown(self, what: str) -> WardError:
        return WardError(
            f"{self.path} has a {what} that this release cannot read. Upgrade ward-plugins, or "
            "if it is the latest, bring the ledger back with 'ward-key restore'."
        )

    def _select(self, condition: str, value: object) -> list[Record]:
        rows = self.sql.execute(
            f"SELECT body FROM records WHERE {condition} ORDER BY number", [value]
        )
        return [self._parse(body) for (body,) in rows]

    def _parts(self, variant: str | None) -> list[Record]:
        condition = "id IN (SELECT record FROM parts WHERE variant = ?)"
        return self._select(condition, variant) if variant and self.version > 1 else []

    def relatives(self, text: str) -> list[Relative]:
        """The records that the text could be an edit of or have a sentence from, closest first."""
        own, sentences = probe(text)
        verbatim = self._index.with_sentences(sentences)
        matches = []
        for entry in dict.fromkeys([*self._index.candidates(own), *verbatim]):
            (record,) = self._select("number = ?", entry.record)
            query = self.sql.execute("SELECT text FROM variants WHERE digest = ?", [entry.variant])
            variants = [variant for (variant,) in query]
            known = list(map(Wording.of, variants)) or record_wordings(record)
            shared = max((likeness(own, each) for each in known), default=0)
            if shared or entry in verbatim or has_sentence_of(own, record):
                matches.append((-shared, entry, record, variants))
        relatives: dict[str, Relative] = {}
        for _, entry, record, variants in sorted(matches, key=lambda m: (m[0], m[1].record)):
            for each in (record, *self._parts(entry.variant)):
                relatives.setdefault(each.id, Relative(each, [])).variants.extend(variants)
        return list(relatives.values())
