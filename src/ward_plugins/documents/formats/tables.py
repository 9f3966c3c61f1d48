"""CSV and TSV, with new text spliced into its cell and every other character kept."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import TextIO

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import (
    MAX_CHARACTERS,
    EmbeddedText,
    FileFormat,
    InputFile,
    NoTextFieldError,
    Part,
    UnreadableError,
)
from ward_plugins.documents.formats.records import find_field, list_fields, read_lines

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20
_FORMULA_STARTS = ("=", "+", "-", "@")


class Table(FileFormat):
    name = "csv"
    suffixes = (".csv", ".tsv")
    is_markup = False

    def read(self, file: InputFile) -> Iterator[Part]:
        with file.open_text() as (mark, stream):
            yield mark
            yield from _read_table(stream, file)


def _read_table(stream: TextIO, file: InputFile) -> Iterator[Part]:
    name = file.name
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    lines = read_lines(stream, name)
    head: list[str] = []
    for line in lines:
        head.append(line)
        if len(head) >= _HEADER_WITHIN or sum(map(len, head)) > MAX_CHARACTERS:
            break
    top, separator = _find_header(head, name, file.text_field)
    yield from head[:top]

    rows = _rows(chain(islice(head, top, None), lines), separator, name, top + 1)
    _, raw, header = next(rows)
    yield raw
    text_column, id_column, source_column = (
        _column(header, wanted, name) for wanted in (file.text_field, file.id_field, "source")
    )
    if text_column is None:
        raise UnreadableError(f"{name}, line {top + 1}: the header row has unbalanced quotes.")
    for number, raw, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UnreadableError(
                f"{name}, line {number}: the row has {len(cells)} cells and the header has "
                f"{len(header)}. Put double quotes round any cell that contains {separator!r}."
            )
        text = _cell(cells, text_column)
        if not text.strip() or cells == header:
            yield raw
            continue
        id, source = _cell(cells, id_column), _cell(cells, source_column)
        others = dict(zip(header, cells, strict=False)) | {header[text_column]: ""}
        start, end = _cell_span(raw, cells, text_column)
        yield raw[:start]
        spell = partial(_spell, raw[start:end], text, separator)
        yield EmbeddedText(text, raw[start:end], spell, None, number, id, source, others)
        yield raw[end:]


def _find_header(head: list[str], name: str, text_field: str) -> tuple[int, str]:
    """The header's line and separator. Title rows, blank rows and "sep=" may come before it."""
    separators = "\t" + _SEPARATORS if name.lower().endswith(".tsv") else _SEPARATORS
    lone = None
    widest: list[str] = []
    for number, line in enumerate(head):
        for separator in separators:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            named = [cell for cell in cells if cell.strip()]
            if find_field(named, text_field, name) is None:
                widest = max(widest, named, key=len)
            elif len(named) > 1:
                return number, separator
            else:
                # One column, unless this is a title and a wider header follows.
                lone = lone or (number, separator)
    if lone:
        return lone
    raise NoTextFieldError(
        f"{name}: no header in the first {_HEADER_WITHIN} lines has a {text_field!r} column "
        f"(found: {list_fields(widest)}). Add a header row, or name the column that has the text."
    )


def _rows(
    lines: Iterator[str], separator: str, name: str, number: int
) -> Iterator[tuple[int, str, list[str]]]:
    """Each row's first line number, its text as written, and its cells."""
    consumed: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    try:
        for cells in csv.reader(
            recorded(), delimiter=separator, skipinitialspace=True, strict=True
        ):
            yield number, "".join(consumed), cells
            number += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise UnreadableError(
            f"{name}, line {number}: cannot read the row ({error}). A cell that starts with a "
            f"double quote must end with one and double those inside it, and may have at most "
            f"{MAX_CHARACTERS:,} characters."
        ) from None


def _column(header: list[str], wanted: str, name: str) -> int | None:
    found = find_field(header, wanted, name)
    if found is None:
        return None
    if header.count(found) > 1:
        raise UnreadableError(
            f"{name}: more than one column is called {found!r}. Rename the others."
        )
    return header.index(found)


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _cell_span(raw: str, cells: list[str], column: int) -> Span:
    start, end = 0, -1
    for cell in cells[: column + 1]:
        start = end + 1
        while raw[start] == " ":
            start += 1
        end = start + (len(_quote(cell)) if raw[start] == '"' else len(cell))
    return start, end


def _spell(spelling: str, old: str, separator: str, new: str) -> str:
    if new.startswith(_FORMULA_STARTS) and new[0] != old[0]:
        new = " " + new  # A spreadsheet would run it as a formula.
    needs_quotes = (
        not new
        or spelling.startswith('"')
        or new.startswith(('"', " "))
        or any(char in new for char in (separator, "\r", "\n"))
        or ('"' in new and '"' not in old and separator != "\t")
    )
    return _quote(new) if needs_quotes else new


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
