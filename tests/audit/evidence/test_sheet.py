import csv
import io

import pytest

from ward_plugins.audit.sheet import read_sheet, write_sheet
from ward_plugins.errors import WardError

QUESTIONS = ['Who runs the "Café"; and why?', "=1+1, what is it?", "Two\nlines?", "Last?"]
ANSWERS = ['Zoë does; she says "hi",\tloudly.', "- one\n- two\n\nThree", None, "42"]
HEADER = ["question", "answer", "number"]
ROWS = [[q, a or "", n] for n, (q, a) in enumerate(zip(QUESTIONS, ANSWERS, strict=True), 1)]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def read(tmp_path, text, name="sheet.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_sheet(tmp_path / name, QUESTIONS)


SAVED = {
    "plain": table([HEADER, *ROWS]),
    "byte order mark": "\ufeff" + table([HEADER, *ROWS]),
    "semicolons": table([HEADER, *ROWS], ";"),
    "tabs": table([HEADER, *ROWS], "\t"),
    "sep line": "sep=;\r\n" + table([HEADER, *ROWS], ";"),
    "sorted": table([HEADER, *sorted(ROWS)]),
    "moved columns": table([row[::-1] for row in [HEADER, *ROWS]]),
    "notes column": table([[*row, "notes"] for row in [HEADER, *ROWS]]),
    "empty rows": table([[], HEADER, ["", "", ""], *ROWS, [], ["", "", ""]]),
    "title": table([["Audit of the help desk", "", ""], [], HEADER, *ROWS]),
    "header case": table([[" Question", "ANSWER ", "Number"], *ROWS]),
    "returns in cells": table([HEADER, *ROWS]).replace("\r\n", "\n").replace("\n", "\r\n"),
    "decomposed accents": table([HEADER, *ROWS]).replace("é", "e\u0301"),
    "decimal numbers": table([HEADER, *([q, a, f"{n},00"] for q, a, n in ROWS)], ";"),
    "unanswered row deleted": table([HEADER, *ROWS[:2], ROWS[3]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == ANSWERS


def test_a_written_sheet_holds_no_formula_and_reads_back(tmp_path):
    questions = [*QUESTIONS, "+1", "-1", "@SUM(A1)", " =1", "\t=1", "＝1", "a;=1+1", "'tis?"]
    path = tmp_path / "sheet.csv"
    write_sheet(path, questions)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    for separator in ",;\t":
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@＝")) for cell in cells)
    assert read_sheet(path, questions) == [None] * len(questions)
    with pytest.raises(FileExistsError):
        write_sheet(path, questions)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([HEADER, ["Least?", "42", 4]], "question 4 is not the one that was planned"),
        ([HEADER, ["", "42", 4]], "question 4 is not the one"),
        ([HEADER, ["Last?", "42", 1]], "question 1 is not the one"),
        ([HEADER, ["Last?", "42", 5]], "from 1 to 4"),
        ([HEADER, ROWS[3], ["", "and more", ""]], "spilled over"),
        ([HEADER, ROWS[3], ["Last?", "43", 4]], "two different rows"),
        ([HEADER, ["Last?", "#NAME?", 4]], "took answer 4 for a formula"),
        ([HEADER[:2], ROWS[3][:2]], "needs its number"),
        (ROWS, "no 'question' column"),
        ([], "no 'question' column"),
    ],
)
def test_a_damaged_sheet_names_the_cause(tmp_path, rows, cause):
    with pytest.raises(WardError, match=cause):
        read(tmp_path, table(rows))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    with pytest.raises(WardError, match="not UTF-8"):
        read(tmp_path, SAVED["plain"], encoding=encoding)


def test_a_workbook_is_named_as_the_cause(tmp_path):
    with pytest.raises(WardError, match="is a workbook"):
        read(tmp_path, "PK", name="sheet.xlsx")
