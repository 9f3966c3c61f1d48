"""The ledger's log of audits and their replies. Bodies are JSON that the auditor writes."""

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

    def of_target(self, target: str) -> list[StoredAudit]:
        return self._select("target = ?", target)

    def reported(self) -> list[StoredAudit]:
        """Those whose scores someone may have seen, oldest first."""
        return self._select("result IS NOT NULL")

    def set_result(self, audit: str, result: str) -> None:
        self._sql.execute("UPDATE audits SET result = ? WHERE id = ?", [result, audit])

    def count_others(self, audit: str, target: str, host: str | None) -> tuple[int, int]:
        """The other audits with a reply that is not a failure: of this system, and the rest."""
        same = [
            bool(matches)
            for (matches,) in self._sql.execute(
                "SELECT target = ? OR json_extract(body, '$.host') = ? FROM audits WHERE id != ? "
                "AND EXISTS (SELECT 1 FROM replies WHERE audit = id "
                "AND json_extract(replies.body, '$.status') != 'failed')",
                [target, host, audit],
            )
        ]
        return same.count(True), same.count(False)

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

    def _select(self, condition: str, *values: str) -> list[StoredAudit]:
        rows = self._sql.execute(
            f"SELECT id, body, result FROM audits WHERE {condition} ORDER BY rowid", values
        )
        return [StoredAudit(*row) for row in rows]
