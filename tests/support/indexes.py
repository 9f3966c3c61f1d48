"""Write documents to every supported store with the real libraries.

    for kind in KINDS:
        index = open_index(write_index(kind, {"a": "Some text."}, tmp_path / kind))

`docs` maps a document's id to its text. The id comes back as each chunk's source. Kinds in
POSTGRES_KINDS skip the test where PostgreSQL is absent.
"""

import json
import os
import re
import uuid
import warnings
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from support.postgres import execute, running_postgres

os.environ.update(ANONYMIZED_TELEMETRY="False", LANGSMITH_TRACING="false")

_STORES = ("memory", "faiss", "chroma", "qdrant", "lancedb", "pgvector")
LANGCHAIN_KINDS = tuple(f"langchain-{store}" for store in (*_STORES, "pgvectorstore"))
LLAMAINDEX_KINDS = tuple(f"llamaindex-{store}" for store in (*_STORES, "faissmap"))
LIVE_KINDS = (*LANGCHAIN_KINDS, *LLAMAINDEX_KINDS)
KINDS = (*LIVE_KINDS, "jsonl", "parquet", "text")
POSTGRES_KINDS = tuple(kind for kind in KINDS if "pgvector" in kind)
COLLECTION = "docs"
DIMENSIONS = 4


def awkward_documents():
    """Documents of several chunks each, with awkward ids and characters."""
    names = ["zebra", 'it\'s "quoted"', "naïve 文書", "42", "last"]
    return {
        name: " ".join(
            f"Line {line} of “{name}” costs {line}% more\\less." + "\n" * (line % 7 == 3)
            for line in range(50 + 9 * number)
        )
        for number, name in enumerate(names)
    }


def write_index(kind, docs, folder):
    """Write `docs` under `folder`, and return the path or URL to scan.

    In the kind "text" a document is one chunk, named and sourced as `text_name(id)`.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if kind in LIVE_KINDS:
        with live_index(kind, docs, folder) as (_, location):
            return location
    rows = [dict(zip(("id", "text", "source"), c, strict=True)) for c in chunks_of(kind, docs)]
    if kind == "jsonl":
        (folder / "chunks.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif kind == "parquet":
        import pyarrow
        from pyarrow import parquet

        parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "chunks.parquet", 7)
    else:
        for row in rows:
            (folder / row["id"]).parent.mkdir(parents=True, exist_ok=True)
            (folder / row["id"]).write_bytes(row["text"].encode())
    return folder


def text_name(doc_id):
    return doc_id if doc_id.endswith((".txt", ".md", ".html")) else f"{doc_id}.txt"


def chunks_of(kind, docs):
    """The (id, text, source) of each chunk that `write_index` stores, in stored order."""
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is not one of {KINDS}")
    if kind == "text":
        return sorted((text_name(name), text, text_name(name)) for name, text in docs.items())
    if kind in LLAMAINDEX_KINDS:
        return [(node.node_id, node.text, node.ref_doc_id) for node in llamaindex_nodes(docs)]
    return [(d.id, d.page_content, d.metadata["source"]) for d in langchain_chunks(docs)]


@contextmanager
def live_index(kind, docs, folder):
    """A filled, saved and still open LangChain store or LlamaIndex index, and its path or URL."""
    location = running_postgres().new_database() if kind in POSTGRES_KINDS else Path(folder)
    framework, name = kind.split("-")
    with ExitStack() as cleanup:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the libraries' notices about one another
            fill = _fill_langchain if framework == "langchain" else _fill_llamaindex
            live = fill(name, docs, location, cleanup)
        yield live, location


@contextmanager
def reopened(kind, location):
    """What `write_index` wrote, loaded again by its own library."""
    framework, name = kind.split("-")
    with ExitStack() as cleanup:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            load = _load_langchain if framework == "langchain" else _load_llamaindex
            live = load(name, location, cleanup)
        yield live


def nearest(live, text):
    """The text and metadata that the store's own search gives first for the vector of `text`."""
    if hasattr(live, "similarity_search"):
        return [(d.page_content, d.metadata) for d in live.similarity_search(text, k=1)]
    from llama_index.core import QueryBundle

    query = QueryBundle(text, embedding=[float(x) for x in embeddings().embed_query(text)])
    found = live.as_retriever(similarity_top_k=1).retrieve(query)
    return [(each.text, {"parent": each.node.ref_doc_id}) for each in found]


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [folder, *folder.rglob("*")]
    }


def langchain_chunks(docs):
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    splitter = RecursiveCharacterTextSplitter(
        chunk_size=1000, chunk_overlap=200, add_start_index=True
    )
    chunks = []
    for name, text in docs.items():
        for position, chunk in enumerate(splitter.create_documents([text], [{"source": name}])):
            chunk.id = _chunk_id(name, position)
            chunks.append(chunk)
    return chunks


def llamaindex_nodes(docs):
    from llama_index.core import Document
    from llama_index.core.node_parser import SentenceSplitter

    # The default tokenizers may download their data.
    splitter = SentenceSplitter(
        chunk_size=180,
        chunk_overlap=40,
        tokenizer=str.split,
        chunking_tokenizer_fn=re.compile(r"(?<=[.!?] )").split,
        id_func=lambda position, document: _chunk_id(document.id_, position),
    )
    return splitter([Document(id_=name, text=text) for name, text in docs.items()])


def embeddings():
    from langchain_core.embeddings import DeterministicFakeEmbedding

    return DeterministicFakeEmbedding(size=DIMENSIONS)


def chroma_client(folder):
    import chromadb

    return chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))


def _chunk_id(name, position):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{position}/{name}"))  # Qdrant takes only UUIDs


