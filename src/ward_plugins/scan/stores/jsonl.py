"""One JSON object a line, plain or gzipped."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Collection, Fields, Row, Skip, Store
from ward_plugins.scan.stores.records import parse_json
from ward_plugins.scan.stores.rewriting import LineEditor

MAX_LINE = 64 << 20


def open_jsonl(path: Path, fields: Fields) -> Store | None:
    name = path.name
    if not name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")) or path.is_dir():
        return None

    def rows() -> Iterator[Row | Skip]:
        with _open(path, "rb") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), b""), 1):
                place = f"{name}:{number}"
                if number == 1 and line.startswith((b"\xff\xfe", b"\xfe\xff")):
                    raise WardError(f"{path} is UTF-16. Save it as UTF-8.")
                if len(line) > MAX_LINE:
                    raise WardError(
                        f"{path}, line {number} is over {MAX_LINE >> 20} MiB. "
                        "Put one record on each line, and split a larger one."
                    )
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
                    yield Row(record, None, place, number)
                elif number == 1 and line.lstrip(b"\xef\xbb\xbf \t").startswith(b"["):
                    raise WardError(f"{path} holds a JSON array. Save it with one object a line.")
                elif b"}\r{" in line:
                    raise WardError(f"{path} ends its lines with CR alone. Save it with LF.")
                else:
                    yield Skip("lines that are not one JSON object", (place,))

    return Store("jsonl", [Collection(None, rows, editor=_LineEditor(path))], source_is_id=True)


def _open(path: Path, mode: str) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.open(path, mode))
    return path.open(mode, 1 << 20)


class _LineEditor(LineEditor):
    def records(self) -> Iterator[tuple[object, str]]:
        with _open(self.files[0], "rb") as file:
            for number, line in enumerate(file, 1):
                yield number, line.decode(errors="surrogateescape")

    def create(self, path: Path) -> IO[bytes]:
        return _open(path, "wb")
