"""Qdrant: a local folder, read with SQLite past the client's lock, or a client."""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.base import PAGE, Collection, Editor, Fields, Row, Store
from ward_plugins.scan.stores.editing import pages
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.objects import ancestry
from ward_plugins.scan.stores.pickles import attributes, load_inert, plain
from ward_plugins.scan.stores.sqlite import Database

EDITED_POINTS = 100  # with their vectors, which count towards a server's limit on a request
_PAGE = "SELECT rowid, id, point FROM points WHERE rowid > ? ORDER BY rowid LIMIT ?"


def open_qdrant_folder(path: Path, fields: Fields) -> Store | None:
    if path.name != "meta.json" or b'"collections"' not in head(path):
        return None
    meta = json.loads(path.read_bytes())
    if not isinstance(meta, dict) or "aliases" not in meta:
        return None
    folders = {name: path.parent / "collection" / name for name in sorted(meta["collections"])}
    collections = []
    for name, folder in folders.items():
        database = Database(folder / "storage.sqlite")
        with database.connect() as connection:
            (count,) = connection.execute("SELECT count(*) FROM points").fetchone()
        aliases = tuple(alias for alias, target in meta["aliases"].items() if target == name)
        rows, editor = partial(_stored, database), _FolderEditor(path.parent, folder)
        collections.append(Collection(name, rows, count, aliases=aliases, editor=editor))
    files = [path.parent / "collection", path.parent / ".lock"]
    return Store("qdrant", collections, files=files)


def _stored(database: Database) -> Iterator[Row]:
    with database.connect() as connection:
        last = 0
        while page := connection.execute(_PAGE, (last, PAGE)).fetchall():
            last = page[-1][0]
            for _, key, pickled in page:
                point = attributes(load_inert(io.BytesIO(pickled)))
                yield Row(plain(point["payload"] or {}), plain(point["id"]), handle=key)


def open_qdrant_client(client: Any, fields: Fields) -> Store | None:
    classes = ancestry(client)
    if "qdrant_client.AsyncQdrantClient" in classes:
        return live_qdrant(None)
    if "qdrant_client.QdrantClient" not in classes:
        return None
    return live_qdrant(client)


def live_qdrant(client: Any, name: str | None = None, layout: Fields | None = None) -> Store:
    """One collection of a `QdrantClient`, or all of them."""
    if client is None:
        raise WardError("A scan needs a synchronous QdrantClient. Pass one for the same store.")
    names = [name] if name else sorted(c.name for c in client.get_collections().collections)
    aliases = [] if name else client.get_aliases().aliases
    # The local client holds everything in memory and sorts it for each page, so ask it seldom.
    local = "qdrant_client.QdrantLocal" in ancestry(getattr(client, "_client", None))

    def rows(name: str) -> Iterator[Row]:
        size = max(PAGE, client.count(name).count // 10) if local else PAGE
        offset = None
        while True:
            points, offset = client.scroll(
                name, limit=size, offset=offset, with_payload=True, with_vectors=False
            )
            yield from (Row(point.payload or {}, point.id) for point in points)
            if offset is None:
                return

    collections = [
        Collection(
            each,
            partial(rows, each),
            fields=layout or Fields(),
            aliases=tuple(a.alias_name for a in aliases if a.collection_name == each),
            editor=_ClientEditor(client, each),
        )
        for each in names
    ]
    return Store("qdrant", collections, f"Qdrant collection {name}" if name else "Qdrant client")


class _FolderEditor(Editor):
    """Edits the SQLite file, because the client would run the pickles in it."""

    form = "file"

    def __init__(self, root: Path, folder: Path) -> None:
        self._lock, self._file = root / ".lock", folder / "storage.sqlite"

    def check(self) -> None:
        require_extra("qdrant", "portalocker")

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        with self._transaction() as database:
            for row in rows:
                query = "SELECT id, point FROM points WHERE id = ?"
                yield list(database.execute(query, (row.handle,)).fetchone())

    def delete(self, rows: Sequence[Row]) -> None:
        with self._transaction() as database:
            database.execute("PRAGMA secure_delete = ON")
            database.executemany("DELETE FROM points WHERE id = ?", ((r.handle,) for r in rows))

    def restore(self, saved: Sequence[Any]) -> None:
        with self._transaction() as database:
            database.executemany("INSERT INTO points VALUES (?, ?)", saved)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        import portalocker

        try:  # the client's own lock: it holds every point in memory, and would not notice
            with (
                portalocker.Lock(self._lock, fail_when_locked=True),
                closing(sqlite3.connect(self._file)) as database,
                database,
            ):
                yield database
        except portalocker.LockException:
            raise WardError(
                f"A Qdrant client has {self._lock.parent} open. Close it, or pass that client to "
                "remove_chunks."
            ) from None


class _ClientEditor(Editor):
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for ids in pages([row.id for row in rows], EDITED_POINTS):
            points = self._client.retrieve(self._name, ids, with_payload=True, with_vectors=True)
            if any(point.shard_key is not None for point in points):
                raise WardError(
                    "Points with a shard key cannot be saved for undoing. Take a snapshot, and "
                    "delete the ids in report.chunk_ids() with the client."
                )
            saved = {p.id: p.model_dump(include={"id", "vector", "payload"}) for p in points}
            yield from (saved[key] for key in ids)

    def delete(self, rows: Sequence[Row]) -> None:
        for ids in pages([row.id for row in rows]):
            self._client.delete(self._name, list(ids), wait=True)

    def restore(self, saved: Sequence[Any]) -> None:
        from qdrant_client.models import PointStruct

        for page in pages(saved, EDITED_POINTS):
            self._client.upsert(self._name, [PointStruct(**each) for each in page], wait=True)
