from collections import Counter
from itertools import permutations

import pytest
from scipy.stats import chisquare

from ward_plugins.core.colours import Palette
from ward_plugins.core.lists import as_listing
from ward_plugins.core.records import Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme

ORDERS = tuple("{}, {} and {}".format(*p) for p in permutations(["schools", "day clinics", "zoos"]))


def test_a_listing_gives_each_items_place_in_each_option():
    listing = as_listing(("Schools, clinics, or zoos", "Zoos, schools, or clinics"))
    assert listing == (("Schools", "clinics", "zoos"), ((0, 1, 2), (1, 2, 0)))


@pytest.mark.parametrize(
    "options", [("big", "Big"), ("a and b", "a and c"), ("a and a", "A and a"), ("a, b", "b and a")]
)
def test_other_options_are_no_listing(options):
    assert as_listing(options) is None


def test_lists_are_uniform_and_words_follow_their_recorded_probabilities():
    text = f"A large grant went to {ORDERS[0]} in the town, which helped them."
    slots = [
        Slot(start=text.index(each[0]), end=text.index(each[0]) + len(each[0]), options=each)
        for each in [("large", "big"), ORDERS, ("helped", "aided")]
    ]
    palette = Palette(b"scan", Scheme(h=6))
    records = [draw_passage(text, slots, palette, 1.0, n.to_bytes(2)) for n in range(600)]
    assert len({record.id for record in records}) == 1
    assert {record.draws[1].probabilities for record in records} == {(1 / 6,) * 6}
    assert chisquare(list(Counter(r.draws[1].drawn for r in records).values())).pvalue > 1e-3
    firsts = [record.draws[0] for record in records]
    assert len({draw.probabilities for draw in firsts}) > 1
    assert abs(sum(draw.drawn - draw.probabilities[1] for draw in firsts)) < 4 * 600**0.5 / 2
