"""CSV files that make a round trip through a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ward_plugins.documents.base import (
    EmbeddedText,
    InputFile,
    NoTextFieldError,
    WrongEncodingError,
)
from ward_plugins.documents.files import check_text
from ward_plugins.documents.formats.tables import Table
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


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    # Excel takes a file for UTF-8 only if it starts with a byte order mark.
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_text, rows))
    return "\ufeff" + sheet.getvalue()


def write_rows(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Raises FileExistsError rather than replace a sheet that may hold someone's work."""
    content = as_csv(rows).encode(errors="replace")
    with path.open("xb") as file:
        file.write(content)


def read_column(path: Path, name: str, id_column: str) -> list[tuple[str, str]]:
    """The id and content of each cell of the column that is not empty."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise WardError(f"{path} is a workbook. {_SAVE_AS}")
    file = InputFile(path, str(path), name, id_column)
    try:
        parts = [part for part in Table().read(file) if isinstance(part, EmbeddedText)]
        for part in parts:
            check_text(part, file)
    except WrongEncodingError:
        raise WardError(f"{path} is not UTF-8 text. {_SAVE_AS}") from None
    except NoTextFieldError:
        raise WardError(
            f"{path} has no {name!r} column. Keep the sheet's header row. {_SAVE_AS}"
        ) from None
    return [(part.id.strip() or f"{path}:{part.place}", part.text) for part in parts]
