import json
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.scan_text import corpus, cut, distractors, marked, plain, publish, words
from ward_plugins import ScanReport, scan_index
from ward_plugins.scan.assembly import batches, spool
from ward_plugins.scan.evidence import matching
from ward_plugins.scan.report.formats import as_csv, as_json
from ward_plugins.scan.stores import Chunk, text_digest

ARCHIVE = {"a": plain("a"), "b": plain("b"), "m": marked(1)}
LICENCE = plain("licence", 2)


@pytest.fixture
def owners(tmp_path):
    return publish(tmp_path / "owners", "acme", ARCHIVE)


def ids(chunks):
    return {chunk.id for chunk in chunks}


def page(name, text, site):
    return cut(name, text, location=f"https://{site}/{name}")


def policy(tmp_path, text):
    (tmp_path / "policy.toml").write_text(text)
    return tmp_path / "policy.toml"


def test_findings_say_what_they_rest_on(owners):
    chunks = corpus({"x": ARCHIVE["a"], "y": marked(1), "z": marked(2), **distractors(5)})
    report = scan_index(chunks, owners)
    found = {each.source: each for each in report.findings}
    assert {source: each.rests_on for source, each in found.items()} == {
        "x": ["copy"],
        "y": ["mark", "copy"],
        "z": ["mark"],
    }
    (copy,) = found["x"].evidence
    assert (copy.document, copy.share, found["x"].log10_p) == ("a", 1, None)
    assert found["y"].log10_p == found["y"].evidence[0].log10_p < -10
    own = [chunk for chunk in chunks if chunk.source == "x"]
    assert found["x"].chunk_ids == [chunk.id for chunk in own]
    assert found["x"].chunk_digests == [text_digest(chunk.text) for chunk in own]
    assert ScanReport.model_validate_json(as_json(report)) == report
    assert json.loads(as_json(report))["findings"][0]["rests_on"]
    assert "copy (100%)" in str(report) and ",a,,,1.0" in as_csv(report)


def test_the_share_is_of_the_owners_document(owners):
    (finding,) = scan_index(cut("x", words(ARCHIVE["a"], 0, 345)), owners).findings
    assert finding.evidence[0].share == pytest.approx(345 / len(ARCHIVE["a"].split()), abs=0.06)


@pytest.mark.parametrize("overlap", [0, 15])
def test_shuffled_chunks_without_source_or_line_breaks_are_found(owners, overlap):
    texts = {name: " ".join(text.split()) for name, text in {**ARCHIVE, **distractors(9)}.items()}
    chunks = corpus(texts, overlap=overlap, source=None)
    chunks = [chunk for chunk in chunks if len(chunk.text.split()) >= 40]
    random.Random(0).shuffle(chunks)
    report = scan_index(chunks, owners)
    assert set(report.chunk_ids()) == {each for each in ids(chunks) if each[0] != "o"}
    assert sorted(each.evidence[-1].document for each in report.findings) == ["a", "b", "m"]


@pytest.mark.parametrize("source", ["dump", None])
def test_the_other_chunks_of_a_mixed_source_are_left_out(owners, source):
    own, other = (
        cut(n, t, 100, 0, source=source)[:6] for n, t in (("m", marked(1)), ("o", plain(9)))
    )
    chunks = [chunk for pair in zip(own, other, strict=True) for chunk in pair]
    (finding,) = scan_index(chunks, owners).findings
    assert (set(finding.chunk_ids), finding.extent) == (ids(own), "stretch")


def test_headings_go_with_a_source_that_is_nothing_but_a_copy(owners):
    chunks = [Chunk("heading", "In short", "x"), *cut("x", ARCHIVE["a"])]
    assert set(scan_index(chunks, owners).chunk_ids()) == ids(chunks)
    assert "heading" not in scan_index(chunks + cut("y", plain(9), source="x"), owners).chunk_ids()


@pytest.mark.parametrize("source", ["review", None])
def test_a_short_quotation_is_no_finding_even_beside_the_original(owners, source):
    review = f"{plain(8, 1, 4)} {words(ARCHIVE['a'], 100, 150)} {plain(9, 1, 4)}"
    chunks = [Chunk("review", review, source), *cut("a", ARCHIVE["a"], source=None)]
    report = scan_index(chunks, owners)
    assert "review" not in report.chunk_ids()
    (quotation,) = report.quotations
    assert (quotation.chunk_ids, quotation.evidence[0].document) == (["review"], "a")


def test_an_edited_copy_is_found(owners):
    edited = [word if n % 25 else "changed" for n, word in enumerate(ARCHIVE["a"].split())]
    chunks = cut("x", " ".join(edited), 80, 0, source=None)[:-1]
    assert set(scan_index(chunks, owners).chunk_ids()) == ids(chunks)


def test_a_footer_on_the_owners_pages_is_not_a_copy(tmp_path):
    pages = {str(n): f"{plain(n)}\n\n{LICENCE}" for n in range(5)}
    owners = publish(tmp_path, "acme", pages)
    report = scan_index(cut("x", f"{plain(9)}\n\n{LICENCE}") + cut("y", pages["0"]), owners)
    (finding,) = report.findings
    assert (finding.source, finding.evidence[0].share) == ("y", 1)


