import itertools
import math
import multiprocessing
import os
import pickle
import re
import signal
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.prose import SYNONYMS, BrokenProposer, SynonymProposer, article, paragraph
from ward_plugins import EditMarker, Scheme, WardError, Watermarker, detect, new_key
from ward_plugins.documents import MAX_CHARACTERS, Document, Scope
from ward_plugins.mark.base import Skipped
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.opening import open_ledger

ANY_OPTION = re.compile(rf"\b({'|'.join(itertools.chain(*SYNONYMS))})\b")


def without_slots(text):
    return ANY_OPTION.sub("#", text)


def records(key):
    with open_ledger(key) as ledger:
        return list(ledger.records())


def test_marked_text_is_detected_and_described(watermarker):
    (marked,) = watermarker.mark([article(1, 20)])
    found = detect(marked.text)
    assert found.verdict == "found"
    assert marked.z == pytest.approx(found.z)
    assert (marked.words, marked.slots, marked.weak) == (1200, 200, False)
    assert 0 < marked.audit_nats < 200 * math.log(3)
    pairs = zip(ANY_OPTION.findall(article(1, 20)), ANY_OPTION.findall(marked.text), strict=True)
    assert marked.edits == sum(old != new for old, new in pairs)


def test_detection_tries_the_ledgers_schemes_and_pays_for_each(mark):
    narrow = mark(article(1, 20))
    alone = detect(narrow)
    (wide,) = Watermarker(marker=EditMarker(SynonymProposer())).mark([article(2)])
    assert (detect(narrow).scheme.h, detect(wide.text).scheme.h) == (24, 48)
    assert detect(narrow).log10_p == pytest.approx(alone.log10_p + math.log10(2))


def test_no_bias_leaves_all_the_entropy(key):
    marker = EditMarker(SynonymProposer(), delta=0, scheme=Scheme(h=24))
    (marked,) = Watermarker(marker=marker).mark([article(1)])
    assert marked.audit_nats == pytest.approx(80 * math.log(3))


def test_text_with_no_freedom_is_unchanged_and_weak(watermarker):
    texts = ["", "  ", "Yes.", "| tea | 2.50 |\n|---|---|\n| big cake | 4 |", "```\nbig = 1\n```"]
    marked = watermarker.mark(texts)
    assert [each.text for each in marked] == texts
    assert all(each.weak for each in marked)


def test_a_rerun_needs_no_proposer_whatever_the_settings(mark):
    first = mark(article(1))
    other = EditMarker(BrokenProposer(), delta=3, scheme=Scheme(h=4))
    assert Watermarker(marker=other).mark([article(1)])[0].text == first


def test_marked_text_is_not_marked_again(key, mark):
    published = mark(article(1))
    before = records(key)
    assert mark(published) == published
    assert records(key) == before


def test_a_shared_passage_is_drawn_once(watermarker, proposer):
    shared = paragraph("shared")
    one, two = watermarker.mark([f"{shared}\n\n{paragraph(1)}", f"<p>{shared}</p>"])
    assert two.text == f"<p>{one.text.splitlines()[0]}</p>"
    assert proposer.seen.count(shared) == 1


def test_editing_one_paragraph_changes_only_that_one(key, mark):
    parts = [paragraph(seed, 180) for seed in range(3)]
    before = mark("\n\n".join(parts)).split("\n\n")
    parts[1] += " A sentence was added by the desk."
    after = mark("\n\n".join(parts)).split("\n\n")
    assert after == [before[0], before[1] + " A sentence was added by the desk.", before[2]]
    assert [each.original for each in records(key)[3:]] == ["A sentence was added by the desk."]


def test_a_correction_of_published_text_stands(key, mark):
    published = mark(paragraph(1, 240))
    (record,) = records(key)
    start, end, words = record.edits[0]
    corrected = record.original[:end] + published[start + len(words) :]
    assert mark(corrected) == corrected
    assert records(key) == [record]


