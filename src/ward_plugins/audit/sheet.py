"""Question sheets, for a chatbot with no API: someone pastes its answers into a spreadsheet."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ward_plugins.documents.sheets import read_column, write_rows
from ward_plugins.errors import WardError

# Where a spreadsheet expects another separator, only a row's first cell stays inside its quotes.
# With the question first, nothing inside it has to be changed to keep it from running as a formula.
_HEADER = ("question", "answer", "number")
_FORMULA_ERRORS = re.compile(r"#(NAME\??|VALUE!|REF!|ERROR!|N/A|DIV/0!|NUM!)|Err:\d{3}")


def write_sheet(path: Path, questions: Sequence[str]) -> None:
    """Raises FileExistsError rather than replace a sheet that may hold answers."""
    write_rows(path, [_HEADER, *((text, "", number) for number, text in enumerate(questions, 1))])


def read_sheet(path: Path, questions: Sequence[str]) -> list[str | None]:
    """The answer to each of `questions`, or None where the sheet has none."""
    asked, answered = (_column(path, name, len(questions)) for name in ("question", "answer"))
    for number in sorted(asked | answered):
        if _plain(asked.get(number, "")) != _plain(questions[number - 1]):
            raise WardError(
                f"{path}: question {number} is not the one that was planned, which is "
                f"{questions[number - 1]!r}. Ask exactly that and put it back in its row, or "
                "check that this sheet belongs to this audit."
            )
        if _FORMULA_ERRORS.fullmatch(answered.get(number, "").strip()):
            raise WardError(
                f"{path}: the spreadsheet took answer {number} for a formula. Type an apostrophe "
                "in the cell, then paste the answer after it."
            )
    return [answered.get(number) for number in range(1, len(questions) + 1)]


def _column(path: Path, name: str, count: int) -> dict[int, str]:
    """The column's cells that are not empty, by question number."""
    cells: dict[int, str] = {}
    for label, cell in read_column(path, name, "number"):
        text = cell.replace("\r\n", "\n").replace("\r", "\n").strip()
        digits = re.fullmatch(r"(\d{1,9})([.,]0+)?", label)
        if not digits or not 1 <= (number := int(digits[1])) <= count:
            raise WardError(
                f"{path}: the row with {text[:60]!r} needs its number, from 1 to {count}, in the "
                "'number' column. If an answer spilled over several rows, paste it into one cell."
            )
        if cells.setdefault(number, text) != text:
            raise WardError(f"{path}: two different rows have the number {number}. Keep one.")
    return cells


def _plain(question: str) -> str:
    # Some spreadsheets keep the apostrophe that guards a formula, and some drop it.
    return " ".join(unicodedata.normalize("NFC", question).strip().removeprefix("'").split())
