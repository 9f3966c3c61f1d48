import itertools
import math
import random
import re
import shutil
from types import SimpleNamespace

import pytest

from support.audits import (
    CHOICES,
    VOCABULARY,
    ListProposer,
    Quoter,
    articles,
    canary,
    draw,
    mark,
    paraphrase,
    passage,
)
from ward_plugins import EditMarker, WardAuditor, WardError, Watermarker, new_key, verify_evidence
from ward_plugins.audit.planning import sources
from ward_plugins.audit.planning.selection import log10_penalty
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import quote
from ward_plugins.core.alignment import Place
from ward_plugins.owner.opening import home_ledger_path, open_ledger


def plan(docs, *arguments, **options):
    return WardAuditor(name="target", **options).plan(docs, *arguments)


def asked(docs, *arguments, **options):
    return [(q.text, q.records) for q in plan(docs, *arguments, **options).questions]


def test_the_plan_is_the_same_whatever_was_drawn(originals):
    plans = []
    for name in ("one", "two", "three"):
        marked = mark(originals, new_key(name))
        plans += [asked(docs, key=name) for docs in (originals, marked, marked[::-1])]
    assert all(each == plans[0] for each in plans)


def test_text_that_was_edited_and_marked_again_leads_to_its_first_original(key, originals):
    marker = Watermarker(marker=EditMarker(proposer=ListProposer()))
    edited = [each.text.replace(".", ", a large problem.") for each in marker.mark(originals)]
    assert asked(marker.mark(edited)) == asked(edited) == asked(originals)


def test_an_original_marked_twice_gives_both_records_whichever_text_is_given(seeded_key, originals):
    first, second = mark(originals, seeded_key), mark(originals, seeded_key, delta=0)
    assert asked(first) == asked(second) == asked(originals)
    assert {len(records) for _, records in asked(first)} == {2}


def test_every_kind_of_document(marked, tmp_path):
    from langchain_core.documents import Document
    from llama_index.core.schema import TextNode

    for each in marked:
        (tmp_path / f"{each.id}.md").write_text(f"# Title\n\n{each.text}\n")
    texts = [each.text for each in marked]
    for docs in (
        texts,
        iter(texts),
        [Document(text, metadata={"source": "a.md"}) for text in texts],
        [TextNode(text=text) for text in texts],
        [SimpleNamespace(id=7, text=text) for text in texts],
        ["".join(f"<p>{p}</p>" for p in text.split("\n\n")) for text in texts],
        tmp_path,
        str(tmp_path),
        list(tmp_path.iterdir()),
    ):
        assert asked(docs) == asked(marked)
    assert asked(texts[0]) == asked(texts[:1])


def test_chunks_of_a_splitter(marked):
    chunks = [each.text[i : i + 300] for each in marked for i in range(0, len(each.text), 250)]
    assert {r for _, rs in asked(chunks) for r in rs} == {r for _, rs in asked(marked) for r in rs}


def test_questions_go_round_the_documents_and_hold_no_option(marked):
    questions = plan(marked, style="quote").questions
    assert [len({q.document for q in questions[i : i + 5]}) for i in (0, 5, 10)] == [5, 5, 5]
    assert len({question.text for question in questions}) == 15
    words = {word for question in questions for word in question.text.split()}
    assert words.isdisjoint(option for options in CHOICES for option in options)


def test_rich_passages_come_first_and_a_small_budget_still_scores_the_rest(seeded_key):
    poor, rich = passage("poor", 2), passage("rich", 7)
    document = SimpleNamespace(id="a", text=f"{poor}\n\n{rich}", format="text", source="a")
    ((text, records),) = asked(mark([document], seeded_key), 1)
    assert Quoter([document])(text) == rich
    assert len(records) == 2


def test_canaries_come_first_with_their_own_questions(seeded_key, marked):
    with open_ledger(seeded_key) as ledger:
        record = ledger.add(canary(0, random.Random(0)))
    both = plan([*marked, record.published + "\n"])
    assert [(q.text, q.records) for q in both.questions[:2]] == [
        (record.questions[0], ()),
        (record.questions[1], (record.id,)),
    ]
    assert [test.kind for test in both.tests] == ["canary", "echo"]
    assert asked([record.published], 1) == [(record.questions[0], (record.id,))]


