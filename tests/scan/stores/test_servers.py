"""Scans and removals against real servers, filled by both frameworks."""

import traceback
from itertools import count

import pytest

from support.indexes import DIMENSIONS, chunks_of, embeddings, langchain_chunks, llamaindex_nodes
from support.removals import contents, report_of
from support.store_servers import chroma_server, milvus_server, opensearch_server
from ward_plugins import WardError, open_index
from ward_plugins.scan.removal import remove_chunks

pytestmark = pytest.mark.filterwarnings("ignore")  # the libraries' notices about one another
_NUMBERS = count()
AWKWARD_IDS = ["it's", 'say "x"', "back\\slash", "文書", 'x"] or id != ["']


@pytest.fixture
def name():
    return f"docs{next(_NUMBERS)}"


class ChromaServer:
    def __init__(self, name):
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        self.client = chromadb.HttpClient(chroma_server(), settings=settings)
        self.name, self.url = name, f"chroma+{chroma_server()}"

    def langchain(self):
        from langchain_chroma import Chroma

        return Chroma(self.name, embeddings(), client=self.client)

    def llamaindex(self):
        from llama_index.vector_stores.chroma import ChromaVectorStore

        return ChromaVectorStore(self.client.create_collection(self.name, embedding_function=None))

    def whole(self):
        parts = ["documents", "metadatas", "embeddings"]
        page = self.client.get_collection(self.name).get(include=parts)
        rows = zip(page["ids"], *(page[part] for part in parts), strict=True)
        return {key: (text, metadata, vector.tolist()) for key, text, metadata, vector in rows}


class MilvusServer:
    def __init__(self, name):
        from pymilvus import MilvusClient

        self.client = MilvusClient(milvus_server())
        self.name, self.url = name, f"milvus+{milvus_server()}"

    def langchain(self, **options):
        from langchain_milvus import Milvus
        from pymilvus import connections

        # langchain-milvus 0.3 expects a connection that pymilvus has stopped registering.
        connections.connect(self.client._using, uri=milvus_server())
        return Milvus(embeddings(), self.name, connection_args={"uri": milvus_server()}, **options)

    def llamaindex(self):
        from llama_index.vector_stores.milvus import MilvusVectorStore

        return MilvusVectorStore(milvus_server(), collection_name=self.name, dim=DIMENSIONS)

    def whole(self):
        rows = self.client.query(self.name, output_fields=["*"], limit=10_000)
        return {row.get("pk") or row["id"]: dict(row) for row in rows}


class OpenSearchServer:
    """Without the k-NN plugin, so the index is made first and holds its vectors as numbers."""

    def __init__(self, name, **body):
        from opensearchpy import OpenSearch

        self.client = OpenSearch(opensearch_server(), timeout=60)
        self.client.indices.create(index=name, body=body)
        self.name, self.url = name, f"opensearch+{opensearch_server()}"

    def langchain(self):
        from langchain_community.vectorstores import OpenSearchVectorSearch

        return OpenSearchVectorSearch(
            opensearch_server(), self.name, embeddings(), engine="lucene", timeout=60
        )

    def llamaindex(self):
        from llama_index.vector_stores import opensearch

        client = opensearch.OpensearchVectorClient(
            opensearch_server(), self.name, DIMENSIONS, os_client=self.client
        )
        return opensearch.OpensearchVectorStore(client)

    def whole(self):
        hits = self.client.search(index=self.name, size=10_000)["hits"]["hits"]
        return {hit["_id"]: (hit["_source"], hit.get("_routing")) for hit in hits}


def assert_removed_and_restored(server, index, chosen=slice(1, None, 3), **options):
    before, report = server.whole(), report_of(index, chosen, **options)
    doomed = set(report.chunk_ids())
    assert [remove_chunks(report, index, apply=True).chunks for _ in "12"] == [len(doomed), 0]
    assert server.whole() == {key: row for key, row in before.items() if str(key) not in doomed}
    restored = [remove_chunks(report, index, apply=True, undo=True).chunks for _ in "12"]
    assert restored == [len(doomed), 0]
    assert server.whole() == before


