"""Adding one ledger to another of the same key, as if one job had done the work of both."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from ward_plugins.core.near_match import carries_mark_of
from ward_plugins.core.records import Edit, Record, digest, edited
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.opening import MOVED


def check_mergeable(source: Ledger, fingerprint: str | None) -> None:
    source.check_intact()
    if source.fact("key") != fingerprint:
        raise WardError(
            f"{source.path} belongs to the key with fingerprint {source.fact('key')}, not to "
            f"{fingerprint}. Only ledgers of one key can be merged."
        )


def merge_ledger(target: Ledger, path: Path) -> int:
    """Add all that the ledger at `path` holds, in one transaction. Returns the records gained."""
    # Reading a copy means that two merges in opposite directions cannot lock each other out.
    with TemporaryDirectory() as folder:
        with Ledger(path) as live:
            check_mergeable(live, target.fact("key"))
            live.copy_to(copy := Path(folder) / "ledger")
        with Ledger(copy) as source, target.writing():
            source.upgrade()
            target.upgrade()
            before = len(target)
            for body, tokenizer in source.sql.execute("SELECT body, tokenizer FROM schemes"):
                target.add_scheme(Scheme.model_validate_json(body), tokenizer)
            for record in source.records():
                _merge_record(target, source, record)
            for row in source.sql.execute("SELECT id, parent, body FROM superseded"):
                if not target.record(row[0]):
                    target.sql.execute("INSERT OR IGNORE INTO superseded VALUES (?, ?, ?)", row)
            _merge_variants(target, source)
            _merge_documents(target, source)
            _merge_facts(target, source)
            _merge_audits(target, source)
            return len(target) - before


def _merge_record(target: Ledger, source: Ledger, record: Record) -> None:
    if (standing_id := _standing_id(target, record.id)) != record.id:
        _keep_traceable(target, record.published, standing_id)
        return
    if target.record(record.id):
        # Two paraphrases of one original share an id. Both may have been published.
        _keep_traceable(target, record.published, record.id)
        return
    strangers = [other for other in _relatives(target, record) if not source.record(other.id)]
    for other in strangers:
        if carries_mark_of(record.original, other):
            _supersede(target, record, other)
            return
    target.add(record)
    for other in strangers:
        if carries_mark_of(other.original, record):
            _supersede(target, other, record)


def _relatives(ledger: Ledger, record: Record) -> list[Record]:
    found: dict[str, Record] = {}
    for text in dict.fromkeys([record.original, record.published]):
        for each in [t.record for t in ledger.trace(text, near=False)] + [
            r.record for r in ledger.relatives(text)
        ]:
            found[each.id] = each
    return list(found.values())


def _supersede(ledger: Ledger, record: Record, parent: Record) -> None:
    """Set aside a record whose "original" is the parent's marked text.

    Questions written from it would repeat the parent's draws, so it must never be audited. Its
    texts become variants of the parent, and are published just as before.
    """
    ledger.sql.execute(
        "INSERT INTO superseded VALUES (?, ?, ?)", [record.id, parent.id, record.model_dump_json()]
    )
    numbers = [parent.id, record.id]
    number = "(SELECT number FROM records WHERE id = ?)"
    ledger.sql.execute(f"UPDATE variants SET record = {number} WHERE record = {number}", numbers)
    ledger.sql.execute(
        f"UPDATE shingles SET variant = coalesce(variant, ?), record = {number} "
        f"WHERE record = {number}",
        [digest(record.original), *numbers],
    )
    ledger.sql.execute("DELETE FROM records WHERE id = ?", [record.id])
    ledger.add_variant(record.original, parent.id, record.edits)
    _keep_traceable(ledger, record.published, parent.id)


def _standing_id(ledger: Ledger, record_id: str) -> str:
    """The record itself, or the one that it was set aside for."""
    query = "SELECT parent FROM superseded WHERE id = ?"
    while row := ledger.sql.execute(query, [record_id]).fetchone():
        record_id = row[0]
    return record_id


def _keep_traceable(ledger: Ledger, published: str, record_id: str) -> None:
    if not ledger.trace(published, near=False):
        ledger.add_variant(published, record_id, [])


def _merge_variants(target: Ledger, source: Ledger) -> None:
    for name, text, body, record_id in source.sql.execute(
        "SELECT digest, text, edits, id FROM variants JOIN records ON record = number "
        "ORDER BY variants.rowid"
    ):
        own = target.sql.execute("SELECT edits FROM variants WHERE digest = ?", [name]).fetchone()
        edits = [Edit(*edit) for edit in json.loads(body)]
        if own is None:
            target.add_variant(text, _standing_id(target, record_id), edits)
        elif own[0] != body:
            _keep_traceable(target, edited(text, edits), _standing_id(target, record_id))


def _merge_documents(target: Ledger, source: Ledger) -> None:
    for table in ("inherited", "parts"):
        for row in source.sql.execute(f"SELECT * FROM {table} ORDER BY rowid"):
            places = ", ".join("?" * len(row))
            target.sql.execute(f"INSERT OR IGNORE INTO {table} VALUES ({places})", row)
    DocumentLog(target).add_all(DocumentLog(source))
    for (name,) in target.sql.execute("SELECT id FROM superseded").fetchall():
        for table in ("holdings", "parts"):
            target.sql.execute(
                f"UPDATE OR IGNORE {table} SET record = ? WHERE record = ?",
                [_standing_id(target, name), name],
            )
            target.sql.execute(f"DELETE FROM {table} WHERE record = ?", [name])


def _merge_facts(target: Ledger, source: Ledger) -> None:
    for name, value in source.sql.execute("SELECT name, value FROM facts WHERE name != ?", [MOVED]):
        clashes = target.fact(name) not in (None, value)
        target.set_fact(f"{name} #{digest(value)[:8]}" if clashes else name, value)


def _merge_audits(target: Ledger, source: Ledger) -> None:
    ours, theirs = AuditLog(target), AuditLog(source)
    for audit, name, body, result in source.sql.execute(
        "SELECT id, target, body, result FROM audits ORDER BY rowid"
    ):
        replies = theirs.replies(audit)
        answers = _answers(replies)
        # Two jobs that got different answers ran two audits, and each has spent its alpha.
        while _went_differently(target, audit, answers):
            audit = digest("merged", audit)
        got_further = len(answers) > len(_answers(own := ours.replies(audit)))
        target.sql.execute(
            "INSERT OR IGNORE INTO audits VALUES (?, ?, ?, NULL)", [audit, name, body]
        )
        if got_further:
            target.sql.execute("UPDATE audits SET body = ? WHERE id = ?", [body, audit])
        if result is not None and (got_further or ours.get(audit).result is None):
            ours.set_result(audit, result)
        for position, reply in replies.items():
            if position in answers or position not in own:
                ours.add_reply(audit, position, reply)


def _answers(replies: dict[int, str]) -> dict[int, str]:
    """Failures are left out, since a resumed audit asks those questions again."""
    return {at: body for at, body in replies.items() if json.loads(body)["status"] != "failed"}


def _went_differently(ledger: Ledger, audit: str, answers: dict[int, str]) -> bool:
    """Bodies are not compared, since a monitor's plan grows."""
    own = _answers(AuditLog(ledger).replies(audit))
    return any(answers.get(at, answer) != answer for at, answer in own.items())