def test_words_that_an_editor_put_in_quotes_are_restored(mark):
    original = paragraph(1, 240)
    assert mark(original) != original
    assert mark(f"She said: “{original}”") == f"She said: “{original}”"


def test_the_batch_size_does_not_matter(key, tmp_path):
    texts = [paragraph(1, 120), paragraph(1, 120) + " One more line.", paragraph(2)]
    results = []
    for name, batches in {"a": [texts], "b": [[text] for text in texts]}.items():
        Ledger.create(tmp_path / name, key.fingerprint)
        marker = Watermarker(ledger=tmp_path / name, marker=EditMarker(SynonymProposer()))
        results.append([each.text for batch in batches for each in marker.mark(batch)])
    assert results[0] == results[1]


def test_marked_text_that_the_ledger_lacks_is_refused(key, tmp_path):
    published = Watermarker(marker=EditMarker(SynonymProposer())).mark([article(1, 10)])[0].text
    Ledger.create(tmp_path / "empty", key.fingerprint)
    with pytest.raises(WardError, match="has no record"):
        Watermarker(ledger=tmp_path / "empty", marker=EditMarker(BrokenProposer())).mark(
            [published]
        )


def test_protected_terms_and_patterns_stay(key):
    text = article(1).replace("big", "big Tent")
    protect = ["BIG  tent", re.compile(r"quick\w+")]
    marked = Watermarker(marker=EditMarker(SynonymProposer()), protect=protect).mark([text])[0]
    for kept in ("big Tent", "quickly"):
        assert marked.text.count(kept) == text.count(kept) > 0
    assert marked.slots == text.count("starts") + text.count("crucial")


def test_protecting_a_term_later_restores_it_and_keeps_the_record(key, mark):
    assert mark(article(1)).count("big") < article(1).count("big")
    before = records(key)
    again = Watermarker(marker=EditMarker(BrokenProposer()), protect="big").mark([article(1)])
    assert again[0].text.count("big") == article(1).count("big")
    assert records(key) == before


def test_a_skipped_passage_is_reported_and_tried_again(key, mark):
    class Unavailable(SynonymProposer):
        def propose(self, passages):
            return (Skipped("the service is down") for _ in passages)

    (marked,) = Watermarker(marker=EditMarker(Unavailable())).mark([article(1)])
    assert (marked.text, marked.notes) == (article(1), ("the service is down",))
    assert (published := mark(article(1))) != article(1)
    with open_ledger(key) as ledger:
        assert [each.text for each in DocumentLog(ledger).published()] == [published]
        assert DocumentLog(ledger).undocumented() == []


def test_an_endless_paragraph_is_left_with_a_reason(key):
    text = paragraph(1, 20_000)
    (marked,) = Watermarker(marker=EditMarker(BrokenProposer())).mark([text])
    assert marked.text == text
    assert "100,000 characters" in marked.notes[0]


def test_a_preview_records_nothing_and_foretells_nothing(key, watermarker, mark):
    known = mark(article(1))
    before = records(key)
    old, new = watermarker.preview([article(1), article(2)])
    assert old.text == known
    assert records(key) == before
    assert len({article(2), new.text, mark(article(2))}) == 3


def test_keys_give_different_text_and_stay_out_of_reprs(key, watermarker):
    other = Watermarker(key=new_key("other"), marker=EditMarker(SynonymProposer()))
    assert other.mark([article(1)])[0].text != watermarker.mark([article(1)])[0].text
    assert key.secret.hex() not in repr(watermarker)
    assert key.fingerprint in repr(watermarker)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Watermarker(key="missing"), "ward-key new missing"),
        (lambda: Watermarker(marker="paraphrase"), "ParaphraseMarker"),
        (lambda: Watermarker(protect=[3]), "re.compile"),
        (lambda: Watermarker().mark("one text"), "list"),
        (lambda: Watermarker().mark([{"text": "x"}]), "dict"),
        (lambda: EditMarker(delta=math.nan), "delta"),
        (lambda: EditMarker(scheme=Scheme.ward("gpt2")), "word scheme"),
        (lambda: EditMarker(lambda text: text), "ChatProposer"),
    ],
)
def test_bad_arguments_name_the_next_step(key, call, message):
    with pytest.raises(WardError, match=message):
        call()


