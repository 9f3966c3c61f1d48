"""Letting an editor strike options before anything is drawn."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ward_plugins.core.records import EditRecord, Record, Slot, digest
from ward_plugins.documents.sheets import read_column, write_rows
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Proposer, Skipped
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import PathLike

_HEADER = ("document", "before", "original", "option", "after", "strike", "id")
_CONTEXT = 80
_NO_OPTIONS = "(no options)"
# An id spells its option out, since spreadsheets rewrite cells such as "true" or "May 2".
_ID = re.compile(r"v1-([0-9a-f]{16})-(\d{1,6})-(\d{1,6})-((?:[0-9a-f]{2})*)-([0-9a-f]{6})")
# A column of tick boxes is saved as FALSE, in the spreadsheet's own language.
_NOT_STRUCK = re.compile(
    r"|0(?:[.,]0+)?|false(?:\(\))?|no?|off|keep|ok|unchecked|☐|\[ ?\]|nein|non|nee|não|нет"
    r"|falsch|faux|falso|onwaar|falsk|falskt|usann|epätosi|fałsz|nepravda|hamis|yanli[sş]|ложь",
    re.IGNORECASE,
)
LATE_CHANGE = (
    "not drawn from the options that the review sheet now has, as it or the settings have changed; "
    "draws are final, so undo an edit with --protect"
)
_NOT_REVIEWED = Skipped("not in the review sheet: export the options again")


def write_review_sheet(path: Path, previews: Sequence[MarkedDocument], ledger: Ledger) -> int:
    """A row for each option of the passages that `ledger` has not recorded. Returns how many."""
    new = {
        record.id: (document.id, record)
        for document in reversed(previews)
        for passage in reversed(document._passages)
        for record in reversed(passage.records)
        if isinstance(record, EditRecord) and not ledger.record(record.id)
    }
    rows: list[Sequence[str]] = []
    # These rows tell a passage that was reviewed from one that was written since.
    without_options = []
    for name, record in reversed(new.values()):
        text = record.original
        if not record.draws:
            row_id = _row_id(_name(text), 0, 0, "")
            without_options.append((name, "", "", _NO_OPTIONS, text[:_CONTEXT], "", row_id))
        for slot in record.draws:
            before = text[max(slot.start - _CONTEXT, 0) : slot.start]
            after = text[slot.end : slot.end + _CONTEXT]
            for option in slot.options[1:]:
                row_id = _row_id(_name(text), slot.start, slot.end, option)
                rows.append((name, before, slot.options[0], option, after, "", row_id))
    write_rows(path, [_HEADER, *rows, *without_options])
    return len(rows)


class ReviewedOptions(Proposer):
    """The options of a review sheet, less those that were struck. It needs no model.

    An option is struck if its row was deleted or has anything under "strike" but FALSE, no, 0 or
    the like.

    Args:
        path: A sheet from `export_options`, saved as CSV.
    """

    def __init__(self, path: PathLike) -> None:
        path = Path(path)
        if not path.is_file():
            raise WardError(f"There is no review sheet {path}. Export the options first.")
        marks = read_column(path, "strike", "id")
        struck = {row.lower() for row, mark in marks if not _NOT_STRUCK.fullmatch(mark.strip())}
        shown = {row.lower(): cell for row, cell in read_column(path, "option", "id")}
        self._options: dict[str, dict[tuple[int, int], set[str]]] = {}
        for row in {row.lower() for row, _ in read_column(path, "id", "id")} | struck | set(shown):
            passage, start, end, option = _parse_id(row, path)
            slots = self._options.setdefault(passage, {})
            if option and row not in struck and row in shown:
                if _plain(shown[row]) != _plain(option):
                    raise WardError(
                        f"{path}: the option {option!r} was changed to {shown[row][:60]!r}. "
                        "Options can be struck but not rewritten: put it back, or strike it."
                    )
                slots.setdefault((start, end), set()).add(option)
        self._version = digest(sorted(shown), sorted(struck))

    def __repr__(self) -> str:
        return f"ReviewedOptions({self._version})"

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        for text in passages:
            if (slots := self._options.get(_name(text))) is None:
                yield _NOT_REVIEWED
            else:
                yield [
                    Slot(start=start, end=end, options=(text[start:end], *sorted(options)))
                    for (start, end), options in sorted(slots.items())
                ]

    def differs_from(self, record: Record) -> bool:
        """Whether the sheet has other options for the record's passage than it was drawn from."""
        slots = self._options.get(_name(record.original))
        drawn = {(draw.start, draw.end): set(draw.options[1:]) for draw in record.slot_draws}
        return slots is not None and slots != drawn


def note_late_changes(marker: Marker, documents: list[MarkedDocument]) -> list[MarkedDocument]:
    """Add a note to each document for which a corrected review sheet came too late."""
    sheet = getattr(marker, "proposer", None)
    if not isinstance(sheet, ReviewedOptions):
        return documents
    return [
        replace(document, notes=(*document.notes, LATE_CHANGE))
        if any(sheet.differs_from(r) for passage in document._passages for r in passage.records)
        else document
        for document in documents
    ]


def _name(passage: str) -> str:
    return digest(passage)[:16]


def _row_id(passage: str, start: int, end: int, option: str) -> str:
    content = f"v1-{passage}-{start}-{end}-{option.encode().hex()}"
    return f"{content}-{digest(content)[:6]}"


def _parse_id(row: str, path: Path) -> tuple[str, int, int, str]:
    if parts := _ID.fullmatch(row):
        option = bytes.fromhex(parts[4]).decode(errors="replace")
        if _row_id(*(fields := (parts[1], int(parts[2]), int(parts[3]), option))) == row:
            return fields
    if re.match(r"v(?!1-)\d+-", row):
        raise WardError(f"{path} was made by a newer ward-plugins. Upgrade to read it.")
    raise WardError(
        f"{path}: a row's id is missing or was changed ({row[:60]!r}). Leave the id column as "
        "it was exported, or delete the row."
    )


def _plain(cell: str) -> str:
    return " ".join(re.findall(r"\w+", cell.casefold()))
