"""CSV files that make a round trip through a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ward_plugins.documents.records import EmbeddedDocument, FieldNames, NoTextFieldError
from ward_plugins.documents.tables import read_table
from ward_plugins.errors import WardError

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# Where a spreadsheet expects another separator, only a row's first cell stays inside its quotes.
_FORMULA_AFTER_A_BREAK = re.compile(r"([;\t\r\n]\s*)(?=[=+\-@＝＋－＠])")
_SAVE_AS = "Save it from the spreadsheet as 'CSV UTF-8'."


def as_text(row: Sequence[object]) -> list[object]:
    """The row, with an apostrophe wherever a spreadsheet could start a formula."""
    cells = list(row)
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            cell = _FORMULA_AFTER_A_BREAK.sub(r"\1'", cell) if column else cell
            cells[column] = "'" + cell if _FORMULA.match(cell) else cell
    return cells


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Raises FileExistsError rather than replace a sheet that may hold someone's work."""
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_text, rows))


def read_column(path: Path, name: str, id_column: str) -> list[tuple[str, str]]:
    """The id and content of each cell of the column that is not empty."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise WardError(f"{path} is a workbook. {_SAVE_AS}")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            parts = list(read_table(file, str(path), FieldNames(name, id_column)))
    except UnicodeDecodeError:
        raise WardError(f"{path} is not UTF-8 text. {_SAVE_AS}") from None
    except NoTextFieldError:
        raise WardError(
            f"{path} has no {name!r} column. Keep the sheet's header row. {_SAVE_AS}"
        ) from None
    return [
        (part.document.id, part.document.text)
        for part in parts
        if isinstance(part, EmbeddedDocument)
    ]
