"""JSON Lines, with new text spliced in so that every other character stays as it was spelled."""

import json
import re
from collections.abc import Iterator
from functools import partial
from string import ascii_letters
from typing import Any, TextIO

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import (
    EmbeddedText,
    FileFormat,
    InputFile,
    NoTextFieldError,
    Part,
    RecordWithoutText,
    UnreadableError,
)
from ward_plugins.documents.formats.records import find_field, list_fields, read_lines
from ward_plugins.documents.respelling import share_out

# Numbers stay as they are spelled: an id of 1.0 is not the id 1, and any length is allowed.
_DECODER = json.JSONDecoder(strict=False, parse_int=str.encode, parse_float=str.encode)
_ESCAPE = re.compile(r"(\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.)")
_SURROGATE = re.compile("[\ud800-\udfff]")


class JsonLines(FileFormat):
    name = "jsonl"
    suffixes = (".jsonl", ".ndjson")
    is_markup = False

    def read(self, file: InputFile) -> Iterator[Part]:
        with file.open_text() as (mark, stream):
            yield mark
            yield from _read_records(stream, file)


def _read_records(stream: TextIO, file: InputFile) -> Iterator[Part]:
    has_text = False
    first_names: list[str] | None = None
    for number, line in enumerate(read_lines(stream, file.name), 1):
        if not line.strip():
            yield line
            continue
        where = f"{file.name}, line {number}"
        record = _parse(line, where)
        names = list(record) if isinstance(record, dict) else []
        first_names = first_names or names
        key = find_field(names, file.text_field, where)
        if key is None:
            yield from (RecordWithoutText(number), line)
            continue
        has_text = True
        text = record[key]
        if text is None:
            yield line
            continue
        if not isinstance(text, str):
            raise UnreadableError(f"{where}: the {key!r} field must be a string or null.")
        id, source = (_label(record, wanted, where) for wanted in (file.id_field, "source"))
        if _SURROGATE.search(text + id + source) and not _SURROGATE.search(line):
            raise UnreadableError(
                f"{where}: a \\u escape is half of a surrogate pair, probably a character that "
                "was cut in two. Remove it."
            )
        start, end = _string_span(line, key)
        spelling = line[start:end]
        spell = partial(_respell, spelling, text, line.isascii())
        yield line[:start]
        yield EmbeddedText(text, spelling, spell, None, number, id, source, record | {key: None})
        yield line[end:]
    if first_names is not None and not has_text:
        raise NoTextFieldError(
            f"{file.name}: no record has a {file.text_field!r} field (found: "
            f"{list_fields(first_names)}). Each line must be a JSON object; name its text field "
            "if it is called otherwise."
        )


def _parse(line: str, where: str) -> Any:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise UnreadableError(
            f"{where}: not valid JSON ({error.msg}, column {error.pos + 1}). "
            "JSONL has one whole JSON object on each line."
        ) from None
    except RecursionError:
        raise UnreadableError(f"{where}: the JSON is nested too deeply. Flatten it.") from None


def _label(record: dict[str, Any], wanted: str, where: str) -> str:
    key = find_field(list(record), wanted, where)
    value = None if key is None else record[key]
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str) else ""


def _string_span(line: str, wanted: str) -> Span:
    """Inside the quotes of a top-level string. Of repeated keys the last counts, as in json."""
    span, end = (0, 0), 0
    while line[start := _skip_punctuation(line, end)] != "}":
        key, end = _DECODER.raw_decode(line, start)
        start = _skip_punctuation(line, end, value_next=True)
        _, end = _DECODER.raw_decode(line, start)
        if key == wanted:
            span = start + 1, end - 1
    return span


def _skip_punctuation(line: str, at: int, *, value_next: bool = False) -> int:
    skipped = " \t\r\n:" if value_next else " \t\r\n{,"
    while line[at] in skipped:
        at += 1
    return at


def _respell(spelling: str, old: str, ascii_only: bool, new: str) -> str:
    """Spell `new` in JSON the way that the file spelled `old`."""
    pieces = _ESCAPE.split(spelling)
    literal = set("".join(pieces[::2]))
    escapes = {(_DECODER.decode(f'"{escape}"'), escape) for escape in set(pieces[1::2])}
    spellings = {char: json.dumps(char, ensure_ascii=ascii_only)[1:-1] for char in set(new)}
    spellings |= dict(sorted(escapes)) | {char: char for char in [*literal, *ascii_letters]}
    table = str.maketrans(spellings)
    if old.translate(table) == spelling:
        return new.translate(table)

    # Some character is spelled in two ways, so each one that stays must be found again.
    olds = [_DECODER.decode(f'"{piece}"') if i % 2 else piece for i, piece in enumerate(pieces)]
    return "".join(
        piece if share == was else share.translate(table)
        for piece, was, share in zip(pieces, olds, share_out(olds, new), strict=True)
    )
