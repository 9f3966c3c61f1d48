"""Iterables, and stores added by other packages."""

import itertools
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ward_plugins.errors import WardError
from ward_plugins.scan.stores import Chunk, open_index


def test_a_list_of_anything_like_a_document():
    from langchain_core.documents import Document
    from llama_index.core import schema

    chunk = Chunk("c", "Six", None, "https://example.org/", "kept")
    items = [
        "One",
        {"page_content": "Two", "metadata": {"source": "docs/two.md"}},
        Document("Three", id="lc", metadata={"source": "three"}),
        schema.Document(text="Four", id_="li", metadata={"file_path": "four.txt"}),
        schema.NodeWithScore(node=schema.TextNode(text="Five", id_="node")),
        chunk,
    ]
    assert list(open_index(items)) == [
        Chunk("0", "One"),
        Chunk("1", "Two", "docs/two.md", "docs/two.md"),
        Chunk("lc", "Three", "three"),
        Chunk("li", "Four", "li", "four.txt"),
        Chunk("node", "Five"),
        chunk,
    ]


@pytest.mark.parametrize(("stored", "start"), [(0, 0), (7.0, 7), (-1, None), ("x", None)])
def test_a_start_is_kept_only_if_it_is_an_offset(stored, start):
    (chunk,) = open_index([{"text": "One", "metadata": {"start_index": stored}}])
    assert chunk.start == start


def test_a_damaged_node_is_not_taken_for_an_empty_one():
    index = open_index(["One", {"_node_content": '{"text": "Cut sh'}])
    assert len(list(index)) == 1
    assert [skip.incomplete for skip in index.skipped] == [True]


def test_a_generator_is_read_lazily_and_only_once():
    index = open_index(f"Text {n}" for n in itertools.count())
    assert next(iter(index)).text == "Text 0"
    with pytest.raises(WardError, match="only once"):
        next(iter(index))


def test_an_open_index_keeps_what_it_skips():
    index = open_index(open_index(["One", {"title": "No text"}]))
    assert len(list(index)) == 1
    assert [skip.incomplete for skip in index.skipped] == [True]
    with pytest.raises(WardError, match="already open"):
        open_index(index, text_field="title")


def test_skips_are_counted_in_bounded_memory():
    index = open_index(["One", *({f"field {n}": 1} for n in range(500))])
    list(index)
    assert sum(skip.number for skip in index.skipped) == 500
    assert sum(len(skip.examples) for skip in index.skipped) < 60


@pytest.mark.parametrize("target", [[], iter([]), [""], [1], {"a": "Text"}, b"Text", None, 3])
def test_nothing_to_scan_is_an_error(target):
    with pytest.raises(WardError):
        list(open_index(target))


def test_objects_that_iterate_over_something_else_are_refused():
    import pandas
    from langchain_core.documents import Document

    for target in (pandas.DataFrame({"text": ["One"]}), Document("One")):
        with pytest.raises(WardError, match="Cannot read an object"):
            open_index(target)


def test_a_plugin_cannot_show_a_password_by_accident(install):
    code = """
from ward_plugins.scan.stores import Collection, Store
def open_url(url, fields):
    def rows():
        raise OSError(f"no answer from {url}")
    return Store("toy", [Collection(None, rows)], name=url)
"""
    install("toy = my_package:open_url", code)
    index = open_index("toy://user:hunter-two@place/db")
    with pytest.raises(WardError, match="no answer") as caught:
        list(index)
    assert "hunter" not in index.name + "".join(traceback.format_exception(caught.value))


def test_a_broken_plugin_is_named(install):
    install("toy = my_package:absent", "")
    with pytest.raises(WardError, match=r"'toy'.*failed to load"):
        open_index(["One"])


def test_a_live_plugin_is_loaded_only_for_its_package(install):
    install("live.itertools = my_package:absent", "")
    assert len(list(open_index(["One"]))) == 1
    with pytest.raises(WardError, match="failed to load"):
        open_index(itertools.repeat("One", 1))


@pytest.mark.parametrize(("start", "read"), [(60, 60), (60.0, 60), ("60", 60), ("-1", None)])
def test_an_offset_is_read_from_a_column_of_any_type(start, read):
    (chunk,) = open_index([{"text": "Some text.", "metadata": {"start_index": start}}])
    assert chunk.start == read


CELLS = st.sampled_from([None, "", " ", "None", "a", "a.md", "http://x", "\ud83d", 0, 7.0, []])


@given(st.fixed_dictionaries(dict.fromkeys(["id", "text", "source"], CELLS)))
def test_an_unrelated_field_changes_nothing(record):
    assert list(open_index(["One", record])) == list(open_index(["One", {**record, "n": 1}]))