def _driver(url, name):
    return url.replace("postgresql:", f"postgresql+{name}:", 1)


def _fill_langchain(name, docs, location, cleanup):
    store = _langchain_store(name, location, cleanup)
    chunks = langchain_chunks(docs)
    for start in range(0, len(chunks), 2000):  # Chroma limits a batch
        batch = chunks[start : start + 2000]
        store.add_documents(batch, ids=[chunk.id for chunk in batch])
    if name == "memory":
        store.dump(str(location / "store.json"))
    elif name == "faiss":
        store.save_local(str(location))
    return store


def _load_langchain(name, location, cleanup):
    store = _langchain_store(name, location, cleanup)
    if name == "memory":
        return store.load(str(location / "store.json"), embeddings())
    if name == "faiss":
        return store.load_local(str(location), embeddings(), allow_dangerous_deserialization=True)
    return store


def _langchain_store(name, location, cleanup):
    if name == "memory":
        from langchain_core.vectorstores import InMemoryVectorStore

        return InMemoryVectorStore(embeddings())
    if name == "faiss":
        from faiss import IndexFlatL2
        from langchain_community.docstore.in_memory import InMemoryDocstore
        from langchain_community.vectorstores import FAISS

        return FAISS(embeddings(), IndexFlatL2(DIMENSIONS), InMemoryDocstore(), {})
    if name == "chroma":
        from langchain_chroma import Chroma

        client = cleanup.enter_context(closing(chroma_client(location)))
        return Chroma(COLLECTION, embeddings(), client=client)
    if name == "qdrant":
        from langchain_qdrant import QdrantVectorStore
        from qdrant_client import QdrantClient, models

        client = cleanup.enter_context(closing(QdrantClient(path=str(location))))
        if not client.collection_exists(COLLECTION):
            vectors = models.VectorParams(size=DIMENSIONS, distance="Cosine")
            client.create_collection(COLLECTION, vectors)
        return QdrantVectorStore(client, COLLECTION, embeddings())
    if name == "lancedb":
        from langchain_community.vectorstores import LanceDB

        return LanceDB(None, embeddings(), str(location), table_name=COLLECTION, mode="append")
    from langchain_postgres import PGEngine, PGVector, PGVectorStore

    url = _driver(location, "psycopg")
    if name == "pgvector":
        store = PGVector(embeddings(), connection=url, collection_name=COLLECTION)
        cleanup.callback(store._engine.dispose)
        return store
    engine = PGEngine.from_connection_string(url)
    cleanup.callback(lambda: engine._run_as_sync(engine._pool.dispose()))
    if execute(location, f"SELECT to_regclass('{COLLECTION}')") == [(None,)]:
        engine.init_vectorstore_table(COLLECTION, DIMENSIONS)
    return PGVectorStore.create_sync(engine, embeddings(), COLLECTION)


def _fill_llamaindex(name, docs, location, cleanup):
    from llama_index.core import MockEmbedding, StorageContext, VectorStoreIndex

    context = StorageContext.from_defaults(vector_store=_llamaindex_store(name, location, cleanup))
    nodes = llamaindex_nodes(docs)
    for node in nodes:
        node.embedding = embeddings().embed_query(node.text)
    index = VectorStoreIndex(
        nodes,
        storage_context=context,
        embed_model=MockEmbedding(DIMENSIONS),
        transformations=[lambda nodes, **_: nodes],  # keeps the default splitter from loading
    )
    if not context.vector_store.stores_text:
        context.persist(str(location))
    return index


def _load_llamaindex(name, location, cleanup):
    from llama_index.core import (
        MockEmbedding,
        StorageContext,
        VectorStoreIndex,
        load_index_from_storage,
    )

    store = _llamaindex_store(name, location, cleanup)
    options = {"embed_model": MockEmbedding(DIMENSIONS), "transformations": [lambda n, **_: n]}
    if store is not None and store.stores_text:
        return VectorStoreIndex.from_vector_store(store, **options)
    store = None if store is None else store.from_persist_dir(str(location))
    context = StorageContext.from_defaults(vector_store=store, persist_dir=str(location))
    return load_index_from_storage(context, **options)


def _llamaindex_store(name, location, cleanup):
    if name == "memory":
        return None
    if name in ("faiss", "faissmap"):
        from faiss import IndexFlatL2, IndexIDMap2
        from llama_index.vector_stores.faiss import FaissMapVectorStore, FaissVectorStore

        flat = IndexFlatL2(DIMENSIONS)
        return FaissVectorStore(flat) if name == "faiss" else FaissMapVectorStore(IndexIDMap2(flat))
    if name == "chroma":
        from llama_index.vector_stores.chroma import ChromaVectorStore

        client = cleanup.enter_context(closing(chroma_client(location)))
        return ChromaVectorStore(
            client.get_or_create_collection(COLLECTION, embedding_function=None)
        )
    if name == "qdrant":
        from llama_index.vector_stores.qdrant import QdrantVectorStore
        from qdrant_client import QdrantClient

        client = cleanup.enter_context(closing(QdrantClient(path=str(location))))
        return QdrantVectorStore(COLLECTION, client)
    if name == "lancedb":
        from llama_index.vector_stores.lancedb import LanceDBVectorStore

        return LanceDBVectorStore(str(location), table_name=COLLECTION)
    from llama_index.vector_stores.postgres import PGVectorStore

    store = PGVectorStore(
        _driver(location, "psycopg"),
        _driver(location, "psycopg"),
        table_name=COLLECTION,
        embed_dim=DIMENSIONS,
    )
    cleanup.callback(lambda: store._engine and store._engine.dispose())
    return store
