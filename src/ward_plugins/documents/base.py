"""The interface that every file format implements."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.passage import Format, PassageBuilder, Splice
from ward_plugins.errors import WardError

MAX_CHARACTERS = 10_000_000


class UnreadableError(WardError):
    """One file or document cannot be read or edited. The others are not affected."""


class NoTextFieldError(UnreadableError):
    """No record of a JSONL or CSV file has the text field."""


class WrongEncodingError(UnreadableError):
    """A file's bytes are not text in the encoding that was named for it."""


@dataclass(frozen=True)
class InputFile:
    """A file to read, and what the user said about it."""

    path: Path
    name: str
    """What ids and messages call it."""
    text_field: str = "text"
    id_field: str = "id"
    encoding: str = "utf-8"

    @contextmanager
    def open_text(self) -> Iterator[tuple[str, TextIO]]:
        """The byte order mark, if any, and the text after it, with line ends as they are.

        Bytes that are not in the encoding become lone surrogates, which no document may hold.
        So a file that holds no documents can be told from one that is in another encoding.
        """
        with self.path.open(encoding=self.encoding, errors="surrogateescape", newline="") as text:
            try:
                start = text.read(4)
                if "\0" in start:  # UTF-16 passes for valid text in most other encodings.
                    raise self.wrong_encoding()
                text.seek(0)
                yield text.read(1) if start.startswith("\ufeff") else "", text
            except UnicodeDecodeError:
                raise self.wrong_encoding() from None

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise UnreadableError(
                f"{self.encoding} has no {text[error.start]!r}, which an edit needs. Save the file "
                "as UTF-8."
            ) from None

    def wrong_encoding(self) -> WrongEncodingError:
        return WrongEncodingError(
            f"{self.name} is not {self.encoding.upper()} text. Save it again as UTF-8, or name its "
            "encoding with --encoding, such as cp1252 or utf-16."
        )


@dataclass(frozen=True, slots=True)
class EmbeddedText:
    """One document's text, how the file spells it, and how the file would spell a new text."""

    text: str
    spelling: str | bytes
    spell: Callable[[str], str | bytes]
    format: Format | None = None
    """The format of `text`. By default it is guessed."""
    place: int | None = None
    """Its line or item number, if the file can hold several documents."""
    id: str = ""
    source: str = ""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Whatever else the file says about it, such as `title`, `url` and `date`."""


class RecordWithoutText(NamedTuple):
    """Stands beside a record that lacks the text field, so that the user hears of it."""

    line: int


Part = str | bytes | EmbeddedText | RecordWithoutText


class Selectors(NamedTuple):
    """CSS selectors for the elements to mark, and for those to leave."""

    select: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()


class FileFormat:
    """A format. List an instance in `documents.formats`, and override what differs.

    `read` and `write` take a file apart and put it together. The other methods deal with the
    markup inside a document, so a format whose documents are HTML, say, needs none of them.
    """

    name: Format
    suffixes: tuple[str, ...] = ()
    media_types: tuple[str, ...] = ()
    is_markup = True
    """Whether documents can be written in it. If not, it only contains documents."""
    names_its_text = True
    """Whether text that a loader took from such a file is still in this format."""

    def claims(self, path: Path) -> bool:
        """Whether a file with one of `suffixes` is in this format."""
        return True

    def read(self, file: InputFile) -> Iterator[Part]:
        """The documents, and in between them all that must not change. Raises UnreadableError."""
        with file.open_text() as (mark, stream):
            text = stream.read(MAX_CHARACTERS + 1)
        yield mark
        yield EmbeddedText(text, text, str, self.name)

    def write(self, pieces: Iterable[str | bytes], file: InputFile, output: BinaryIO) -> None:
        """Write the parts that `read` gave, each document in its old or new spelling."""
        for piece in pieces:
            output.write(file.encode(piece) if isinstance(piece, str) else piece)

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        """Give `builder` the paragraphs from `start` on, which is after any front matter."""
        raise NotImplementedError

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        """Stretches of prose that are read, for audits and catalogues, but never marked."""
        return ()

    def escape(self, content: str, splice: Splice) -> str:
        """The splice's words, written so that they stay words."""
        return splice.words

    def check_edits(self, content: str, edited: str, splices: Sequence[Splice]) -> None:
        """Raise UnreadableError if the edits changed more than words."""

    def fields(self, content: str) -> Mapping[str, object]:
        """What a document says about itself outside front matter, such as its title."""
        return {}

    def labels(self, content: str) -> Iterable[str]:
        """The text of headings, links, code spans, defined terms and interface labels."""
        return ()
