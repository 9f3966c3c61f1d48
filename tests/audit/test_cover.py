"""An audit covers what was marked, whatever an editor has done to the text since."""

import math
import random
import re
from collections import Counter

import pytest

from support.audits import ListProposer, Quoter, articles, canary, mark, paraphrase, passage
from ward_plugins import EditMarker, WardAuditor, WardError, Watermarker, new_key
from ward_plugins.audit.planning.sources import read_sources, trace_sources
from ward_plugins.core.alignment import Answer
from ward_plugins.core.echo import ALL_IN, score_passage
from ward_plugins.documents import Document
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, Edition, Work, now
from ward_plugins.owner.opening import open_ledger


def marker(key):
    return Watermarker(key=key, marker=EditMarker(ListProposer()))


def in_one_run(documents, key):
    return [each.text for each in marker(key).mark(documents)]


def in_a_run_each(documents, key):
    return [marker(key).mark([document])[0].text for document in documents]


def as_version_1(documents, key):
    """Records without documents are what a version 1 ledger holds."""
    return [each.text for each in mark(documents, key, delta=0.75)]


def changes(original, published):
    return sum(word not in published.split() for word in original.split())


def paragraphs(originals, marked):
    """For each document, its published paragraphs with the number of words changed in each."""
    return [
        [
            (new, changes(old, new))
            for old, new in zip(*(t.split("\n\n") for t in pair), strict=True)
        ]
        for pair in zip([each.text for each in originals], marked, strict=True)
    ]


def cuts(documents, rng):
    """Each changed word gives a paragraph an even chance of being cut."""
    kept = ([text for text, count in own if rng.random() < 0.5**count] for own in documents)
    return ["\n\n".join(own) for own in kept if own]


def rewrites(documents, rng):
    return [
        "\n\n".join(passage(rng.random()) if count else text for text, count in own)
        for own in documents
    ]


