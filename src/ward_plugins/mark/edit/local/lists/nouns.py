"""Lists of noun phrases.

An item whose edge is in doubt stays where it is, and the rest of the list may still move.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.first_item import first_item, spreads
from ward_plugins.mark.edit.local.lists.last_item import last_is_whole, may_share_last_noun
from ward_plugins.mark.edit.local.lists.phrases import (
    EXAMPLE_CUES,
    FINITE,
    NOUN_PHRASE,
    SIMPLE,
    WITH_COMPLEMENT,
    head_of,
    is_abstract,
    is_determined,
    takes_preposition,
)
from ward_plugins.mark.edit.local.lists.sentences import (
    LIKELY,
    UNLIKELY,
    VERY_LIKELY,
    Item,
    Sentence,
)

_LEAST_IN_A_SERIES = 0.1
_VERB_REACH = 5
_PLACE_CUES = ("in", "across", "around", "from", "throughout")
_INNER_CUES = frozenset(EXAMPLE_CUES)
_OPEN_END = re.compile("[rcgj?]")
_OPENING = re.compile(r"(?:\^r?[iugbt]|.*ui)[^,]*")
_EITHER = re.compile(f"{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE})?")


def noun_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = _parallel_complements(sentence, conjunction) or _series(sentence, conjunction)
    least = _LEAST_IN_A_SERIES if sentence.is_serial(items) else LIKELY
    if not items or sentence.leads[head_of(sentence, items[-2])] < least:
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
    if any(_may_explain(sentence, *neighbours) for neighbours in pairwise(items[:-1])):
        return []
    if _is_nested(sentence, items):
        items = items[-2:]
    # "In the town, parks, ponds and paths" may have taken in a phrase that is no item.
    while len(items) > 2 and not _is_item(sentence, items):
        items = items[1:]
        # A comma between only two ends a clause: "in chess, skill triumphs, and haste is costly".
        has_comma = len(items) == 2 and sentence.shape[conjunction - 1] == ","
        if has_comma and FINITE.match(sentence.shape, items[-1].stop):
            return []
    first = first_item(sentence, items)
    last_moves = last_is_whole(sentence, items, shares_start=first not in (None, items[0]))
    if first is None and sentence.shape[items[0].stop] != ",":
        return []
    moving = [*([first] if first else []), *items[1:-1], *([items[-1]] if last_moves else [])]
    is_pair = len(moving) == 2 and moving[0].stop == conjunction
    return [] if is_pair and not _is_plain_pair(sentence, *moving) else moving


def misleads(sentence: Sentence, order: Sequence[Item]) -> bool:
    """Whether, in this new order, a word of the first or last item would seem to serve them all."""
    if not all(_EITHER.fullmatch(sentence.shape_of(item)) for item in order):
        return False
    first, second, *_ = order
    if first.start > min(item.start for item in order):
        has_complement = WITH_COMPLEMENT.fullmatch(sentence.shape_of(first))
        if has_complement and not is_determined(sentence, second):
            return True
        if spreads(sentence, first) and sentence.shape[second.start] not in "djc":
            return True
    is_new_end = order[-1].start < max(item.start for item in order)
    is_general = vocabulary.stem(sentence.words[order[-1][-1]]) in vocabulary.stems("shared_nouns")
    is_shorter = len(order[-2]) < len(order[-1])
    is_inviting = (is_general or is_shorter) and not is_abstract(sentence, order[-2])
    return is_new_end and is_inviting and may_share_last_noun(sentence, order)


def _is_plain_pair(sentence: Sentence, first: Item, second: Item) -> bool:
    """Nothing else shows that both are nouns, or that the longer one's extra word is its own."""
    # The end of a longer list, where what comes first could not be made out.
    if re.search("[nsN?],$", sentence.shape[: first.start]) and not _ends_opening(sentence, first):
        return False
    if first[-1] in sentence.doubtful or second[-1] in sentence.doubtful:
        return False
    shapes = sentence.shape_of(first), sentence.shape_of(second)
    openings = {sentence.words[item.start] for item in (first, second)}
    # One of "the fighting and our alliances" is nearer to the speaker, and has its place.
    if shapes[0][0] in "do" and len(openings) > 1 and openings != {"a", "an"}:
        return False
    return len(first) == len(second) or all(
        re.fullmatch("[do]?j.+|.*N|d.*f.*", shape) for shape in shapes
    )


def _series(sentence: Sentence, conjunction: int) -> list[Item]:
    """Only commas on both sides show that an item includes its complement."""
    items = sentence.series(conjunction, _EITHER) or _before_open_end(sentence, conjunction)
    # The list begins inside "hurdles like fees".
    cued = [n for n, item in enumerate(items[:-1]) if set(sentence.words_of(item)) & _INNER_CUES]
    if cued and (inner := sentence.phrase_until(items[cued[-1]].stop, SIMPLE)):
        items = [inner, *items[cued[-1] + 1 :]]
    if not items:
        return []
    first = items[0]
    # In "Here, the blend of art, science, and craft", the first comma ends an opening phrase.
    holds_rest = is_determined(sentence, first) and not is_determined(sentence, items[1])
    if holds_rest or not sentence.shape[first.start - 1] == sentence.shape[conjunction - 1] == ",":
        first = sentence.phrase_until(first.stop, SIMPLE) or first
    last = sentence.phrase_from(conjunction + 1, SIMPLE) or items[-1]
    if sentence.words[last.start] in ("a", "an", "the") and len(items) > 2:
        # Only the last has an article in "skill, patience, and a commitment to quality".
        is_apart = not any(is_determined(sentence, item) for item in (first, *items[1:-1]))
        takes_it = is_apart and takes_preposition(sentence, last)
        last = items[-1] if sentence.shape[last.stop] == "f" or takes_it else last
    return [first, *items[1:-1], last]


