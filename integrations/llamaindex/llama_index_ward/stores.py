"""Open a live LlamaIndex index or vector store for a scan or a removal.

Stores are known by the names of their classes, so none of their packages need be installed.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Collection, Editor, Fields, Row, Skip, Store
from ward_plugins.scan.stores.arrow import live_lance
from ward_plugins.scan.stores.chroma import live_chroma
from ward_plugins.scan.stores.milvus import live_milvus
from ward_plugins.scan.stores.node_tables import CANNOT_EDIT, NodeTables
from ward_plugins.scan.stores.objects import ancestry, as_record
from ward_plugins.scan.stores.opensearch import live_opensearch
from ward_plugins.scan.stores.postgres import postgres_store
from ward_plugins.scan.stores.qdrant import live_qdrant


def open_store(index: Any, fields: Fields) -> Store | None:
    classes = ancestry(index)
    if "llama_index.VectorStoreIndex" in classes and index.vector_store.stores_text:
        return _vector_store(index.vector_store, fields)
    if "llama_index.BaseIndex" in classes:
        return _docstore(index)
    if "llama_index.BasePydanticVectorStore" in classes:
        return _vector_store(index, fields)
    return None


def _vector_store(store: Any, fields: Fields) -> Store | None:
    classes = ancestry(store)
    if not store.stores_text:
        raise WardError(
            f"A {type(store).__name__} holds no text. Scan the index that uses it, or that "
            "index's persist folder: the text is in the docstore."
        )
    if "llama_index.ChromaVectorStore" in classes:
        return live_chroma(store.client)
    if "llama_index.QdrantVectorStore" in classes:
        return live_qdrant(store.client, store.collection_name, Fields(text=store.text_key))
    if "llama_index.LanceDBVectorStore" in classes:
        if store._table is None:
            raise WardError("This LanceDB store has no table yet. Check its uri and table_name.")
        return live_lance(store._table, fields, Fields(text=store.text_key))
    if "llama_index.MilvusVectorStore" in classes:
        return live_milvus(store.client, store.collection_name, Fields(text=store.text_key))
    if "llama_index.OpensearchVectorStore" in classes:
        client = store.client
        return live_opensearch(client._os_client, client._index, Fields(text=client._text_field))
    if "llama_index.PGVectorStore" in classes:
        url = store._engine.url if store._engine else store.connection_string
        table = f"data_{store.table_name}"
        return postgres_store(url, fields, schema=store.schema_name, table=table)
    return None


def _docstore(index: Any) -> Store:
    def rows() -> Iterator[Row | Skip]:
        for key in _indexed_ids(index):
            if (node := index.docstore.get_document(key, raise_error=False)) is None:
                yield Skip("indexed nodes whose text is not in the docstore", (key,))
            else:
                yield Row(as_record(node), key)

    part = Collection(None, rows, editor=_IndexEditor(index))
    return Store("llamaindex", [part], name=type(index).__name__)


def _indexed_ids(index: Any) -> list[str]:
    classes = ancestry(index)
    if "llama_index.SummaryIndex" in classes:
        return list(index.index_struct.nodes)
    if "llama_index.VectorStoreIndex" not in classes:
        nodes = index.docstore.docs.items()
        return [key for key, node in nodes if "llama_index.Document" not in ancestry(node)]
    # Deleting nodes updates the vector store but not the index's own list, so the store decides.
    store = index.vector_store
    if "llama_index.SimpleVectorStore" in ancestry(store):
        return list(store.data.embedding_dict)
    if "llama_index.FaissMapVectorStore" in ancestry(store):
        return list(store._node_id_to_faiss_id_map)
    return list(dict.fromkeys(index.index_struct.nodes_dict.values()))


class _IndexEditor(Editor):
    def __init__(self, index: Any) -> None:
        self._index = index

    @cached_property
    def _tables(self) -> NodeTables:
        index, tables = self._index, NodeTables()
        if "llama_index.SimpleDocumentStore" not in ancestry(index.docstore):
            raise WardError(CANNOT_EDIT.format("its docstore is in another database"))
        if len(index.storage_context.index_store.index_structs()) > 1:
            raise WardError(
                "Other indexes share this one's docstore, and would be left with missing nodes. "
                "Persist the storage context, then scan and edit that folder."
            )
        tables.add_docstore(
            index.docstore._kvstore._collections_mappings, index.docstore._namespace
        )
        struct = vars(index.index_struct)
        tables.add_index(index.index_struct.get_type().value, struct)
        if "nodes_dict" not in struct:
            return tables
        store = index.vector_store
        classes = ancestry(store)
        if "llama_index.SimpleVectorStore" in classes:
            tables.add_vectors("default__vector_store.json", vars(store.data))
        elif "llama_index.FaissMapVectorStore" in classes:
            id_map = store._node_id_to_faiss_id_map, store._faiss_id_to_node_id_map
            tables.add_faiss(store.client, struct, id_map)
        elif "llama_index.FaissVectorStore" in classes:
            tables.add_faiss(store.client, struct)
        else:
            raise WardError(CANNOT_EDIT.format(f"its vectors are in a {type(store).__name__}"))
        return tables

    def check(self) -> None:
        _ = self._tables

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        return self._tables.export(rows)

    def delete(self, rows: Sequence[Row]) -> None:
        self._tables.delete(rows)
        self._index.storage_context.index_store.add_index_struct(self._index.index_struct)

    def restore(self, saved: Sequence[Any]) -> None:
        self._tables.restore(saved)
        self._index.storage_context.index_store.add_index_struct(self._index.index_struct)
