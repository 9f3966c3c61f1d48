import random

import pytest

from ward_plugins.core.lists import as_listing
from ward_plugins.mark.edit.local.lists import list_slots
from ward_plugins.mark.edit.local.tokens import tokenize


def slots(text):
    return list_slots(text, tokenize(text))


MOVABLE = [
    "The fund pays for [schools, clinics, and libraries].",
    "The plan offers [cheap fares and reliable buses].",
    "Farmers grow crops such as [potatoes, lentils and sunflowers].",
    "The report describes the [habits and preferences] of young readers.",
    "The new engine offers greater [efficiency and reliability].",
    "The council wants a more [transparent, inclusive, and responsive] process.",
    "The scheme aims to [reduce waste, protect wildlife, and improve air quality].",
    "You can use [an array or a vector].",
    "It trades with countries like [Brazil, Kenya and Vietnam].",
    "The law protects [tenants and\nlandlords].",
    "Exports of grapes, olives, [lemons, peaches, apricots, and melons] have doubled.",
    "[Local leaders, environmentalists, and policymakers] met on the bridge.",
    "The town continues to grow [economically, socially, and culturally].",
    "They use a mix of [satellite, fiber], and cellular networks.",
    # The last item's edge is in doubt, so it stays.
    "The city has plans for [water, energy], and waste management.",
]


@pytest.mark.parametrize("marked", MOVABLE)
def test_a_list_is_offered_in_every_order_from_its_first_item_to_its_last(marked):
    text = marked.replace("[", "").replace("]", "")
    (slot,) = slots(text)
    assert (slot.start, slot.end) == (marked.index("["), marked.index("]") - 1)
    assert slot.options[0] == text[slot.start : slot.end]
    listing = as_listing(slot.options)
    assert len(set(listing.ranks)) == {2: 2, 3: 6, 4: 24}[len(listing.items)]


def test_the_capital_and_the_separators_stay_in_place():
    (slot,) = slots("Teachers, parents, and local officials attended the meeting.")
    assert slot.options[0] == "Teachers, parents, and local officials"
    assert slot.options[-1] == "Local officials, parents, and teachers"


def test_only_orders_that_fit_the_article_are_offered():
    (slot,) = slots("It lays the ground for an informed, empathetic, and proactive society.")
    assert [option.split(",")[0] for option in slot.options] == 2 * ["informed"] + 2 * [
        "empathetic"
    ]


@pytest.mark.parametrize(
    "text",
    [
        # The order has a meaning, or is fixed.
        "Open the file, read the header, and close the connection.",
        "The team handles the design, testing, and deployment of new software.",
        "The winners were ranked by accuracy and reliability.",
        "They learned it through trial and error.",
        "The council studies the flora and fauna of the island.",
        "It serves local, national, and international customers.",
        "The shop is closed on Mondays and Thursdays.",
        "The paper was written by Maria Lopez and Daniel Chen.",
        "She works at the Institute of Science and Technology.",
        "Exports of barley and lentils rose 3% and 5%.",
        "The grants went to clinics and libraries, respectively.",
        "The fund pays for clinics and libraries. The latter are cheaper.",
        "The fund pays for clinics, libraries, and other services.",
        "The storm damaged fences, houses, and even bridges.",
        "The policy helps farmers and their families.",
        "I think you get it from chickens or something.",
        "The function returns a string and an integer.",
        "She said, “We need clinics and libraries.”",
        # Moving an item would move or break something else.
        "The decline comes from loss of habitat and pollution.",
        "They reported on water and energy consumption.",
        "The clinic treats dogs and small animals.",
        "The program supports small businesses and residents.",
        "They need shelter and access to clean water.",
        "It brings economic and public health benefits.",
        "It was an unusual and difficult decision.",
        "The study links Parkinson's disease and dementia.",
        "The firm sold tractors and farmers bought them.",
        "The dish needs parsley and sumac, a tart spice.",
        "It improves the safety and quality of life of residents.",
        "Burrows and Whitlock have built a model.",
        "It gauges the frequency and age of onset of the disease.",
        "It happens when a supernova, a massive star, collapses and explodes.",
    ],
)
def test_nothing_is_offered_where_another_order_would_do_harm(text):
    assert slots(text) == []


def test_any_jumble_gives_only_well_formed_slots():
    words = " ".join(MOVABLE).replace("[", "").replace("]", "").split()
    words += ["and", "or", ",", "And", "İstanbul", "ßeta", "—", "(", "'", "\u00a0", "e.g."] * 3
    chance, found = random.Random(0), 0
    for _ in range(300):
        at = chance.randrange(len(words))
        chosen = words[at : at + 25]
        chosen.insert(chance.randrange(len(chosen)), chance.choice(words))
        text, done = " ".join(chosen), 0
        for slot in slots(text):
            assert done <= slot.start and slot.options[0] == text[slot.start : slot.end]
            assert as_listing(slot.options)
            done, found = slot.end, found + 1
    assert found > 100


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("It raises the income of Danish families and business enterprises.", "families"),
        ("The cut will induce more investment, production, and capacity use.", "investment"),
        ("We counted strokes, resuscitated sudden cardiac death or emergent surgery.", "death"),
    ],
)
def test_an_item_stays_if_its_first_word_may_belong_to_every_item(text, first):
    assert not [slot for slot in slots(text) if first in slot.options[0]]
