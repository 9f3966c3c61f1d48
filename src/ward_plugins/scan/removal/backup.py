"""The file of removed rows: a header, then one JSON object for each row."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ward_plugins.core.models import Frozen
from ward_plugins.errors import WardError
from ward_plugins.files import replacing
from ward_plugins.scan.stores.base import reading

FORMAT = "ward-removed-rows"


class BackupHeader(Frozen):
    format: Literal["ward-removed-rows"] = "ward-removed-rows"
    version: Literal[1] = 1
    report: str
    """A digest of the report, so that another one's rows are never mixed in or overwritten."""
    index: str
    options: dict[str, str]


class Identity(NamedTuple):
    """What a row is known by. `id` is None where ids shift as rows come and go."""

    id: str | None
    digest: str
    source: str | None
    location: str | None


class Origin(NamedTuple):
    """The collection that a row came from, and the form in which its editor saved it."""

    place: str
    name: str | None
    kind: str
    form: str


class SavedRow(Frozen):
    collection: str | None
    id: str
    """With `collection`, the chunk as the report names it."""
    sole: bool
    """No other row has this id, or will come to have it."""
    identity: Identity
    origin: Origin
    row: Any


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(100).startswith(b'{"format": "%s"' % FORMAT.encode())


def read_header(path: Path) -> BackupHeader:
    with reading(path), path.open("rb") as file:
        line = file.readline(1 << 20)
    try:
        return BackupHeader.model_validate_json(line)
    except ValueError:
        raise WardError(
            f"{path} is not a file of removed rows that this version of ward-plugins can read. "
            "Name another file, or upgrade."
        ) from None


def read_rows(path: Path) -> Iterator[SavedRow]:
    with path.open("rb") as file:
        file.readline()
        for number, line in enumerate(file, 2):
            try:
                yield SavedRow.model_validate(json.loads(line))
            except ValueError:
                raise WardError(f"{path}, line {number} is damaged. Use another copy.") from None


def write_backup(path: Path, header: BackupHeader, rows: Iterable[SavedRow]) -> None:
    """The file is whole and on disk before this returns, or else it is as it was."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(path, mode=0o600) as draft, draft.open("w", encoding="ascii") as file:
        file.write(json.dumps(dict(header)) + "\n")
        file.writelines(json.dumps(dict(row)) + "\n" for row in rows)
        file.flush()
        os.fsync(file.fileno())
    with suppress(OSError):  # Not every system can flush a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
