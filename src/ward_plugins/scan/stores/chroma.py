"""Chroma. A folder is read with SQLite, because Chroma's client rewrites what it opens."""

import os
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ward_plugins.errors import require_extra
from ward_plugins.scan.stores.addresses import ServerAddress, server_address
from ward_plugins.scan.stores.base import (
    PAGE,
    Collection,
    Editor,
    Fields,
    Row,
    Skip,
    Store,
    explaining,
)
from ward_plugins.scan.stores.editing import pages
from ward_plugins.scan.stores.objects import ancestry
from ward_plugins.scan.stores.sqlite import Database, side_files

REQUEST_ROWS = 300  # the most that Chroma's hosted service allows in one request
NEWEST_SCHEMA = 6  # of the tables that hold the text, as of chromadb 1.5
_COLUMNS = ("embeddings", "documents", "metadatas", "uris")
_SCHEMA = "SELECT max(version) FROM migrations WHERE dir = 'metadb'"
UUID_GLOB = "-".join("[0-9a-f]" * length for length in (8, 4, 4, 4, 12))
_SEGMENTS = """
    SELECT c.name, s.id, (SELECT count(*) FROM embeddings WHERE segment_id = s.id)
    FROM collections c JOIN segments s ON s.collection = c.id AND s.scope = 'METADATA'
    ORDER BY c.name
"""
_PAGE = """
    SELECT e.embedding_id, m.key, coalesce(m.string_value, m.int_value, m.float_value)
    FROM embeddings e LEFT JOIN embedding_metadata m ON m.id = e.id
    WHERE e.id IN ({}) ORDER BY e.id
"""


def open_chroma(path: Path, fields: Fields) -> Store | None:
    if path.name != "chroma.sqlite3":
        return None
    database = Database(path)
    with database.connect() as connection:
        segments = connection.execute(_SEGMENTS).fetchall()
        (schema,) = connection.execute(_SCHEMA).fetchone()
    collections = [
        Collection(
            name,
            partial(_rows, database, segment, schema),
            count if schema <= NEWEST_SCHEMA else None,
            editor=_FolderEditor(path.parent, name),
        )
        for name, segment, count in segments
    ]
    return Store(
        "chroma",
        collections,
        files=[*side_files(path), *filter(_holds_vectors, path.parent.glob(f"{UUID_GLOB}/"))],
    )


def _holds_vectors(folder: Path) -> bool:
    return all(file.suffix in (".bin", ".pickle") for file in folder.iterdir())


def _rows(database: Database, segment: str, schema: int) -> Iterator[Row | Skip]:
    if schema > NEWEST_SCHEMA:
        yield Skip(
            f"whatever Chroma's schema {schema} keeps elsewhere than schema {NEWEST_SCHEMA} did; "
            "upgrade ward-plugins, or scan a Chroma client from Python"
        )
    with database.connect() as connection:
        listing = "SELECT id FROM embeddings WHERE segment_id = ? ORDER BY id"
        numbers = array("q", (number for (number,) in connection.execute(listing, (segment,))))
        # Each page is a transaction of its own, so a writer never waits for the whole scan.
        for start in range(0, len(numbers), PAGE):
            query = _PAGE.format(",".join(map(str, numbers[start : start + PAGE])))
            page: dict[str, dict[Any, Any]] = {}
            for chunk_id, key, value in connection.execute(query).fetchall():
                page.setdefault(chunk_id, {})[key] = value
            for chunk_id, metadata in page.items():
                metadata.pop(None, None)  # the join's filler for a chunk with no metadata
                yield _row(chunk_id, metadata.pop("chroma:document", None), metadata)


def _row(chunk_id: str, text: str | None, metadata: Mapping[str, Any]) -> Row:
    return Row(metadata if text is None else {"text": text, "metadata": metadata}, chunk_id)


