"""Removal and undo in every store, judged by the store's own library."""

import pytest

from support.indexes import (
    KINDS,
    LIVE_KINDS,
    awkward_documents,
    chunks_of,
    live_index,
    nearest,
    reopened,
    snapshot,
    write_index,
)
from support.removals import contents, report_of
from ward_plugins import WardError, open_index
from ward_plugins.scan.removal import remove_chunks

DOCS = awkward_documents()


def searches(kind, live):
    return {key: nearest(live, text) for key, text, _ in chunks_of(kind, DOCS)}


def searches_at(kind, location):
    if kind not in LIVE_KINDS:
        return {}
    with reopened(kind, location) as live:
        return searches(kind, live)


def assert_removed_and_restored(kind, index, search):
    written, found = sorted(chunks_of(kind, DOCS)), search()
    assert all(found[key][0][0] == text for key, text, _ in written if found)
    report = report_of(index)
    doomed = set(report.chunk_ids())

    for expected in (len(doomed), 0):
        removal = remove_chunks(report, index, apply=True)
        assert (removal.chunks, removal.already_done) == (expected, len(doomed) - expected)
    assert contents(index) == [chunk for chunk in written if chunk[0] not in doomed]
    list(opened := open_index(index))
    assert opened.skipped == []  # no text is left behind in a docstore
    assert {key for key, result in search().items() if result != found[key]} == doomed & set(found)

    assert remove_chunks(report, index, undo=True).chunks == len(doomed)
    for expected in (len(doomed), 0):
        assert remove_chunks(removal.backup, index, undo=True, apply=True).chunks == expected
    assert contents(index) == written
    assert search() == found


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_store(kind, tmp_path):
    location = write_index(kind, DOCS, tmp_path)
    before, report = snapshot(tmp_path), report_of(location)
    assert remove_chunks(report, location).chunks == len(report.findings)
    assert snapshot(tmp_path) == before
    assert contents(location) == sorted(chunks_of(kind, DOCS))
    assert_removed_and_restored(kind, location, lambda: searches_at(kind, location))


@pytest.mark.parametrize("kind", LIVE_KINDS)
def test_a_live_store(kind, tmp_path):
    with live_index(kind, DOCS, tmp_path) as (live, _):
        assert_removed_and_restored(kind, live, lambda: searches(kind, live))


@pytest.mark.parametrize("kind", KINDS)
def test_a_store_that_is_emptied_can_be_filled_again(kind, tmp_path):
    location = write_index(kind, {"a": "One.", "b": "Two."}, tmp_path)
    before, report = contents(location), report_of(location, slice(None))
    assert [remove_chunks(report, location, apply=True).chunks for _ in range(2)] == [2, 0]
    with pytest.raises(WardError, match=r"no chunks|no index"):
        contents(location)
    remove_chunks(report, location, apply=True, undo=True)
    assert contents(location) == before
