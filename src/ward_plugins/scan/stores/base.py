"""What a store's reader hands over, and what a scan receives."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ward_plugins.connect.redaction import MASK, summarise
from ward_plugins.errors import WardError

PAGE = 1000  # rows fetched at a time


class Chunk(NamedTuple):
    """One retrievable piece of text."""

    id: str
    text: str
    source: str | None = None  # the id of the document that it was cut from
    location: str | None = None  # that document's URL or file path
    collection: str | None = None
    start: int | None = None  # its offset in the text that was split, if the splitter noted it


def text_digest(text: str) -> str:
    """What a report keeps of a chunk's text, so that removal notices a change. Fixed for good."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


class Skip(NamedTuple):
    """Things left out for one reason. `incomplete` means that they may hold indexed text."""

    reason: str
    examples: tuple[str, ...] = ()
    incomplete: bool = True
    number: int = 1

    def __str__(self) -> str:
        more = ", ..." if self.number > len(self.examples) else ""
        examples = f" ({', '.join(self.examples)}{more})" if self.examples else ""
        return f"{self.reason}: {self.number}{examples}"


class Fields(NamedTuple):
    """Names of a record's fields. None means the usual names; a dot reaches into an object."""

    text: str | None = None
    id: str | None = None
    source: str | None = None
    metadata: str | None = None

    def over(self, defaults: "Fields") -> "Fields":
        return Fields(*(mine or default for mine, default in zip(self, defaults, strict=True)))


class Row(NamedTuple):
    """A stored record. `id` is the store's own key; `place` stands in if there is no id at all."""

    record: Mapping[str, Any]
    id: object = None
    place: object = None


@dataclass(frozen=True)
class Collection:
    """A table of records. Each call of `rows` starts from the top."""

    name: str | None
    rows: Callable[[], Iterable[Row | Chunk | Skip]]
    count: int | None = None
    fields: Fields = Fields()  # noqa: RUF009 (immutable)
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Store:
    """A recognised store. `files` are the other files and folders that belong to it."""

    kind: str
    collections: Sequence[Collection]
    name: str | None = None
    files: Sequence[Path] = ()
    repeatable: bool = True
    source_is_id: bool = False  # a record that names no source is a document of its own


Opener = Callable[[Any, Fields], Store | None]


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn whatever a damaged store makes its library raise into a WardError."""
    try:
        yield
    except WardError:
        raise
    except Exception as error:
        cause = summarise(str(error))
        raise WardError(
            f"Cannot read {name} ({type(error).__name__}: {cause}). "
            "Check that it is complete and that you may read it."
        ) from (None if MASK in cause else error)  # a traceback would show what was masked