def test_threads_and_processes_share_a_ledger(key, watermarker):
    texts = [article(seed, 3) for seed in range(4)]
    copy = pickle.loads(pickle.dumps(watermarker))
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, spawn) as processes, ThreadPoolExecutor(2) as threads:
        jobs = [pool.submit(copy.mark, texts) for pool in (processes, processes, threads, threads)]
        results = {tuple(each.text for each in job.result()) for job in jobs}
    assert len(results) == 1
    assert len(records(key)) == 12


def test_a_killed_run_resumes(key, proposer, mark):
    class Dying(SynonymProposer):
        def propose(self, passages):
            yield from super().propose(passages[:5])
            os.kill(os.getpid(), signal.SIGKILL)

    run = Watermarker(marker=EditMarker(Dying()), progress=False).mark
    child = multiprocessing.get_context("fork").Process(target=run, args=([article(1)],))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    kept = [record.published for record in records(key)]
    assert mark(article(1)).split("\n\n")[:5] == kept
    assert len(proposer.seen) == 3


# In each block, {p} is prose that may change and "big" elsewhere must not.
BLOCKS = {
    "markdown": [
        "{p}",
        "# A big heading",
        "- {p}\n- `big` and [a link](http://big.example/big)",
        "```\nbig quickly\n```",
        "| big | crucial |\n|---|---|\n| big | big |",
        "> big quickly starts crucial, as somebody else once put it",
        "$$\nbig + quickly\n$$",
        "<!-- ward:off -->\n\nThe big cart starts quickly and that is crucial.\n\n<!-- ward:on -->",
        "{p} Also **bold**, &amp; and <span title='big'>more</span>.",
    ],
    "html": [
        "<p class='big'>{p}</p>",
        "<script>var big = 'quickly starts crucial big quickly starts';</script>",
        "<pre>big quickly starts crucial big quickly starts</pre>",
        "<ul><li>{p} &nbsp;&eacute;<img alt='big'></li></ul>",
        "<!-- big quickly starts crucial big quickly starts -->",
    ],
    "text": ["{p}", "Fetch http://big.example/quickly and /usr/big/starts before going on."],
}


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data(), st.sampled_from(sorted(BLOCKS)), st.sampled_from(["\n", "\r\n"]))
def test_nothing_outside_a_slot_changes(mark, data, format, line_end):
    blocks = data.draw(st.lists(st.sampled_from(BLOCKS[format]), min_size=1, max_size=6))
    prose = paragraph(data.draw(st.integers(0, 20)), 30)
    template = "\n\n".join(blocks).replace("\n", line_end)
    published = mark(prose)
    assert without_slots(published) == without_slots(prose)
    marked = mark(template.replace("{p}", prose), format=format)
    pieces = [re.escape(piece) for piece in template.split("{p}")]
    same_but_for_slots = ANY_OPTION.pattern.join(map(re.escape, without_slots(prose).split("#")))
    assert re.fullmatch(same_but_for_slots.join(pieces), marked)
    if "{p}" in blocks:
        assert published in marked


def test_excluded_and_unreadable_documents_are_left_and_the_rest_are_marked(key, proposer):
    documents = [
        Document("drafts/a.md", article(1), "markdown", ""),
        Document("huge.txt", "x" * (MAX_CHARACTERS + 1), "text", ""),
        Document("b.md", article(1), "markdown", ""),
    ]
    watermarker = Watermarker(marker=EditMarker(proposer), scope=Scope(exclude="drafts"))
    for _ in ("new", "known"):
        draft, broken, marked = watermarker.mark(documents)
        assert (draft.text, draft.notes) == (article(1), ("excluded by a pattern",))
        assert broken.text == documents[1].text and broken.notes[0].startswith("cannot be read: ")
        assert marked.edits