@pytest.mark.parametrize("kind", ["sites", "sources", "loose"])
def test_a_catalogued_licence_does_not_empty_an_index(tmp_path, kind):
    owners = publish(tmp_path, "acme", {"a": ARCHIVE["a"], "licence": LICENCE})
    chunks = cut("a", f"{ARCHIVE['a']}\n\n{LICENCE}", 80, 0)
    for n in range(5 if kind == "sites" else 25):
        fields = {"location": f"https://{n}.example/"} if kind == "sites" else {}
        source = None if kind == "loose" else f"page-{n}"
        chunks += cut(f"own-{n}", plain(n), source=source, **fields)
        chunks.append(Chunk(f"licence-{n}", LICENCE, source, **fields))
    report = scan_index(chunks, owners)
    assert {each.partition("#")[0] for each in report.chunk_ids()} == {"a"}
    assert "licence-3" in {each for finding in report.common for each in finding.chunk_ids}


def test_ingesting_everything_many_times_makes_nothing_common(owners):
    once = {"a": ARCHIVE["a"], **distractors(2)}
    chunks = corpus({f"{name}/{n}": text for n in range(25) for name, text in once.items()})
    assert len(scan_index(chunks, owners).findings) == 25


def test_a_press_release_is_found_on_its_authors_site_alone(tmp_path):
    owners = publish(tmp_path, "acme", ARCHIVE, scope=["https://acme.example/"])
    sites = ["acme.example", *(f"paper-{n}.example" for n in range(5))]
    report = scan_index([c for site in sites for c in page(site, ARCHIVE["a"], site)], owners)
    assert [each.source for each in report.findings] == ["acme.example"]
    assert len(report.common) == 5


def test_text_that_two_owners_claim(tmp_path):
    publish(tmp_path, "acme", ARCHIVE, scope=["https://acme.example/"])
    publish(tmp_path, "bolt", ARCHIVE)
    chunks = cut("x", ARCHIVE["a"]) + cut("m", marked(1)) + page("b", ARCHIVE["b"], "acme.example")
    report = scan_index(chunks, tmp_path)
    assert {(f.owner, f.source, *f.also_claimed_by) for f in report.findings} == {
        ("acme", "m", "bolt"),
        ("acme", "b", "bolt"),
    }
    contested = {(each.owner, each.source) for each in report.contested}
    assert contested == {("acme", "x"), ("bolt", "x"), ("bolt", "m"), ("bolt", "b")}
    rule = '[[drop]]\nowner="*"\nsource="x"\nreason="Either way"\nkinds=["contested"]'
    assert "x#0" in scan_index(chunks, tmp_path, policy=policy(tmp_path, rule)).chunk_ids()


def test_a_scrapers_copy_is_dropped_by_policy_and_idle_entries_are_named(tmp_path):
    owners = publish(tmp_path / "owners", "acme", ARCHIVE, scope=["https://acme.example/"])
    chunks = page("x", ARCHIVE["a"], "scraper.example") + page("y", marked(1), "partner.example")
    assert len(scan_index(chunks, owners).outside_scope) == 2
    rules = (
        '[[drop]]\nowner="acme"\nsource="https://scraper.example/*"\nreason="A scraper"\n'
        '[[allow]]\nowner="acne"\nsource="*"\nreason="Typo"\nexpires=2999-01-01'
    )
    report = scan_index(chunks, owners, policy=policy(tmp_path, rules))
    (finding,), (warning,) = report.findings, report.warnings
    assert (finding.source, finding.doubt) == ("x", "outside-scope")
    assert finding.drop_rule.reason == "A scraper" and "'acne'" in warning


def test_a_catalogue_works_without_its_notice(owners):
    (finding,) = scan_index(cut("x", ARCHIVE["a"]), owners / "acme.catalogue").findings
    assert (finding.owner, finding.verified) == ("acme", False)


def test_a_bad_catalogue_makes_the_scan_incomplete_and_no_more(owners):
    (owners / "bolt.catalogue").write_bytes((owners / "acme.catalogue").read_bytes()[:-9])
    report = scan_index(cut("x", ARCHIVE["a"]), owners)
    assert report.findings and not report.complete and "bolt.catalogue" in report.problems[0]


def test_a_chunk_in_slices_keeps_its_whole_digest(owners, monkeypatch):
    monkeypatch.setattr(spool, "MAX_CHARACTERS", 3000)
    text = f"{plain(7)}\n\n{ARCHIVE['a']}"
    (finding,) = scan_index([Chunk("x", text)], owners).findings
    assert (finding.chunk_ids, finding.chunk_digests) == (["x"], [text_digest(text)])


def test_batches_segments_and_workers_do_not_change_the_result(owners, monkeypatch):
    chunks = corpus({**distractors(10), **ARCHIVE})
    expected = scan_index(chunks, owners).findings
    monkeypatch.setattr(batches, "BATCH_BYTES", 10_000)
    monkeypatch.setattr(matching, "_SEGMENT", 500)
    assert scan_index(chunks, owners, workers=2).findings == expected


@given(
    st.lists(st.integers(0, 400), max_size=40),
    st.sets(st.tuples(st.integers(0, 400), st.integers(0, 9))),
    st.booleans(),
)
def test_matching_equals_a_plain_search(index, listed, crowded):
    if crowded:  # a catalogue much larger than the index is searched the other way round
        listed |= {(value, n) for value in range(0, 400) for n in range(value % 8)}
    table = np.array(sorted(value << 55 | n for value, n in listed), np.uint64)
    found = matching.FingerprintTable(np.array(index, np.uint64) << np.uint64(55)).matches(table)
    holders = [[n for other, n in listed if other == value] for value in index]
    expected = [(place, n) for place, own in enumerate(holders) if len(own) <= 4 for n in own]
    assert sorted(zip(*(each.tolist() for each in found), strict=True)) == sorted(expected)
