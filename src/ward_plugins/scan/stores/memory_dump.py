"""The file that LangChain's InMemoryVectorStore.dump writes, under any name."""

import re
from collections.abc import Iterator
from pathlib import Path

from ward_plugins.scan.stores.base import Collection, Fields, Row, Store
from ward_plugins.scan.stores.json_stream import head, json_stream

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

    def rows() -> Iterator[Row]:
        with json_stream(path) as stream:
            for key, record in stream.items():
                yield Row(record, key)
            if stream.peek():
                raise ValueError("more follows the first JSON object")

    return Store("langchain-memory", [Collection(None, rows)])
