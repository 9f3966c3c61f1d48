import datetime
import decimal
import os
import pickle
import sqlite3
import uuid
from collections import Counter, OrderedDict, deque
from contextlib import closing
from fractions import Fraction
from http import HTTPStatus
from pathlib import PurePosixPath
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from support.indexes import live_index, write_index
from support.removals import contents, report_of
from ward_plugins.errors import WardError
from ward_plugins.scan.removal import remove_chunks
from ward_plugins.scan.stores import open_index
from ward_plugins.scan.stores.pickles import stand_in


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("store", ["faiss", "qdrant"])
def test_a_pickle_runs_nothing(store, protocol, tmp_path):
    folder = write_index(f"langchain-{store}", {"a": "Some text."}, tmp_path / "index")
    pickled = pickle.dumps(MakesFolder(tmp_path / "ran"), protocol)
    if store == "faiss":
        (folder / "index.pkl").write_bytes(pickled)
    else:
        with closing(sqlite3.connect(folder / "collection/docs/storage.sqlite")) as db, db:
            db.execute("UPDATE points SET point = ?", (pickled,))
    with pytest.raises(WardError, match=r"Refused a pickle.*mkdir"):
        list(open_index(folder))
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickled)
    assert (tmp_path / "ran").exists()


def test_rich_shared_and_circular_metadata(tmp_path):
    shared = {}
    for _ in range(60):
        shared = {"left": shared, "right": shared}
    extras = {
        "when": datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        "numbers": [decimal.Decimal(1), np.float32(2), np.arange(3), {4}],
        "ordered": OrderedDict(a=1),
        "shared": shared,
    }
    extras["itself"] = extras
    sources = [PurePosixPath("docs/a.md"), uuid.UUID(int=7)]
    with live_index("langchain-faiss", {}, tmp_path) as (store, _):
        store.add_texts(["One", "Two"], [{"source": each, **extras} for each in sources])
        store.save_local(str(tmp_path))
    assert [chunk.source for chunk in open_index(tmp_path)] == list(map(str, sources))


@pytest.mark.parametrize("name", [b"collections\nOrderedDict", b"uuid\nUUID"])
def test_a_pickle_cannot_alter_the_stand_ins(name, tmp_path):
    folder = write_index("langchain-faiss", {"a": "Some text."}, tmp_path)
    # The class itself, then BUILD with the slot state {"altered": 1}.
    (folder / "index.pkl").write_bytes(b"c" + name + b"\n(N}Valtered\nI1\nstb.")
    with pytest.raises(WardError):
        list(open_index(folder))
    assert not hasattr(stand_in(*name.decode().split()), "altered")


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_any_metadata_is_read_past_and_survives_a_removal(protocol, tmp_path):
    import pandas
    from dateutil import tz

    noon = datetime.datetime(2020, 1, 2, 12)
    metadata = {
        "source": "s",
        "zones": [noon.replace(tzinfo=zone) for zone in (ZoneInfo("Asia/Tokyo"), tz.tzutc())],
        "pandas": [pandas.NA, pandas.NaT, pandas.Timedelta(1), pandas.Period("2020")],
        "classes": [HTTPStatus.OK, urlsplit("https://example.org/"), Fraction(1, 3)],
        "other": [{1}, b"\xff", np.arange(3), OrderedDict(a=1), Counter("aa"), deque([1])],
    }
    with live_index("langchain-faiss", {}, tmp_path) as (store, _):
        store.add_texts(["One", "Two"], [metadata, metadata], ids=["a", "b"])
        store.save_local(str(tmp_path))
    file = tmp_path / "index.pkl"
    file.write_bytes(pickle.dumps(pickle.loads(file.read_bytes()), protocol))
    assert contents(tmp_path) == [("a", "One", "s"), ("b", "Two", "s")]

    report = report_of(tmp_path)
    for undo, keys in ((False, "a"), (True, "ab")):
        remove_chunks(report, tmp_path, apply=True, undo=undo)
        documents = pickle.loads(file.read_bytes())[0]._dict
        shown = {key: repr(document.metadata) for key, document in documents.items()}
        assert shown == dict.fromkeys(keys, repr(metadata))


def test_a_call_in_the_metadata_is_not_made_by_a_scan_or_a_removal(tmp_path):
    class MakesFile:
        def __reduce__(self):
            return sqlite3.connect, (str(tmp_path / "ran"),)

    with live_index("langchain-faiss", {}, tmp_path / "index") as (store, folder):
        store.add_texts(["One", "Two"], [{"odd": MakesFile()}] * 2)
        store.save_local(str(folder))
    report = report_of(folder)
    for undo in (False, True):
        assert remove_chunks(report, folder, apply=True, undo=undo).chunks == 1
    assert not (tmp_path / "ran").exists()
