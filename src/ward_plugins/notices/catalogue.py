"""The public file with the fingerprints of an owner's documents. Strangers write these.

It is a line of JSON, a sorted table of fingerprints, and a line of JSON for each document. Nothing
is compressed, so a small file cannot swell, and a scan maps the table without reading it in.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal, Self

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from ward_plugins.core.fingerprints import NUMBER_MASK
from ward_plugins.core.hashing import Ids
from ward_plugins.core.models import Frozen
from ward_plugins.errors import WardError
from ward_plugins.notices.notice import Line, first_problems, refuse_newer
from ward_plugins.owner.opening import PathLike

MAX_BYTES = 1 << 30
MAX_FIELD = 500
LEAST_MATCH = 4
"""Texts share fewer fingerprints than this, about 25 words, by chance."""
MAX_SHARING = 4
"""A fingerprint in more of a catalogue's documents than this is a footer or the like."""

_MAGIC = b'{"format":"ward-catalogue"'
_MAX_LINE = 8192
_SLICE = 1 << 17
_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_SUFFIXES = (".catalogue", ".catalog", ".cat", ".bin", ".gz", ".zip", ".bz2", ".xz", ".zst")


class CatalogueHeader(Frozen):
    format: Literal["ward-catalogue"] = "ward-catalogue"
    version: Literal[1] = 1
    owner: Line = Field(min_length=1, max_length=200)
    scan_key_sha256: str = Field(pattern="^[0-9a-f]{64}$")
    """Ties it to the notice that has this scan key."""
    documents: int = Field(ge=0, le=int(NUMBER_MASK))
    fingerprints: int = Field(ge=0)
    body_bytes: int = Field(ge=0)
    body_xxh128: str = Field(pattern="^[0-9a-f]{32}$")


class CataloguedDocument(Frozen):
    id: str = Field(max_length=MAX_FIELD)
    title: str | None = Field(None, max_length=MAX_FIELD)
    url: str | None = Field(None, max_length=MAX_FIELD)
    size: int = Field(ge=1)
    """How many distinct fingerprints its latest version has, boilerplate aside."""


@dataclass(frozen=True)
class Catalogue:
    """A file that has been checked. It holds nothing open, so a scan may have thousands."""

    path: Path
    origin: str
    header: CatalogueHeader

    @classmethod
    def load(cls, path: PathLike, origin: str | None = None) -> Self:
        """Check a file from end to end. `origin` names it in messages, in place of the path."""
        origin = origin or os.fspath(path)
        with _opening(Path(path), origin) as file:
            contents = CatalogueContents(file, origin)
        contents.check()
        return cls(Path(path).absolute(), origin, contents.header)

    def stamp(self) -> tuple[str, int]:
        """Changes when the file does."""
        return self.header.body_xxh128, self.path.stat().st_mtime_ns if self.path.exists() else 0

    def contents(self) -> "CatalogueContents":
        """Of the file as it is now. Its memory is given back when the result is let go."""
        with _opening(self.path, self.origin) as file:
            contents = CatalogueContents(file, self.origin)
        if contents.header != self.header:
            contents.check()
        return contents


