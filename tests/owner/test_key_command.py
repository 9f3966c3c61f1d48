import errno
import io
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support.marks import FIXED_KEY, drawn, prose
from support.paths import V1
from ward_plugins import Scheme, WardError
from ward_plugins.cli.key import main
from ward_plugins.owner.keys import Key, key_path, load_key
from ward_plugins.owner.opening import home_ledger_path, open_ledger

SAMPLES = V1 / "keys"


@pytest.fixture
def ward_key(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, stdin=""):
        monkeypatch.setattr(sys, "argv", ["ward-key", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as exit:
            main()
        output = "".join(capsys.readouterr())
        assert exit.value.code == code, output
        assert "WARD_DEBUG" not in output
        return output

    return run


def mark(key, *seeds, ledger=None):
    with open_ledger(key, ledger) as opened:
        for seed in seeds:
            opened.add(drawn(prose(seed, 10), key))
        return len(opened)


@pytest.mark.parametrize("hard_links", [True, False])
def test_files_are_private_and_never_overwritten(ward_key, home, monkeypatch, hard_links):
    def refuse(*_):
        raise OSError(errno.EPERM, "no hard links here")

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    output = ward_key("new", "acme") + ward_key("backup", home / "b") + ward_key("list")
    files = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    for command in (["new", "acme"], ["backup", home / "b"], ["new-ledger"]):
        assert "never overwritten" in ward_key(*command, code=2)
    assert files == {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert len(files) == 3
    assert os.name == "nt" or {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert load_key().fingerprint in output
    assert load_key().secret.hex() not in output + repr(load_key())


def test_a_misplaced_secret_is_never_shown(ward_key, key, monkeypatch):
    for secret in (key.export(), key.secret.hex()):
        for command in ("new", "export", "restore"):
            assert key.secret.hex() not in ward_key(command, secret, code=2)
    monkeypatch.setenv("WARD_KEY", key.export()[:-1])
    assert key.secret.hex() not in ward_key("list", code=2)


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "x" * 65, "a\n"])
def test_bad_names(ward_key, name):
    assert "A key's name" in ward_key("new", name, code=2)


def test_choosing_a_key(ward_key, monkeypatch):
    assert "ward-key new" in ward_key("export", code=2)
    ward_key("new", "a"), ward_key("new", "b")
    assert "several keys: a, b" in ward_key("export", code=2)
    monkeypatch.setenv("WARD_KEY", ward_key("export", "b"))
    assert load_key().name == "b"
    assert load_key("a").name == "a"


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", ["{}", " {}\r\n\r\n", 'WARD_KEY="{}"\n'])
def test_an_exported_line_restores_without_starting_a_ledger(ward_key, encoding, layout):
    Path("line").write_bytes(layout.format(FIXED_KEY.export()).encode(encoding))
    assert "without a ledger" in ward_key("restore", "line")
    assert "already here" in ward_key("restore", "-", stdin=FIXED_KEY.export())
    with pytest.raises(WardError, match="ward-key new-ledger"):
        open_ledger(load_key())
    ward_key("new-ledger")
    assert mark(FIXED_KEY, 0) == 1


@pytest.mark.parametrize("ledger", [None, "site/ledger.sqlite"])
@pytest.mark.parametrize("lost", [["home"], ["site"], ["home", "site"], []])
def test_backup_and_restore(ward_key, key, home, ledger, lost):
    mark(key, 0, 1, ledger=ledger)
    ward_key("new", "other")
    ward_key("backup", "b")
    for folder in lost:
        shutil.rmtree(home if folder == "home" else folder, ignore_errors=True)
    ward_key("restore", "b")
    assert load_key("acme") == key
    assert mark(load_key("other")) == 0
    assert mark(key, 2) == 3
    ward_key("restore", "b")
    assert mark(key) == 3


def test_restore_merges_into_a_ledger_that_went_on(ward_key, key):
    empty = home_ledger_path("acme").read_bytes()
    mark(key, 0)
    ward_key("backup", "b")
    home_ledger_path("acme").write_bytes(empty)
    mark(key, 1)
    ward_key("restore", "b")
    assert mark(key) == 2


@pytest.mark.parametrize("kept", [0, 40, 5000])
def test_restore_keeps_damaged_files_aside(ward_key, key, home, kept):
    mark(key, 0)
    ward_key("backup", "b")
    os.truncate(key_path("acme"), 40)
    os.truncate(home_ledger_path("acme"), kept)
    assert "ward-key restore" in ward_key("export", code=2)
    ward_key("restore", "b")
    assert mark(load_key()) == 1
    assert len(list(home.rglob("*.damaged-1"))) == 2


def test_restore_never_replaces_another_key(ward_key, key):
    other = Key.generate("acme")
    assert "--as" in ward_key("restore", "-", stdin=other.export(), code=2)
    ward_key("restore", "-", "--key", "acme", "--as", "old", stdin=other.export())
    assert (load_key("acme"), load_key("old").secret) == (key, other.secret)
    key_path("acme").unlink()
    ward_key("restore", "-", stdin=other.export(), code=2)
    assert "earlier key" in ward_key("new", "acme", code=2)


def test_a_backup_without_its_ledger_says_so_and_holds_no_empty_one(ward_key, key, home):
    mark(key, 0, ledger="elsewhere")
    Path("elsewhere").unlink()
    assert "lacks the ledger of acme" in ward_key("backup", "b", code=2)
    shutil.rmtree(home)
    ward_key("restore", "b")
    with pytest.raises(WardError, match="is missing"):
        open_ledger(load_key())


def test_a_damaged_backup_restores_nothing(ward_key, home):
    whole = (SAMPLES / "backup.zip").read_bytes()
    for content in (b"", whole[:-30], whole[:900] + b"????" + whole[904:], b"SQLite format 3\0"):
        Path("b").write_bytes(content)
        assert "is damaged" in ward_key("restore", "b", code=2)
    with zipfile.ZipFile("b", "w") as archive:
        archive.writestr("ward-backup.json", '{"version": 2}')
    assert "newer" in ward_key("restore", "b", code=2)
    assert "newer" in ward_key("restore", "-", stdin="ward-key-v2:x", code=2)
    assert not list(home.iterdir())


def test_parallel_jobs_with_the_key_in_the_environment(ward_key, monkeypatch, home):
    monkeypatch.setenv("WARD_KEY", FIXED_KEY.export())
    for seed, name in enumerate("ab"):
        ward_key("new-ledger", "--ledger", name)
        mark(FIXED_KEY, seed, "shared", ledger=name)
    monkeypatch.setenv("WARD_LEDGER", "all")
    assert "no ledger file" in ward_key("merge", "a", "typo", code=2)
    assert not Path("all").exists()
    assert "has 3 records" in ward_key("merge", "a", "b")
    assert "3 records" in ward_key("list")
    ward_key("backup", "saved")
    Path("all").unlink()
    assert not list(home.iterdir())
    ward_key("restore", "saved")
    assert mark(FIXED_KEY) == 3


def test_public_outputs_hold_no_secret(ward_key, key):
    mark(key, 0)
    output = ward_key("notice", "acme") + ward_key("commit", "acme")
    for secret in (key.secret, key.draw_key, key.signing_key, key.audit_key("default")):
        assert secret.hex() not in output
    assert "ward-notice" in output


@pytest.mark.parametrize("files", [["backup.zip"], ["sample.key", "ledger.sqlite"]])
def test_version_1_files_still_open(ward_key, files):
    for command, name in zip(["restore", "merge"], files, strict=False):
        ward_key(command, shutil.copy(SAMPLES / name, name))
    assert load_key() == FIXED_KEY
    with open_ledger(FIXED_KEY) as ledger:
        assert {record.kind for record in ledger.records()} == {"edit", "paraphrase", "canary"}
        assert Scheme(h=24) in ledger.schemes()
        for passage in (SAMPLES / "marked.txt").read_text().split("\n\n"):
            assert ledger.trace(passage)[0].record.published == passage
            assert ledger.trace(passage + " typo")[0].record.published == passage
