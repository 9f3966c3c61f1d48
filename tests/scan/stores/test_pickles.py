import datetime
import decimal
import os
import pickle
import sqlite3
import uuid
from collections import OrderedDict
from contextlib import closing
from pathlib import PurePosixPath

import numpy as np
import pytest

from support.indexes import live_index, write_index
from ward_plugins.errors import WardError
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
