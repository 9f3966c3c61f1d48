import random

import pytest

from support.scan_text import corpus, cut, distractors, marked, notice_of, plain, publish
from ward_plugins import WardError, scan_index
from ward_plugins.owner.keys import key_path
from ward_plugins.scan import scanner
from ward_plugins.scan.evidence.matching import FingerprintTable

INDEX = {"a": plain("a"), "m": marked(1), **distractors(12)}


@pytest.fixture
def rescan(tmp_path):
    """Scans with the state, and checks the result against a scan without."""
    owners = publish(tmp_path / "owners", "acme", {"a": INDEX["a"]})

    def run(chunks, **options):
        report = scan_index(chunks, owners, state=tmp_path / "state", **options)
        expected = scan_index(chunks, owners, **options)
        differing = {"scanned_at", "chunks_remembered"}
        assert report.model_dump(exclude=differing) == expected.model_dump(exclude=differing)
        return report

    return run


def test_only_new_text_and_marked_text_is_read_again(rescan):
    assert rescan(corpus(INDEX)).chunks_remembered == 0
    changed = {"other-3": marked(2), "new": plain("new")}
    report = rescan(corpus(INDEX | changed))
    read = corpus({"m": INDEX["m"], **changed})
    assert report.chunks_scanned - report.chunks_remembered == len(read)
    assert {each.source for each in report.findings} == {"a", "m", "other-3"}


def test_only_a_changed_catalogue_meets_the_whole_index(rescan, tmp_path, monkeypatch):
    chunks, sizes, build = corpus(INDEX), [], FingerprintTable.__init__
    rescan(chunks)
    monkeypatch.setattr(
        FingerprintTable, "__init__", lambda self, v: (sizes.append(len(v)), build(self, v))[1]
    )
    rescan(chunks)
    assert sizes[0] * 10 < sizes[1]
    publish(tmp_path / "owners", "acme", {"b": INDEX["other-5"]})
    report = rescan(chunks)
    assert {each.source for each in report.findings} == {"a", "m", "other-5"}
    assert report.chunks_remembered == len(chunks) - len(cut("m", INDEX["m"]))


def test_a_new_owner_is_looked_for_everywhere(rescan, tmp_path):
    chunks = corpus(INDEX | {"b": marked(2, "bolt")})
    rescan(chunks)
    (tmp_path / "owners/bolt.json").write_text(notice_of("bolt").to_json())
    assert "bolt" in {each.owner for each in rescan(chunks).findings}


@pytest.mark.parametrize("source", [{}, {"source": None}])
def test_any_history_gives_the_result_of_a_fresh_scan(rescan, source):
    rng, chunks = random.Random(0), corpus(INDEX, **source)
    for _ in range(8):
        rescan(
            [chunk for chunk in chunks if rng.random() < 0.95], alpha=rng.choice([0.01, 0.01, 0.1])
        )


def test_a_damaged_state_is_started_afresh(rescan, tmp_path):
    rescan(corpus(INDEX))
    data = (tmp_path / "state").read_bytes()
    middle = len(data) // 2
    for damaged in (data[:middle], data[:middle] + bytes(64) + data[middle + 64 :]):
        (tmp_path / "state").write_bytes(damaged)
        assert rescan(corpus(INDEX)).chunks_remembered == 0


def test_the_state_replaces_no_other_file(key, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine")
    for path in (key_path("acme"), tmp_path / "notes.txt"):
        before = path.read_bytes()
        with pytest.raises(WardError, match="Name another file"):
            scan_index(["text"], state=path)
        assert path.read_bytes() == before


def test_only_a_large_index_leaves_a_state_in_the_home(key, home, monkeypatch):
    scan_index(corpus(INDEX), state=True)
    assert not (home / "scans").exists()
    monkeypatch.setattr(scanner, "_CHUNKS_WORTH_REMEMBERING", 10)
    scan_index(corpus(INDEX), state=True)
    assert scan_index(corpus(INDEX), state=True).chunks_remembered > 100
