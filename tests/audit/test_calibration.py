"""False findings over thousands of keys, with real plans, draws, colours and early stopping.

Plans do not depend on the key (test_planning.py), so each is made once and scored under every key.
The tests named "breaking" violate one rule, and must fail the very check that the others pass.
"""

import math
import random
from datetime import UTC, datetime
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pytest

from support.audits import ListProposer, Quoter, articles, canary, mark, passage, slots_in
from ward_plugins import EditMarker, WardAuditor, Watermarker
from ward_plugins.audit.planning.selection import log10_penalty
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.connect import Reply
from ward_plugins.core import echo, green
from ward_plugins.core import sampling as lattice
from ward_plugins.core.alignment import Answer
from ward_plugins.core.colours import Palette
from ward_plugins.core.names import NAME_COUNT, name_at
from ward_plugins.core.records import ParaphraseRecord
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import open_ledger

ALPHA, DELTA = 0.03, 0.5
KEYS = [Key("acme", random.Random(number).randbytes(32)) for number in range(2000)]
DOCUMENTS = articles(4, passages=1, slots=4)
TEXTS = [document.text for document in DOCUMENTS]
SLOTS = {text: slots_in(text) for text in TEXTS}
# One scan key for all, as for a provider who has read the owner's notice.
SCAN = Palette(b"public", Scheme())
GREEN = Scheme(h=1, gamma=0.25)
NOW = datetime.now(UTC)


def holds(findings):
    findings = list(findings)
    return sum(findings) <= ALPHA * len(findings) + 3 * math.sqrt(ALPHA * len(findings))


def once_per_passage(function):
    results = {}
    return lambda text, *rest: results.get(text) or results.setdefault(text, function(text, *rest))


STEPS, AFFORDABLE = once_per_passage(lattice._steps), once_per_passage(lattice._affordable)


@cache
def drawn(key):
    # Colouring a passage's wordings is most of the work, and is the same for every draw key.
    with patch.multiple(lattice, _steps=STEPS, _affordable=AFFORDABLE):
        records = [lattice.draw_passage(t, SLOTS[t], SCAN, DELTA, key.draw_key) for t in TEXTS]
    return {record.id: record for record in records}


def plan_for(documents, **options):
    return WardAuditor(name="target", **options).plan(documents, alpha=ALPHA)


def replies_to(plan, target):
    return {
        position: Reply(status="answered", text=target(q.text), asked_at=NOW, answered_at=NOW)
        for position, q in enumerate(plan.questions)
    }


def found(plan, replies, records, greens=None):
    tally = AuditScorer(plan, records.__getitem__, greens or {})
    tally.catch_up(replies)
    return tally.verdict == "found"


def findings(plan, target, records=drawn, keys=KEYS):
    replies = replies_to(plan, target)
    return (found(plan, replies, records(key)) for key in keys)


def likeliest_wording(question):
    original = Quoter(DOCUMENTS)(question)
    texts = [
        r.published for key in KEYS[:200] for r in drawn(key).values() if r.original == original
    ]
    return max(texts, key=texts.count)


@pytest.fixture
def plan(key):
    return plan_for(mark(DOCUMENTS, key, DELTA))


TARGETS = {
    "holds the unmarked originals": Quoter(DOCUMENTS),
    "repeats itself": lambda question: " ".join([Quoter(DOCUMENTS)(question)[:70]] * 20),
    "gives every passage each time": lambda question: " ".join([question, *TEXTS]),
    "guesses the draws from the notice": likeliest_wording,
}


@pytest.mark.parametrize("name", TARGETS)
def test_echo_holds_its_rate_when_the_target(name, plan):
    assert holds(findings(plan, TARGETS[name]))


def test_the_same_check_sees_a_real_leak(plan):
    def leaks(key):
        published = {record.original: record.published for record in drawn(key).values()}
        replies = replies_to(plan, lambda question: published[Quoter(DOCUMENTS)(question)])
        return found(plan, replies, drawn(key))

    assert sum(map(leaks, KEYS[:50])) >= 45


def test_shared_passages(key):
    sharing = [f"{TEXTS[0]}\n\n{text}\n\n{TEXTS[0]}" for text in TEXTS[1:] * 3]
    mark(DOCUMENTS, key, DELTA)
    assert holds(findings(plan_for(sharing), lambda question: f"{question} {' '.join(TEXTS)}"))