@pytest.mark.parametrize("framework", ["langchain", "llamaindex"])
@pytest.mark.parametrize("kind", [ChromaServer, MilvusServer, OpenSearchServer])
def test_a_server_by_url_client_and_live_store(kind, framework, name, docs):
    server = kind(name)
    store = getattr(server, framework)()
    if framework == "langchain":
        chunks = langchain_chunks(docs)
        store.add_documents(chunks, ids=[chunk.id for chunk in chunks])
    else:
        nodes = llamaindex_nodes(docs)
        for node in nodes:
            node.embedding = [float(x) for x in embeddings().embed_query(node.text)]
        store.add(nodes)
    written = sorted(chunks_of(f"{framework}-memory", docs))
    for index in (store, server.url, server.client):
        assert contents(index, collection=name) == written
        assert all(c.start is not None for c in open_index(index, collection=name))
    assert_removed_and_restored(server, store)
    assert_removed_and_restored(server, server.url, slice(0, None, 2), collection=name)


def test_chroma_within_the_hosted_limit_of_300_rows(name, monkeypatch):
    from chromadb.api.fastapi import FastAPI

    server = ChromaServer(name)
    ids = [f"c{number}" for number in range(700)]
    server.client.create_collection(name, embedding_function=None).add(
        ids, [[1.0, n] for n in range(700)], documents=[f"Text {key}" for key in ids]
    )
    before, request = server.whole(), FastAPI._make_request

    def limited(self, method, path, **arguments):
        body = arguments.get("json") or {}
        if max(len(body.get("ids") or ()), body.get("limit") or 0) > 300:
            raise Exception("Quota exceeded")
        return request(self, method, path, **arguments)

    with monkeypatch.context() as patch:
        patch.setattr(FastAPI, "_make_request", limited)
        report = report_of(server.url, slice(None), collection=name)
        assert remove_chunks(report, server.url, apply=True).chunks == 700
        remove_chunks(report, server.url, apply=True, undo=True)
    assert server.whole() == before


def test_chroma_by_tenant_and_database(name):
    import chromadb
    import httpx

    tenants = f"{chroma_server()}/api/v2/tenants"
    for url, made in ((tenants, name), (f"{tenants}/{name}/databases", "other")):
        httpx.post(url, json={"name": made}, trust_env=False).raise_for_status()
    settings = chromadb.Settings(anonymized_telemetry=False)
    client = chromadb.HttpClient(chroma_server(), settings=settings, tenant=name, database="other")
    client.create_collection(name, embedding_function=None).add("a", [1.0], documents="One")
    assert contents(f"chroma+{chroma_server()}/{name}/other") == [("a", "One", None)]


def test_milvus_sparse_vectors_and_bm25(name):
    from pymilvus import DataType, Function, FunctionType

    server = MilvusServer(name)
    schema = server.client.create_schema().add_field("id", DataType.INT64, is_primary=True)
    schema.add_field("text", DataType.VARCHAR, max_length=100, enable_analyzer=True)
    indexes = server.client.prepare_index_params()
    for field, metric in (("given", "IP"), ("weights", "BM25")):
        schema.add_field(field, DataType.SPARSE_FLOAT_VECTOR)
        indexes.add_index(field, "SPARSE_INVERTED_INDEX", metric_type=metric)
    schema.add_function(Function("bm25", FunctionType.BM25, ["text"], ["weights"]))
    server.client.create_collection(name, schema=schema, index_params=indexes)
    server.client.insert(name, [{"id": n, "text": f"Text {n}", "given": {n: 0.5}} for n in (1, 2)])
    assert_removed_and_restored(server, server.url, collection=name)


