"""Reading documents from a file or a folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from ward_plugins.documents.formats import MAX_CHARACTERS, SUFFIXES, guess_format
from ward_plugins.documents.jsonl import read_jsonl
from ward_plugins.documents.records import (
    Document,
    EmbeddedDocument,
    FieldNames,
    NoTextFieldError,
    Part,
    check_size,
    new_document,
)
from ward_plugins.documents.tables import read_table
from ward_plugins.errors import WardError

_RECORD_READERS = {
    ".csv": read_table,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".tsv": read_table,
}
_READABLE = sorted([*SUFFIXES, *_RECORD_READERS])
_VERSION_CONTROL = frozenset({".git", ".hg", ".svn"})
# Other people's text, legal text, and files that programs read.
_NOT_CONTENT = re.compile(
    r"""\..* | node_modules | __MACOSX | ~\$.*
      | (?:.*\.)?(?:licen[cs]e|copying|ofl)(?:-(?:mit|apache|bsd|gpl).*)?\.(?:txt|md|markdown)
      | (?:robots|humans|security|(?:app-)?ads|cmakelists|constraints|requirements.*)\.txt""",
    re.IGNORECASE | re.VERBOSE,
)


class Entry(NamedTuple):
    """A file, folder or link. `name` is its POSIX path from the input folder."""

    path: Path
    name: str
    is_content: bool


def read_documents(
    path: str | os.PathLike[str], *, text_field: str = "text", id_field: str = "id"
) -> Iterator[Document]:
    """The documents in a file, or in a folder and its subfolders in order of name."""
    root = Path(path)
    passed_over: list[NoTextFieldError] = []
    found = False
    with reporting_os_errors():
        for entry in list_entries(root):
            if entry.is_content:
                try:
                    for document in documents_in(entry, FieldNames(text_field, id_field)):
                        found = True
                        yield document
                except NoTextFieldError as error:
                    passed_over.append(error)
    if not found:
        raise no_documents(root, passed_over)


def no_documents(root: Path, passed_over: list[NoTextFieldError]) -> WardError:
    if passed_over:
        return passed_over[0]
    kinds = f" Documents are files that end in {', '.join(_READABLE)}." if root.is_dir() else ""
    return WardError(f"There are no documents in {root}.{kinds}")


def list_entries(root: Path) -> Iterator[Entry]:
    """A file alone, or everything in a folder with parents first. Links are not followed."""
    if not root.exists():
        raise WardError(f"{root} does not exist. Check the path.")
    if not root.is_dir():
        if not root.is_file() or root.suffix.lower() not in _READABLE:
            raise WardError(
                f"Cannot read {root}. Give a folder, or a file that ends in {', '.join(_READABLE)}."
            )
        yield Entry(root, root.name, True)
        return
    pending = _children(Entry(root, "", False), True)
    while pending:
        path, name, allowed = pending.pop()
        is_link = path.is_symlink()
        if path.is_dir() and not is_link:
            yield Entry(path, name, False)
            pending += _children(Entry(path, name + "/", False), allowed)
        elif is_link or path.is_file():
            yield Entry(path, name, allowed and not is_link and path.suffix.lower() in _READABLE)


def _children(folder: Entry, allowed: bool) -> list[tuple[Path, str, bool]]:
    return [
        (folder.path / name, folder.name + name, allowed and not _NOT_CONTENT.fullmatch(name))
        for name in sorted((path.name for path in folder.path.iterdir()), reverse=True)
        if name not in _VERSION_CONTROL
    ]


def documents_in(entry: Entry, fields: FieldNames) -> Iterator[Document]:
    return (
        part.document for part in read_parts(entry, fields) if isinstance(part, EmbeddedDocument)
    )


def read_parts(entry: Entry, fields: FieldNames) -> Iterator[Part]:
    """Parts that, joined and encoded, are the file's bytes."""
    # A file's name need not be valid Unicode, but an id must be.
    name = entry.name.encode(errors="backslashreplace").decode()
    reader = _RECORD_READERS.get(entry.path.suffix.lower(), _read_whole)
    try:
        with entry.path.open(encoding="utf-8", newline="") as file:
            if file.read(1) == "\ufeff":
                yield "\ufeff"
            else:
                file.seek(0)
            yield from reader(file, name, fields)
    except UnicodeDecodeError:
        raise WardError(f"{entry.path} is not UTF-8 text. Save it again as UTF-8.") from None


def _read_whole(file: TextIO, name: str, fields: FieldNames) -> Iterator[Part]:
    text = file.read(MAX_CHARACTERS + 1)
    check_size(len(text), name)
    yield EmbeddedDocument(new_document(name, text, guess_format(text, name), name, {}), text, str)


@contextmanager
def reporting_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WardError(
            f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error
