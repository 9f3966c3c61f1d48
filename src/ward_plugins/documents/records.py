"""A file as a stream of parts: documents, and the text around them that must not change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from ward_plugins.documents.details import details_from
from ward_plugins.documents.formats import MAX_CHARACTERS, find_details, guess_format
from ward_plugins.documents.passage import Format
from ward_plugins.errors import WardError

# Room for a document at the limit in which every character is a JSON escape.
MAX_LINE = 6 * MAX_CHARACTERS + 1_000_000
_FIELDS_LISTED = 12


@dataclass(frozen=True, slots=True)
class Document:
    """A whole file, or the text field of one JSONL or CSV record."""

    id: str
    text: str
    format: Format
    source: str
    title: str | None = None
    url: str | None = None
    """An absolute http or https address."""
    date: str | None = None
    """The day of publication, as YYYY-MM-DD."""


class EmbeddedDocument(NamedTuple):
    """A document, how the file spells it, and how the file would spell a new text."""

    document: Document
    spelling: str
    spell: Callable[[str], str]


Part = str | EmbeddedDocument


class FieldNames(NamedTuple):
    text: str
    id: str


class NoTextFieldError(WardError):
    """A JSONL or CSV file does not start with records that have the text field."""


def new_document(
    id: str, text: str, format: Format, source: str, fields: Mapping[str, object]
) -> Document:
    """Details come from `fields`, or else from the text itself."""
    details = details_from(fields).over(find_details(text, format))
    return Document(id, text, format, source, *details)


def record_document(
    name: str, line: int, text: str, id: str, source: str, fields: Mapping[str, object]
) -> Document:
    check_size(len(text), f"{name}, line {line}")
    id = id.strip() or f"{name}:{line}"
    return new_document(id, text, guess_format(text), source.strip() or id, fields)


def named_document(
    text: str,
    name: object,
    format: Format | None = None,
    metadata: Mapping[str, object] | None = None,
) -> Document:
    """Text that a loader took from the file or URL `name`, with the loader's `metadata`."""
    label = str(name)
    named = guess_format(text, label)
    # Most loaders strip a page's tags and keep its name.
    guessed = guess_format(text) if named == "html" and "</" not in text else named
    return new_document(
        label, text, format or guessed, label, {"source": label, **(metadata or {})}
    )


def check_size(characters: int, where: str) -> None:
    if characters > MAX_CHARACTERS:
        raise WardError(
            f"{where}: a document may have at most {MAX_CHARACTERS:,} characters. "
            "Split it into smaller documents."
        )


def find_field(names: Sequence[str], wanted: str, where: str) -> str | None:
    """The exact name if there is one, else the one that differs only in case or padding."""
    if wanted in names:
        return wanted
    matches = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(set(matches)) > 1:
        raise WardError(f"{where}: {list_fields(matches)} could each be {wanted!r}. Name one.")
    return matches[0] if matches else None


def list_fields(names: Sequence[str]) -> str:
    listed = ", ".join(repr(name[:40]) for name in names[:_FIELDS_LISTED]) or "none"
    return listed + (", ..." if len(names) > _FIELDS_LISTED else "")


def read_lines(file: TextIO, name: str) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_LINE + 1):
        number += 1
        if len(line) > MAX_LINE:
            raise WardError(
                f"{name}, line {number}: a line may have at most {MAX_LINE:,} characters. "
                "Put one document on each line."
            )
        yield line
