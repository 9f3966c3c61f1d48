import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.audits import VOCABULARY, articles, paraphrase
from support.marks import drawn, prose, word_tokenizer
from ward_plugins import Scheme, WardError
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.tables import VERSION_1
from ward_plugins.owner.opening import home_ledger_path, new_ledger, open_ledger
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

PREAMBLE = """
import sys
from support.marks import drawn, prose
from ward_plugins.owner.keys import load_key
from ward_plugins.owner.opening import open_ledger
ledger = open_ledger(load_key())
"""


@pytest.fixture
def ledger(key):
    with open_ledger(key) as opened:
        yield opened


def start(script):
    return subprocess.Popen(
        [sys.executable, "-c", PREAMBLE + script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])},
    )


def traced(ledger, text):
    return [(trace.record.id, trace.relation) for trace in ledger.trace(text)]


@pytest.mark.parametrize("length", [8, 20, 70, 400])
def test_editorial_changes_are_traced_and_other_text_is_not(ledger, length):
    record, *_ = [ledger.add(drawn(prose(seed, length), delta=0)) for seed in range(10)]
    words = record.published.split()
    assert traced(ledger, record.original) == [(record.id, "original")]
    changes = [[*words[:at], "typo", *words[at + 1 :]] for at in range(min(length, 20))]
    changes += [[*words, prose("added", 12)], [record.published.upper()]]
    if length > 20:
        changes += [words[:20], words[-20:], [*words[30:], *words[:30]], [*words, prose("b", 200)]]
    for change in changes:
        assert traced(ledger, " ".join(change)) == [(record.id, "near")]
    for text in ("", "large", *(prose(seed, length) for seed in range(100, 130))):
        assert traced(ledger, text) == []


def test_edits_of_edits_lead_to_the_first_original(ledger):
    record = ledger.add(drawn(prose(0, 60)))
    assert traced(ledger, record.published) == [(record.id, "published")]
    words = record.published.split()
    for step in range(4):
        words = words[25:] + prose(f"new {step}", 25).split()
        assert traced(ledger, " ".join(words)) == [(record.id, "near")]
        ledger.add_variant(" ".join(words), record.id, [])
        assert traced(ledger, " ".join(words)) == [(record.id, "variant")]


def test_marked_text_that_the_ledger_lacks_is_refused(key, ledger):
    originals = {f"page {seed}": [prose(seed)] for seed in range(20)}
    refuse_unrecorded_marks(originals, key, ledger)
    marked = {name: [drawn(text, key).published] for name, (text,) in originals.items()}
    with pytest.raises(WardError, match="ward-key merge"):
        refuse_unrecorded_marks(marked, key, ledger)


def test_two_processes_write_while_a_third_backs_up(ledger, tmp_path):
    script = "print(flush=True); input()\nfor n in range(40): ledger.add(drawn(prose(n, 20)))"
    writers = [start(script), start(script.replace("range(40)", "range(60, 10, -1)"))]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        print(file=writer.stdin, flush=True)
    for number in range(10):
        ledger.copy_to(tmp_path / str(number))
        with Ledger(tmp_path / str(number)) as copy:
            copy.check_intact()
            assert all(
                copy.relatives(record.original)[0].record == record for record in copy.records()
            )
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    assert len(ledger) == 61


def test_a_slow_reader_does_not_block_writers(key, ledger):
    for seed in range(3):
        ledger.add(drawn(prose(seed, 10)))
    reading = ledger.records()
    next(reading)
    with open_ledger(key) as other:
        other.sql.execute("PRAGMA busy_timeout = 0")
        other.add(drawn(prose(3, 10)))
    assert len(list(reading)) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_in_a_write_loses_only_that_write(key):
    with start(
        "ledger.add(drawn(prose(0)))\n"
        "ledger.sql.execute('PRAGMA cache_size = 1')\n"  # So that the file itself is half-written.
        "with ledger.writing():\n"
        "    for seed in range(1, 30): ledger.add(drawn(prose(seed)))\n"
        "    print(flush=True); input()"
    ) as writer:
        writer.stdout.readline()
        writer.send_signal(signal.SIGKILL)
    assert Path(f"{home_ledger_path('acme')}-journal").exists()
    with open_ledger(key) as ledger:
        ledger.check_intact()
        assert list(ledger.records()) == [drawn(prose(0))]