def open_chroma_server(target: Any, fields: Fields) -> Store | None:
    """A chroma+http(s):// URL, a client or one collection."""
    classes = ancestry(target)
    if "chromadb.Collection" in classes:
        return live_chroma(target)
    if "chromadb.ClientAPI" in classes:
        client, name = target, "Chroma client"
    elif address := server_address(target, "chroma"):
        client, name = _connect(address), address.name
    else:
        return None
    collections: list[Any] = []
    while page := client.list_collections(limit=100, offset=len(collections)):
        collections += page
    return Store("chroma", [_live(c) for c in sorted(collections, key=lambda c: c.name)], name)


def _connect(address: ServerAddress) -> Any:
    require_extra("chroma", "chromadb")
    import chromadb

    *tenant, database = address.path or [chromadb.DEFAULT_DATABASE]
    token = address.password or os.environ.get("CHROMA_API_KEY")
    return chromadb.HttpClient(
        address.url,
        headers={"x-chroma-token": token} if token else None,
        settings=chromadb.Settings(anonymized_telemetry=False),
        tenant=tenant[0] if tenant else chromadb.DEFAULT_TENANT,
        database=database,
    )


def live_chroma(collection: Any) -> Store:
    """A `chromadb.Collection`, local or on a server."""
    return Store("chroma", [_live(collection)], name=f"Chroma collection {collection.name}")


def _live(collection: Any) -> Collection:
    def rows() -> Iterator[Row]:
        for ids in _listed_ids(collection):
            for some in pages(ids, REQUEST_ROWS):
                page = collection.get(some, include=["documents", "metadatas"], limit=len(some))
                for key, text, metadata in zip(
                    page["ids"], page["documents"], page["metadatas"], strict=True
                ):
                    yield _row(key, text, metadata or {})

    return Collection(collection.name, rows, collection.count(), editor=_LiveEditor(collection))


def _listed_ids(collection: Any) -> Iterator[list[str]]:
    """Paging by offset costs time in proportion to the offset, so pages are large if allowed."""
    offset, limit = 0, 100 * REQUEST_ROWS
    while True:
        try:
            ids = collection.get(include=[], limit=limit, offset=offset)["ids"]
        except Exception:  # the client has several classes for a refusal, and a bare Exception
            if limit == REQUEST_ROWS:
                raise
            limit = REQUEST_ROWS
            continue
        if not ids:
            return
        offset += len(ids)
        yield ids


class _ChromaEditor(Editor):
    _collection: Any

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for ids in pages([row.id for row in rows], REQUEST_ROWS):
            page = self._collection.get(ids, include=list(_COLUMNS), limit=len(ids))
            positions = {key: at for at, key in enumerate(page["ids"])}
            for key in ids:
                yield {name: page[name][positions[key]] for name in ("ids", *_COLUMNS)}

    def delete(self, rows: Sequence[Row]) -> None:
        for ids in pages([row.id for row in rows], REQUEST_ROWS):
            self._collection.delete(ids)

    def restore(self, saved: Sequence[Any]) -> None:
        for page in pages(saved, REQUEST_ROWS):
            self._collection.add(**{name: [each[name] for each in page] for name in page[0]})


class _LiveEditor(_ChromaEditor):
    def __init__(self, collection: Any) -> None:
        self._collection = collection


class _FolderEditor(_ChromaEditor):
    """The vectors are in Chroma's own binary files, so editing takes its client."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder, self._name = folder, name
        self._client: Any = None

    def check(self) -> None:
        require_extra("chroma", "chromadb")

    @cached_property
    def _collection(self) -> Any:
        import chromadb

        # By default the client upgrades the folder, which an older application could not open.
        settings = chromadb.Settings(anonymized_telemetry=False, migrations="validate")
        advice = "Use the version of chromadb that wrote it, or pass the live store from Python."
        with explaining(f"Chroma cannot open {self._folder} as it is", advice):
            self._client = chromadb.PersistentClient(str(self._folder), settings)
        return self._client.get_collection(self._name, embedding_function=None)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
