"""What a removal refuses, and what survives a failure."""

import datetime
import decimal
import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

from support.indexes import (
    DIMENSIONS,
    awkward_documents,
    chunks_of,
    embeddings,
    live_index,
    nearest,
    reopened,
    snapshot,
    write_index,
)
from support.paths import ROOT
from support.removals import contents, report_of
from ward_plugins import WardError
from ward_plugins.scan.removal import remove_chunks
from ward_plugins.scan.removal.values import from_json, to_json
from ward_plugins.scan.stores import jsonl
from ward_plugins.scan.stores.editing import spliced

DOCS = awkward_documents()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def index(tmp_path):
    file = tmp_path / "index/chunks.jsonl"
    file.parent.mkdir()
    file.write_text(lines(*({"id": key, "text": f"Text {key}"} for key in "abcde")))
    return file


def refusal(report, index, **options):
    before = snapshot(index.parent)
    with pytest.raises(WardError) as caught:
        remove_chunks(report, index, apply=True, **options)
    assert snapshot(index.parent) == before
    return str(caught.value)


@pytest.mark.parametrize("undone", [False, True])
def test_one_changed_chunk_stops_the_whole_removal(undone, index):
    report = report_of(index)
    for undo in (False, True)[: 2 * undone]:
        remove_chunks(report, index, apply=True, undo=undo)
    index.write_text(index.read_text().replace("Text e", "Text E"))
    assert "the id 'e' has changed" in refusal(report, index)


def test_a_chunk_that_someone_else_deleted_is_counted(index):
    report = report_of(index)
    index.write_text(lines({"id": "a", "text": "New"}, {"id": "b", "text": "Text b"}))
    removal = remove_chunks(report, index, apply=True)
    assert (removal.chunk_ids, removal.already_done) == ({None: ["b"]}, 1)


def test_another_index_is_refused(index):
    report = report_of(index)
    index.write_text(lines({"id": "z", "text": "Text b"}))
    assert "None of the report's chunks" in refusal(report, index)


def test_a_report_without_digests_is_refused(index):
    report = report_of(index)
    old = [finding.model_copy(update={"chunk_digests": []}) for finding in report.findings]
    assert "Scan again" in refusal(report.model_copy(update={"findings": old}), index)


def test_an_id_means_one_collection(index):
    other = Path(shutil.copy(index, index.with_name("other.jsonl")))
    report = report_of(index.parent, collection="chunks.jsonl")
    remove_chunks(report, index.parent, apply=True)
    assert (len(contents(index)), len(contents(other))) == (3, 5)


@pytest.mark.parametrize("ids", [{}, {"id": "shared"}], ids=["by position", "one id for all"])
def test_a_repeat_spares_rows_that_take_over_a_listed_id(ids, index):
    texts = ["Copied", "Other", "Last"] if ids else ["Copied", "Copied", "Last"]
    original = lines(*({**ids, "text": t, "source": str(n)} for n, t in enumerate(texts)))
    index.write_text(original)
    report = report_of(index, slice(1))
    for undo in (False, True, False):
        assert [remove_chunks(report, index, apply=True, undo=undo).chunks for _ in "12"] == [1, 0]
        assert index.read_text() == (original if undo else original.split("\n", 1)[1])


def test_a_row_without_an_id_that_has_an_unlisted_twin_is_refused(index):
    index.write_text(lines({"text": "Copied"}, {"text": "Copied"}))
    assert "unlisted copy under the id 'chunks.jsonl:2'" in refusal(
        report_of(index, slice(1)), index
    )
    assert remove_chunks(report_of(index, slice(None)), index, apply=True).chunks == 2


def test_an_older_chroma_folder_is_not_upgraded(tmp_path):
    write_index("langchain-chroma", DOCS, tmp_path)
    with closing(sqlite3.connect(tmp_path / "chroma.sqlite3")) as db, db:
        db.execute("DELETE FROM migrations WHERE dir = 'metadb' AND version > 5")
    with pytest.raises(WardError, match="version of chromadb that wrote it"):
        remove_chunks(report_of(tmp_path), tmp_path, apply=True)
    assert contents(tmp_path) == sorted(chunks_of("langchain-chroma", DOCS))


