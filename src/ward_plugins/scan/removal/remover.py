"""A removal from end to end: match, save, delete, confirm."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from filelock import FileLock, Timeout

from ward_plugins.core.phrasing import counted
from ward_plugins.errors import WardError
from ward_plugins.files import ward_home
from ward_plugins.scan.removal import backup as backups
from ward_plugins.scan.removal.backup import BackupHeader, SavedRow
from ward_plugins.scan.removal.matching import (
    EditableIndex,
    Listed,
    Matches,
    by_collection,
    editor_of,
    origin_of,
    some,
)
from ward_plugins.scan.removal.values import from_json, to_json
from ward_plugins.scan.report.result import ScanReport
from ward_plugins.scan.stores.base import explaining, reading
from ward_plugins.scan.stores.opening import as_path
from ward_plugins.scan.stores.rewriting import finish_rewrites

_UNTOUCHED = "Nothing was changed."
_REPEAT = "Every row is in the store or in {}. Put the cause right and run this again."


@dataclass(frozen=True)
class Removal:
    """What `remove_chunks` did or, unless `applied`, would do."""

    index: str
    applied: bool
    undo: bool
    chunk_ids: dict[str | None, list[str]]
    """The chunks removed, or with `undo` put back, for each collection."""
    already_done: int
    """Chunks that were gone already, or with `undo` were back already."""
    backup: Path | None
    """The file of removed rows. None if the report lists no chunk."""

    @property
    def chunks(self) -> int:
        return sum(map(len, self.chunk_ids.values()))

    def __str__(self) -> str:
        verbs = ("Would restore", "Restored") if self.undo else ("Would remove", "Removed")
        chunks = counted(self.chunks, "chunk")
        line = f"{verbs[self.applied]} {chunks} {'to' if self.undo else 'from'} {self.index}."
        if self.already_done:
            line += f" Already {'there' if self.undo else 'gone'}: {self.already_done:,}."
        return line


def remove_chunks(
    report: ScanReport | str | os.PathLike[str],
    index: object,
    *,
    apply: bool = False,
    backup: str | os.PathLike[str] | None = None,
    undo: bool = False,
) -> Removal:
    """Delete the chunks of a scan's findings from the index, having saved them first.

    `report` is a ScanReport, or the file that `ward-scan --format json` wrote. `index` is the path,
    URL or live store that was scanned. Nothing is changed unless `apply` is true, nor if any listed
    chunk has changed since the scan. The rows are saved to the file `backup`, by default one in
    WARD_HOME/removed. With `undo` they are put back, and `report` may be that file instead.

    A call that was cut short can be repeated. Save a live store that is held in memory afterwards.
    """
    path = as_path(index)
    with _one_at_a_time() if apply else nullcontext():
        if apply and path:
            finish_rewrites(path)
        if not isinstance(report, ScanReport):
            file = Path(report).expanduser()
            with reading(file):
                is_backup = file.is_file() and backups.is_backup(file)
            if is_backup and undo:
                return _undo(file, index, apply)
            if is_backup:
                raise WardError(f"{file} holds removed rows. To put them back, add --undo.")
            report = _read_report(file)
        return _with_report(report, index, path, apply, backup, undo)


def _with_report(
    report: ScanReport,
    index: object,
    path: Path | None,
    apply: bool,
    backup: str | os.PathLike[str] | None,
    undo: bool,
) -> Removal:
    listed = _listed(report)
    opened = EditableIndex(index, report.index_options)
    if not listed:
        return Removal(opened.name, apply, undo, {}, 0, None)
    chunks = [[f.collection, f.chunk_ids, f.chunk_digests] for f in report.findings]
    header = BackupHeader(
        report=_digest([report.scanned_at.isoformat(), chunks]),
        index=str(path.resolve()) if path else opened.name,
        options=report.index_options,
    )
    default = ward_home() / "removed" / f"{_digest([header.report, header.index])}.jsonl"
    file = Path(backup).expanduser() if backup is not None else default
    # Nothing but this removal's own backup is ever replaced. An undo may follow a moved index.
    earlier = backups.read_header(file) if file.exists() else header
    if earlier.report != header.report or (earlier.index != header.index and not undo):
        raise WardError(f"{file} holds the rows of another removal. Name another backup.")
    if undo:
        if not file.exists():
            raise WardError(
                f"There are no saved rows for this report and index in {file.parent}. "
                "Give the file that the removal named, in place of the report."
            )
        return _undo(file, index, apply)
    if path and file.resolve().is_relative_to(path.resolve()):
        raise WardError(f"{file} is within the index. Name a backup elsewhere, with --backup.")

    saved = by_collection(e.model_copy(update={"row": None}) for e in _earlier(file))
    found = _find(opened, listed, saved)
    if not saved and not any(matches.rows for matches in found.values()):
        raise WardError(
            f"None of the report's chunks is in {opened.name}. Check that this is the index that "
            "was scanned, or scan it again."
        )
    found = {label: matches for label, matches in found.items() if matches.rows}
    ids = {label: [chunk.id for _, chunk, _ in m.rows] for label, m in found.items()}
    if apply and found:
        _delete(opened, found, file, header)
        _confirm(EditableIndex(index, header.options), file)
    gone = sum(max(len(listed[label]) - len(set(ids.get(label, ()))), 0) for label in listed)
    return Removal(opened.name, apply, False, ids, gone, file)


def _find(
    opened: EditableIndex,
    listed: Mapping[str | None, Listed],
    saved: Mapping[str | None, list[SavedRow]],
) -> dict[str | None, Matches]:
    found = {}
    for label, chunks in listed.items():
        earlier = saved.get(label, [])
        part = opened.at(earlier[0].origin) if earlier else opened.labelled(label, len(listed) == 1)
        with reading(opened.describe(part)):
            editor_of(part).check()
        found[label] = matches = opened.match(part, chunks, earlier)
        if changed := matches.changed:
            raise WardError(
                f"Nothing was removed: in {opened.describe(part)}, the text under {some(changed)} "
                "has changed since the scan. Scan again, and use the new report."
            )
    return found


def _delete(
    opened: EditableIndex, found: Mapping[str | None, Matches], file: Path, header: BackupHeader
) -> None:
    present = {(label, each[2]) for label, matches in found.items() for each in matches.rows}
    deleted = (e for e in _earlier(file) if (e.collection, e.identity) not in present)
    with ExitStack() as editors:
        for matches in found.values():
            editors.enter_context(closing(editor_of(matches.part)))
        with explaining(f"Cannot save the rows of {opened.name} to {file}", _UNTOUCHED):
            exported = chain.from_iterable(_export(*each) for each in found.items())
            backups.write_backup(file, header, chain(deleted, exported))
        for matches in found.values():
            with _changing(opened.describe(matches.part), file):
                editor_of(matches.part).delete([row for row, _, _ in matches.rows])


def _export(label: str | None, matches: Matches) -> Iterator[SavedRow]:
    values = editor_of(matches.part).export([row for row, _, _ in matches.rows])
    origin = origin_of(matches.part)
    for (_, chunk, identity), value in zip(matches.rows, values, strict=True):
        yield SavedRow(
            collection=label,
            id=chunk.id,
            sole=identity.id is not None and chunk.id not in matches.other_text,
            identity=identity,
            origin=origin,
            row=to_json(value),
        )


def _confirm(reopened: EditableIndex, file: Path) -> None:
    """Some stores answer a deletion with success and do nothing."""
    rows = (each.model_copy(update={"row": None}) for each in backups.read_rows(file))
    for saved in by_collection(rows).values():
        part = reopened.at(saved[0].origin)
        if left := [chunk.id for _, chunk, _ in reopened.match(part, {}, saved).rows]:
            raise WardError(
                f"{reopened.describe(part)} still returns {some(left)} after the deletion. "
                + _REPEAT.format(file)
            )


def _undo(file: Path, index: object, apply: bool) -> Removal:
    opened = EditableIndex(index, backups.read_header(file).options)
    saved = by_collection(backups.read_rows(file))
    parts = {label: opened.at(rows[0].origin) for label, rows in saved.items()}
    missing = {}
    for label, part in parts.items():
        with reading(opened.describe(part)):
            editor_of(part).check()
        if rows := opened.missing(part, saved[label]):
            missing[label] = rows
    for label, rows in missing.items() if apply else ():
        with (
            _changing(opened.describe(parts[label]), file),
            closing(editor_of(parts[label])) as editor,
        ):
            editor.restore([from_json(each.row) for each in rows])
    ids = {label: [each.id for each in rows] for label, rows in missing.items()}
    there = sum(map(len, saved.values())) - sum(map(len, ids.values()))
    return Removal(opened.name, apply, True, ids, there, file)


def _listed(report: ScanReport) -> dict[str | None, dict[str, frozenset[str]]]:
    listed: dict[str | None, dict[str, frozenset[str]]] = {}
    for finding in report.findings:
        if finding.chunk_ids and not finding.chunk_digests:
            raise WardError(
                "This report has no digests of its chunks, so a change could go unnoticed. "
                "Scan again with this version of ward-plugins."
            )
        digests = frozenset(finding.chunk_digests)
        for key in finding.chunk_ids:
            chunks = listed.setdefault(finding.collection, {})
            chunks[key] = chunks[key] | digests if key in chunks else digests
    return listed


def _read_report(file: Path) -> ScanReport:
    try:
        # From bytes, the standard parser also takes the UTF-16 of PowerShell's redirection.
        return ScanReport.model_validate(json.loads(file.read_bytes()))
    except OSError as error:
        raise WardError(f"Cannot read the report {file}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise WardError(
            f"{file} is not a whole scan report. Write one with "
            "'ward-scan INDEX --format json > report.json'."
        ) from None


def _earlier(file: Path) -> Iterator[SavedRow]:
    return backups.read_rows(file) if file.exists() else iter(())


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]


def _changing(name: str, file: Path) -> AbstractContextManager[None]:
    return explaining(f"Cannot change {name}", _REPEAT.format(file))


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Two runs that rewrote one file would each bring back what the other removed."""
    (folder := ward_home() / "removed").mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise WardError("Another removal is running. Try again when it has finished.") from None
