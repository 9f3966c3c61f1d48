import pickle
import re

import pytest

from ward_plugins import EditMarker, HouseStyle, WardError, Watermarker
from ward_plugins.core.records import Slot
from ward_plugins.mark.base import Proposer
from ward_plugins.mark.style import EDIT_CLASSES, edit_classes


@pytest.mark.parametrize(
    ("one", "other", "name"),
    [
        ("that", "which", "that-which"),
        ("where", "in which", "that-which"),
        ("It’s", "It is", "contractions"),
        ("can't", "cannot", "contractions"),
        ("said", "said that", "optional-words"),
        ("in order to", "to", "optional-words"),
        ("Maps, charts and logs", "Logs, maps and charts", "list-order"),
        ("an old and big", "a big and old", "list-order"),
        ("Äpfel und Birnen", "Birnen und Äpfel", "list-order"),
        ("simply put", "put simply", "word-order"),
        ("the city's future", "the future of the city", "word-order"),
        ("says Li", "Li says", "word-order"),
        ("for example", "for instance", "connectives"),
        ("But", "However,", "connectives"),
        ("a big", "an enormous", "synonyms"),
        ("the world's", "the globe's", "synonyms"),
    ],
)
def test_an_edit_and_its_reverse_are_turned_off_by_their_class_alone(one, other, name):
    assert edit_classes(one, other) == edit_classes(other, one) == {name}
    assert [each for each in EDIT_CLASSES if not HouseStyle(each).allows(one, other)] == [name]


def test_a_style_is_a_value():
    style = HouseStyle(["that-which", "contractions"])
    assert pickle.loads(pickle.dumps(style)) == HouseStyle({"contractions", "that-which"})


def test_a_style_that_cannot_be_followed_is_refused():
    with pytest.raises(WardError, match=r"'commas' is not a class.*contractions"):
        HouseStyle("commas")
    with pytest.raises(WardError, match="no edit"):
        HouseStyle(EDIT_CLASSES)


class Either(Proposer):
    def propose(self, passages):
        options = ("it is", "it's", "it remains")
        for text in passages:
            found = re.finditer("it is", text)
            yield [Slot(start=m.start(), end=m.end(), options=options) for m in found]


def test_a_style_strikes_options_before_the_draw_and_keeps_the_rest_of_the_slot(key):
    text = " ".join(f"On day {day} it is dry." for day in range(80))
    marker = EditMarker(Either(), delta=0)
    (marked,) = Watermarker(marker=marker, style=HouseStyle("contractions")).mark([text])
    assert set(re.findall(r"it\W\w+", marked.text)) == {"it is", "it remains"}
    assert marked.audit_nats == pytest.approx(80 * 0.693147, rel=1e-5)
