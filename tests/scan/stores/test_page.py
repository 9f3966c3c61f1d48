"""The code in docs/stores.md, and stores that other packages add."""

import sqlite3
import sys
from contextlib import closing

import pytest

from support.paths import ROOT
from support.removals import code_blocks, contents, report_of
from ward_plugins import WardError
from ward_plugins.scan import stores
from ward_plugins.scan.removal import remove_chunks

READING, NOTES = code_blocks(ROOT / "docs/stores.md")
WITHOUT_AN_EDITOR = """
from ward_plugins.scan.stores import Collection, Row, Store
def open_toy(url, fields):
    rows = [Row({"text": "One"}, "a"), Row({"text": "Two"}, None, "toy:2")]
    return Store("toy", [Collection("all", lambda: rows)])
"""


def test_looking_at_an_index(tmp_path, monkeypatch, capsys):
    (tmp_path / "articles").mkdir()
    (tmp_path / "articles/a.md").write_text("Some text.")
    monkeypatch.chdir(tmp_path)
    exec(READING, {})
    assert capsys.readouterr().out.endswith(" None 10\ntext []\n")


@pytest.mark.parametrize("built_in", [False, True])
def test_one_file_and_one_line_add_a_store(built_in, install, tmp_path, monkeypatch):
    if built_in:
        (tmp_path / "notes.py").write_text(NOTES)
        monkeypatch.setattr(stores, "__path__", [*stores.__path__, str(tmp_path)])
        openers = [*stores.opening.PATH_OPENERS, "notes:open_notes"]
        monkeypatch.setattr(stores.opening, "PATH_OPENERS", openers)
    else:
        install("notes = my_package:open_notes", NOTES)
    rows = [(1, "One", "s", b"\0\1"), (2, "Two", "s", b"\xff")]
    with closing(sqlite3.connect(file := tmp_path / "my.notes")) as db:
        db.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY, text, source, vector)")
        db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?)", rows)
        db.commit()
        report = report_of(file)
        for undo in (False, True):
            remove_chunks(report, file, apply=True, undo=undo)
            assert db.execute("SELECT * FROM notes").fetchall() == rows[: 1 + undo]
    sys.modules.pop(f"{stores.__name__}.notes", None)


def test_a_store_without_an_editor_is_scanned_but_not_changed(install):
    install("toy = my_package:open_toy", WITHOUT_AN_EDITOR)
    assert contents("toy://place") == [("a", "One", None), ("toy:2", "Two", None)]
    with pytest.raises(WardError, match="--format ids"):
        remove_chunks(report_of("toy://place"), "toy://place")