def withdraws(documents, rng):
    ranked = sorted(documents, key=lambda own: sum(count for _, count in own))
    return ["\n\n".join(text for text, _ in own) for own in ranked[: len(ranked) // 3]]


def keeps_only_untouched_chunks(documents, rng):
    return [text for own in documents for text, count in own if not count]


def reorders(documents, rng):
    ranked = (sorted(own, key=lambda each: each[1]) for own in documents)
    return ["\n\n".join(text for text, _ in own) for own in ranked][::-1]


EDITORS = [cuts, rewrites, withdraws, keeps_only_untouched_chunks, reorders]


def trace(docs, key, wanted=400, **options):
    with open_ledger(key) as ledger:
        return trace_sources(docs and read_sources(docs), wanted, key, ledger, **options)


def covered(docs, key, *arguments, **options):
    return [
        [r.original for r in each.records] for each in trace(docs, key, *arguments, **options).known
    ]


def remember(originals, marked, ledger):
    """Give bare records their documents, as marking does, but without its cost."""
    editions = [
        Edition(Work(each.id), each.id, ids, "", "text", text)
        for each, text in zip(originals, marked, strict=True)
        for ids in [[ledger.trace(part)[0].record.id for part in each.text.split("\n\n")]]
    ]
    DocumentLog(ledger).remember(editions, now())


def test_an_editor_who_cuts_changed_paragraphs_gets_no_provider_accused(key, tmp_path, monkeypatch):
    originals = articles(200, passages=5, slots=2)
    marked = as_version_1(originals, key)
    survivors = cuts(paragraphs(originals, marked), random.Random(0))
    innocent = Quoter(originals)
    with open_ledger(key) as ledger:
        ledger.copy_to(tmp_path / "version 1")
        ledger.copy_to(tmp_path / "survivors only")
        remember(originals, marked, ledger)
        ledger.copy_to(tmp_path / "version 2")
    with Ledger(tmp_path / "survivors only") as ledger, ledger.writing():
        kept = {text for document in survivors for text in document.split("\n\n")}
        cut = [(record.id,) for record in ledger.records() if record.published not in kept]
        ledger.sql.executemany("DELETE FROM records WHERE id = ?", cut)

    verdicts = []
    for name in ("version 1", "version 2", "survivors only"):
        # So that none of them pays for the audits before it.
        monkeypatch.setenv("WARD_HOME", str(tmp_path / f"home of {name}"))
        auditor = WardAuditor(innocent, key=key, ledger=tmp_path / name, style="quote")
        verdicts.append(auditor.run(survivors).verdict)
    assert verdicts == ["not-found", "not-found", "found"]


@pytest.mark.parametrize("editor", EDITORS)
def test_no_editor_changes_what_is_covered_or_its_order(editor):
    """So the null rates of test_calibration.py hold for every one of them."""
    originals, covers = articles(6, passages=4, slots=1), []
    for number in range(2):
        key = new_key(f"key-{number}")
        edited = editor(paragraphs(originals, in_one_run(originals, key)), random.Random(number))
        covers += [covered(edited, key), covered(originals, key), covered(None, key)]
        assert covered(edited, key, 3) == covers[0][:3]
    assert all(each == covers[0] for each in covers)
    assert sorted(covers[0]) == sorted(each.text.split("\n\n") for each in originals)


@pytest.mark.parametrize("version", [1, 2])
def test_the_null_rate_holds_under_editors_and_would_not_on_the_survivors(version):
    """The provider quotes the unmarked original of each passage that the audit covers."""
    originals, alpha, keys = articles(12, passages=3, slots=1), 0.05, 16
    editors = (cuts, rewrites, withdraws, keeps_only_untouched_chunks)
    findings = Counter()

    def is_found(records):
        scores = (score_passage(r, [Answer("?", r.original)]).log_factors for r in records)
        return ALL_IN.log_e(sum(scores)) >= -math.log(alpha)

    for number in range(keys):
        key = new_key(f"key-{number}")
        marked = as_version_1(originals, key)
        with open_ledger(key) as ledger:
            if version == 2:
                remember(originals, marked, ledger)
            everything = list(ledger.records())
        for editor in editors[number % 2 :: 2]:
            edited = editor(paragraphs(originals, marked), random.Random(number))
            records = [record for each in trace(edited, key).known for record in each.records]
            findings["covered"] += is_found(records)
            findings["survivors"] += is_found(r for r in everything if r.published in str(edited))
    # Two editors share each key's draws. Four unlucky keys of 16 have a chance of 0.007.
    assert findings["covered"] < 2 * 4 < findings["survivors"]


def test_runs_between_the_given_ones_are_covered_and_others_are_not(key):
    originals = articles(6)
    marked = in_a_run_each(originals, key)
    traced = trace([marked[4], marked[1]], key)
    names = {source.position: source.name for source, _ in traced.known}
    assert {names.pop(0), names.pop(1)} == {"document 1", "document 2"}
    assert sorted(names.values()) == ["article-2", "article-3"]
    assert (traced.basis, traced.warnings) == ("runs", [])
    assert "period" in traced.rests_on
    assert trace(marked[::5], key).basis == "ledger"


def test_a_part_is_audited_from_its_originals_or_on_the_owners_word(key):
    footer = passage("footer")
    originals = [Document(d.id, f"{d.text}\n\n{footer}", "text", d.id) for d in articles(4)]
    marked = in_one_run(originals, key)
    whole = [originals[2].text.split("\n\n")]
    assert len(covered(marked[2:3], key)) == 4
    for docs, as_given, basis in [
        ([originals[2]], False, "originals"),
        ([whole[0][1]], False, "originals"),
        (marked[2].split("\n\n")[:2], True, "stated"),
    ]:
        assert covered(docs, key, as_given=as_given) == whole
        assert trace(docs, key, as_given=as_given).basis == basis
    assert trace(marked[2].split("\n\n")[:3], key, as_given=True).known[0].source.also == (1, 2)


def test_revisions_are_told_apart_and_a_copied_passage_stays_where_it_was_first(key):
    def page(name, *seeds):
        text = "\n\n".join(map(passage, seeds))
        return Document(name, text, "text", name, name.upper(), f"https://a.example/{name}", None)

    marker(key).mark([page("a", 1, 2), page("b", 3)])
    marker(key).mark([page("a", 4, 3), page("b", 3, 1, 5)])
    traced = trace(None, key)
    assert {
        (source.title, source.url): [(r.original, traced.revision[r.id]) for r in records]
        for source, records in traced.known
    } == {
        ("A", "https://a.example/a"): [(passage(1), 0), (passage(2), 0), (passage(4), 1)],
        ("B", "https://a.example/b"): [(passage(3), 0), (passage(5), 1)],
    }
    assert len(set(traced.marked_at.values())) == 2


def test_a_version_1_ledger_says_where_it_cannot_tell(key):
    originals = articles(4)
    marked = as_version_1(originals, key)
    assert (len(covered(marked, key)), trace(marked, key).warnings) == (4, [])
    for docs in (marked[1:3], originals[::2]):
        assert len(covered(docs, key)) == 2
        assert re.search("cannot tell.*p-value is too small", trace(docs, key).warnings[0])
    gapped = trace(marked[::2], key)
    assert ([len(each.records) for each in gapped.known], gapped.warnings) == ([1] * 12, [])


def test_what_was_cut_before_an_upgrade_is_still_covered(key):
    originals = articles(3)
    marked = as_version_1(originals, key)
    with open_ledger(key) as ledger:
        ledger.sql.execute("INSERT INTO inherited SELECT id FROM records")
    survivors = in_one_run([marked[0], marked[2]], key)
    assert len(covered(survivors, key)) == 9


def test_the_whole_ledger_has_canaries_and_no_retired_collection(key):
    with pytest.raises(WardError, match="is empty"):
        trace(None, key)
    marked = in_one_run(articles(2), key)
    paraphrase(articles(1, first=5), key, collection="told")
    with open_ledger(key) as ledger:
        tale = ledger.add(canary(0, random.Random(0)))
        ledger.set_fact("retired/told", "audit")
    assert sorted(covered(None, key)) == sorted([*covered(marked, key), [tale.original]])


def test_a_sample_prefers_what_was_never_scored(key):
    marked = in_one_run(articles(6), key)
    first = trace(marked, key, 3)
    seen = {record.id for each in first.known for record in each.records}
    assert first.sampled
    assert covered(marked, key, 3, seen=seen) == covered(marked, key)[3:]
