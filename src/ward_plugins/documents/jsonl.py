"""JSON Lines, with new text spliced in so that every other character stays as it was spelled."""

import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate
from string import ascii_letters
from typing import Any, TextIO

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.records import (
    EmbeddedDocument,
    FieldNames,
    NoTextFieldError,
    Part,
    find_field,
    list_fields,
    read_lines,
    record_document,
)
from ward_plugins.errors import WardError

# Numbers stay as they are spelled: an id of 1.0 is not the id 1, and any length is allowed.
_DECODER = json.JSONDecoder(strict=False, parse_int=str.encode, parse_float=str.encode)
_ESCAPE = re.compile(r"(\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOKEN = re.compile(r"\w+ ?|\W")
_WINDOW = 128


def read_jsonl(file: TextIO, name: str, fields: FieldNames) -> Iterator[Part]:
    seen_text = False
    for number, line in enumerate(read_lines(file, name), 1):
        if not line.strip():
            yield line
            continue
        where = f"{name}, line {number}"
        record = _parse(line, where)
        names = list(record) if isinstance(record, dict) else []
        key = find_field(names, fields.text, where)
        if key is None:
            raise (WardError if seen_text else NoTextFieldError)(
                f"{where}: there is no {fields.text!r} field (found: {list_fields(names)}). "
                "Each line must be a JSON object; name its text field if it is called otherwise."
            )
        seen_text = True
        text = record[key]
        if text is None:
            yield line
            continue
        if not isinstance(text, str):
            raise WardError(f"{where}: the {key!r} field must be a string or null.")
        id, source = (_label(record, wanted, where) for wanted in (fields.id, "source"))
        if any(_SURROGATE.search(value) for value in (text, id, source)):
            raise WardError(
                f"{where}: a \\u escape is half of a surrogate pair, probably a character that "
                "was cut in two. Remove it."
            )
        start, end = _string_span(line, key)
        spelling = line[start:end]
        yield line[:start]
        yield EmbeddedDocument(
            record_document(name, number, text, id, source, record | {key: None}),
            spelling,
            partial(_respell, spelling, text, line.isascii()),
        )
        yield line[end:]


def _parse(line: str, where: str) -> Any:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise WardError(
            f"{where}: not valid JSON ({error.msg}, column {error.pos + 1}). "
            "JSONL has one whole JSON object on each line."
        ) from None
    except RecursionError:
        raise WardError(f"{where}: the JSON is nested too deeply. Flatten it.") from None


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
    old_spellings = [
        unit for i, piece in enumerate(pieces) for unit in ([piece] if i % 2 else piece)
    ]
    new_spellings = [spellings[char] for char in new]
    for old_at, new_at, length in _common_runs(old, new):
        new_spellings[new_at : new_at + length] = old_spellings[old_at : old_at + length]
    return "".join(new_spellings)


def _common_runs(old: str, new: str) -> Iterator[tuple[int, int, int]]:
    """A word diff in linear time: difflib sees only a window at a time."""
    old_words, new_words = _TOKEN.findall(old), _TOKEN.findall(new)
    old_starts, new_starts = ([0, *accumulate(map(len, w))] for w in (old_words, new_words))
    i = j = 0
    while i < len(old_words) and j < len(new_words):
        matcher = SequenceMatcher(None, old_words[i : i + _WINDOW], new_words[j : j + _WINDOW])
        step = _WINDOW, _WINDOW
        for a, b, size in matcher.get_matching_blocks()[:-1]:
            start = old_starts[i + a]
            yield start, new_starts[j + b], old_starts[i + a + size] - start
            # Matches near the window's far edge are unreliable; the next window redoes them.
            if max(a, b) + size >= _WINDOW // 2:
                step = a + size, b + size
                break
        i, j = i + step[0], j + step[1]
