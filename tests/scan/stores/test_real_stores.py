"""Every store, as the real libraries write it."""

import os
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing, contextmanager

import pytest

from support.indexes import (
    KINDS,
    LIVE_KINDS,
    POSTGRES_KINDS,
    chroma_client,
    chunks_of,
    live_index,
    llamaindex_nodes,
    snapshot,
    write_index,
)
from ward_plugins.errors import WardError
from ward_plugins.scan.stores import open_index

FILE_KINDS = [kind for kind in KINDS if kind not in POSTGRES_KINDS]
UNORDERED = ("langchain-pgvector", "langchain-pgvectorstore")


def read(target, **options):
    index = open_index(target, **options)
    chunks = [chunk[:3] for chunk in index]
    assert index.skipped == []
    assert index.count in (None, len(chunks))
    assert [chunk[:3] for chunk in index] == chunks
    return chunks


def assert_starts_are_right(target, docs):
    for chunk in open_index(target):
        assert chunk.start == docs[chunk.source].index(chunk.text)


@contextmanager
def other_process(code, path):
    """Run `code` with `path`, and keep what it opened open."""
    script = f"import sys; path = sys.argv[1]\n{code}\nprint('ready', flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"ready"
        yield


@pytest.mark.parametrize("kind", KINDS)
def test_a_store_is_read_back_exactly_and_left_untouched(kind, docs, tmp_path):
    location = write_index(kind, docs, tmp_path / "an index #1")
    before = snapshot(tmp_path)
    arrange = sorted if kind in UNORDERED else list
    assert arrange(read(location)) == arrange(chunks_of(kind, docs))
    if kind in LIVE_KINDS:
        assert_starts_are_right(location, docs)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("kind", LIVE_KINDS)
def test_a_live_store_is_read_back_exactly(kind, docs, tmp_path):
    arrange = sorted if kind in UNORDERED or "qdrant" in kind else list
    with live_index(kind, docs, tmp_path) as (live, _):
        targets = [live]
        if kind.startswith("langchain"):
            targets.append(live.as_retriever())
        elif live.vector_store.stores_text:
            targets.append(live.vector_store)
        else:
            with pytest.raises(WardError, match="holds no text"):
                open_index(live.vector_store)
        for target in targets:
            assert arrange(read(target)) == arrange(chunks_of(kind, docs))
            assert_starts_are_right(target, docs)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_read_only_stores_are_read_without_their_frameworks(docs, tmp_path):
    for kind in FILE_KINDS:
        write_index(kind, docs, tmp_path / kind)
    for path in tmp_path.rglob("*"):
        path.chmod(0o555 if path.is_dir() else 0o444)
    script = """
import sys
from ward_plugins.scan.stores import open_index
print(*(sum(1 for _ in open_index(path)) for path in sys.argv[1:]))
print(*{"torch", "langchain_core", "llama_index", "chromadb", "qdrant_client", "faiss"}
      & set(sys.modules))
"""
    command = [sys.executable, "-c", script, *(tmp_path / kind for kind in FILE_KINDS)]
    if os.geteuid() == 0:  # permissions bind root only once it gives up its capabilities
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv when run as root")
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [str(len(chunks_of(kind, docs))) for kind in FILE_KINDS]


HOLDERS = {
    "chroma": "import chromadb; settings = chromadb.Settings(anonymized_telemetry=False)\n"
    "client = chromadb.PersistentClient(path, settings); client.get_collection('docs').count()",
    "qdrant": "import qdrant_client; client = qdrant_client.QdrantClient(path=path)",
}


@pytest.mark.parametrize("store", HOLDERS)
def test_a_store_that_is_open_in_another_process(store, docs, tmp_path):
    write_index(f"langchain-{store}", docs, tmp_path)
    with other_process(HOLDERS[store], tmp_path):
        before = snapshot(tmp_path)
        assert read(tmp_path) == chunks_of(f"langchain-{store}", docs)
        assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("statements", "deleted"),
    [
        ("PRAGMA cache_size = 1; BEGIN EXCLUSIVE; DELETE FROM points", 0),
        ("PRAGMA journal_mode = WAL; DELETE FROM points WHERE rowid <= 2", 2),
    ],
)
def test_only_committed_writes_are_seen_past_a_lock_or_in_a_log(
    statements, deleted, docs, tmp_path
):
    write_index("langchain-qdrant", docs, tmp_path)
    code = f"import sqlite3; held = sqlite3.connect(path); held.executescript({statements!r})"
    with other_process(code, tmp_path / "collection/docs/storage.sqlite"):
        before = snapshot(tmp_path)
        assert read(tmp_path) == chunks_of("langchain-qdrant", docs)[deleted:]
        assert snapshot(tmp_path) == before


