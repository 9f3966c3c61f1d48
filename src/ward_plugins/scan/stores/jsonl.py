"""One JSON object a line, plain or gzipped."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Collection, Fields, Row, Skip, Store
from ward_plugins.scan.stores.records import parse_json


def open_jsonl(path: Path, fields: Fields) -> Store | None:
    name = path.name.lower()
    if not name.removesuffix(".gz").endswith((".jsonl", ".ndjson")) or path.is_dir():
        return None

    def rows() -> Iterator[Row | Skip]:
        with gzip.open(path) if name.endswith(".gz") else path.open("rb", 1 << 20) as file:
            if file.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff"):
                raise WardError(f"{path} is UTF-16. Save it as UTF-8.")
            for number, line in enumerate(file, 1):
                place = f"{path.name}:{number}"
                try:
                    record = parse_json(line)
                except UnicodeDecodeError:
                    yield Skip("lines that are not UTF-8", (place,))
                    continue
                except (ValueError, RecursionError):
                    if not line.removeprefix(b"\xef\xbb\xbf").strip():
                        continue
                    record = None
                if isinstance(record, dict):
                    yield Row(record, None, place)
                else:
                    yield Skip("lines that are not one JSON object", (place,))

    return Store("jsonl", [Collection(None, rows)], source_is_id=True)
