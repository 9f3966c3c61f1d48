import gzip
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.marks import drawn, prose
from support.paths import ROOT
from support.scan_text import cut, plain, publish, seeded_key
from ward_plugins import Notice, WardError, make_canaries, new_key, scan_index
from ward_plugins.cli import key as key_command
from ward_plugins.cli import scan as scan_command
from ward_plugins.core.fingerprints import NUMBER_MASK, fingerprint
from ward_plugins.core.records import CanaryRecord
from ward_plugins.documents import Document
from ward_plugins.notices import catalogue as format_module
from ward_plugins.notices.catalogue import Catalogue, CataloguedDocument, catalogue_bytes
from ward_plugins.notices.publishing import write_catalogue, write_notice
from ward_plugins.owner.keys import key_path
from ward_plugins.owner.opening import home_ledger_path, open_ledger
from ward_plugins.scan.stores import Chunk

SAMPLES = ROOT / "tests/samples/catalogue-v1"
FILE = Path("ward.catalogue")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, key):
    monkeypatch.chdir(tmp_path)

    def command(line, module=key_command):
        monkeypatch.setattr(sys, "argv", ["ward", *line.split()])
        with pytest.raises(SystemExit) as stop:
            module.main()
        return stop.value.code, "".join(capsys.readouterr())

    return command


def entries():
    contents = Catalogue.load(FILE).contents()
    return [contents.document(number) for number in range(contents.header.documents)]


def found_in(text):
    report = scan_index([Chunk("0", text, "x")], FILE, use_home=False)
    return [evidence.document for each in report.findings for evidence in each.evidence]


def page(name, text):
    return Document(name, text, "markdown", name, f"On {name}", f"https://acme.example/{name}")


def test_it_grows_in_place_and_is_untouched_when_nothing_changed(run):
    Path("a.md").write_text(f"# First\n\n{plain(1)}")
    Path("b.jsonl").write_text(
        json.dumps({"id": "b", "text": plain(2), "url": "https://b.example"})
    )
    assert run(f"catalogue acme -o {FILE} a.md --owner Acme")[0] == 0
    assert "2 documents" in run(f"catalogue acme -o {FILE} b.jsonl")[1]
    assert {(e.id, e.title, e.url) for e in entries()} == {
        ("a.md", "First", None),
        ("b", None, "https://b.example"),
    }
    os.utime(FILE, (0, 0))
    run(f"catalogue -o {FILE}")
    assert FILE.stat().st_mtime == 0 and Catalogue.load(FILE).header.owner == "Acme"
    run(f"catalogue acme -o {FILE} b.jsonl --fresh")
    assert (found_in(plain(1)), found_in(plain(2))) == ([], ["b"])


def test_earlier_versions_and_renamed_files_are_still_found(run):
    write_catalogue(FILE, documents=[page("a", plain(1))])
    write_catalogue(FILE, documents=[page("a", plain(2))])
    for number in range(6):
        write_catalogue(FILE, documents=[page(f"moved-{number}", plain(3))])
    assert [found_in(plain(n)) for n in (1, 2, 3)] == [["a"], ["a"], ["moved-5"]]
    assert scan_index([plain(2)], FILE, use_home=False).findings[0].evidence[0].share == 1


def test_scripts_and_menus_are_not_catalogued(run):
    html = f"<html><script>{plain(1)}</script><nav>{plain(2)}</nav><p>{plain(3)}</p></html>"
    write_catalogue(FILE, documents=html)
    assert [len(found_in(plain(n))) for n in (1, 2, 3)] == [0, 0, 1]


def test_the_ledger_is_covered_and_its_originals_never_are(run, key):
    record = drawn(prose(1, 200), key)
    with open_ledger(key) as ledger:
        ledger.add(record)
    assert write_catalogue(FILE, documents=[f"{record.original}\n\n{plain(5)}"]).originals == 1
    listed = set(Catalogue.load(FILE).contents().table & ~NUMBER_MASK)
    published, original = (
        set(fingerprint([t]).values) for t in (record.published, record.original)
    )
    assert published <= listed and original - published and not (original - published) & listed
    assert found_in(plain(5))


def test_no_field_tells_a_canary_from_an_article(run):
    canaries, articles = make_canaries(3), [page(str(n), plain(n)) for n in range(3)]
    assert write_catalogue(FILE, documents=articles).anonymous
    assert len(entries()) == 6 and all(found_in(each.text) for each in canaries)
    assert {(len(each.id), each.title, each.url) for each in entries()} == {(17, None, None)}

    pages = [page(each.id, each.text) for each in canaries]
    assert not write_catalogue(FILE, documents=articles + pages).anonymous
    assert len(entries()) == 6 and all(e.title and e.url and e.id[0] == "~" for e in entries())


def test_another_owners_canaries_are_not_found(run):
    own = make_canaries(30)
    write_catalogue(FILE)
    others = make_canaries(60, key=new_key("bolt"))
    chunks = [Chunk(each.id, each.text) for each in own + others]
    report = scan_index(chunks, FILE, use_home=False)
    assert set(report.chunk_ids()) == {each.id for each in own}


