"""Documents that change after they were marked."""

import pickle
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.prose import BrokenProposer, SynonymProposer, article, paragraph
from ward_plugins import EditMarker, Watermarker
from ward_plugins.core.records import Slot
from ward_plugins.core.sentences import sentence_spans
from ward_plugins.documents import Document
from ward_plugins.mark import batch
from ward_plugins.mark.base import Proposer, Skipped
from ward_plugins.mark.style import HouseStyle
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.opening import open_ledger


def sentences(*seeds, words=36):
    return " ".join(paragraph(seed, words) for seed in seeds)


def split(text):
    return [text[start:end] for start, end in sentence_spans(text)]


def originals(key):
    with open_ledger(key) as ledger:
        return [record.original for record in ledger.records()]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Dr. Oru met J. Smith at 3 p.m. on Friday. “Why?” he asked. It rained.", 3),
        ("Use a cache, e.g. Redis. Version 2.1 is out!", 2),
        ("雨が降った。道は濡れた。", 2),
        ("." * 50_000, 1),
        ("", 0),
    ],
    ids=["names", "technical", "Japanese", "dots", "empty"],
)
def test_sentences(text, count):
    assert len(split(text)) == count


def test_correcting_any_word_changes_no_other(key, mark):
    words = sentences(1, 2, words=18).split()
    published = mark(" ".join(words)).replace("gets going", "gets_going").split()
    assert published != words
    for at, word in enumerate(words):
        corrected = word.replace(word[1], word[1] + "h", 1)
        again = mark(" ".join([*words[:at], corrected, *words[at + 1 :]]))
        expected = [*published[:at], corrected, *published[at + 1 :]]
        assert again == " ".join(expected).replace("_", " ")
    assert len(originals(key)) == 1


def test_an_edit_goes_when_its_neighbour_becomes_another_word(key, mark):
    mark(text := sentences(1, 2))
    with open_ledger(key) as ledger:
        (record,) = ledger.records()
    first, *others = record.edits
    changed = f"{text[: first.end]} intestine{text[first.end :]}"
    (marked,) = Watermarker(marker=EditMarker(BrokenProposer())).mark([changed])
    assert marked.text.startswith(f"{text[: first.end]} intestine")
    assert marked.edits == len(others) > 0


@pytest.mark.parametrize("edited", ["the original", "the published text"])
def test_a_new_sentence_gets_a_record_of_its_own(key, mark, edited):
    published = split(mark(sentences(1, 2)))
    first, last = published if edited == "the published text" else split(sentences(1, 2))
    again = split(mark(f"{first} {sentences(3)} {last}"))
    assert again == [published[0], mark(sentences(3)), published[1]]
    assert again[1] != sentences(3)
    assert mark(" ".join(again)) == " ".join(again)
    assert originals(key) == [sentences(1, 2), sentences(3)]
    with open_ledger(key) as ledger:
        assert len(ledger.trace(" ".join(again))) == 2


@pytest.mark.parametrize("together", [True, False])
def test_a_reused_sentence_is_published_the_same_and_drawn_once(key, watermarker, together):
    shared = sentences("shared", words=8)
    texts = [f"{sentences(1, 2)} {shared}", f"{sentences(3)} {shared} {sentences(4)}"]
    batches = [texts] if together else [[text] for text in texts]
    one, two = (each.text for texts in batches for each in watermarker.mark(texts))
    assert split(one)[2] == split(two)[1]
    assert originals(key) == [texts[0], sentences(3), sentences(4)]
    with open_ledger(key) as ledger:
        assert len(DocumentLog(ledger).documents()[-1].holdings) == 3


def test_a_new_sentence_inside_a_quotation_gets_no_draw(key, mark):
    mark(sentences(1, 2))
    quoted = f"“{sentences(1)} {sentences(3)} {sentences(2)}”"
    assert mark(quoted) == quoted
    with open_ledger(key) as ledger:
        assert list(ledger.records())[-1].draws == ()