def test_published_text_that_was_edited_and_marked_again(key):
    marker = Watermarker(marker=EditMarker(proposer=ListProposer(), delta=DELTA))
    edited = [f"{each.text} It was a large problem." for each in marker.mark(TEXTS)]
    plan = plan_for(marker.mark(edited) + marker.mark(TEXTS))
    assert holds(findings(plan, lambda question: f"{question} {Quoter(DOCUMENTS)(question)}"))


def test_breaking_that_marked_text_never_becomes_an_original(plan):
    """Questions would be made of marked text, which a target can remember from one to the next."""

    def is_found(key):
        published = [drawn(key)[question.records[0]].published for question in plan.questions]
        asked = [" ".join(published), *(question.text for question in plan.questions[1:])]
        pairs = zip(plan.questions, asked, strict=True)
        questions = [question.model_copy(update={"text": text}) for question, text in pairs]
        leaky = plan.model_copy(update={"questions": questions})
        return found(leaky, replies_to(leaky, lambda text: f"{asked[0]} {text}"), drawn(key))

    assert not holds(map(is_found, KEYS[:40]))


def test_breaking_that_a_draw_counts_once(plan):
    again = plan.model_copy(update={"questions": plan.questions[:1] * 8})
    words = "large quickly bought helped often showed near"
    assert not holds(findings(again, lambda _: words, keys=KEYS[:500]))


def test_breaking_that_probabilities_are_the_sampled_ones(plan):
    def as_if_uniform(key):
        def flat(draw):
            count = len(draw.options)
            return draw.model_copy(update={"probabilities": (1 / count,) * count})

        return {
            name: record.model_copy(update={"draws": tuple(map(flat, record.draws))})
            for name, record in drawn(key).items()
        }

    assert not holds(findings(plan, likeliest_wording, as_if_uniform, KEYS[:500]))


def test_breaking_that_nothing_is_redrawn(plan):
    def fewest_edits(key):
        tries = [drawn(other) for other in random.Random(key.secret).sample(KEYS, 6)]
        return {
            name: min((t[name] for t in tries), key=lambda r: len(r.edits)) for name in tries[0]
        }

    assert not holds(findings(plan, Quoter(DOCUMENTS), fewest_edits, KEYS[:500]))


@pytest.mark.parametrize("penalised", [True, False], ids=["penalised", "breaking"])
def test_auditing_the_best_documents_again(penalised):
    answers = {text: [Answer("?", text)] for text in TEXTS}
    scores = [
        echo.score_passage(record, answers[record.original]).log_factors
        for key in KEYS
        for record in drawn(key).values()
    ]
    first_audit = [[str(number)] for number in range(40)]
    penalty = log10_penalty([first_audit], {"0", "1", "2"}) if penalised else 0

    def found_again(collection):
        best = sorted(collection, key=echo.ALL_IN.log_e)[-3:]
        return penalty - echo.ALL_IN.log_e(sum(best)) / math.log(10) <= math.log10(ALPHA)

    assert holds(found_again(scores[i : i + 40]) for i in range(0, len(scores), 40)) == penalised


@pytest.mark.parametrize("rule", ["kept", "breaking"])
def test_aiming_new_questions_at_the_passages_that_did_best(rule):
    answers = {text: [Answer("Tell me more.", text)] for text in TEXTS}
    earlier = {text: [Answer("", text[:-1])] for text in TEXTS}
    records = [record for key in KEYS for record in drawn(key).values()]

    def found_again(collection):
        best = sorted(collection, key=lambda record: len(record.edits))[:3]
        factors = sum(
            echo.score_passage(
                r, answers[r.original], earlier[r.original] * (rule == "kept")
            ).log_factors
            for r in best
        )
        return echo.ALL_IN.log_e(factors) >= -math.log(ALPHA)

    findings = (found_again(records[i : i + 40]) for i in range(0, len(records), 40))
    assert holds(findings) == (rule == "kept")


@pytest.mark.parametrize("rule", ["kept", "breaking"])
def test_a_target_that_repeats_marked_wording_from_its_question(rule):
    def is_found(key):
        factors = sum(
            echo.score_passage(r, [answer(r.published)]).log_factors for r in drawn(key).values()
        )
        return echo.ALL_IN.log_e(factors) >= -math.log(ALPHA)

    answer = cache(lambda text: Answer(text if rule == "kept" else "", text))
    assert holds(map(is_found, KEYS[:200])) == (rule == "kept")


