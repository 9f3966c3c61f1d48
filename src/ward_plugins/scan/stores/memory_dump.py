"""The file that LangChain's InMemoryVectorStore.dump writes, under any name."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ward_plugins.scan.stores.base import Collection, Fields, Row, Store
from ward_plugins.scan.stores.json_stream import head, json_stream
from ward_plugins.scan.stores.rewriting import FileEditor

_STRING = rb'"(?:[^"\\]|\\.)*"'
_START = re.compile(rb'\{\s*(%s)\s*:\s*\{\s*"id"\s*:\s*\1\s*,\s*"vector"' % _STRING)
_ANY_ORDER = re.compile(rb'\{\s*%s\s*:\s*\{\s*"(?:id|vector|text|metadata)"' % _STRING)


def open_memory_dump(path: Path, fields: Fields) -> Store | None:
    if not path.is_file():
        return None
    start = head(path)
    # Under a name that says JSON, allow for a tool having sorted the keys.
    if not (_START.match(start) or (path.suffix == ".json" and _ANY_ORDER.match(start))):
        return None
    with json_stream(path) as stream:
        _, first = next(stream.items())
    if not {"text", "vector"} <= first.keys():
        return None
    return memory_dump(path)


def memory_dump(path: Path) -> Store:
    def rows() -> Iterator[Row]:
        with json_stream(path) as stream:
            for key, record in stream.items():
                yield Row(record, key)
            if stream.peek():
                raise ValueError("more follows the first JSON object")

    return Store("langchain-memory", [Collection(None, rows, editor=_DumpEditor(path))])


class _DumpEditor(FileEditor):
    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        return ([row.id, row.record] for row in rows)

    def delete(self, rows: Sequence[Row]) -> None:
        doomed = {row.id for row in rows}
        self._write(entry for entry in self._entries() if entry[0] not in doomed)

    def restore(self, saved: Sequence[Any]) -> None:
        self._write(chain(self._entries(), saved))

    def _entries(self) -> Iterator[tuple[str, Any]]:
        with json_stream(self.files[0]) as stream:
            yield from stream.items()

    def _write(self, entries: Iterable[tuple[str, Any]]) -> None:
        with self.rewriting() as draft, (draft / self.files[0].name).open("w") as file:
            file.write("{")
            for number, (key, record) in enumerate(entries):
                file.write(f"{',' if number else ''}\n{json.dumps(key)}: {json.dumps(record)}")
            file.write("}")