def test_a_list_gets_its_order_back_once_the_text_refers_to_it(key):
    class Swapping(Proposer):
        def propose(self, passages):
            for text in passages:
                at = text.find("maps and charts")
                options = ("maps and charts", *["charts and maps"] * 200)
                yield [Slot(start=at, end=at + 15, options=options)] if at > 0 else []

    mark = Watermarker(marker=EditMarker(Swapping(), delta=0)).mark
    text = "The harbour office has sold maps and charts to visiting crews since the spring."
    assert "charts and maps" in mark([text])[0].text
    assert "maps and charts" in mark([f"{text} Sailors much prefer the latter, by far."])[0].text


def test_a_skipped_sentence_is_tried_again(key, mark):
    class Unavailable(SynonymProposer):
        def propose(self, passages):
            return (Skipped("down") for _ in passages)

    first = mark(sentences(1))
    (marked,) = Watermarker(marker=EditMarker(Unavailable())).mark([sentences(1, 2)])
    assert (marked.text, marked.notes) == (f"{first} {sentences(2)}", ("down",))
    assert mark(sentences(1, 2)) == f"{first} {mark(sentences(2))}" != marked.text


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**9), st.booleans())
def test_after_any_edits_each_sentence_has_one_original_and_one_wording(key, mark, seed, in_place):
    rng = random.Random(seed)
    written = [paragraph(f"{seed}/{number}", 12) for number in range(8)]
    wording = {}
    for _ in range(5):
        page = [rng.sample(written, rng.randint(1, 4)) for _ in range(2)]
        text = "\n\n".join(" ".join(wording.get(s, s) if in_place else s for s in p) for p in page)
        for own, published in zip(page, mark(text).split("\n\n"), strict=True):
            for sentence, marked in zip(own, split(published), strict=True):
                assert wording.setdefault(sentence, marked) == marked
    recorded = [sentence for original in originals(key) for sentence in split(original)]
    assert len(recorded) == len(set(recorded))
    assert not {new for old, new in wording.items() if new != old} & set(recorded)


def test_an_unchanged_document_is_not_even_parsed(watermarker, monkeypatch):
    watermarker.mark([sentences(1)])
    texts = [article(1), sentences(1, 2)]
    first = watermarker.mark(texts)
    monkeypatch.setattr(batch.MarkingRun, "_split", None)
    again = pickle.loads(pickle.dumps(watermarker.mark(texts)))
    assert again == first
    assert [list(each._passages) for each in again] == [each._passages for each in first]


def test_a_read_only_ledger_still_publishes_what_it_knows(key, watermarker, monkeypatch):
    published = watermarker.mark([article(1)])[0].text

    def read_only(*arguments):
        ledger = open_ledger(*arguments)
        ledger.sql.execute("PRAGMA query_only = true")
        return ledger

    monkeypatch.setattr("ward_plugins.mark.watermarker.open_ledger", read_only)
    assert watermarker.mark([Document("a", article(1), "text", "a")])[0].text == published


def test_a_house_style_restores_earlier_edits(key, mark):
    assert mark(article(1)) != article(1)
    plain = Watermarker(marker=EditMarker(BrokenProposer()), style=HouseStyle("synonyms"))
    assert plain.mark([article(1)])[0].text == article(1)


def test_terms_are_learned_from_the_originals_of_the_whole_corpus(key, mark):
    class Watching(EditMarker):
        def mark(self, passages, *rest):
            seen.extend(each.text[slice(*span)] for each in passages for span in each.terms)
            return super().mark(passages, *rest)

    seen = []
    texts = [paragraph(seed).replace(" ", " big top ", 1) for seed in range(4)]
    published = [Document(text[:9], mark(text), "text", "") for text in texts[:3]]
    watermarker = Watermarker(marker=Watching(SynonymProposer()))
    watermarker.learn_terms_from(lambda: pytest.fail("nothing is new"))
    watermarker.mark(published)
    watermarker.learn_terms_from(lambda: published)
    watermarker.mark(texts[3:])
    assert seen == ["big top"]
