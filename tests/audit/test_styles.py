import itertools
import math
import re

import numpy as np
import pytest

from support.audits import Guarded, Picker, Quoter, draw, listing_articles, listing_passage
from ward_plugins import WardAuditor, WardError, verify_evidence
from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.kinds.base import Heard
from ward_plugins.audit.planning.questions import write_questions
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import STYLES, Style, choice, natural
from ward_plugins.core.alignment import Answer, Place
from ward_plugins.core.ordering import read_order


@pytest.fixture
def originals():
    return listing_articles(8, passages=4)


def styles(report):
    return [exchange.style for exchange in report.exchanges]


def listed(text, *items, pattern="{}, {} and {}"):
    orders = tuple(pattern.format(*order) for order in itertools.permutations(items))
    return Place(text.index(orders[0]), text.index(orders[0]) + len(orders[0]), orders)


class Shuffler(Guarded):
    """It sorts the items, unless it is asked for their order."""

    def __call__(self, question):
        answer = super().__call__(question)
        opening, found, items = answer.partition(" be ")
        if "order" in question or not found:
            return answer
        return opening + found + ", also ".join(sorted(items.split(", also ")))


@pytest.mark.parametrize("target", [Guarded, Shuffler])
def test_a_refusal_costs_one_query_and_the_target_is_found_by_order(marked, tmp_path, target):
    report = WardAuditor(target(marked)).run(marked)
    assert report.verdict == "found" and report.refusals == 1
    assert styles(report) == ["natural", "choice", *["ordered"] * (report.queries - 2)]
    assert verify_evidence(report.save(tmp_path)).report == report


@pytest.mark.parametrize(("target", "verdict"), [(Guarded, "found"), (Shuffler, "not-found")])
def test_natural_questions_need_a_target_that_keeps_order_unasked(marked, target, verdict):
    assert WardAuditor(target(marked), style="natural").run(marked).verdict == verdict


def test_one_question_by_a_model_serves_both_styles_that_ask_for_lists():
    text = "The fund pays for schools, clinics and zoos."
    with_list = QuestionSpec(None, text, (), (listed(text, "schools", "clinics", "zoos"),))
    without = QuestionSpec(None, text, (), (Place(9, 17, ("pays for", "funds")),))
    prompts = []

    def model(prompt):
        prompts.append(prompt)
        return "What is paid for?"

    first, second = write_questions([with_list, without], None, model, progress=False)
    assert len(prompts) == 2 and "ordered" not in second
    assert first["ordered"] == f"{first['natural']} Keep each list in its original order."


def test_the_budget_moves_to_choices_where_only_they_work(marked):
    report = WardAuditor(Picker(marked)).run(marked)
    assert report.verdict == "found"
    assert styles(report) == ["natural", *["choice"] * (report.queries - 1)]


@pytest.mark.parametrize("target", [Guarded, Shuffler, Picker, Quoter])
def test_a_target_with_the_originals_is_not_found(originals, marked, target):
    assert WardAuditor(target(originals)).run(marked).verdict == "not-found"


@pytest.mark.parametrize("style", STYLES)
def test_a_pinned_style_is_the_only_one_and_finds_a_target_that_quotes(marked, style):
    report = WardAuditor(Quoter(marked), style=style).run(marked)
    assert (report.verdict, set(styles(report))) == ("found", {style})


def test_a_fixed_plan_takes_the_styles_in_turn(marked):
    plan = WardAuditor(name="chat").plan(marked, 6)
    assert [q.style for q in plan.questions[::2]] == ["natural"] * 3
    assert [q.style for q in plan.questions[1::2]] == ["ordered", "choice", "quote"]
    with pytest.raises(WardError, match="natural, ordered, choice, quote"):
        WardAuditor(style="shout")


def test_a_new_style_needs_only_an_entry(marked, monkeypatch):
    monkeypatch.setitem(STYLES, "recap", Style("recap", lambda spec: f"Recap {spec.text[:25]}"))
    assert WardAuditor(Quoter(marked), style="recap").run(marked).verdict == "found"


@pytest.mark.parametrize("style", STYLES)
def test_every_channel_has_mean_one_over_all_draws(seeded_key, style):
    record = draw(listing_passage(1, 2), seeded_key, 0)
    text = "1. {} 2. {} 3. {}".format(*(d.options[-1] for d in record.draws))
    text = text if style == "choice" else record.published
    heard = Heard(2, (Answer("?", text),), (), style, text)
    values = []
    for drawn in itertools.product(*(range(len(d.options)) for d in record.draws)):
        draws = [
            d.model_copy(update={"drawn": n}) for d, n in zip(record.draws, drawn, strict=True)
        ]
        echoes = kind_of(record).score(record.model_copy(update={"draws": draws}), heard)
        values.append(math.exp(sum(echo.bet.log_e(echo.log_factors) for _, echo in echoes)))
    assert np.mean(values) == pytest.approx(1) and max(values) > 3


def test_order_is_read_through_rewording():
    text = "The fund supports rural schools, mobile clinics and public libraries."
    place = listed(text, "rural schools", "mobile clinics", "public libraries")

    def favoured(answer, question="What does the fund support?"):
        sides = read_order([place], [Answer(question, answer)]).sides
        return [place.options[option] for side in sides for option in side.options]

    answer = "It pays for the local library, for a clinic on wheels and for schooling in villages."
    assert favoured(answer) == ["public libraries, mobile clinics and rural schools"]
    assert len(favoured("A library and some clinics.")) == 3
    assert favoured("Only libraries.") == []
    assert favoured(answer, "Does it pay for clinics or libraries?") == []


@pytest.mark.parametrize(
    ("answer", "picks"),
    [
        ("1. large\n2. in order to", [1, 1]),
        ("**1)** Not big, but large. 2) to", [1, 0]),
        ("1. ...a [big / large] crane...: big\n2. I cannot tell.", [0, None]),
        ("2: It was bought to lift grain in order to", [None, 0]),
        ("They bought a large crane in order to lift grain.", [1, 1]),
        ("1. ...a [big / large] crane...\n2. ...crane [in order to / to] lift", [None, None]),
    ],
)
def test_reading_picks(answer, picks):
    text = "They bought a big crane to lift grain."
    places = (Place(14, 17, ("big", "large")), Place(24, 26, ("to", "in order to")))
    sides = {side.slot: side.options[0] for side in choice.read(text, places, answer).sides}
    assert [sides.get(slot) for slot in range(2)] == picks


def test_a_choice_does_not_show_which_option_is_the_original():
    def question(*options):
        text = f"They bought a {options[0]} crane."
        return choice.write(QuestionSpec(None, text, (), (Place(14, len(text) - 7, options),)))

    assert question("big", "large") == question("large", "big")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("It rained. The fund pays for {}.", "The fund pays for what?"),
        (
            "Notably, it backs many services such as {} here.",
            "It backs many services, such as what?",
        ),
        ("Services like {} get the money.", "Which services get the money?"),
        ("{} are paid for by the fund.", "What are paid for by the fund?"),
    ],
)
def test_a_natural_question_calls_for_the_list_and_names_no_item(text, question):
    text = text.format("schools, clinics and zoos")
    spec = QuestionSpec(None, text, (), (listed(text, "schools", "clinics", "zoos"),))
    assert natural.write(spec) == question
    assert not re.search("school|clinic|zoo", question)