@pytest.mark.parametrize("kind", [k for k in KINDS if k != "parquet"])
def test_an_empty_store_is_an_error(kind, tmp_path):
    location = write_index(kind, {}, tmp_path)
    with pytest.raises(WardError, match=r"no chunks|no index|no pgvector tables"):
        list(open_index(location))


@pytest.mark.parametrize("kind", [k for k in FILE_KINDS if k not in ("text", "jsonl")])
def test_a_store_that_was_cut_short_is_an_error(kind, docs, tmp_path):
    write_index(kind, docs, tmp_path / "whole")
    cut = shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    for file in cut.rglob("*"):
        if file.is_file() and file.name != "meta.json":
            os.truncate(file, file.stat().st_size // 3)
    with pytest.raises(WardError, match="Cannot read"):
        list(open_index(cut))


def test_a_docstore_whose_text_is_elsewhere(docs, tmp_path):
    with live_index("llamaindex-chroma", docs, tmp_path / "both/chroma") as (index, _):
        index.storage_context.persist(tmp_path / "both/storage")
        index.storage_context.persist(tmp_path / "unrelated/storage")
    with pytest.raises(WardError, match="external vector store"):
        open_index(tmp_path / "both/storage")

    both = open_index(tmp_path / "both")
    assert [chunk[:3] for chunk in both] == chunks_of("llamaindex-chroma", docs)
    assert [skip.incomplete for skip in both.skipped] == [False]

    write_index("langchain-faiss", docs, tmp_path / "unrelated/faiss")
    assert [skip.incomplete for skip in open_index(tmp_path / "unrelated").skipped] == [True]


@pytest.mark.parametrize("kind", ["llamaindex-memory", "llamaindex-faissmap"])
def test_deleted_and_lost_nodes_are_reported(kind, docs, tmp_path):
    deleted, lost, *kept = chunks_of(kind, docs)
    with live_index(kind, docs, tmp_path) as (live, _):
        live.delete_nodes([deleted[0]])
        live.docstore.delete_document(lost[0])
        live.storage_context.persist(str(tmp_path))
        for index in (open_index(live), open_index(tmp_path)):
            assert [chunk[:3] for chunk in index] == kept
            assert [s.examples for s in index.skipped if s.incomplete] == [(lost[0],)]
    assert [s.examples for s in index.skipped if not s.incomplete] == [(deleted[0],)]


def test_a_summary_index(docs, tmp_path):
    from llama_index.core import SummaryIndex

    live = SummaryIndex(llamaindex_nodes(docs), transformations=[lambda nodes: nodes])
    live.storage_context.persist(tmp_path)
    assert read(live) == read(tmp_path) == chunks_of("llamaindex-memory", docs)


def test_chroma_collections_pages_and_deletions(tmp_path):
    ids = [f"c{number}" for number in range(2100, 0, -1)]
    with closing(chroma_client(tmp_path)) as client:
        large = client.create_collection("large", embedding_function=None)
        large.add(ids, [[1.0, 0.0]] * len(ids), documents=[f"Text {each}" for each in ids])
        large.delete(["c7"])
        client.create_collection("bare", embedding_function=None).add(["vector"], [[1.0, 0.0]])
        from langchain_chroma import Chroma

        live = read(Chroma("large", client=client))
    expected = [(each, f"Text {each}", None) for each in ids if each != "c7"]
    assert live == read(tmp_path, collection="large") == expected

    everything = open_index(tmp_path)
    assert {chunk.collection for chunk in everything} == {"large"}
    assert [(s.examples, s.incomplete) for s in everything.skipped] == [(("vector",), True)]
    with pytest.raises(WardError, match="Choose from: bare, large"):
        open_index(tmp_path, collection="larg")


def test_lance_windows_span_fragments_and_deletions(tmp_path):
    import lancedb

    rows = [{"id": n, "text": f"Text {n}"} for n in range(27_000)]
    table = lancedb.connect(tmp_path).create_table("docs", rows[:7000])
    table.add(rows[7000:])
    table.delete("id % 9 = 0")
    assert read(tmp_path) == [(str(n), f"Text {n}", None) for n in range(27_000) if n % 9]


def test_a_qdrant_client_with_pages_aliases_and_number_ids():
    from qdrant_client import AsyncQdrantClient, QdrantClient, models

    with closing(QdrantClient(":memory:")) as client:
        for name, size in (("large", 2100), ("small", 1)):
            client.create_collection(name, models.VectorParams(size=1, distance="Dot"))
            points = [
                models.PointStruct(id=n, vector=[1.0], payload={"text": f"{name} {n}"})
                for n in range(size)
            ]
            client.upsert(name, points)
        alias = models.CreateAlias(collection_name="small", alias_name="current")
        client.update_collection_aliases([models.CreateAliasOperation(create_alias=alias)])
        small = [("0", "small 0", None)]
        assert read(client) == [(str(n), f"large {n}", None) for n in range(2100)] + small
        assert read(client, collection="current") == small
    with pytest.raises(WardError, match="synchronous"):
        open_index(AsyncQdrantClient(":memory:"))


def test_several_stores_in_one_folder_are_told_apart(docs, tmp_path):
    for kind in ("langchain-faiss", "llamaindex-memory"):
        write_index(kind, docs, tmp_path / kind)
    (tmp_path / "notes.txt").write_text("Not in either index.")
    index = open_index(tmp_path)
    labels = {chunk.collection for chunk in index}
    assert labels == {"langchain-faiss/index.faiss:index", "llamaindex-memory/docstore.json"}
    assert [(s.examples, s.incomplete) for s in index.skipped] == [(("notes.txt",), True)]


@pytest.mark.parametrize("kind", ["langchain-memory", "langchain-qdrant", "jsonl", "parquet"])
def test_a_pass_holds_a_small_part_of_the_text(kind, tmp_path):
    """The real library writes one row, which is then multiplied to 30 MB."""
    text, copies = "word " * 199 + "end", 30_000
    write_index(kind, {"a": text}, tmp_path)
    if kind == "langchain-qdrant":
        with closing(sqlite3.connect(tmp_path / "collection/docs/storage.sqlite")) as db, db:
            (point,) = db.execute("SELECT point FROM points").fetchone()
            db.executemany(
                "INSERT INTO points VALUES (?, ?)", ((n, point) for n in range(1, copies))
            )
    elif kind == "parquet":
        from pyarrow import parquet

        file = tmp_path / "chunks.parquet"
        parquet.write_table(parquet.read_table(file).take([0] * copies), file)
    else:
        (file,) = tmp_path.iterdir()
        one = file.read_text()
        many = one * copies if kind == "jsonl" else "{" + ",".join([one[1:-1]] * copies) + "}"
        file.write_text(many)
    index = open_index(tmp_path)
    tracemalloc.start()
    try:
        assert sum(chunk.text == text for chunk in index) == copies
        assert tracemalloc.get_traced_memory()[1] < len(text) * copies / 4
    finally:
        tracemalloc.stop()


def test_text_under_a_key_that_only_the_retriever_knows(tmp_path):
    from llama_index.vector_stores.qdrant import QdrantVectorStore
    from qdrant_client import QdrantClient, models

    body = "The ferry leaves at noon. " * 10
    (node,) = llamaindex_nodes({"a": "A node."})
    node.embedding = [1.0]
    with closing(QdrantClient(path=str(tmp_path))) as client:
        client.create_collection("docs", models.VectorParams(size=1, distance="Dot"))
        payload = {"text": "A title", "body": body}
        client.upsert("docs", [models.PointStruct(id=1, vector=[1.0], payload=payload)])
        store = QdrantVectorStore("docs", client, text_key="body")
        store.add([node])
        assert set(read(store)) == {("1", body, None), (node.node_id, "A node.", "a")}

    list(index := open_index(tmp_path))
    (skip,) = index.skipped
    assert skip.incomplete and "'body'" in skip.reason and skip.examples == ("1",)
    assert next(iter(open_index(tmp_path, text_field="body"))).text == body


@pytest.mark.parametrize("kind", ["llamaindex-memory", "llamaindex-chroma"])
def test_what_an_index_node_points_to_is_read_or_reported(kind, tmp_path):
    from llama_index.core.schema import IndexNode

    with live_index(kind, {"a": "Some text."}, tmp_path) as (live, _):
        targets = [chunks_of(kind, {"a": "Some text."})[0][0], "elsewhere"]
        live.insert_nodes([IndexNode(text="A summary.", index_id=each) for each in targets])
        if kind == "llamaindex-memory":
            live.storage_context.persist(tmp_path)
        list(from_python := open_index(live))
    list(from_folder := open_index(tmp_path))
    for index in (from_python, from_folder):
        assert [(s.examples, s.incomplete) for s in index.skipped] == [(("elsewhere",), True)]


def test_a_newer_chroma_schema_makes_the_scan_incomplete(docs, tmp_path):
    write_index("langchain-chroma", docs, tmp_path)
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3")) as db, db:
        db.execute("INSERT INTO migrations VALUES ('metadb', 99, 'later.sql', '', '')")
    index = open_index(tmp_path)
    assert [chunk[:3] for chunk in index] == chunks_of("langchain-chroma", docs)
    assert [(s.incomplete, "schema 99" in s.reason) for s in index.skipped] == [(True, True)]
