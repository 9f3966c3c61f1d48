import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ward_plugins import EditMarker, Watermarker
from ward_plugins.core.records import Slot
from ward_plugins.mark.base import Proposer
from ward_plugins.mark.verbatim import sparing, verbatim_spans


def kept_words(text):
    spans = verbatim_spans(text)
    return [w[0] for w in re.finditer(r"\w+", text) if any(a <= w.start() < b for a, b in spans)]


@pytest.mark.parametrize(
    "text",
    [
        'The crowd was big. {"It was loud"} is all we know.',
        "Then Dr. Li said {the bridge would open soon.} Work has begun.",
        "The union warned that {talks could fail.} They began in May.",
        "{The bridge is safe, the mayor said.} It is large.",
        "{The bridge is safe,} said {a spokesman for the town.} It is large.",
        "{The mayor, Ann Li,} says {the bridge is safe.}",
        '{"It is safe,"} said Li{, adding that work would begin soon.}',
        "It is large. {According to the mayor, it is safe.}",
        "She asked {why the work was slow.}",
        "Rest helps. {Patients should seek help quickly.} Most recover.",
        "{Clients MUST start a new session.} It is quick.",
        "{A server MAY close it early.} It may be busy.",
        "{You can ask for a refund at any time.} We like feedback.",
        "{It is simple. By using the site you agree to these rules. They are short.}",
        "{We use cookies to improve the site. They are small.}",
        "It is common. {Begin with 2.5 mg at night.} It is cheap.",
        "{Take two tablets with water.} They are small.",
        "Then click {Show more options}, and wait.",
        "It is under the {main menu} there.",
        "There is one way: {File > Save}.",
        "They read {Gone with the Wind} twice.",
        "It won the {Award for Farming, Fisheries and Forestry} twice.",
        "It is a paper titled {Why big firms fail}, which is long.",
        "They {stood at the intersection} of two crafts.",
        "She {changed her mind} and {took the plunge}.",
        "The tool adds support for large files, and notes are stored beside them.",
    ],
)
def test_exact_wording_is_found_and_no_more(text):
    expected = re.findall(r"\w+", " ".join(re.findall("{(.*?)}", text)))
    assert kept_words(re.sub("[{}]", "", text)) == expected


def test_a_list_may_move_a_name_but_not_split_it():
    text = "in New South Wales and Fiji"
    options = (text[3:], "Fiji and New South Wales", "New South Fiji and Wales")
    (slot,) = sparing(text, [Slot(start=3, end=len(text), options=options)], [(3, 18)])
    assert slot.options == options[:2]


class EveryBig(Proposer):
    def propose(self, passages):
        for text in passages:
            found = re.finditer(r"\bbig\b", text)
            yield [Slot(start=m.start(), end=m.end(), options=("big", "large")) for m in found]


def test_the_rules_hold_for_any_proposer(key):
    text = (
        'A big ship came. "It is big," we heard. The pilot said it was big. Crews must wear a big '
        "hat. Give one big dose. Press Make it big, then wait. That is the big picture."
    )
    (marked,) = Watermarker(marker=EditMarker(EveryBig())).mark([text])
    assert marked.slots == 1
    assert marked.text.partition("ship")[2] == text.partition("ship")[2]


@given(st.lists(st.sampled_from([*'said that Click A "., > İ must'.split(), " ", "\n"])))
def test_spans_lie_inside_the_text(pieces):
    text = " ".join(pieces)
    assert all(0 <= start <= end <= len(text) for start, end in verbatim_spans(text))
