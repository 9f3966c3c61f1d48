"""Reading documents from a file or a folder."""

import codecs
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ward_plugins.core.text import well_formed
from ward_plugins.documents.base import (
    MAX_CHARACTERS,
    EmbeddedText,
    FileFormat,
    InputFile,
    NoTextFieldError,
    UnreadableError,
)
from ward_plugins.documents.document import Document, new_document
from ward_plugins.documents.formats import SUFFIXES, format_of
from ward_plugins.documents.prose import guess_format
from ward_plugins.documents.scope import path_matches
from ward_plugins.errors import WardError

Encoding = str | Mapping[str, str]
"""One encoding for every text file, or one for each pattern of paths. The default is UTF-8."""

_VERSION_CONTROL = frozenset({".git", ".hg", ".svn"})
# Other people's text, legal text, and files that programs read.
_NOT_CONTENT = re.compile(
    r"""\..* | node_modules | __MACOSX | ~\$.*
      | (?:.*\.)?(?:licen[cs]e|copying|ofl)(?:-(?:mit|apache|bsd|gpl).*)?\.(?:txt|md|markdown|rst)
      | (?:robots|humans|security|(?:app-)?ads|cmakelists|constraints|requirements.*)\.txt""",
    re.IGNORECASE | re.VERBOSE,
)


class Entry(NamedTuple):
    """A file, folder or link. `name` is its POSIX path from the input folder."""

    path: Path
    name: str
    format: FileFormat | None = None
    """None if it is not to be read."""


@dataclass(frozen=True)
class ReadSettings:
    text_field: str = "text"
    id_field: str = "id"
    encoding: Encoding = "utf-8"

    def __post_init__(self) -> None:
        for name in self._encodings.values():
            try:
                "".encode(name)
            except LookupError:
                raise WardError(
                    f"{name!r} is not an encoding. Try utf-8, cp1252 or utf-16."
                ) from None

    @property
    def _encodings(self) -> Mapping[str, str]:
        return {"*": self.encoding} if isinstance(self.encoding, str) else self.encoding

    def file(self, entry: Entry) -> InputFile:
        named = [e for pattern, e in self._encodings.items() if path_matches(entry.name, pattern)]
        encoding = codecs.lookup(named[-1] if named else "utf-8").name.removesuffix("-sig")
        if encoding == "utf-16":
            # That codec would write the file back in this machine's byte order.
            with entry.path.open("rb") as file:
                encoding += "-be" if file.read(2) == codecs.BOM_UTF16_BE else "-le"
        # A file's name need not be valid Unicode, but an id must be.
        name = entry.name.encode(errors="backslashreplace").decode()
        return InputFile(entry.path, name, self.text_field, self.id_field, encoding)


def _warn(error: UnreadableError) -> None:
    warnings.warn(f"Passed over: {error}", stacklevel=3)


def read_documents(
    path: str | os.PathLike[str],
    *,
    text_field: str = "text",
    id_field: str = "id",
    encoding: Encoding = "utf-8",
    exclude: Sequence[str] = (),
    unreadable: Callable[[UnreadableError], None] = _warn,
) -> Iterator[Document]:
    """The documents in a file, or in a folder and its subfolders in order of name.

    Files that match an `exclude` pattern are not read. The fault of each file in a folder that
    cannot be read goes to `unreadable`, at the end, and the other files are read.
    """
    root, settings = Path(path), ReadSettings(text_field, id_field, encoding)
    faults: list[UnreadableError] = []
    found = False
    with reporting_os_errors():
        for entry in list_entries(root, exclude):
            if entry.format:
                try:
                    file = settings.file(entry)
                    for part in entry.format.read(file):
                        if isinstance(part, EmbeddedText):
                            yield as_document(part, file)
                            found = True
                except UnreadableError as error:
                    faults.append(error)
    if not found or (faults and not root.is_dir()):
        raise no_documents(root, faults)
    for fault in faults:
        if not isinstance(fault, NoTextFieldError):
            unreadable(fault)


def check_text(part: EmbeddedText, file: InputFile) -> None:
    if len(part.text) > MAX_CHARACTERS:
        raise UnreadableError(
            f"{_place(part, file)}: a document may have at most {MAX_CHARACTERS:,} characters. "
            "Split it into smaller documents."
        )
    if any(well_formed(each) != each for each in (part.text, part.id, part.source)):
        raise file.wrong_encoding()


def as_document(part: EmbeddedText, file: InputFile) -> Document:
    check_text(part, file)
    id = part.id.strip() or _place(part, file)
    format = part.format or guess_format(part.text)
    return new_document(id, part.text, format, part.source.strip() or id, part.fields)


def _place(part: EmbeddedText, file: InputFile) -> str:
    return file.name if part.place is None else f"{file.name}:{part.place}"


def no_documents(root: Path, faults: list[UnreadableError]) -> WardError:
    if faults:
        return min(faults, key=lambda fault: isinstance(fault, NoTextFieldError))
    kinds = f" Documents are files that end in {', '.join(SUFFIXES)}." if root.is_dir() else ""
    return WardError(f"There are no documents in {root}.{kinds}")


def list_entries(root: Path, exclude: Sequence[str] = ()) -> Iterator[Entry]:
    """A file alone, or everything in a folder with parents first. Links are not followed."""
    if not root.exists():
        raise WardError(f"{root} does not exist. Check the path.")
    if not root.is_dir():
        if not root.is_file() or not (format := format_of(root)):
            raise WardError(
                f"Cannot read {root}. Give a folder, or a file that ends in {', '.join(SUFFIXES)}. "
                "An .xml file must be a feed or a WordPress export."
            )
        yield Entry(root, root.name, format)
        return
    pending = _children(Entry(root, ""), True)
    while pending:
        path, name, allowed = pending.pop()
        is_link = path.is_symlink()
        if path.is_dir() and not is_link:
            yield Entry(path, name)
            pending += _children(Entry(path, name + "/"), allowed)
        elif is_link or path.is_file():
            is_read = allowed and not is_link and not any(path_matches(name, p) for p in exclude)
            yield Entry(path, name, format_of(path) if is_read else None)


def _children(folder: Entry, allowed: bool) -> list[tuple[Path, str, bool]]:
    return [
        (folder.path / name, folder.name + name, allowed and not _NOT_CONTENT.fullmatch(name))
        for name in sorted((path.name for path in folder.path.iterdir()), reverse=True)
        if name not in _VERSION_CONTROL
    ]


@contextmanager
def reporting_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WardError(
            f"Cannot use {error.filename or 'a file'}: {error.strerror or error}. "
            "Check the path, its permissions and the free space."
        ) from error
