"""What a store's reader hands over, and what a scan receives."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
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
    """A `number` of things left out for one `reason`, with the names of some `examples`.

    `incomplete` means that they may hold indexed text.
    """

    reason: str
    examples: tuple[str, ...] = ()
    incomplete: bool = True
    number: int = 1

    def __str__(self) -> str:
        more = ", ..." if self.number > len(self.examples) else ""
        examples = f" ({', '.join(self.examples)}{more})" if self.examples else ""
        return f"{self.reason}: {self.number}{examples}"


class Fields(NamedTuple):
    """Names of a record's fields. None means the usual names; a dot reaches into an object.

    `encoding` is that of text files, if the user named one.
    """

    text: str | None = None
    id: str | None = None
    source: str | None = None
    metadata: str | None = None
    encoding: str | None = None

    def over(self, defaults: "Fields") -> "Fields":
        return Fields(*(mine or default for mine, default in zip(self, defaults, strict=True)))


class Row(NamedTuple):
    """A stored record. `id` is the store's own key; `place` stands in if there is no id at all.

    `handle` is whatever else the collection's editor needs to find the row again.
    """

    record: Mapping[str, Any]
    id: object = None
    place: object = None
    handle: Any = None


class Editor(ABC):
    """Changes one collection. Making one must change nothing, since a scan makes them too."""

    form = "rows"
    """Names the shape of what `export` yields, where one kind of store has several editors."""
    keeps_ids = True
    """False if the store gives a restored row a new id."""

    def check(self) -> None:  # noqa: B027 (optional)
        """Raise WardError if the collection cannot be edited. A dry run calls this alone."""

    @abstractmethod
    def export(self, rows: Sequence[Row]) -> Iterable[Any]:
        """For each of `rows`, in order, all that `restore` needs, vectors included."""

    @abstractmethod
    def delete(self, rows: Sequence[Row]) -> None:
        """Delete `rows`, of which there is at least one."""

    @abstractmethod
    def restore(self, saved: Sequence[Any]) -> None:
        """Put back what `export` yielded. None of it is in the store."""

    def close(self) -> None:  # noqa: B027 (optional)
        """Let go of whatever the other methods opened."""


@dataclass(frozen=True)
class Collection:
    """A table of records, with its `name` if it has one. Each call of `rows` starts from the top.

    `count` is the number of records, if that is cheap to know. `fields` are the store's own field
    names, and `aliases` other names by which a user may choose it. Without an `editor` it can be
    scanned, but chunks cannot be removed from it.
    """

    name: str | None
    rows: Callable[[], Iterable[Row | Chunk | Skip]]
    count: int | None = None
    fields: Fields = Fields()  # noqa: RUF009 (immutable)
    aliases: tuple[str, ...] = ()
    editor: Editor | None = None


@dataclass(frozen=True)
class Store:
    """A recognised store of some `kind`, with its `collections`.

    `name` is shown in reports where there is no path. `files` are the other files and folders that
    belong to it. It is `repeatable` if it can be read more than once. With `source_is_id`, a
    record that names no source is a document of its own.
    """

    kind: str
    collections: Sequence[Collection]
    name: str | None = None
    files: Sequence[Path] = ()
    repeatable: bool = True
    source_is_id: bool = False


Opener = Callable[[Any, Fields], Store | None]


@contextmanager
def explaining(failure: str, advice: str) -> Iterator[None]:
    """Turn whatever a store's library raises into a WardError that shows no secret."""
    try:
        yield
    except WardError:
        raise
    except Exception as error:
        cause = summarise(str(error))
        shown = None if MASK in cause else error  # a traceback would show what was masked
        raise WardError(f"{failure} ({type(error).__name__}: {cause}). {advice}") from shown


def reading(name: object) -> AbstractContextManager[None]:
    return explaining(f"Cannot read {name}", "Check that it is complete and that you may read it.")