def test_a_missing_ledger_is_never_a_fresh_start(key, tmp_path):
    with open_ledger(key) as ledger:
        ledger.add(drawn(prose(0)))
    with pytest.raises(WardError, match="is missing"):
        open_ledger(key, tmp_path / "typo")
    home_ledger_path("acme").unlink()
    with pytest.raises(WardError, match="is missing"):
        open_ledger(key)


@pytest.mark.parametrize("started", [False, True])
def test_a_ledger_elsewhere_is_followed_and_can_move_again(key, tmp_path, started):
    first, second = tmp_path / "a #1?.db", tmp_path / "b"
    if started:
        new_ledger(key, first)
    with open_ledger(key, first) as ledger:
        ledger.add(drawn(prose(0)))
    for named in (None, home_ledger_path("acme")):
        with open_ledger(key, named) as ledger:
            assert len(ledger) == 1
    first.rename(second)
    for named in (None, first, tmp_path / "typo"):
        with pytest.raises(WardError, match="is missing"):
            open_ledger(key, named)
    for named in (second, None):
        with open_ledger(key, named) as ledger:
            assert len(ledger) == 1


def test_other_files_are_refused_unchanged(key, tmp_path):
    path = tmp_path / "file"
    for content in (b"", b"just some notes\n" * 100):
        path.write_bytes(content)
        with pytest.raises(WardError, match="not a ledger"):
            open_ledger(key, path)
        assert path.read_bytes() == content
    Ledger.create(other := tmp_path / "other", "0" * 16)
    with pytest.raises(WardError, match="belongs to the key"):
        open_ledger(key, other)
    sql = sqlite3.connect(other)
    sql.execute("PRAGMA user_version = 3")
    sql.close()
    with pytest.raises(WardError, match="newer"):
        open_ledger(key, other)


@pytest.mark.parametrize("known", ["to the ledger", "to the marker", "to a version 1 ledger"])
def test_a_paraphrase_under_any_collection_is_noticed(key, tmp_path, known):
    elsewhere = tmp_path / "elsewhere"
    scheme = Scheme.ward(word_tokenizer(tmp_path, VOCABULARY))
    texts = [each.text for each in paraphrase(articles(6), key, scheme, "news")]
    with open_ledger(key) as ledger:
        record = next(ledger.records())
        tokenizer = ledger.tokenizer_json(record.scheme)
    if known == "to a version 1 ledger":
        with closing(sqlite3.connect(elsewhere)) as sql:
            sql.executescript(VERSION_1)
    else:
        Ledger.create(elsewhere, key.fingerprint)
    with Ledger(elsewhere) as other:
        other.add_scheme(record.scheme, tokenizer)
        refuse_unrecorded_marks({"page": texts}, key, other)
        if known != "to the marker":
            other.add(record)
        if other.version == 1:
            other.sql.execute("DELETE FROM facts")
        layer = record.layer if known == "to the marker" else None
        for _ in ("as it is", "upgraded"):
            with pytest.raises(WardError, match="no record"):
                refuse_unrecorded_marks({"page": texts[1:]}, key, other, layer)
            other.upgrade()


def test_a_record_of_a_newer_kind_asks_for_an_upgrade(ledger):
    ledger.add(drawn(prose(0)))
    ledger.sql.execute("UPDATE records SET body = json_set(body, '$.kind', 'later')")
    with pytest.raises(WardError, match="Upgrade"):
        list(ledger.records())