class CatalogueContents:
    def __init__(self, file: BinaryIO, origin: str) -> None:
        self._origin = origin
        size = os.fstat(file.fileno()).st_size
        if size > MAX_BYTES:
            raise WardError(
                f"The catalogue {origin} is over {MAX_BYTES >> 20} MiB. Ask its owner to split it."
            )
        line = file.readline(_MAX_LINE)
        self.header = header = self._parse_header(line)
        table_end = 8 * header.fingerprints
        offsets_end = table_end + 4 * (header.documents + 1)
        if size != len(line) + header.body_bytes or header.body_bytes < offsets_end:
            raise self._damaged("its length is not the one that it states")
        self._body = np.asarray(np.memmap(file, np.uint8, "r", len(line)))
        self.table: Ids = self._body[:table_end].view("<u8")
        """Each fingerprint with its document's number in the low bits, in rising order."""
        self._offsets: NDArray[np.uint32] = self._body[table_end:offsets_end].view("<u4")
        self._lines = self._body[offsets_end:]

    def document(self, number: int) -> CataloguedDocument:
        start, end = self._offsets[number : number + 2].tolist()
        try:
            line = self._lines[start : min(end, start + _MAX_LINE)].tobytes()
            return CataloguedDocument.model_validate_json(line)
        except ValidationError as error:
            raise self._damaged(f"document {number}: {first_problems(error)}") from None

    def check(self) -> None:
        if xxhash.xxh3_128_hexdigest(self._body.data) != self.header.body_xxh128:
            raise self._damaged("its checksum is wrong")
        for start in range(0, len(self.table), _SLICE):
            part = self.table[start : start + _SLICE + 1]
            if (part[1:] <= part[:-1]).any():
                raise self._damaged("its fingerprints are out of order")
            if (part & NUMBER_MASK).max() >= self.header.documents:
                raise self._damaged("a fingerprint belongs to no document")

    def _parse_header(self, line: bytes) -> CatalogueHeader:
        if line.startswith(_COMPRESSED):
            raise WardError(
                f"{self._origin} is compressed, and a catalogue is never unpacked. "
                "Use the file as 'ward-key catalogue' wrote it."
            )
        if not line.startswith(_MAGIC):
            raise WardError(
                f"{self._origin} is not a catalogue. Owners make one with 'ward-key catalogue'. "
                "If it was one, it has been saved as text: fetch it again as a binary file."
            )
        try:
            content = json.loads(line)
            refuse_newer(content, self._origin)
            return CatalogueHeader.model_validate(content)
        except ValidationError as error:
            raise self._damaged(first_problems(error)) from None
        except (ValueError, RecursionError):
            raise self._damaged("its first line is not JSON") from None

    def _damaged(self, cause: str) -> WardError:
        return WardError(
            f"The catalogue {self._origin} is damaged: {cause}. Fetch it again as a binary file, "
            "or ask its owner for a new one."
        )


@contextmanager
def _opening(path: Path, origin: str) -> Iterator[BinaryIO]:
    if not path.is_file():
        raise WardError(f"There is no catalogue file {origin}. Check the path.")
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise WardError(f"Cannot read the catalogue {origin}: {error.strerror}.") from None


def is_meant_as_catalogue(path: Path) -> bool:
    """By its first bytes or, so that a damaged one is not passed over, by its name."""
    try:
        with _opening(path, path.name) as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                return True
    except WardError:
        pass
    suffix = path.suffix.lower()
    return suffix in _SUFFIXES or (suffix != ".json" and "catalog" in path.name.lower())


def scan_key_sha256(scan_key: bytes) -> str:
    return hashlib.sha256(scan_key).hexdigest()


def catalogue_bytes(
    owner: str, scan_key: bytes, table: Ids, documents: Sequence[CataloguedDocument]
) -> bytes:
    lines = [each.model_dump_json(exclude_none=True).encode() + b"\n" for each in documents]
    offsets = np.cumsum([0, *map(len, lines)]).astype("<u4")
    body = b"".join([table.astype("<u8").tobytes(), offsets.tobytes(), *lines])
    if len(body) + _MAX_LINE > MAX_BYTES:
        raise WardError(
            f"This catalogue would be over {MAX_BYTES >> 20} MiB, which providers refuse. "
            "Divide the documents between several."
        )
    try:
        header = CatalogueHeader(
            owner=owner,
            scan_key_sha256=scan_key_sha256(scan_key),
            documents=len(documents),
            fingerprints=len(table),
            body_bytes=len(body),
            body_xxh128=xxhash.xxh3_128_hexdigest(body),
        )
    except ValidationError as error:
        raise WardError(f"Cannot make this catalogue: {first_problems(error)}.") from None
    line = header.model_dump_json().encode()
    return line + b" " * (-(len(line) + 1) % 8) + b"\n" + body  # so that the table is aligned
