import math
import random

import pytest
from scipy.stats import binom

from support.scan_text import SCHEME, corpus, cut, distractors, marked, notice_of, plain, seeded_key
from ward_plugins import Scheme, WardError, detect, scan_index
from ward_plugins.scan.assembly import batches, spool
from ward_plugins.scan.stores import Chunk

ACME = notice_of("acme")


def scan(chunks, owners=ACME, **options):
    return scan_index(chunks, owners, **options)


def intact(text):
    found = detect(text, key=seeded_key("acme"), scheme=SCHEME)
    return found.green, found.windows


def test_names_each_owners_documents_and_nothing_else():
    chunks = corpus({"a": marked(1), **distractors(20), "b": marked(2, "bolt"), "c": plain(1)})
    report = scan(chunks, [ACME, notice_of("bolt", contact="x@bolt.example"), notice_of("idle")])
    assert [(f.owner, f.source, f.contact) for f in report.findings] == [
        ("acme", "a", None),
        ("bolt", "b", "x@bolt.example"),
    ]
    assert report.chunk_ids() == [c.id for c in chunks if c.source in ("a", "b")]
    assert (report.chunks_scanned, report.documents, report.complete) == (len(chunks), 23, True)


def test_p_value_is_the_binomial_tail_times_the_number_of_tests():
    two_schemes = notice_of("acme", [SCHEME, Scheme(h=8)])
    owners = [two_schemes, notice_of("bolt"), notice_of("idle")]
    (finding,) = scan(corpus({"a": marked(1), **distractors(9)}), owners).findings
    green, windows = intact(marked(1))
    tests = 10 * 3 * 2
    assert finding.log10_p == pytest.approx(math.log10(binom.sf(green - 1, windows, 0.5) * tests))


@pytest.mark.parametrize(("size", "overlap"), [(80, 15), (30, 6), (200, 150)])
@pytest.mark.parametrize("source", ["a", None])
def test_overlapping_chunks_in_any_order_read_as_the_intact_text(size, overlap, source):
    if source is None and overlap in (6, 150):
        overlap = 12  # without a source, only a long and unambiguous overlap is trusted
    chunks = cut("a", marked(1), size, overlap, source=source)
    random.Random(0).shuffle(chunks)
    (finding,) = scan(chunks).findings
    assert (finding.green, finding.windows) == intact(marked(1))
    assert (finding.source, finding.extent) == (source, "document")
    assert finding.chunk_ids == [chunk.id for chunk in chunks]


@pytest.mark.parametrize("separator", ["\n\n", "\n"])
def test_offsets_rejoin_chunks_that_do_not_overlap(separator):
    text = marked(1).replace("\n\n", separator)
    pieces = text.split(separator)
    if separator == "\n\n":
        pieces = [chunk.text for chunk in cut("a", text, 37, 0)]
    chunks = [Chunk(str(i), p, "a", start=text.index(p)) for i, p in enumerate(pieces)]
    (finding,) = scan(chunks[::-1]).findings
    assert (finding.green, finding.windows) == intact(marked(1))


def test_windows_across_a_cut_that_cannot_be_mended_are_left_out():
    text = marked(1, paragraphs=1, sentences=50)
    chunks = cut("a", text, 100, 0)
    (finding,) = scan(chunks).findings
    green, windows = intact(text)
    assert finding.windows <= windows - 18 * (len(chunks) - 1)
    assert finding.green / finding.windows == pytest.approx(green / windows, abs=0.03)


def test_parents_and_their_children_count_once():
    chunks = cut("a", marked(1), 300, 20) + [
        child._replace(id=f"child-{child.id}") for child in cut("a", marked(1), 18, 0)
    ]
    (finding,) = scan(chunks).findings
    assert (finding.green, finding.windows) == intact(marked(1))
    assert len(finding.chunk_ids) == len(chunks)


@pytest.mark.parametrize("sources", ["same", "new", "none"])
def test_three_copies_of_everything_give_the_same_p_value(sources):
    page = "\n\n".join([plain(5, 30), marked(2), plain(6, 30)])
    once = corpus({"a": marked(1), "page": page, **distractors(5)})
    if sources == "none":
        once = [chunk._replace(source=None) for chunk in once]
    thrice = [
        c._replace(id=f"{c.id}/{n}", source=f"{c.source}/{n}" if sources == "new" else c.source)
        for n in range(3)
        for c in once
    ]
    before, after = scan(once), scan(thrice)
    assert len(before.findings) == 2
    assert {f.log10_p for f in after.findings} == {f.log10_p for f in before.findings}
    assert set(after.chunk_ids()) == {f"{id}/{n}" for id in before.chunk_ids() for n in range(3)}


