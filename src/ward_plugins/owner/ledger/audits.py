"""The ledger's log of audits and their replies. Bodies are JSON that the auditor writes."""

import json
from typing import NamedTuple

from ward_plugins.core.records import RECORD, Record
from ward_plugins.errors import WardError
from ward_plugins.owner.ledger.database import Ledger


class StoredAudit(NamedTuple):
    id: str
    body: str
    result: str | None
    """None until a report has been made."""


class AuditLog:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._sql = ledger, ledger.sql

    def add(self, audit: str, target: str, body: str) -> None:
        self._sql.execute("INSERT INTO audits VALUES (?, ?, ?, NULL)", [audit, target, body])

    def get(self, audit: str) -> StoredAudit:
        if found := self._select("id = ?", audit):
            return found[0]
        raise WardError(
            f"{self._ledger.path} has no audit {audit!r}. Check the id, and use the key and "
            "ledger that planned it."
        )

    def all(self) -> list[StoredAudit]:
        return self._select("true")

    def of_target(self, target: str) -> list[StoredAudit]:
        return self._select("target = ?", target)

    def reported(self) -> list[tuple[str, str | None, str]]:
        """The plan, host and result of those whose scores someone may have seen, oldest first."""
        return self._sql.execute(
            "SELECT json_extract(body, '$.plan'), json_extract(body, '$.host'), result "
            "FROM audits WHERE result IS NOT NULL ORDER BY rowid"
        ).fetchall()

    def set_result(self, audit: str, result: str) -> None:
        self._sql.execute("UPDATE audits SET result = ? WHERE id = ?", [result, audit])

    def set_body(self, audit: str, body: str) -> None:
        self._sql.execute("UPDATE audits SET body = ? WHERE id = ?", [body, audit])

    def answered(self) -> dict[str, tuple[str, str | None]]:
        """The target and host of each audit with a reply that is not a failure."""
        rows = self._sql.execute(
            "SELECT id, target, json_extract(body, '$.host') FROM audits "
            "WHERE EXISTS (SELECT 1 FROM replies WHERE audit = id "
            "AND json_extract(replies.body, '$.status') != 'failed')"
        )
        return {audit: (target, host) for audit, target, host in rows}

    def replies(self, audit: str) -> dict[int, str]:
        query = self._sql.execute("SELECT position, body FROM replies WHERE audit = ?", [audit])
        return dict(query.fetchall())

    def add_reply(self, audit: str, position: int, body: str) -> str:
        """Only a failure is ever replaced. Returns the reply that the ledger now holds."""
        with self._ledger.writing():
            self._sql.execute(
                "INSERT INTO replies VALUES (?, ?, ?) ON CONFLICT DO UPDATE "
                "SET body = excluded.body WHERE json_extract(body, '$.status') = 'failed'",
                [audit, position, body],
            )
            query = self._sql.execute(
                "SELECT body FROM replies WHERE audit = ? AND position = ?", [audit, position]
            )
            return str(query.fetchone()[0])

    def record(self, record_id: str) -> Record:
        """Also one that a merge has set aside since, so that old evidence can be written again."""
        row = self._sql.execute(
            "SELECT body FROM records WHERE id = :id "
            "UNION ALL SELECT body FROM superseded WHERE id = :id",
            {"id": record_id},
        ).fetchone()
        if row is None:
            raise WardError(
                f"{self._ledger.path} lacks a passage that this audit needs. Restore it from a "
                "backup, or start a new audit."
            )
        return RECORD.validate_json(row[0])

    def superseded(self) -> set[str]:
        return {name for (name,) in self._sql.execute("SELECT id FROM superseded")}

    def retire(self, collection: str, audit: str) -> None:
        if self.retired_by(collection) is None:
            self._ledger.set_fact(f"retired/{collection}", audit)

    def retired_by(self, collection: str) -> str | None:
        """The audit whose evidence disclosed the collection's audit key."""
        return self._ledger.fact(f"retired/{collection}")

    def readings(self, audit: str) -> dict[int, str]:
        """By position, what a language model read in a reply."""
        stored = self._ledger.facts(f"reading/{audit}/")
        return {int(position): body for position, body in stored.items() if position.isdigit()}

    def readers(self, audit: str) -> tuple[str, ...]:
        """The names of the models that did so. An audit can go on with another than it planned."""
        return tuple(sorted(set(self._ledger.facts(f"reader/{audit}/").values())))

    def add_reading(self, audit: str, position: int, body: str, reader: str | None) -> str:
        """The first stands, and is returned."""
        with self._ledger.writing():
            if (stored := self._ledger.fact(name := f"reading/{audit}/{position}")) is None:
                self._ledger.set_fact(name, body)
                if reader:
                    self._ledger.set_fact(f"reader/{audit}/{position}", reader)
        return stored or body

    def note_pack(self, name: str, documents: list[list[str]]) -> None:
        self._ledger.set_fact(f"pack/{name}", json.dumps(documents))

    def packs(self) -> list[list[list[str]]]:
        """What was handed to someone else to score: by pack and document, the ids of records."""
        return [json.loads(pack) for pack in self._ledger.facts("pack/").values()]

    def _select(self, condition: str, *values: str) -> list[StoredAudit]:
        rows = self._sql.execute(
            f"SELECT id, body, result FROM audits WHERE {condition} ORDER BY rowid", values
        )
        return [StoredAudit(*row) for row in rows]
