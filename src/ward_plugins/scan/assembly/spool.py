"""An index's chunks on disk, so that a source's can be read together whatever order they came in.

Memory holds a few numbers per chunk.
"""

import io
import pickle
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from xxhash import xxh3_64_intdigest

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Chunk, text_digest

MAX_CHARACTERS = 1 << 18
_IN_MEMORY = 8 << 20
_PAGE = 128

# How a chunk is tied to a document. A chunk whose source is its own id may be a whole document
# or a piece of one, since JSONL's source falls back to the id.
SOURCED, SELF_NAMED, NAMELESS = range(3)


class Label(NamedTuple):
    id: str
    source: str | None
    location: str | None
    collection: str | None


class Records:
    """Byte strings, appended and then read by number. The file is private and has no name."""

    def __init__(self) -> None:
        # SpooledTemporaryFile does the same, at several times the cost per call.
        self._file: IO[bytes] = io.BytesIO()
        self.offsets = array("q", [0])

    def extend(self, records: Sequence[bytes]) -> None:
        data, size = b"".join(records), self.offsets.pop()
        self.offsets.extend(accumulate(map(len, records), initial=size))
        try:
            if size <= _IN_MEMORY < size + len(data):
                self._file.seek(0)
                data = self._file.read() + data
                # Unbuffered, since reads are short and scattered.
                self._file = TemporaryFile(buffering=0)  # noqa: SIM115 (see close)
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise WardError(
                f"Cannot write a temporary copy of the index's text: {error.strerror}. "
                "Set TMPDIR to a folder with room for it."
            ) from None

    def __getitem__(self, number: int) -> bytes:
        start = self.offsets[number]
        self._file.seek(start)
        return self._file.read(self.offsets[number + 1] - start)

    def close(self) -> None:
        self._file.close()


class Spool:
    """Parallel sequences with one row per chunk, or per slice of a very long one."""

    def __init__(self) -> None:
        self.texts, self._label_pages = Records(), Records()
        self.kinds = array("b")
        self.source_hashes, self.text_hashes, self.starts = array("q"), array("Q"), array("q")
        self.chunks = 0
        self._sliced: dict[int, str] = {}  # for each row that is a slice, its chunk's digest
        self._page = lru_cache(64)(lambda number: pickle.loads(self._label_pages[number]))

    def fill(
        self, chunks: Iterable[Chunk], advance: Callable[[int], None] = lambda _: None
    ) -> None:
        """Call this once."""
        rows, counted = self._rows(chunks), 0
        # A page at a time, so that the loops over rows run in C.
        while page := list(islice(rows, _PAGE)):
            ids, texts, sources, locations, collections, starts = zip(*page, strict=True)
            kinds = [
                NAMELESS if source is None else SELF_NAMED if source == id else SOURCED
                for id, source in zip(ids, sources, strict=True)
            ]
            hashes = list(map(hash, zip(collections, sources, strict=True)))
            if any(kinds):
                for place, kind in enumerate(kinds):
                    if kind and (digest := self._sliced.get(len(self.kinds) + place)):
                        kinds[place], hashes[place] = SOURCED, hash(digest)
                    elif kind:
                        hashes[place] = kind
            encoded = [text.encode("utf-8", "replace") for text in texts]
            self.texts.extend(encoded)
            self._label_pages.extend([pickle.dumps((ids, sources, locations, collections))])
            self.kinds.extend(kinds)
            self.source_hashes.extend(hashes)
            self.text_hashes.extend(map(xxh3_64_intdigest, encoded))
            self.starts.extend([s if s is not None and 0 <= s < 2**62 else -1 for s in starts])
            advance(self.chunks - counted)
            counted = self.chunks

    def _rows(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        row = 0
        for chunk in chunks:
            self.chunks += 1
            if len(chunk.text) <= MAX_CHARACTERS:
                row += 1
                yield chunk
                continue
            digest = text_digest(chunk.text)
            for start, text in _slices(chunk.text):
                self._sliced[row] = digest
                row += 1
                yield chunk._replace(text=text, start=start)

    def label(self, row: int) -> Label:
        page, place = divmod(row, _PAGE)
        return Label(*(column[place] for column in self._page(page)))

    def labels(self) -> Iterator[Label]:
        for page in range(len(self._label_pages.offsets) - 1):
            yield from map(Label, *self._page(page))

    def digest(self, row: int) -> str:
        return self._sliced.get(row) or text_digest(self.texts[row].decode())

    def close(self) -> None:
        self.texts.close()
        self._label_pages.close()


def _slices(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        end = start + MAX_CHARACTERS
        if end < len(text):
            end = max(text.rfind("\n\n", end - MAX_CHARACTERS // 2, end), 0) or end
        yield start, text[start:end]
        start = end