def test_milvus_pages_partitions_and_awkward_ids(name):
    server = MilvusServer(name)
    server.client.create_collection(name, 2, id_type="string", max_length=100)
    server.client.create_partition(name, "odd")
    for partition, ids in (("_default", map(str, range(2100))), ("odd", AWKWARD_IDS)):
        rows = [{"id": key, "vector": [1.0, 0.0], "text": f"Text {key}"} for key in ids]
        server.client.insert(name, rows, partition_name=partition)
    assert len(contents(server.url, collection=name)) == 2105
    assert_removed_and_restored(server, server.url, slice(-7, None), collection=name)
    odd = server.client.query(name, limit=100, partition_names=["odd"])
    assert {row["id"] for row in odd} == set(AWKWARD_IDS)


def test_milvus_rows_that_come_back_under_new_ids_come_back_once(name):
    store = MilvusServer(name).langchain(auto_id=True, text_field="passage")
    store.add_texts(["One", "Two", "Three"])
    report = report_of(store, slice(2))
    for undo in (False, True, True, False, True):
        remove_chunks(report, store, apply=True, undo=undo)
        texts = sorted(text for _, text, _ in contents(store))
        assert texts == (["One", "Three", "Two"] if undo else ["Three"])


def test_a_milvus_lite_folder_is_not_taken_for_parquet_files(tmp_path):
    from milvus_lite import MilvusLite

    MilvusLite(str(tmp_path / "milvus.db")).close()
    with pytest.raises(WardError, match="MilvusClient"):
        open_index(tmp_path)


def test_opensearch_pages_shards_routing_and_aliases(name):
    from opensearchpy.helpers import bulk

    server = OpenSearchServer(name, settings={"number_of_shards": 3}, aliases={f"{name}-now": {}})
    ids = [*map(str, range(2100)), *AWKWARD_IDS]
    actions = [{"_id": key, "_routing": f"r{key}", "text": f"Text {key}"} for key in ids]
    bulk(server.client, actions, index=name, refresh=True)
    assert {chunk.id for chunk in open_index(f"{server.url}/{name}-now")} == set(ids)
    assert_removed_and_restored(server, f"{server.url}/{name}", slice(0, None, 2))
    with pytest.raises(WardError, match="no such index"):
        open_index(f"{server.url}/absent")


def test_opensearch_fields_that_could_not_be_put_back(name):
    server = OpenSearchServer(name, mappings={"_source": {"excludes": ["vector_field"]}})
    server.langchain().add_texts(["One", "Two"])
    url = f"{server.url}/{name}"
    with pytest.raises(WardError, match="out of _source"):
        remove_chunks(report_of(url), url)


def test_opensearch_text_that_changed_before_a_refresh_is_kept(name):
    server = OpenSearchServer(name, settings={"refresh_interval": -1})
    server.client.index(index=name, id="a", body={"text": "Old"}, refresh=True)
    url = f"{server.url}/{name}"
    report = report_of(url, slice(None))
    server.client.index(index=name, id="a", body={"text": "New"})
    with pytest.raises(WardError, match="changed during"):
        remove_chunks(report, url, apply=True)
    assert server.client.get(index=name, id="a")["_source"] == {"text": "New"}


@pytest.mark.parametrize("kind", ["chroma", "milvus", "opensearch"])
@pytest.mark.parametrize(
    "pattern", ["{}://u:LEFTRIGHT@{}", "{}+http://u:LEFT/RIGHT@{}", "{}+http://u:1?LEFTRIGHT@{}"]
)
def test_a_malformed_url_is_explained_without_its_password(kind, pattern):
    with pytest.raises(WardError, match=rf"Write it as {kind}\+http") as caught:
        open_index(pattern.format(kind, chroma_server().removeprefix("http://")))
    assert "LEFT" not in "".join(traceback.format_exception(caught.value))


def test_a_password_is_left_out_of_the_name(name):
    server = OpenSearchServer(name)
    url = f"{server.url}/{name}"
    assert open_index(url.replace("://", "://user:hunter-two@")).name == url
