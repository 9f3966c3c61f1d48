"""JSONL, Parquet, text and folders."""

import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Chunk, json_stream, jsonl, open_index, text_files

LINES = '{"id": 1, "text": "Café", "source": "a"}\n{"id": "b", "text": "Two\u2028lines"}\n'


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def skips(index):
    return {skip.examples: skip.incomplete for skip in index.skipped}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", LINES),
        ("C.NDJSON", "\ufeff" + LINES.replace("\n", "\r\n")),
        ("c.jsonl", "\ufeff\n" + LINES.replace("\n", "\n \n")),
        ("c.jsonl", LINES.rstrip()),
        ("c.jsonl.gz", gzip.compress(LINES.encode(), mtime=0)),
    ],
)
def test_jsonl_as_people_save_it(name, content, tmp_path):
    index = open_index(write(tmp_path / name, content))
    assert list(index) == [Chunk("1", "Café", "a"), Chunk("b", "Two\u2028lines", "b")]
    assert index.skipped == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LINES.encode("utf-16"), "UTF-16"),
        (LINES.replace("\n", "\r"), "CR alone"),
        (json.dumps([{"text": "a"}], indent=1), "JSON array"),
        ('{"prose": "a"}', r"their fields: prose.*--text-field"),
        (json.dumps({"text": "a" * 200}), "line 1 is over"),
    ],
)
def test_jsonl_that_cannot_be_read_names_the_cause(content, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 200)
    with pytest.raises(WardError, match=cause):
        list(open_index(write(tmp_path / "c.jsonl", content)))


def test_bad_lines_are_reported_and_the_rest_is_read(tmp_path):
    lines = [
        b'{"text": "a\\ud83d", "n": NaN}',
        b'{"text": "\xe9"}',
        b'{"te',
        b'{"text": " "}',
        b"{}",
    ]
    index = open_index(write(tmp_path / "c.jsonl", b"\n".join(lines)))
    for _ in range(2):
        assert list(index) == [Chunk("c.jsonl:1", "a?")]
        assert skips(index) == {(f"c.jsonl:{n}",): n != 4 for n in range(2, 6)}


def test_named_fields(tmp_path):
    record = {"id": "x", "text": "Title", "k": 7, "doc": {"prose": "Words", "from": "s"}}
    path = write(tmp_path / "c.jsonl", json.dumps(record))
    index = open_index(path, text_field="doc.prose", id_field="k", source_field="doc.from")
    assert list(index) == [Chunk("7", "Words", "s")]
    for option in ("text_field", "id_field", "source_field"):
        with pytest.raises(WardError, match="'typo'"):
            list(open_index(path, **{option: "typo"}))


def test_parquet_metadata_as_a_map_a_struct_or_json(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    metadata = {"source": "s", "url": "https://example.org/s"}
    columns = [
        pa.array([list(metadata.items())], pa.map_(pa.string(), pa.string())),
        [metadata],
        [json.dumps(metadata)],
    ]
    for column in columns:
        table = pa.table({"id": [3.0], "content": ["Words"], "source": [None], "metadata": column})
        parquet.write_table(table, tmp_path / "c.parquet")
        assert list(open_index(tmp_path)) == [Chunk("3", "Words", "s", metadata["url"])]
    parquet.write_table(table.slice(0, 0), tmp_path / "c.parquet")
    with pytest.raises(WardError, match="no chunks"):
        open_index(tmp_path)


def test_every_file_in_a_folder_is_read_or_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_BYTES", 100)
    files = {
        "a.TXT": "\ufeffOne\r\nTwo",
        "deep/er/b.html": "<p>Three</p>",
        "latin.txt": b"caf\xe9",
        "wide.txt": "Four".encode("utf-16-le"),
        "long.md": "x" * 101,
        "paper.pdf": "%PDF",
        "logo.png": "",
    }
    for name, content in files.items():
        write(tmp_path / name, content)
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    index = open_index(tmp_path)
    assert [chunk[:2] for chunk in index] == [
        ("a.TXT", "One\nTwo"),
        ("deep/er/b.html", "<p>Three</p>"),
    ]
    assert skips(index) == {
        ("latin.txt", "wide.txt"): True,
        ("long.md",): True,
        ("paper.pdf",): True,
        ("logo.png",): False,
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("vectors.duckdb", "unknown kind"),
        ("index.faiss", "unknown kind"),
        ("raft_state.json", "Qdrant server"),
        ("PG_VERSION", "postgresql:// URL"),
        ("chroma-embeddings.parquet", "before 0.4"),
    ],
)
def test_a_readme_beside_an_unreadable_store_is_not_a_clean_scan(name, cause, tmp_path):
    write(tmp_path / "README.md", "About this index.")
    write(tmp_path / name, "data")
    with pytest.raises(WardError, match=cause):
        open_index(tmp_path)


def test_a_mistyped_path_is_not_created(tmp_path):
    for path in (tmp_path / "absent", "", "x" * 5000):
        with pytest.raises(WardError, match="does not exist"):
            open_index(path)
    assert list(tmp_path.iterdir()) == []


class Trickle(io.StringIO):
    def read(self, size):
        return super().read(3)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_streamed_json_agrees_with_the_standard_parser(value, indent, escape):
    text = json.dumps(value, indent=indent, ensure_ascii=escape)
    streamed = dict(json_stream.JsonStream(Trickle(text)).items())
    assert json.dumps(streamed) == json.dumps(json.loads(text))
    with pytest.raises(ValueError, match="invalid JSON"):
        list(json_stream.JsonStream(Trickle(text[:-1])).items())