@pytest.mark.parametrize("rule", ["kept", "breaking"])
def test_canaries_against_a_target_that_guesses_names(key, rule):
    with open_ledger(key) as ledger:
        records = [ledger.add(canary(number, random.Random(0))) for number in range(2)]
    plan = plan_for([record.published for record in records])
    guesses = " ".join(name_at(index) for index in range(0, NAME_COUNT, 5000))

    def names(key):
        # A marker that favours names that sound natural falsifies their probabilities.
        draw = partial(random.Random(key.secret).randrange, 0, NAME_COUNT)
        step = 1 if rule == "kept" else 1000
        return {r.id: r.model_copy(update={"names": (draw(step),)}) for r in records}

    keys = KEYS if rule == "kept" else KEYS[:200]
    results = findings(plan, lambda question: f"{question} {guesses}", names, keys)
    assert holds(results) == (rule == "kept")


class CachedReader(WindowReader):
    """Windows do not depend on the key."""

    def read(self, texts):
        return self._read(tuple(texts))

    @cache  # noqa: B019
    def _read(self, texts):
        return super().read(texts)


class CountsRepeats(GreenCount):
    def add(self, answer):
        colours = self._colours.green(self._reader.read([answer]).ids)
        return int(colours.sum()), len(colours)


def green_findings(key, target, preset=None, count=GreenCount, keys=KEYS, docs=TEXTS):
    settings = {"scheme": GREEN, "delta": 3.5, "collection": "default", "scannable": False}
    with open_ledger(key) as ledger:
        added = [
            ledger.add(ParaphraseRecord(original=t, published=t.upper(), **settings)) for t in TEXTS
        ]
    plan = plan_for(docs, preset=preset, questions=[text[:30] + "?" for text in docs])
    replies, records = replies_to(plan, target), {record.id: record for record in added}
    reader, questions = CachedReader(GREEN), [question.text for question in plan.questions]
    for each in keys:
        colours = count(reader, questions, Palette(each.audit_key("default"), GREEN))
        yield found(plan, replies, records, {plan.tests[0]: colours})


def repetitive(question):
    return " ".join([question, *TEXTS * 3])


@pytest.mark.parametrize("preset", [None, "paper"])
def test_green_holds_its_rate_on_repetitive_answers(key, preset):
    assert holds(green_findings(key, repetitive, preset))


@pytest.mark.parametrize(
    "docs",
    [
        [f"{text}\n\n{TEXTS[0]}" for text in TEXTS[1:] * 2],
        [f"{text} It was edited." for text in TEXTS],
    ],
    ids=["shared", "edited"],
)
def test_green_holds_its_rate_on_a_target_with_the_originals(key, docs):
    assert holds(green_findings(key, lambda q: f"{Quoter(DOCUMENTS)(q)} {TEXTS[0]}", docs=docs))


@pytest.mark.parametrize("rule", ["kept", "breaking"])
def test_green_wording_that_a_question_or_an_earlier_answer_supplied(rule):
    reader, texts = CachedReader(GREEN), [passage(number) for number in range(60)]
    windows = [reader.read([text]).ids for text in texts]
    ends = np.cumsum([len(ids) for ids in windows])[:-1]

    def is_found(key):
        palette = Palette(key.secret, GREEN)
        shares = [part.mean() for part in np.split(palette.green(np.concatenate(windows)), ends)]
        best = [texts[index] for index in np.argsort(shares)[-8:]]
        count = GreenCount(reader, best if rule == "kept" else ["?"], palette)
        hits, trials = np.sum([count.add(text) for text in best], axis=0)
        return green.log_e_value(hits, trials, GREEN.gamma) >= -math.log(ALPHA)

    assert holds(map(is_found, KEYS[:100])) == (rule == "kept")


def test_breaking_that_a_window_counts_once(key):
    assert not holds(green_findings(key, repetitive, count=CountsRepeats, keys=KEYS[:500]))


@pytest.mark.parametrize("rule", ["e-process", "breaking"])
def test_watching_the_green_count_and_stopping(rule):
    text = " ".join(passage(number) for number in range(40))
    windows = list(dict.fromkeys(WindowReader(GREEN).read([text]).ids))
    totals = np.arange(20, len(windows), 20)
    colours = [Palette(key.secret, GREEN).green(np.array(windows)) for key in KEYS]
    counts = np.cumsum(colours, axis=1)[:, totals - 1]
    if rule == "e-process":
        log10_p = -green.log_e_value(counts, totals, GREEN.gamma) / math.log(10)
    else:
        log10_p = green.log10_tail(counts, totals, GREEN.gamma)
    assert holds(log10_p.min(axis=1) <= math.log10(ALPHA)) == (rule == "e-process")
