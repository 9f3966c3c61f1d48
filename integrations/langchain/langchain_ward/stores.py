"""Open a live LangChain vector store for a scan or a removal.

Stores are known by the names of their classes, so none of their packages need be installed.
LangChain has no public way to list a store's documents, hence the private attributes.
"""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from langchain_core.documents import Document

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Collection, Editor, Fields, Row, Skip, Store
from ward_plugins.scan.stores.arrow import live_lance
from ward_plugins.scan.stores.chroma import live_chroma
from ward_plugins.scan.stores.editing import Refusal
from ward_plugins.scan.stores.faiss import FaissEditor
from ward_plugins.scan.stores.milvus import live_milvus
from ward_plugins.scan.stores.objects import ancestry, as_record
from ward_plugins.scan.stores.opensearch import live_opensearch
from ward_plugins.scan.stores.postgres import SHARED_TABLE, postgres_store
from ward_plugins.scan.stores.qdrant import live_qdrant


def open_store(store: Any, fields: Fields) -> Store | None:
    if "langchain_core.VectorStoreRetriever" in ancestry(store):
        store = store.vectorstore
    if "langchain_core.VectorStore" not in ancestry(store):
        return None
    names = {cls.__name__ for cls in type(store).__mro__}
    if "InMemoryVectorStore" in names:
        return _in_memory(store)
    if "FAISS" in names:
        return _faiss(store)
    if "Chroma" in names:
        return live_chroma(store._collection)
    if names & {"QdrantVectorStore", "Qdrant"}:
        layout = Fields(text=store.content_payload_key, metadata=store.metadata_payload_key)
        return live_qdrant(store.client, store.collection_name, layout)
    if "LanceDB" in names:
        if (table := store.get_table()) is None:
            raise WardError("This LanceDB store has no table yet. Check its uri and table_name.")
        return live_lance(table, fields, Fields(store._text_key, store._id_key))
    if "Milvus" in names:
        layout = Fields(text=store._text_field, metadata=store._metadata_field)
        return live_milvus(store.client, store.collection_name, layout)
    if "OpenSearchVectorSearch" in names:
        return live_opensearch(store.client, store.index_name)
    if "PGVector" in names:
        bind = getattr(store, "_bind", None) or store._engine or store._async_engine
        url = bind.engine.url
        return postgres_store(url, fields, table=SHARED_TABLE, collection=store.collection_name)
    if names & {"PGVectorStore", "AsyncPGVectorStore"}:
        inner = getattr(store, "_PGVectorStore__vs", store)
        layout = Fields(inner.content_column, inner.id_column, None, inner.metadata_json_column)
        return postgres_store(
            inner.engine.url,
            fields,
            schema=inner.schema_name,
            table=inner.table_name,
            layout=layout,
        )
    return None


def _in_memory(store: Any) -> Store:
    def rows() -> Iterator[Row]:
        return (Row(record, key) for key, record in list(store.store.items()))

    part = Collection(None, rows, len(store.store), editor=_InMemoryEditor(store.store))
    return Store("langchain-memory", [part], name="InMemoryVectorStore")


def _faiss(store: Any) -> Store:
    def rows() -> Iterator[Row | Skip]:
        for key in dict.fromkeys(store.index_to_docstore_id.values()):
            document = store.docstore.search(key)
            if isinstance(document, str):  # the docstore's way of saying "not found"
                yield Skip("indexed ids whose text is not in the docstore", (str(key),))
            else:
                yield Row(as_record(document), key)

    editor: Editor = Refusal(
        "This FAISS store keeps its text outside an InMemoryDocstore. Delete its chunks with "
        "store.delete(report.chunk_ids())."
    )
    if hasattr(store.docstore, "_dict"):
        editor = _LiveFaissEditor(store.index, store.docstore._dict, store.index_to_docstore_id)
    part = Collection(None, rows, len(store.index_to_docstore_id), editor=editor)
    return Store("faiss", [part], name="FAISS store")


class _InMemoryEditor(Editor):
    def __init__(self, records: dict[str, Any]) -> None:
        self._records = records

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        return ([row.id, row.record] for row in rows)

    def delete(self, rows: Sequence[Row]) -> None:
        for row in rows:
            del self._records[cast(str, row.id)]

    def restore(self, saved: Sequence[Any]) -> None:
        self._records.update(saved)


class _LiveFaissEditor(FaissEditor):
    def _pack(self, key: Any, document: Any) -> Any:
        return [key, dict(document)]

    def _unpack(self, packed: Any) -> Any:
        return packed[0], Document(**packed[1])