def test_a_model_writes_questions_from_originals_only(originals, marked):
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return "No." if len(prompts) == 2 else f"Sure!\n**Question:** What is {len(prompts)}?**"

    texts = [text for text, _ in asked(marked, 3, questions=model)]
    assert (texts[0], texts[2]) == ("What is 1?", "What is 3?")
    assert texts[1] == asked(marked, 3)[1][0]
    passages = Quoter(originals).passages
    assert all(any(text in prompt for text in passages) for prompt in prompts)


def test_own_questions(marked):
    own = asked(marked, questions={"article-1": ["Why?", "How?"], "article-3": "When?"})
    assert {text: len(records) for text, records in own} == {"Why?": 0, "How?": 3, "When?": 3}
    assert sorted(text for text, _ in asked(marked, questions=list("abcde"))) == list("abcde")


def test_unknown_documents_are_left_out_and_reported(marked):
    report = WardAuditor(Quoter(marked)).run([*marked, *articles(1, first=99)])
    assert report.plan.left_out == ("article-99",)
    assert "article-99" in str(report)


def test_marked_text_without_a_record_is_refused(seeded_key, marked):
    stray = "\n\n".join(draw(passage(n, 6), seeded_key, 2).published for n in range(20))
    with pytest.raises(WardError, match="has no record"):
        plan([*marked, stray])


@pytest.mark.parametrize(
    ("docs", "arguments", "options", "message"),
    [
        ([], (), {}, "no documents"),
        (["Nobody has ever marked this sentence."], (), {}, "None of the documents"),
        ([3], (), {}, "has no text"),
        ({"a": "b"}, (), {}, "not a dict"),
        ("missing.md", (), {}, "does not exist"),
        (None, (0,), {}, "max_queries"),
        (None, (2.5,), {}, "max_queries"),
        (None, (5, math.nan), {}, "alpha"),
        (None, (), {"preset": "best"}, "no preset"),
        (None, (), {"preset": "paper"}, "needs a language model"),
        (None, (), {"preset": "paper", "questions": list("abcde")}, "paraphrase marker"),
        (None, (), {"questions": ["Why?"]}, "1 questions for 5"),
        (None, (), {"questions": {"typo": "Why?"}}, "no document has that id"),
        (None, (), {"questions": lambda _: "I decline."}, "wrote no question"),
    ],
)
def test_bad_input(marked, docs, arguments, options, message):
    with pytest.raises(WardError, match=message):
        plan(marked if docs is None else docs, *arguments, **options)


def test_a_large_collection_of_which_a_tenth_was_ingested_is_sampled(seeded_key, monkeypatch):
    marked, looked_up, look_up = mark(articles(600, passages=1), seeded_key, 0), [], sources.look_up
    monkeypatch.setattr(sources, "look_up", lambda *given: looked_up.append(1) or look_up(*given))
    report = WardAuditor(Quoter(marked[::10])).run(marked)
    assert (report.verdict, len(looked_up)) == ("found", 400)


def test_a_selection_from_an_earlier_audit_pays_a_penalty(originals, marked, seeded_key):
    WardAuditor(Quoter(originals)).run(marked)
    fresh = mark(articles(2, first=10), seeded_key)
    choices = (marked, fresh, marked + fresh)
    assert [plan(docs, as_given=True).log10_penalty for docs in choices] == [0, 0, 0]
    best_passages = [each.text.split("\n\n")[0] for each in marked]
    assert plan(best_passages, as_given=True).log10_penalty > math.log10(3**5)

    with pytest.warns(UserWarning, match="multiplied"):
        report = WardAuditor(Quoter(marked), name="renamed", as_given=True).run(marked[:3])
    assert report.plan.log10_penalty > math.log10(math.comb(5, 3))
    assert report.log10_p == pytest.approx(report.tests[0].log10_p + report.plan.log10_penalty)
    assert "selection" in str(report)


