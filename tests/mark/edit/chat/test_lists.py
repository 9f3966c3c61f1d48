"""Lists whose items a chat model names."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.chat import Editor, is_check, numbered_options, offers
from ward_plugins import ChatProposer, EditMarker, Watermarker
from ward_plugins.core.lists import as_listing
from ward_plugins.mark.edit.chat.proposer import NO_OFFERS, NO_VERDICT

MARKET = "The market sells smoked fish, rye bread and wild honey every week."
GOODS = ["smoked fish", "rye bread", "wild honey"]


def proposed(passage, *lists, words=(), **editor):
    model = Editor(reply=offers(*words, lists=lists), **editor)
    (outcome,) = ChatProposer(model).propose([passage])
    return outcome


def test_every_order_is_an_option_and_the_separators_stay():
    (slot,) = proposed(MARKET, GOODS)
    assert slot.options == tuple("{}, {} and {}".format(*order) for order in permutations(GOODS))
    assert MARKET[slot.start : slot.end] == slot.options[0]


def test_a_list_that_opens_a_sentence_keeps_a_capital_there_and_on_names():
    (slot,) = proposed(
        "It rained. Farmers and Danish traders stayed.", ["farmers", "Danish traders"]
    )
    assert slot.options == ("Farmers and Danish traders", "Danish traders and farmers")


def test_only_the_last_four_items_of_a_long_list_move():
    (slot,) = proposed(
        "We grow oats, rye, peas, beets or kale.", "oats rye peas beets kale".split()
    )
    assert (slot.options[0], len(slot.options)) == ("rye, peas, beets or kale", 24)


@pytest.mark.parametrize(
    ("passage", "items"),
    [
        ("We sell fish and bread, the latter by weight.", ["fish", "bread"]),
        ("Fish and bread come from the bay and the mill, respectively.", ["fish", "bread"]),
        ('She said "we sell fish and bread here" and left.', ["fish", "bread"]),
        ("We sell fish and bread. They sell fish and bread.", ["fish", "bread"]),
        ("We sell shellfish and bread.", ["fish", "bread"]),
        ("We sell fish and bread-making kits.", ["fish", "bread"]),
        ("We sell fish but also bread.", ["fish", "bread"]),
        ("We sell fish and no bread.", ["fish", "no bread"]),
        ("We sell fish and 12 kinds of bread.", ["fish", "12 kinds of bread"]),
        ("We sell fish and chips, tea and cake.", ["fish and chips", "tea", "cake"]),
        ("It is a cheap and easy meal.", ["cheap", "easy"]),
        ("Laptops and iPhones are banned.", ["laptops", "iPhones"]),
        ("It went on and on.", ["on", "on"]),
    ],
)
def test_a_list_stays_where_another_order_could_do_harm(passage, items):
    assert proposed(passage, items) == []


def test_no_word_changes_in_or_beside_a_list():
    words = [("sells", ["offers"]), ("wild", ["raw"]), ("week", ["weekend"])]
    slots = proposed(MARKET, GOODS, words=words)
    assert [slot.options[0] for slot in slots] == ["smoked fish, rye bread and wild honey", "week"]


def test_the_check_sees_each_item_first_and_last_and_one_refusal_drops_the_list():
    model = Editor(reply=offers(lists=[GOODS]))
    list(ChatProposer(model).propose([MARKET]))
    (check,) = filter(is_check, model.prompts)
    shown = {option for option in numbered_options(check).values() if "fish" in option}
    assert shown == {
        "rye bread, wild honey and smoked fish",
        "wild honey, smoked fish and rye bread",
    }
    for option in shown:
        assert proposed(MARKET, GOODS, unfaithful=[option]) == []


def test_a_model_that_lets_steps_be_reordered_is_not_believed():
    model = Editor(reply=offers(lists=[GOODS]))
    model.unfaithful.remove("fetched the spade and unlocked the shed")
    assert list(ChatProposer(model).propose([MARKET])) == [NO_VERDICT]


@pytest.mark.parametrize("items", [[MARKET], ["smoked fish", "blue cheese"], [1, 2]])
def test_a_reply_that_names_no_list_of_the_passage_is_not_recorded(items):
    reply = offers(lists=[items]).partition(', "slots"')[0]
    assert list(ChatProposer(Editor(reply=reply)).propose([MARKET])) == [NO_OFFERS]


def test_a_marked_list_is_published_in_one_of_its_orders(key):
    marker = EditMarker(ChatProposer(Editor(reply=offers(lists=[GOODS]))))
    (marked,) = Watermarker(marker=marker).mark([MARKET])
    orders = {"{}, {} and {}".format(*order) for order in permutations(GOODS)}
    assert marked.slots == 1
    assert marked.text.removeprefix("The market sells ").removesuffix(" every week.") in orders


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*GOODS, "fish", "rye", "and", "", "(", "every week"]), max_size=5))
def test_whatever_the_model_names_no_word_is_lost_or_added(items):
    outcome = proposed(MARKET, items)
    for slot in outcome if isinstance(outcome, list) else ():
        assert as_listing(slot.options)
        assert all(
            sorted(option) == sorted(MARKET[slot.start : slot.end]) for option in slot.options
        )
