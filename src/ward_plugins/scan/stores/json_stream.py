"""Walk the members of a JSON object that is too large to load.

Streaming parsers refuse the NaN that both frameworks write for a gap in metadata, so this feeds
the standard decoder one member at a time.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

BLOCK = 1 << 20
_SPACE = re.compile(r"[ \t\r\n]*")
_LONGEST_TOKEN = 32  # an error this near the end of the buffer may only mean a cut token
_decode = json.JSONDecoder().raw_decode


class JsonStream:
    """A cursor in a JSON file. After each key, take `value()` or go down with `keys()`."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._buffer = ""
        self._at = 0

    def keys(self) -> Iterator[str]:
        self._take("{")
        if self.peek() == "}":
            self._take("}")
            return
        while True:
            key = self.value()
            self._take(":")
            yield key
            if self._take(",}") == "}":
                return

    def items(self) -> Iterator[tuple[str, Any]]:
        for key in self.keys():
            yield key, self.value()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                near_end = len(self._buffer) - error.pos < _LONGEST_TOKEN
                if (near_end or error.msg.startswith("Unterminated")) and self._refill():
                    continue
                raise ValueError(f"invalid JSON: {error.msg}") from None
            if len(self._buffer) - end >= _LONGEST_TOKEN or not self._refill():
                self._at = end
                return value

    def skip(self) -> None:
        if self.peek() == "{":
            for _ in self.items():
                pass
        else:
            self.value()

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._buffer) or not self._refill():
                return self._buffer[self._at : self._at + 1]

    def _take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            raise ValueError(f"invalid JSON: unexpected {found or 'end of file'}")
        self._at += 1
        return found

    def _refill(self) -> bool:
        # Doubling keeps the time linear when one value spans many blocks.
        more = self._file.read(max(BLOCK, len(self._buffer) - self._at))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


@contextmanager
def json_stream(path: Path) -> Iterator[JsonStream]:
    with path.open(encoding="utf-8-sig") as file:
        yield JsonStream(file)


def section(path: Path, name: str) -> Iterator[tuple[str, Any]]:
    """The members of the object under the top-level key `name`."""
    with json_stream(path) as stream:
        for key in stream.keys():  # noqa: SIM118 (not a dict)
            if key == name:
                yield from stream.items()
                return
            stream.skip()


def head(path: Path, size: int = 4096) -> bytes:
    """The start of a file, past any byte order mark and spaces."""
    with path.open("rb") as file:
        return file.read(size).removeprefix(b"\xef\xbb\xbf").lstrip()
