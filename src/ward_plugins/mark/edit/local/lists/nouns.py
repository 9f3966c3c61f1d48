"""Lists of noun phrases.

An item whose edge is in doubt stays where it is, and the rest of the list may still move.
"""

import re

from ward_plugins.mark.edit.local.lists.first_item import first_item
from ward_plugins.mark.edit.local.lists.last_item import last_is_whole
from ward_plugins.mark.edit.local.lists.phrases import (
    EXAMPLE_CUES,
    FINITE,
    NOUN_PHRASE,
    SIMPLE,
    WITH_COMPLEMENT,
    head_of,
    is_determined,
)
from ward_plugins.mark.edit.local.lists.sentences import (
    LIKELY,
    VERY_LIKELY,
    Item,
    Sentence,
)

_EITHER = re.compile(f"{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE})?")


def noun_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = _parallel_complements(sentence, conjunction) or _series(sentence, conjunction)
    if not items or sentence.leads[head_of(sentence, items[-2])] < LIKELY:
        return []
    # A rare word that opens a sentence may be a name, and could not lose its capital.
    if (
        len(items) > 2
        and items[0].start == 1
        and sentence.shape[1] == "N" != sentence.shape[items[1].start]
    ):
        items = items[1:]
    if _joins_clauses(sentence, items) or not _names_may_move(sentence, items):
        return []
    if _is_nested(sentence, items):
        items = items[-2:]
    # "In the town, parks, ponds and paths" may have taken in a phrase that is no item.
    while len(items) > 2 and not _is_item(sentence, items):
        items = items[1:]
    first = first_item(sentence, items)
    last_moves = last_is_whole(sentence, items, shares_start=first not in (None, items[0]))
    if first is None and sentence.shape[items[0].stop] != ",":
        return []
    return [*([first] if first else []), *items[1:-1], *([items[-1]] if last_moves else [])]


def _series(sentence: Sentence, conjunction: int) -> list[Item]:
    """Only commas on both sides show that an item includes its complement."""
    items = sentence.series(conjunction, _EITHER)
    if not items:
        return []
    first = items[0]
    if sentence.shape[first.start - 1] != "," or sentence.shape[conjunction - 1] != ",":
        first = sentence.phrase_until(first.stop, SIMPLE) or first
    last = sentence.phrase_from(conjunction + 1, SIMPLE) or items[-1]
    if sentence.words[last.start] in ("a", "an", "the") and len(items) > 2:
        last = items[-1] if sentence.shape[last.stop] == "f" else last
    return [first, *items[1:-1], last]


def _parallel_complements(sentence: Sentence, conjunction: int) -> list[Item]:
    """As in "the cost of housing and the length of journeys"."""
    items = sentence.series(conjunction, WITH_COMPLEMENT)
    kinds = {
        (sentence.shape[item.start] == "d", sentence.words[head_of(sentence, item) + 1])
        for item in items
    }
    return items if kinds == {(True, "of")} else []


def _joins_clauses(sentence: Sentence, items: list[Item]) -> bool:
    """As in "they sold cars and people bought them"."""
    clause = re.split("[.uw]", sentence.shape[: items[0].start])[-1]
    return bool(FINITE.match(sentence.shape, items[-1].stop) and re.search("[vzex][^,]*$", clause))


def _names_may_move(sentence: Sentence, items: list[Item]) -> bool:
    """Names move only as examples or places. Elsewhere they may be a byline, a firm or a title."""
    named = [sentence.shape[item[-1]] == "N" for item in items]
    capitals = [item for item in items if "NAME" in sentence.tokens[item[-1]].labels]
    if not any(named) and not capitals:
        return True
    cue = sentence.words[items[0].start - 1]
    places = len(items) > 2 and cue in ("in", "across", "from", "throughout")
    # "Anna and Tom Reed" share a surname.
    shared_end = all(named) and len(items[-1]) > max(map(len, items[:-1]))
    return (cue in EXAMPLE_CUES or places) and not shared_end


def _is_nested(sentence: Sentence, items: list[Item]) -> bool:
    """Whether the last two may be one item, as in "tea, bread and butter, and jam"."""
    if len(items) == 2 or sentence.is_serial(items):
        return False
    goes_on = re.match(f",(?:&|{NOUN_PHRASE},)", sentence.shape[items[-1].stop :])
    return bool(goes_on) or is_determined(sentence, items[-2]) > is_determined(sentence, items[-1])


def _is_item(sentence: Sentence, items: list[Item]) -> bool:
    first = items[0]
    is_signalled = sentence.is_serial(items) or sentence.words[first.start - 1] in EXAMPLE_CUES
    if sentence.leads[head_of(sentence, first)] < (LIKELY if is_signalled else VERY_LIKELY):
        return False
    opening = sentence.shape[: first.start]
    is_subject = FINITE.match(sentence.shape, items[-1].stop)
    return not (is_subject and re.fullmatch(r"\^r?[iugbt][^,]*", opening))