def test_canaries_of_version_1_are_told_apart_by_their_names(run, key):
    outline = (
        "This tale is fiction, and its names are made up. Once a year the snails of {} race across "
        "a tea tray for the cup. This time the winner was a snail named [[0]], who arrived shortly "
        "before supper. Second place went to [[1]] and third to [[2]]. The last snail, [[3]], fell "
        "asleep on the starting line and was given a lettuce leaf anyway."
    )
    own, *others = (
        CanaryRecord(original=outline.format(f"Town{n}"), questions=["Who?"], names=range(n, n + 4))
        for n in range(0, 60, 4)
    )
    with open_ledger(key) as ledger:
        ledger.add(own)
    write_catalogue(FILE, documents=[page("tale", own.published)])
    assert found_in(own.published) and not any(found_in(each.published) for each in others)


@pytest.mark.parametrize("command", ["catalogue acme a.md -o", "notice acme -o"])
def test_no_other_file_is_replaced(run, command):
    Path("a.md").write_text(plain(1))
    stranger = publish(Path("bolt"), "bolt", {"b": plain(2)})
    for path in (key_path("acme"), home_ledger_path("acme"), Path("a.md"), *stranger.glob("bolt*")):
        before = path.read_bytes()
        assert run(f"{command} {path}")[0] == 2 and path.read_bytes() == before


def test_an_empty_catalogue_is_refused(run):
    code, output = run(f"catalogue -o {FILE}")
    assert code == 2 and "nothing to catalogue" in output and not FILE.exists()


def test_a_notice_written_again_keeps_what_it_said(run):
    run("notice -o n.json --owner Acme --contact a@b --terms None --scope https://a.example/")
    first = Notice.load("n.json")
    older_key = seeded_key("old").scan_key.hex()
    first = first.model_copy(update={"scan_keys": (*first.scan_keys, older_key)})
    Path("n.json").write_text(first.to_json())
    run("notice -o n.json")
    assert Notice.load("n.json") == first and first.contact == "a@b"
    changed = write_notice("n.json", contact="", terms="Ask")
    assert changed == first.model_copy(update={"contact": None, "terms": "Ask"})


def test_a_saved_catalogue_comes_and_goes_with_its_notice(run, home):
    publish(Path("bolt"), "bolt", {"b": plain(2)})
    assert "Add its notice first" in run("--add-notice bolt/bolt.catalogue", scan_command)[1]
    for _ in range(2):
        assert run("--add-notice bolt", scan_command)[0] == 0
    assert len(list((home / "notices").iterdir())) == 2
    assert scan_index([plain(2)]).findings[0].owner == "bolt"
    run("--remove-notice bolt", scan_command)
    assert not list((home / "notices").iterdir())


def test_the_frozen_sample_still_finds_its_text():
    text = (SAMPLES / "ferry.txt").read_text("utf-8")
    (finding,) = scan_index(cut("x", text), SAMPLES / "ward.catalogue").findings
    (copy,) = finding.evidence
    assert (finding.owner, copy.document, copy.title, copy.share) == ("Sample", "ferry", "Ferry", 1)


def forged(table, line=None):
    """With a true checksum, as its author would give it."""
    entry = line or CataloguedDocument(id="a", size=9)
    return catalogue_bytes("bolt", b"", np.array(table, np.uint64), [entry])


GOOD = forged([1 << 24, 2 << 24])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a catalogue"),
        (b"<html>Not found</html>", "not a catalogue"),
        (gzip.compress(bytes(1 << 20)), "compressed"),
        (GOOD[:-1], "length"),
        (GOOD.replace(b"\n", b"\r\n"), "length"),
        (GOOD.replace(b'"a"', b'"b"'), "checksum"),
        (GOOD.replace(b'"version":1', b'"version":2'), "newer"),
        (GOOD.replace(b'"fingerprints":2', b'"fingerprints":9'), "length"),
        (GOOD.replace(b'"bolt"', b'"\\u001b"'), "owner"),
        (GOOD[:26] + b"[" * 9000, "not JSON"),
        (forged([2 << 24, 1 << 24]), "out of order"),
        (forged([1 << 24 | 1]), "no document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_catalogue_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "bad.catalogue").write_bytes(content)
    with pytest.raises(WardError, match=f"bad.catalogue.*{cause}"):
        Catalogue.load(tmp_path / "bad.catalogue")


def test_a_huge_catalogue_is_refused_unread(tmp_path):
    (tmp_path / "huge").write_bytes(GOOD)
    os.truncate(tmp_path / "huge", format_module.MAX_BYTES + 1)
    with pytest.raises(WardError, match="huge is over 1024 MiB"):
        Catalogue.load(tmp_path / "huge")


def test_a_bad_entry_makes_the_scan_incomplete(tmp_path):
    entry = CataloguedDocument.model_construct(id="a", size=0)
    (tmp_path / FILE).write_bytes(forged(np.unique(fingerprint([plain(1)]).values), entry))
    report = scan_index([plain(1)], tmp_path)
    assert not report.findings and "ward.catalogue is damaged: document 0" in report.problems[0]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(GOOD) - 1), st.binary(max_size=3))
def test_any_damage_is_a_refusal_or_leaves_the_table_whole(tmp_path, place, damage):
    (tmp_path / FILE).write_bytes(GOOD[:place] + damage + GOOD[place + 1 :])
    try:
        table = Catalogue.load(tmp_path / FILE).contents().table.tolist()
    except WardError:
        return
    assert table == [1 << 24, 2 << 24]
