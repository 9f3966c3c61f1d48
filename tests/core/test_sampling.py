import itertools
import math
import random
from collections import Counter

import pytest
from scipy.stats import chisquare

from support.marks import drawn, prose
from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Edit, Slot, edited
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader


def random_passage(rng):
    """Four slots, which may be adjacent, first or last, with options of one to three words."""
    text, slots = "", []
    for number in range(4):
        text += "".join(f"w{rng.randrange(9)}, " for _ in range(rng.choice([0, 0, 1, 3, 9])))
        options = tuple(
            " ".join(f"o{number}{option}" for _ in range(rng.choice([1, 1, 2, 3])))
            for option in range(rng.choice([2, 3]))
        )
        slots.append(Slot(start=len(text), end=len(text) + len(options[0]), options=options))
        text += options[0] + " "
    return text + rng.choice(["", "the end."]), slots


def enumerated(text, slots, palette, delta):
    """The probability of every wording, from the windows of its finished text."""
    weights = {}
    for choice in itertools.product(*(range(len(slot.options)) for slot in slots)):
        edits = [Edit(s.start, s.end, s.options[c]) for s, c in zip(slots, choice, strict=True)]
        windows = WindowReader(palette.scheme).read([edited(text, edits)])
        weights[choice] = math.exp(delta * palette.green(windows.ids).sum())
    return {choice: weight / sum(weights.values()) for choice, weight in weights.items()}


@pytest.mark.parametrize("h", [0, 1, 2, 3, 6, 24, 48])
@pytest.mark.parametrize("seed", range(8))
def test_recorded_probabilities_are_the_exact_conditionals(h, seed):
    rng = random.Random(seed)
    text, slots = random_passage(rng)
    palette, delta = Palette(rng.randbytes(32), Scheme(h=h)), rng.choice([0.3, 1, 4])
    law = enumerated(text, slots, palette, delta)
    earlier = ()
    for draw in draw_passage(text, slots, palette, delta, rng.randbytes(32)).draws:
        masses = [
            sum(p for choice, p in law.items() if choice[: len(earlier) + 1] == (*earlier, option))
            for option in range(len(draw.options))
        ]
        assert draw.probabilities == pytest.approx([mass / sum(masses) for mass in masses])
        earlier += (draw.drawn,)
    assert len(earlier) == len(slots)


def test_draws_follow_their_probabilities():
    rng, count = random.Random(0), 1200
    text, slots = random_passage(rng)
    slots, palette = slots[:2], Palette(b"scan", Scheme(h=6))
    law = enumerated(text, slots, palette, 0.4)
    records = (draw_passage(text, slots, palette, 0.4, rng.randbytes(32)) for _ in range(count))
    seen = Counter(tuple(draw.drawn for draw in record.draws) for record in records)
    assert chisquare([seen[c] for c in law], [count * p for p in law.values()]).pvalue > 1e-4


def test_delta_zero_is_uniform_and_a_huge_delta_still_draws():
    for draw in drawn(prose(0), delta=0, scheme=Scheme(h=24)).draws:
        assert draw.probabilities == pytest.approx([1 / 3] * 3)
    assert len(drawn(prose(0), delta=1000).draws) == 14


def test_no_slots_leave_the_text_alone():
    assert drawn("Nothing to choose.").published == "Nothing to choose."


def test_slots_too_dense_to_enumerate_are_trimmed_before_the_draw():
    record = drawn("large " * 60, scheme=Scheme(h=24))
    assert 7 <= len(record.draws) < 60
    assert record.id == drawn("large " * 60, scheme=Scheme(h=24)).id


def test_options_are_given_up_before_slots():
    record = drawn(prose(0), scheme=Scheme(h=48))
    assert len(record.draws) == 14
    assert {len(draw.options) for draw in record.draws} == {2, 3}
