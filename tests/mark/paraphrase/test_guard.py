import pytest
import torch

from ward_plugins.mark.paraphrase.entailment import Entailment
from ward_plugins.mark.paraphrase.guard import broken_rule, sentences

ORIGINAL = (
    "Tarnby opened three depots in May 2021, and Dr. Ilse Varo said the $4.5 million plan would "
    "not raise fares by 5%. She called it “a quiet success.”"
)
FAITHFUL = (
    "In May 2021 Tarnby launched 3 depots, and Dr. Ilse Varo said fares wouldn’t rise by 5 percent "
    'under the $4.5 million plan. It was, she said, "a quiet success".'
)


def rule(original, rewrite):
    return broken_rule(original, rewrite, {"She", "It", "In", "The", "We"}.__contains__)


def test_a_faithful_rewrite_passes():
    assert rule(ORIGINAL, FAITHFUL) is None


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("2021", "2012", "numbers"),
        ("three", "four", "numbers"),
        ("three", "over three", "numbers"),
        ("in May", "after May", "numbers"),
        ("$4.5", "€4.5", "numbers"),
        ("million", "billion", "numbers"),
        ("5%", "5", "numbers"),
        ("5%", "-5%", "numbers"),
        ("May", "June", "names"),
        ("Tarnby", "Someone", "names"),
        ("Ilse Varo", "Varo", "names"),
        ("depots", "depots for NATO", "names"),
        ("quiet", "calm", "quotations"),
        ("“a quiet success.”", "a quiet success.", "quotations"),
        ("depots", '"depots"', "quotations"),
        ("not ", "", "negation"),
        ("opened", "never opened", "negation"),
        ("Tarnby", "Sure! Tarnby", "preamble or comment"),
        ("Tarnby", "The new wording:\nTarnby", "preamble or comment"),
        ("success.”", "success.” I reworded it.", "preamble or comment"),
        ("depots", "depots" + " and more" * 5, "loop"),
        ("success.”", "success” and then", "cut off"),
        (" She called it “a quiet success.”", " " + "Long" * 40 + ".", "length"),
        ("depots", "**depots**", "markup"),
        ("depots", "dep\ufffdts", "markup"),
    ],
)
def test_each_kind_of_damage_is_named(old, new, expected):
    assert rule(ORIGINAL, ORIGINAL.replace(old, new)) == expected


def test_what_the_original_does_itself_is_no_fault():
    original = "Here is how we rewrite the rules, not only for staff but for all"
    assert rule(original, "Here is how we rewrite the rules, for staff and for everyone") is None


def test_sentences_do_not_end_at_titles_initials_or_decimals():
    text = "Dr. Varo and J. Lund paid 4.5 euros, e.g. Monday. “Why?” she asked. Nobody knew"
    assert sentences(text) == [
        "Dr. Varo and J. Lund paid 4.5 euros, e.g. Monday.",
        "“Why?” she asked.",
        "Nobody knew",
    ]


@pytest.fixture(scope="module")
def nli():
    return Entailment("cross-encoder/nli-deberta-v3-small", torch.device("cpu"))


@pytest.mark.models
@pytest.mark.parametrize(
    ("rewrite", "same"),
    [
        ("The council lowered bus fares last year. After that, more people rode the bus.", True),
        ("The council raised bus fares last year. After that, more people rode the bus.", False),
        ("The council lowered bus fares last year.", False),
        ("The council cut bus fares last year. More people took the bus. The mayor quit.", False),
        ("The council cut bus fares " + "again and " * 300 + "again.", False),
    ],
    ids=["faithful", "reversed", "dropped", "added", "too long to check"],
)
def test_entailment_runs_both_ways(nli, rewrite, same):
    original = "The council cut bus fares last year. More people took the bus afterwards."
    assert nli.both_ways(original, rewrite) is same


@pytest.mark.models
def test_names_that_open_a_sentence_are_told_from_ordinary_words(nli):
    assert not any(map(nli.is_ordinary, ["Paris", "Smith", "Tarnby", "March"]))
    assert all(map(nli.is_ordinary, ["The", "Educational", "Using", "Residents", "Despite"]))