@pytest.mark.parametrize("wording", [str, str.upper], ids=["the same", "reworded"])
def test_questions_aimed_at_the_best_passages_do_not_accuse(
    seeded_key, wording, tmp_path, monkeypatch
):
    originals = articles(15, passages=13, slots=2)  # Most have a passage drawn as it was.
    marked, innocent = mark(originals, seeded_key, 0), Quoter(originals)
    unaware = shutil.copy(home_ledger_path("acme"), tmp_path)
    exchanges = WardAuditor(innocent, style="quote").run(marked).exchanges
    best = {
        exchange.document: wording(exchange.question)
        for exchange in sorted(exchanges, key=lambda e: len(e.spans))
    }
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("WARD_HOME", str(tmp_path / "another machine"))
        auditor = WardAuditor(innocent, questions=best, key=seeded_key, ledger=unaware)
        assert auditor.run(marked).verdict == "found"

    report = WardAuditor(innocent, questions=best, name="renamed").run(marked)
    assert report.p_value == 1 and "was not counted" in str(report)
    assert verify_evidence(report.save(tmp_path)).report == report


def test_own_questions_still_find_a_target_after_an_audit_of_a_control(seeded_key):
    originals = articles(12)
    marked = mark(originals, seeded_key)
    WardAuditor(Quoter(originals)).run(marked)
    own = [" ".join(re.findall(r"[a-z]{8}\b", each.text)[:2]) + "?" for each in originals]
    assert WardAuditor(Quoter(marked), questions=own).run(marked).verdict == "found"


def test_questions_date_from_their_first_use(originals, marked):
    own = [each.text[:60] for each in originals]
    WardAuditor(Quoter(originals), questions=own).run(marked)
    assert not any(question.seen for question in plan(marked, questions=own).questions)
    changed = plan(marked, questions=[*own[:-1], "Why?"])
    assert [len(question.seen) for question in changed.questions] == [1] * 5


def test_earlier_answers_add_no_green_windows_to_new_questions(seeded_key, tmp_path):
    originals = articles(6, passages=1)
    marked, innocent = paraphrase(originals, seeded_key), lambda _: next(answers)
    answers = itertools.cycle(" ".join(VOCABULARY[n : n + 9]) for n in range(0, 60, 10))
    assert WardAuditor(innocent).run(marked).tests[0].trials == 42
    report = WardAuditor(innocent, questions=list("abcdef")).run(marked)
    assert report.tests[0].trials == 0
    assert verify_evidence(report.save(tmp_path)).report == report


def test_a_question_gives_a_distinctive_opening_up_to_the_first_slot():
    text = "The harbour board of Orlen bought a crane. " + "It lifts grain from barges. " * 4

    def question(*slots):
        places = [Place(text.index(s), text.index(s) + len(s), (s, "other")) for s in slots]
        return quote.write(QuestionSpec(None, text, (), tuple(places)))

    assert 'starts "The harbour board of Orlen"' in question("bought")
    assert "starts" not in question("board") + question() and "board" not in question("board")


def test_a_sample_of_a_large_collection_skips_what_was_seen(seeded_key, monkeypatch):
    monkeypatch.setattr("ward_plugins.audit.planning.draft._LEAST_LOOKED_UP", 20)
    originals = articles(30, passages=1, slots=2)
    marked = mark(originals, seeded_key)
    first = WardAuditor(Quoter(originals)).run(marked, 10).plan
    second = plan(marked[::-1], 10)
    assert second.log10_penalty == 0
    assert set(first.documents).isdisjoint(second.documents)


def test_penalties_cover_every_choice_that_could_be_made():
    earlier = [[["a", "b"], ["c"], ["d", "e"]], [["a", "f"], ["g", "h"]], [["i"]]]
    choices = (set(c) for size in range(1, 9) for c in itertools.combinations("abcdefghi", size))
    assert 0.1 < sum(10 ** -log10_penalty(earlier, choice) for choice in choices) <= 1


def test_the_forecast_spends_nothing_and_grows_with_the_collection(seeded_key):
    marked = mark(articles(15), seeded_key)
    auditor = WardAuditor(target := Quoter(marked))
    few, many = auditor.forecast(marked[:1]), auditor.forecast(marked)
    assert not target.asked
    assert few.queries_if_quoted is None and "unlikely to be enough" in str(few)
    assert (many.queries, many.documents, many.draws) == (45, 15, 225)
    assert many.queries_if_quoted / 3 <= auditor.run(marked).queries <= many.queries_if_quoted * 2