@pytest.mark.parametrize("around", [15, 400])
def test_an_article_inside_a_long_page_is_located(around):
    before, article = plain(3, around), marked(1)
    page = "\n\n".join([before, article, plain(4, around)])
    chunks = cut("page", page)
    random.Random(0).shuffle(chunks)
    (finding,) = scan(chunks + corpus(distractors(10))).findings
    inside = {chunk.id for chunk in chunks if chunk.text in article}
    assert finding.extent == "stretch"
    assert len(inside - set(finding.chunk_ids)) <= 1
    assert len(set(finding.chunk_ids) - inside) <= 4


def test_two_articles_in_a_page_are_listed_without_the_text_between():
    page = "\n\n".join([marked(1), plain(3, 40), marked(2)])
    chunks = cut("page", page)
    (finding,) = scan(chunks).findings
    assert {chunks[1].id, chunks[-2].id} <= set(finding.chunk_ids)
    assert not {chunk.id for chunk in chunks[14:-14]} & set(finding.chunk_ids)


def test_a_long_marked_document_is_listed_whole():
    chunks = cut("a", marked(1, paragraphs=25))
    (finding,) = scan(chunks).findings
    assert (finding.extent, len(finding.chunk_ids)) == ("document", len(chunks))


def paragraphs_of(texts):
    return [paragraph for text in texts for paragraph in text.split("\n\n")]


def test_unjoinable_chunks_without_a_source_are_found_by_their_order():
    texts = paragraphs_of([plain(1, 200), marked(1, every=12, paragraphs=12), plain(2, 200)])
    found = {int(id) for id in scan(texts).chunk_ids()}
    assert len(found ^ set(range(200, 212))) <= 2


def test_neighbours_of_a_marked_text_without_a_source_are_not_listed():
    texts = [plain(1), plain(2, 1), marked(1), plain(3, 1), plain(4), plain(5)]
    assert scan(texts).chunk_ids() == ["2"]


def test_scraps_that_are_too_short_for_a_mark_get_a_warning():
    report = scan([marked(seed, paragraphs=1, sentences=2, every=12) for seed in range(5)])
    assert "Get the catalogue of acme" in str(report)
    assert scan(corpus({"a": marked(1)})).warnings == []


def test_a_shared_banner_does_not_tie_documents_together():
    banner = "The Daily Example, your trusted source of news since 1901."
    texts = {"a": marked(1), "b": plain(2), "c": plain(3)}
    chunks = [Chunk(name, f"{banner}\n\n{t}\n\n{banner}", name) for name, t in texts.items()]
    assert scan([*chunks, Chunk("banner", banner, "banner")]).chunk_ids() == ["a"]


def test_sources_and_chunks_larger_than_a_batch(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(spool, "MAX_CHARACTERS", 15_000)
    page = "\n\n".join([plain(3, 100), marked(1, paragraphs=12), plain(4, 100)])
    report = scan([Chunk("file", page, "file"), *cut("dump", page)])
    assert sorted(f.source for f in report.findings) == ["dump", "file"]
    assert "file" in report.chunk_ids() and 15 < len(report.chunk_ids()) < 25


def test_odd_texts_are_scanned_without_a_finding():
    odd = ["Yes.", "...", "\0\0\0", "a " * 5000, "ab" * 9000, "水印" * 40, "\ud83d x", "é" * 17]
    for source in ("one", None):
        chunks = [{"text": text + tail, "source": source} for text in odd for tail in ("", "z")]
        assert scan(chunks).findings == []
    assert scan(["?!"]).documents == 0


def test_chunks_that_continue_each_other_in_a_ring_are_all_read():
    text = marked(1)
    ring = [Chunk("1", text[:2000], "a"), Chunk("2", f"{text[1900:]}\n\n{text[:100]}", "a")]
    assert scan(ring).chunk_ids() == ["1", "2"]


def test_batches_and_processes_do_not_change_the_result(monkeypatch):
    chunks = corpus({"a": marked(1), **distractors(30), "b": marked(2)})
    whole = scan(chunks).findings
    monkeypatch.setattr(batches, "BATCH_BYTES", 10_000)
    random.Random(0).shuffle(shuffled := list(chunks))
    assert len(whole) == 2
    assert scan(chunks, workers=2).findings == whole
    assert [f.log10_p for f in scan(shuffled).findings] == [f.log10_p for f in whole]


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": math.nan}, {"workers": 0}])
def test_bad_settings_are_refused(options):
    with pytest.raises(WardError, match="must"):
        scan(["text"], **options)


def test_a_spool_that_moves_to_disk_gives_the_same_findings(monkeypatch):
    chunks = corpus({"a": marked(1), **distractors(3), "b": marked(2)})
    in_memory = scan(chunks).findings
    monkeypatch.setattr(spool, "_IN_MEMORY", 1000)
    assert scan(chunks).findings == in_memory and len(in_memory) == 2
