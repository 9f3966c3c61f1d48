"""Qdrant: a local folder, read with SQLite past the client's lock, or a client."""

import io
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import PAGE, Collection, Fields, Row, Store
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.objects import ancestry
from ward_plugins.scan.stores.pickles import attributes, load_inert, plain
from ward_plugins.scan.stores.sqlite import Database

_PAGE = "SELECT rowid, point FROM points WHERE rowid > ? ORDER BY rowid LIMIT ?"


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
        collections.append(Collection(name, partial(_stored, database), count, aliases=aliases))
    files = [path.parent / "collection", path.parent / ".lock"]
    return Store("qdrant", collections, files=files)


def _stored(database: Database) -> Iterator[Row]:
    with database.connect() as connection:
        last = 0
        while page := connection.execute(_PAGE, (last, PAGE)).fetchall():
            last = page[-1][0]
            for _, pickled in page:
                point = attributes(load_inert(io.BytesIO(pickled)))
                yield Row(plain(point["payload"] or {}), plain(point["id"]))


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
        )
        for each in names
    ]
    return Store("qdrant", collections, f"Qdrant collection {name}" if name else "Qdrant client")