def test_the_fields_that_the_scan_was_given_are_used(index):
    index.write_text(lines(*({"id": 0, "k": n, "prose": f"Text {n}"} for n in range(3))))
    remove_chunks(report_of(index, text_field="prose", id_field="k"), index, apply=True)
    assert [json.loads(line)["k"] for line in index.read_text().splitlines()] == [0, 2]


@pytest.mark.parametrize("chosen", [slice(1), slice(1, 2), slice(2, 3), slice(None)])
@pytest.mark.parametrize("name", ["c.jsonl", "c.jsonl.gz"])
def test_a_file_comes_back_byte_for_byte_with_its_permissions(name, chosen, tmp_path):
    content = '\ufeff{"text":"é"}\r\n\r\n{"te\n{ "text" : "\\ud83d b", "n": 1.10}\n{"text":"c"}'
    file, opener = tmp_path / name, gzip.open if name.endswith(".gz") else open
    with opener(file, "wb") as stream:
        stream.write(content.encode())
    file.chmod(0o640)
    report = report_of(file, chosen)
    for undo in (False, True):
        remove_chunks(report, file, apply=True, undo=undo)
    with opener(file, "rb") as stream:
        assert stream.read() == content.encode()
    assert file.stat().st_mode & 0o777 == 0o640


def test_parquet_comes_back_in_order_with_its_types(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    numbers = np.arange(2500)
    table = pa.table(
        {
            "text": [f"Text {n}" for n in numbers],
            "kind": pa.array(["a", "b"] * 1250).dictionary_encode(),
            "at": pa.array(numbers, pa.timestamp("ns", "UTC")),
            "vector": pa.FixedSizeListArray.from_arrays(np.arange(5000, dtype="f4") / 7, 2),
        },
        metadata={"made by": "a test"},
    )
    parquet.write_table(table, file := tmp_path / "c.parquet", compression="zstd")
    original, report = parquet.read_table(file), report_of(file, slice(0, None, 333))
    for undo in (False, True):
        remove_chunks(report, file, apply=True, undo=undo)
    restored = parquet.read_table(file)
    assert restored.schema.equals(original.schema, check_metadata=True)
    assert restored.to_pandas().astype(str).equals(original.to_pandas().astype(str))
    assert parquet.read_metadata(file).row_group(0).column(0).compression == "ZSTD"
    (tmp_path / "_delta_log").mkdir()
    assert "record of its Parquet files" in refusal(report, file)


def test_an_undo_keeps_newer_rows_and_never_overwrites_one(index):
    report = report_of(index)
    remove_chunks(report, index, apply=True)
    kept = index.read_text()
    index.write_text(kept + lines({"id": "b", "text": "Another"}))
    assert "other chunks under the id 'b'" in refusal(report, index, undo=True)
    index.write_text(kept + lines({"id": "f", "text": "Another"}))
    remove_chunks(report, index, apply=True, undo=True)
    assert [chunk[0] for chunk in contents(index)] == list("abcdef")


def test_a_backup_replaces_nothing_and_stays_out_of_the_index(index, tmp_path, key, home):
    report, file = report_of(index), tmp_path / "saved.jsonl"
    for taken in (index, next(home.rglob("acme*"))):
        assert "not a file of removed rows" in refusal(report, index, backup=taken)
    with pytest.raises(WardError, match="within the index"):
        remove_chunks(report, index.parent, apply=True, backup=index.with_name("saved.jsonl"))
    remove_chunks(report, index, apply=True, backup=file)
    assert file.stat().st_mode & 0o077 == 0
    assert "another removal" in refusal(report_of(index), index, backup=file)


def test_nothing_is_deleted_unless_the_backup_is_written(index, tmp_path):
    (tmp_path / "file").touch()
    message = refusal(report_of(index), index, backup=tmp_path / "file/saved.jsonl")
    assert "Nothing was changed" in message


def test_a_write_during_the_removal_is_not_lost(index, monkeypatch):
    report, export = report_of(index), jsonl._LineEditor.export

    def interrupted(self, rows):
        yield from export(self, rows)
        index.write_text(index.read_text() + lines({"id": "f", "text": "New"}))

    monkeypatch.setattr(jsonl._LineEditor, "export", interrupted)
    with pytest.raises(WardError, match="changed during"):
        remove_chunks(report, index, apply=True)
    assert len(contents(index)) == 6


def test_a_deletion_that_does_nothing_is_noticed(index, monkeypatch):
    monkeypatch.setattr(jsonl._LineEditor, "delete", lambda self, rows: None)
    assert "still returns the ids 'b', 'e'" in refusal(report_of(index), index)


def test_one_removal_runs_at_a_time(index, home):
    (home / "removed").mkdir()
    with FileLock(home / "removed/.lock"):
        assert "Another removal" in refusal(report_of(index), index)


KILLED = """
import os, shutil, sys
from ward_plugins.scan.removal import remove_chunks
report, source, folder = sys.argv[1:]

def run(step):
    steps = iter(range(step))
    def die(event, arguments):
        if event in ("os.rename", "os.remove", "os.rmdir") and next(steps, None) is None:
            os._exit(9)
    sys.addaudithook(die)
    remove_chunks(report, f"{folder}/{step}", apply=True)
    os._exit(0)

for step in range(100):
    shutil.copytree(source, f"{folder}/{step}")
    if os.waitpid(os.fork() or run(step), 0)[1] == 0:
        break
"""


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@pytest.mark.parametrize("kind", ["langchain-faiss", "llamaindex-faissmap", "text"])
def test_a_run_killed_at_any_step_can_be_repeated_and_undone(kind, tmp_path):
    source, written = write_index(kind, DOCS, tmp_path / "source"), sorted(chunks_of(kind, DOCS))
    report = report_of(source)
    (file := tmp_path / "report.json").write_text(report.model_dump_json())
    subprocess.run([sys.executable, "-c", KILLED, file, source, tmp_path / "runs"], check=True)
    runs = list((tmp_path / "runs").iterdir())
    assert 3 < len(runs) < 100
    for folder in runs:
        if (folder / ".ward-ready").exists():
            with pytest.raises(WardError, match="cut short"):
                contents(folder)
        remove_chunks(file, folder, apply=True)
        assert contents(folder) == [c for c in written if c[0] not in report.chunk_ids()]
        remove_chunks(file, folder, apply=True, undo=True)
        assert contents(folder) == written
        assert {p.name for p in folder.iterdir()} == {p.name for p in source.iterdir()}
        if kind != "text":
            with reopened(kind, folder) as live:
                assert all(nearest(live, text)[0][0] == text for _, text, _ in written)


@pytest.mark.parametrize("factory", ["HNSW8", "IVF1,Flat", "SQ8", "PCA2,Flat"])
def test_other_faiss_indexes_are_edited_or_refused(factory, tmp_path):
    import faiss

    texts = [f"Text {n}" for n in range(40)]
    with live_index("langchain-faiss", {}, tmp_path) as (store, _):
        store.index = faiss.index_factory(DIMENSIONS, factory)
        store.index.train(np.array(embeddings().embed_documents(texts), dtype="f4"))
        store.add_texts(texts)
        report = report_of(store, slice(0, None, 2))
        if factory.startswith("PCA"):
            with pytest.raises(WardError, match="Build the index again"):
                remove_chunks(report, store)
            return
        for undo in (False, True):
            remove_chunks(report, store, apply=True, undo=undo)
            found = [text for text in texts if nearest(store, text)[0][0] == text]
            assert found == (texts if undo else texts[1::2])


def test_a_faiss_map_takes_new_nodes_after_a_removal(tmp_path):
    from llama_index.core.schema import TextNode

    with live_index("llamaindex-faissmap", DOCS, tmp_path) as (live, _):
        remove_chunks(report_of(live, slice(2)), live, apply=True)
        live.insert_nodes([TextNode(text="New", embedding=embeddings().embed_query("New"))])
        assert all(nearest(live, text)[0][0] == text for _, text, _ in contents(live))
        assert len(contents(live)) == live.vector_store.client.ntotal


def test_a_summary_index_keeps_its_order(tmp_path):
    from llama_index.core import SummaryIndex

    from support.indexes import llamaindex_nodes

    live = SummaryIndex(llamaindex_nodes(DOCS), transformations=[lambda nodes: nodes])
    before, report = list(live.index_struct.nodes), report_of(live)
    remove_chunks(report, live, apply=True)
    assert live.index_struct.nodes == [key for key in before if key not in report.chunk_ids()]
    remove_chunks(report, live, apply=True, undo=True)
    assert live.index_struct.nodes == before


def test_qdrant_points_with_several_kinds_of_vector():
    from qdrant_client import QdrantClient, models

    with closing(QdrantClient(":memory:")) as client:
        dense = {"dense": models.VectorParams(size=2, distance="Dot")}
        client.create_collection("docs", dense, {"sparse": models.SparseVectorParams()})
        vector = {"dense": [1.0, 2.0], "sparse": models.SparseVector(indices=[7], values=[0.5])}
        client.upsert("docs", [models.PointStruct(id=1, vector=vector, payload={"text": "One"})])
        report = report_of(client, slice(None))
        for undo in (False, True):
            remove_chunks(report, client, apply=True, undo=undo)
        assert [point.vector for point in client.retrieve("docs", [1], with_vectors=True)] == [
            vector
        ]


def test_a_qdrant_folder_that_a_client_holds_is_refused(tmp_path):
    from qdrant_client import QdrantClient

    report = report_of(write_index("langchain-qdrant", DOCS, tmp_path))
    with closing(QdrantClient(path=str(tmp_path))), pytest.raises(WardError, match="Close it"):
        remove_chunks(report, tmp_path, apply=True)


def test_links_lone_files_and_lists_are_refused(index, tmp_path):
    (link := tmp_path / "index/link.jsonl").symlink_to(index)
    assert "is a link" in refusal(report_of(link), link)
    (lone := tmp_path / "index/a.txt").write_text("Some text.")
    assert "give its folder" in refusal(report_of(lone, slice(None)), lone)
    with pytest.raises(WardError, match="not a store"):
        remove_chunks(report_of(["One", "Two"]), ["One", "Two"])


def test_rich_metadata_of_a_live_store_comes_back_or_stops_the_removal(tmp_path):
    import pandas

    metadata = {
        "when": datetime.datetime(2020, 1, 2, tzinfo=ZoneInfo("Asia/Tokyo")),
        "times": (datetime.date(2020, 1, 2), datetime.time(3), datetime.timedelta(1, 2, 3)),
        "numbers": [decimal.Decimal("1.10"), np.float32(0.1), np.arange(3), {4}, float("nan")],
        "names": {1: uuid.UUID(int=7), "$type": Path("a/b"), None: b"\xff"},
        "gaps": [pandas.NA, pandas.NaT],
    }
    with live_index("langchain-memory", {}, tmp_path) as (store, _):
        store.add_texts(["One", "Two"], [{"odd": object()}, metadata], ids=["a", "b"])
    report = report_of(store)
    for undo in (False, True):
        remove_chunks(report, store, apply=True, undo=undo)
    assert repr(store.store["b"]["metadata"]) == repr(metadata)
    with pytest.raises(WardError, match="type object"):
        remove_chunks(report_of(store, slice(None)), store, apply=True)
    assert len(store.store) == 2


KEYS = st.sampled_from(["$type", "value", "dict", 1, None, (1,)])


@given(
    st.recursive(
        KEYS | st.text() | st.binary() | st.floats(allow_nan=False) | st.datetimes(),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
        max_leaves=8,
    )
)
def test_a_saved_value_is_read_back_equal(value):
    assert from_json(json.loads(json.dumps(to_json(value)))) == value


@given(st.lists(st.booleans()))
def test_splicing_undoes_any_deletion(doomed):
    kept = [n for n, gone in enumerate(doomed) if not gone]
    returning = [(n, n) for n, gone in enumerate(doomed) if gone]
    assert list(spliced(kept, returning[::-1])) == list(range(len(doomed)))


@pytest.mark.parametrize("sample", sorted((ROOT / "tests/samples/removed-rows-v1").glob("*/")))
def test_a_version_1_backup_is_restored(sample, tmp_path):
    folder = shutil.copytree(sample / "index", tmp_path / "index")
    assert remove_chunks(sample / "removed.jsonl", folder, apply=True, undo=True).chunks == 1
    assert sorted(text for _, text, _ in contents(folder)) == ["One.", "Two."]
