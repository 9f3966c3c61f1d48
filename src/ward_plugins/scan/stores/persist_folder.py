"""A LlamaIndex persist folder, with its own vector store or with FAISS."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Collection, Fields, Row, Skip, Store
from ward_plugins.scan.stores.json_stream import head, section
from ward_plugins.scan.stores.node_tables import PersistFolderEditor
from ward_plugins.scan.stores.records import node_record, parse_json

WHOLE_DOCUMENT = "4"
VECTOR_INDEXES = ("vector_store", "multimodal_vector_store")
SIDE_FILES = ("index_store.json", "graph_store.json", "property_graph_store.json", "id_map.json")


class TextElsewhereError(WardError):
    """The folder is in order, but its `store` is empty or an external one has the text."""

    def __init__(self, folder: Path, store: Store) -> None:
        super().__init__(
            f"The LlamaIndex docstore in {folder} holds no chunks. Either the index is empty, or "
            "its text is in an external vector store such as Chroma, Qdrant, LanceDB or pgvector: "
            "scan that store's folder or URL instead."
        )
        self.folder = folder
        self.store = store


def open_persist_folder(path: Path, fields: Fields) -> Store | None:
    if path.name != "docstore.json":
        return None
    folder = path.parent
    vector_files = sorted(folder.glob("*vector_store.json"))
    files = [*vector_files, *(folder / name for name in SIDE_FILES)]

    @cache
    def indexed() -> tuple[set[str], bool, bool]:
        return _indexed_ids(folder, vector_files)

    def rows() -> Iterator[Row | Skip]:
        ids, every_node, external = indexed()
        yield from _docstore_rows(section(path, "docstore/data"), ids, every_node)
        if external:
            yield Skip("indexes that are empty or keep their text in an external vector store")

    edited = (path, *vector_files, folder / "index_store.json", folder / "id_map.json")
    part = Collection(None, rows, editor=PersistFolderEditor(*edited))
    store = Store("llamaindex", [part], files=files)
    if next(section(path, "docstore/data"), None) is None:
        raise TextElsewhereError(folder, store)
    return store


def _docstore_rows(
    entries: Iterable[tuple[str, Mapping[str, Any]]], ids: set[str], every_node: bool
) -> Iterator[Row | Skip]:
    """The entries that a query can reach: those in `ids`, and with `every_node` all chunks."""
    missing = set(ids)
    for key, entry in entries:
        missing.discard(key)
        whole = entry["__type__"] == WHOLE_DOCUMENT
        if key in ids or (every_node and not whole):
            node = entry["__data__"]
            record = dict(node_record(parse_json(node) if isinstance(node, str) else node))
            if whole:
                record["ref_doc_id"] = record["ref_doc_id"] or key
            yield Row(record, key)
        elif whole:
            yield Skip("whole documents, whose chunks are stored apart", (key,), incomplete=False)
        else:
            yield Skip("nodes that were deleted or are in no index", (key,), incomplete=False)
    if missing:
        reason = "indexed nodes whose text is not in the docstore"
        yield Skip(reason, tuple(sorted(missing)[:5]), number=len(missing))


def _indexed_ids(folder: Path, vector_files: list[Path]) -> tuple[set[str], bool, bool]:
    """Ids that are indexed; whether any other node may be; whether an index is held elsewhere."""
    ids: set[str] = set()
    # Deleting nodes updates the vector store but not the index's own list, so the store decides.
    # FAISS writes binary under the same name.
    store_decides = False
    for file in vector_files:
        if head(file).startswith(b"{"):
            ids.update(key for key, _ in section(file, "embedding_dict"))
            store_decides |= not file.name.startswith("image__")
    if (id_map := folder / "id_map.json").exists():  # FaissMapVectorStore
        ids.update(key for key, _ in section(id_map, "node_id_to_faiss_id_map"))
        store_decides = True

    index_store = folder / "index_store.json"
    indexes = list(section(index_store, "index_store/data")) if index_store.exists() else []
    every_node, external = not indexes and not ids, False
    for _, index in indexes:
        data = index["__data__"]
        data = parse_json(data) if isinstance(data, str) else data
        if index["__type__"] == "list":
            ids.update(data["nodes"])
        elif index["__type__"] not in VECTOR_INDEXES:
            every_node = True
        elif not data["nodes_dict"]:
            external = True
        elif not store_decides:
            ids.update(data["nodes_dict"].values())
    return ids, every_node, external
