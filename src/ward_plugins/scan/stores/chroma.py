"""Chroma. A folder is read with SQLite, because Chroma's client rewrites what it opens."""

from array import array
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ward_plugins.scan.stores.base import PAGE, Collection, Fields, Row, Store
from ward_plugins.scan.stores.sqlite import Database, side_files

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
    return Store(
        "chroma",
        [Collection(name, partial(_rows, database, id_), count) for name, id_, count in segments],
        files=[*side_files(path), *filter(_holds_vectors, path.parent.glob(f"{UUID_GLOB}/"))],
    )


def _holds_vectors(folder: Path) -> bool:
    return all(file.suffix in (".bin", ".pickle") for file in folder.iterdir())


def _rows(database: Database, segment: str) -> Iterator[Row]:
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


def live_chroma(collection: Any) -> Store:
    """A `chromadb.Collection`, local or on a server."""

    def rows() -> Iterator[Row]:
        # Paging by offset costs time in proportion to the offset, so only bare ids come that way.
        offset = 0
        while ids := collection.get(include=[], limit=30 * PAGE, offset=offset)["ids"]:
            offset += len(ids)
            for start in range(0, len(ids), PAGE):
                page = collection.get(ids[start : start + PAGE], include=["documents", "metadatas"])
                for key, text, metadata in zip(
                    page["ids"], page["documents"], page["metadatas"], strict=True
                ):
                    yield _row(key, text, metadata or {})

    part = Collection(collection.name, rows, collection.count())
    return Store("chroma", [part], name=f"Chroma collection {collection.name}")
