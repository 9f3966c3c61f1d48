import itertools
import math
import random

import numpy as np
import pytest

from support.audits import canary
from ward_plugins.core import echo
from ward_plugins.core.alignment import Answer
from ward_plugins.core.names import NAME_COUNT, name_at
from ward_plugins.core.records import Draw, EditRecord
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.terms import read_terms

TEXT = "The harbour board bought a large crane in order to unload grain barges quickly at night."
OPTIONS = [
    ("bought", "purchased"),
    ("large", "big", "sizeable"),
    ("in order to", "to"),
    ("quickly", "rapidly"),
]


def record(drawn, probabilities=None):
    draws = [
        Draw(
            start=TEXT.index(options[0]),
            end=TEXT.index(options[0]) + len(options[0]),
            options=options,
            probabilities=probabilities[i] if probabilities else [1 / len(options)] * len(options),
            drawn=drawn[i],
        )
        for i, options in enumerate(OPTIONS)
    ]
    return EditRecord(original=TEXT, scheme=Scheme(), delta=0, draws=draws)


def score(record, answer, question="What happened?"):
    return echo.score_passage(record, [Answer(question, answer)])


@pytest.mark.parametrize("seed", range(12))
def test_factors_have_mean_one_over_every_possible_draw(seed):
    rng = random.Random(seed)
    words = record([rng.randrange(2) for _ in OPTIONS]).published.split() * 2
    answer = " ".join(word for word in words if rng.random() < 0.3 + seed / 16)
    seen = [Answer("", " ".join(words[:6]))] * (seed % 2)
    mean = 0
    for drawn in itertools.product(*(range(len(options)) for options in OPTIONS)):
        # Each slot's probabilities depend on the draws before it, as they do in a lattice.
        tables = [
            np.random.default_rng([seed, *drawn[:i]]).dirichlet([0.7] * len(options)).tolist()
            for i, options in enumerate(OPTIONS)
        ]
        chance = math.prod(table[option] for table, option in zip(tables, drawn, strict=True))
        mean += chance * np.exp(
            echo.score_passage(record(drawn, tables), [Answer("Why?", answer)], seen).log_factors
        )
    assert mean == pytest.approx(1, abs=1e-9)


def test_a_quotation_earns_nearly_all_that_the_draws_hold():
    marked = record([1, 2, 1, 0])
    result = score(marked, marked.published)
    assert 0.85 * math.log(24) < result.log_factors.max() < math.log(24)
    shown = [marked.published[start:end] for _, (start, end) in result.spans]
    assert shown == ["purchased", "sizeable", "to", "quickly"]
    assert (result.hits, result.trials, result.expected) == (4, 4, pytest.approx(11 / 6))


def test_context_and_inflection_count():
    def evidence(answer):
        return echo.ALL_IN.log_e(score(record([1, 0, 0, 0]), answer).log_factors)

    ranked = [
        "Nothing relevant.",
        "Somebody keeps purchasing things.",
        "Somebody purchased things.",
        "The harbour board purchased things.",
    ]
    assert evidence(ranked[0]) == pytest.approx(0)
    assert all(evidence(a) < evidence(b) for a, b in itertools.pairwise(ranked))


def test_an_option_in_the_question_earns_nothing():
    answer = "The harbour board purchased it."
    result = score(record([1, 0, 0, 0]), answer, "What were its purchases?")
    assert result.log_factors == pytest.approx(0)


def test_a_function_word_counts_unless_the_question_has_its_neighbour_too():
    marked, answer = record([0, 0, 1, 0]), "It has a crane to unload grain."
    assert score(marked, answer, "What happened to it?").hits == 1
    assert score(marked, answer, "What is there to unload?").hits == 0


def test_scores_of_version_1_never_change():
    answers = [
        Answer(
            "Who had to buy a crane?", "The board's purchasing a big crane to unload grain rapidly."
        )
    ]
    seen = [Answer("", "Something big.")]
    factors = echo.score_passage(record([1, 1, 1, 0]), answers, seen).log_factors
    assert factors[:5] == pytest.approx([1.169874, 1.61209, 0.630253, 0.612426, 0.104144], abs=1e-6)


def test_avoidance_is_kept_apart_from_use():
    factors = score(record([1, 2, 1, 1]), TEXT).log_factors
    assert echo.ALL_IN.log_e(factors) < 0 < echo.ALL_IN.log_e(factors, avoidance=True)


@pytest.mark.parametrize(
    "forms",
    ["create creates created creating creation", "study studies studied", "plan plans planned"],
)
def test_inflections_share_a_stem(forms):
    assert len({term.stem for term in read_terms([forms])[0]}) == 1


def test_a_canary_has_mean_one_however_many_names_are_guessed():
    base = canary(0, random.Random(0))
    answers = [Answer("Who?", " ".join(name_at(index) + "'s" for index in range(40)))]

    def factor(name):
        result = echo.score_canary(base.model_copy(update={"names": (name,)}), answers)
        return math.exp(result.bet.log_e(result.log_factors))

    assert factor(7) > 5000
    assert (40 * factor(7) + (NAME_COUNT - 40) * factor(40)) / NAME_COUNT == pytest.approx(1)


def test_a_name_in_the_question_earns_nothing():
    record = canary(0, random.Random(0))
    name = name_at(record.names[0])
    assert echo.score_canary(record, [Answer("Who?", name)]).hits == 1
    assert echo.score_canary(record, [Answer(f"Was it {name}?", name)]).hits == 0
    assert echo.score_canary(record, [Answer("Who?", name)], [Answer("", name)]).hits == 0