def _before_open_end(sentence: Sentence, conjunction: int) -> list[Item]:
    """As in "yoga, chess, and more", whose last item is no noun phrase and stays."""
    items = sentence.series(conjunction, SIMPLE, last=_OPEN_END)
    is_sure = sentence.is_serial(items) and sentence.leads[items[-2][-1]] >= VERY_LIKELY
    return items if is_sure else []


def _parallel_complements(sentence: Sentence, conjunction: int) -> list[Item]:
    """As in "the cost of housing and the length of journeys"."""
    items = sentence.series(conjunction, WITH_COMPLEMENT)
    kinds = {
        (sentence.shape[item.start] == "d", sentence.words[head_of(sentence, item) + 1])
        for item in items
    }
    is_serial = sentence.is_serial(items) and all(determined for determined, _ in kinds)
    return items if is_serial or kinds == {(True, "of")} else []


def _joins_clauses(sentence: Sentence, items: list[Item]) -> bool:
    """As in "they sold cars and people bought them", or "we sang carols and opened presents"."""
    follows_past = re.search("(?:[eb?]|(?<![tx])v)[doj]*$", sentence.shape[: items[0].start])
    if follows_past and any(_may_be_past_tense(sentence, item) for item in items[1:]):
        return True
    clause = re.split("[.uw]", sentence.shape[: items[0].start])[-1]
    has_verb = re.search("(?:[zex]|(?<!t)v)[^,]*$", clause)
    return bool(has_verb and FINITE.match(sentence.shape, items[-1].stop))


def _may_be_past_tense(sentence: Sentence, item: Item) -> bool:
    word = sentence.words[item.start]
    return len(item) > 1 and (word.endswith("ed") or word in vocabulary.words("past_tenses"))


def _may_explain(sentence: Sentence, item: Item, following: Item) -> bool:
    """As in "Medicare, the largest program," or "her lawyer, a veteran,"."""
    article = sentence.words[following.start]
    if sentence.shape[item[-1]] == "N":
        return article in ("a", "an", "the") and sentence.shape[following[-1]] != "N"
    is_known = sentence.shape[item.start] == "o" or sentence.words[item.start] == "the"
    return is_known and article in ("a", "an")


def _names_may_move(sentence: Sentence, items: list[Item]) -> bool:
    """Names may be a byline, a firm or a title, unless the word before them says otherwise."""
    named = [sentence.shape[item[-1]] == "N" for item in items]
    capitals = [item for item in items if "NAME" in sentence.tokens[item[-1]].labels]
    if not any(named) and not capitals:
        return True
    # As in "blockchain, AI, and robotics".
    are_terms = all(len(item) == 1 and item.start in sentence.acronyms for item in capitals)
    if are_terms and 0 < 2 * len(capitals) < len(items) and sum(named) <= len(capitals):
        return not any(is_determined(sentence, item) for item in items)
    start = items[0].start
    cue = sentence.words[start - 1]
    # "She served as Treasurer and President" tells a career.
    are_examples = cue in EXAMPLE_CUES and (cue != "as" or sentence.words[start - 2] == "such")
    verbs = set(map(vocabulary.stem, sentence.words[:start][-_VERB_REACH:]))
    is_journey = not verbs.isdisjoint(vocabulary.stems("journeys"))
    are_places = len(items) > 2 and cue in _PLACE_CUES and not is_journey
    # "Austin, Texas, and Boston" are two places.
    is_region = [sentence.words[item[-1]] in vocabulary.words("regions") for item in items[:-1]]
    has_address = any(first < second for first, second in pairwise(is_region))
    # "Anna and Tom Reed" share a surname.
    shared_end = all(named) and len(items[-1]) > max(map(len, items[:-1]))
    return (are_examples or are_places) and not (shared_end or has_address)


def _is_nested(sentence: Sentence, items: list[Item]) -> bool:
    """Whether the last two may be one item, as in "tea, bread and butter, and jam"."""
    if len(items) == 2 or sentence.is_serial(items):
        return False
    goes_on = re.match(f",(?:&|{NOUN_PHRASE}[,&])", sentence.shape[items[-1].stop :])
    return bool(goes_on) or is_determined(sentence, items[-2]) > is_determined(sentence, items[-1])


def _is_item(sentence: Sentence, items: list[Item]) -> bool:
    first = items[0]
    is_signalled = sentence.is_serial(items) or sentence.words[first.start - 1] in EXAMPLE_CUES
    are_alike = {sentence.shape_of(item) for item in items} in ({"n"}, {"s"}, {"N"})
    least = UNLIKELY if is_signalled or are_alike else VERY_LIKELY
    if sentence.leads[head_of(sentence, first)] < least:
        return False
    is_subject = not sentence.is_serial(items) and sentence.shape[items[-1].stop] != ","
    is_subject |= bool(FINITE.match(sentence.shape, items[-1].stop))
    return not (is_subject and _OPENING.fullmatch(sentence.shape, 0, first.start))


def _ends_opening(sentence: Sentence, item: Item) -> bool:
    """Whether the comma before it closes a phrase such as "After the storm"."""
    return bool(_OPENING.fullmatch(sentence.shape, 0, item.start - 1))
