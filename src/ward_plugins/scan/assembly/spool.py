"""An index's chunks on disk, so that a source's can be read together whatever order they came in.

Memory holds a few numbers per chunk.
"""

import io
import pickle
from array import array
from collections.abc import Callable, Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from xxhash import xxh3_64_intdigest

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Chunk, text_digest

MAX_CHARACTERS = 1 << 18
_IN_MEMORY = 8 << 20

# How a chunk is tied to a document. A chunk whose source is its own id may be a whole document
# or a piece of one, since JSONL's source falls back to the id.
SOURCED, SELF_NAMED, NAMELESS = range(3)


class Label(NamedTuple):
    id: str
    source: str | None
    location: str | None
    collection: str | None
    digest: str | None = None
    """Of the whole chunk, where the spool has it in slices."""


class Records:
    """Byte strings, appended and then read by number. The file is private and has no name."""

    def __init__(self) -> None:
        # SpooledTemporaryFile does the same, at several times the cost per call.
        self.file: IO[bytes] = io.BytesIO()
        self._size = 0
        self.offsets = array("q", [0])

    def append(self, data: bytes) -> None:
        try:
            if self._size <= _IN_MEMORY < self._size + len(data):
                memory, self.file = self.file, TemporaryFile()  # noqa: SIM115 (see close)
                memory.seek(0)
                self.file.write(memory.read())
            self._size += self.file.write(data)
            self.offsets.append(self._size)
        except OSError as error:
            raise WardError(
                f"Cannot write a temporary copy of the index's text: {error.strerror}. "
                "Set TMPDIR to a folder with room for it."
            ) from None

    def __getitem__(self, number: int) -> bytes:
        start = self.offsets[number]
        self.file.seek(start)
        return self.file.read(self.offsets[number + 1] - start)

    def close(self) -> None:
        self.file.close()


class Spool:
    """Parallel sequences with one entry per chunk, or per slice of a very long one."""

    def __init__(self) -> None:
        self.texts, self._labels = Records(), Records()
        self.kinds = array("b")
        self.source_hashes, self.text_hashes, self.starts = array("q"), array("Q"), array("q")
        self.chunks = 0

    def fill(
        self, chunks: Iterable[Chunk], advance: Callable[[int], None] = lambda _: None
    ) -> None:
        for chunk in chunks:
            self.add(chunk)
            if self.chunks % 1000 == 0:
                advance(1000)

    def add(self, chunk: Chunk) -> None:
        self.chunks += 1
        label = chunk.id, chunk.source, chunk.location, chunk.collection
        kind = NAMELESS if chunk.source is None else SOURCED
        if chunk.source == chunk.id:
            kind = SELF_NAMED
        source = hash((chunk.collection, chunk.source)) if kind == SOURCED else kind
        if len(chunk.text) <= MAX_CHARACTERS:
            self._append(chunk.text, pickle.dumps(label), kind, source, chunk.start)
            return
        if kind != SOURCED:
            source = hash((kind, self.chunks))
        sliced = pickle.dumps((*label, text_digest(chunk.text)))
        for start, text in _slices(chunk.text):
            self._append(text, sliced, SOURCED, source, start)

    def _append(self, text: str, label: bytes, kind: int, source: int, start: int | None) -> None:
        self.texts.append(data := text.encode(errors="replace"))
        self._labels.append(label)
        self.kinds.append(kind)
        self.source_hashes.append(source)
        self.text_hashes.append(xxh3_64_intdigest(data))
        self.starts.append(start if start is not None and 0 <= start < 2**62 else -1)

    def label(self, number: int) -> Label:
        return Label(*pickle.loads(self._labels[number]))

    def labels(self) -> Iterator[Label]:
        return map(self.label, range(len(self.kinds)))

    def digest(self, number: int) -> str:
        return self.label(number).digest or text_digest(self.texts[number].decode())

    def close(self) -> None:
        self.texts.close()
        self._labels.close()


def _slices(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        end = start + MAX_CHARACTERS
        if end < len(text):
            end = max(text.rfind("\n\n", end - MAX_CHARACTERS // 2, end), 0) or end
        yield start, text[start:end]
        start = end
