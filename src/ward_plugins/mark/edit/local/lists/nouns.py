"""Where listed noun phrases begin and end.

An item whose edge is in doubt stays where it is, and the rest of the list may still move.
"""

import re

from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence

NOUN_PHRASE = "d?(?:[rc]?j|[cnsNo])*[nsN]"
_SIMPLE = re.compile(NOUN_PHRASE)
_WITH_COMPLEMENT = re.compile(f"{NOUN_PHRASE}[fi]{NOUN_PHRASE}")
_EITHER = re.compile(f"{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE})?")
_FINITE = re.compile("r?[vzex]")
_EXAMPLE_CUES = ("like", "as", "including", "between", "both", "among", "include", "includes")
_LIKELY, _VERY_LIKELY = 0.5, 0.85


def noun_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = _parallel_complements(sentence, conjunction) or _series(sentence, conjunction)
    if not items or sentence.leads[_head(sentence, items[-2])] < _LIKELY:
        return []
    if _joins_clauses(sentence, items) or not _names_may_move(sentence, items):
        return []
    # "In the town, parks, ponds and paths" may have taken in a phrase that is no item.
    while len(items) > 2 and not _is_item(sentence, items):
        items = items[1:]
    first = _first_item(sentence, items)
    last_moves = _last_is_whole(sentence, items, shares_the=first not in (None, items[0]))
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
        first = sentence.phrase_until(first.stop, _SIMPLE) or first
    last = sentence.phrase_from(conjunction + 1, _SIMPLE) or items[-1]
    if sentence.words[last.start] in ("a", "an") and len(items) > 2:
        last = items[-1] if sentence.shape[last.stop] == "f" else last
    return [first, *items[1:-1], last]


def _parallel_complements(sentence: Sentence, conjunction: int) -> list[Item]:
    """As in "the cost of housing and the length of journeys"."""
    items = sentence.series(conjunction, _WITH_COMPLEMENT)
    kinds = {
        (sentence.shape[item.start] == "d", sentence.words[_head(sentence, item) + 1])
        for item in items
    }
    return items if kinds == {(True, "of")} else []


def _head(sentence: Sentence, item: Item) -> int:
    return (sentence.phrase_from(item.start, _SIMPLE) or item)[-1]


def _is_plural(sentence: Sentence, item: Item) -> bool:
    return sentence.shape[_head(sentence, item)] == "s"


def _is_determined(sentence: Sentence, item: Item) -> bool:
    return bool(re.match("d|[^fi]*o", sentence.shape_of(item)))


def _joins_clauses(sentence: Sentence, items: list[Item]) -> bool:
    """As in "they sold cars and people bought them"."""
    clause = re.split("[.uw]", sentence.shape[: items[0].start])[-1]
    return bool(_FINITE.match(sentence.shape, items[-1].stop) and re.search("[vzex][^,]*$", clause))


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
    return (cue in _EXAMPLE_CUES or places) and not shared_end


def _is_item(sentence: Sentence, items: list[Item]) -> bool:
    first = items[0]
    serial_comma = sentence.shape[items[-1].start - 2] == ","
    if sentence.leads[_head(sentence, first)] < (_LIKELY if serial_comma else _VERY_LIKELY):
        return False
    opening = sentence.shape[: first.start]
    is_subject = _FINITE.match(sentence.shape, items[-1].stop)
    return not (is_subject and re.fullmatch(r"\^r?[iugbt][^,]*", opening))


def _first_item(sentence: Sentence, items: list[Item]) -> Item | None:
    """Without a determiner that all share. None if other words may be shared, or not shared."""
    first, rest = items[0], items[1:]
    if not _starts_freely(sentence, items):
        return None
    determined = [_is_determined(sentence, item) for item in rest]
    if _is_determined(sentence, first) and not any(determined):
        shape = sentence.shape_of(first)
        first = first[max(shape.rfind("d"), shape.rfind("o")) + 1 :]
        if not _can_share(sentence, sentence.words[first.start - 1], [first, *rest]):
            return None
    elif _is_determined(sentence, first) != determined[0] and len(rest) == 1:
        return None
    if _is_determined(sentence, first):
        return first
    shapes = [sentence.shape_of(item) for item in (first, *rest)]
    if len(first) == 1:
        # Put first, "small cats" would seem to make the dogs small as well.
        return first if len(rest) > 1 or len(rest[0]) == 1 or "N" in shapes[1] else None
    if set(shapes[0]) == {"N"}:
        return first
    if len(rest[0]) == 1 or "c" in shapes[0] or "r" in shapes[0]:
        return None
    has_spare_adjective = shapes[0][0] == "j" and len(first) > 2
    if has_spare_adjective and not all(
        len(item) > 2 and sentence.shape[item.start] == "j" for item in rest
    ):
        return None
    spreads = sentence.words[first.start] in vocabulary.words("spreading")
    return None if spreads and not all(shape[0] == "j" for shape in shapes) else first


def _can_share(sentence: Sentence, determiner: str, items: list[Item]) -> bool:
    if len({_is_plural(sentence, item) for item in items}) > 1:
        return False
    if determiner in ("a", "an"):
        return all(article_for(sentence.words[item.start]) == determiner for item in items)
    if determiner == "the" and not _is_plural(sentence, items[0]):
        # In "the pandemic and inflation", the article belongs to one of them.
        return sentence.shape[items[-1].stop] in "fwbp"
    return True


def _starts_freely(sentence: Sentence, items: list[Item]) -> bool:
    """False if the first item may end a longer one, as in "loss of habitat and pollution"."""
    first = items[0]
    at = first.start - 1
    letter, word = sentence.shape[at], sentence.words[at]
    if word in _EXAMPLE_CUES:
        return True
    if letter not in "^.,ifvzegbxuw" or word in vocabulary.words("quantities"):
        return False
    if letter in "gb" and sentence.shape[at - 1] in "ifdo,^" and len(items[1]) > 1:
        # The "verb" may be an adjective, as in "from rising costs and supply problems".
        return sentence.shape[at - 1] == "," or sentence.words[at - 1] == "by"
    owner = sentence.phrase_until(at, _SIMPLE) if letter in "if" else None
    if owner is None:
        return True
    if _is_determined(sentence, items[1]) or sentence.leads[owner[-1]] > 0.25:
        return False
    if vocabulary.stem(sentence.words[at - 1]) in vocabulary.stems("containers"):
        return True
    alike = _is_plural(sentence, first) == _is_plural(sentence, items[1])
    return alike and _is_determined(sentence, owner) and sentence.leads[first[-1]] >= _VERY_LIKELY


def _last_is_whole(sentence: Sentence, items: list[Item], *, shares_the: bool) -> bool:
    """False if its last noun may be shared, or if the next words may belong to it alone."""
    last, earlier = items[-1], items[:-1]
    plurals = [_is_plural(sentence, item) for item in items]
    # As in "water, energy and waste management".
    is_compound = re.search(
        "[nsNj][ns]$" if plurals[-1] and len(items) == 2 else "[nsN][ns]$", sentence.shape_of(last)
    )
    if (
        is_compound
        and not any(plurals[:-1])
        and (plurals[-1] or len(last) > max(map(len, earlier)))
    ):
        return False
    if sentence.shape[last.start] in "cr" or sentence.words[last.start] in vocabulary.words(
        "quantities"
    ):
        return False
    if is_closed(sentence, last.stop):
        return not (
            sentence.shape[last[-1]] == "N"
            and re.match(",[dnjN]|\\.[^.]", sentence.shape[last.stop :])
        )
    letter, word = sentence.shape[last.stop], sentence.words[last.stop]
    alike = len(set(plurals)) == 1
    if _FINITE.match(sentence.shape, last.stop):
        return alike or sentence.words[last.start - 1] == "and"
    if _is_determined(sentence, last) or _WITH_COMPLEMENT.fullmatch(sentence.shape_of(last)):
        return False
    if letter == "f":
        bound = f"{sentence.words[last[-1]]}_{sentence.words[last.stop + 1]}"
        is_set_phrase = {bound, sentence.words[last[-1]]} & vocabulary.words("bound_by_of")
        return shares_the and alike and len(last) <= len(earlier[-1]) and not is_set_phrase
    if letter in "wb":
        return alike and word not in ("where", "when", "whose") and (plurals[-1] or shares_the)
    if word in vocabulary.words("loose_prepositions"):
        heads = {vocabulary.stem(sentence.words[item[-1]]) for item in items}
        return not heads & vocabulary.stems("taking_in")
    return letter == "u" and word != "that"


def is_closed(sentence: Sentence, stop: int) -> bool:
    """Whether punctuation follows, and after it nothing that comments on the last item alone."""
    if sentence.shape[stop] not in ",." or sentence.words[stop] == ":":
        return False
    if sentence.words[stop] in ("", ".", "!", "?", ";", ")"):
        return True
    following = sentence.words[stop + 1]
    has_verb = re.search("[vzex]", sentence.shape[:stop])
    return not (
        following in vocabulary.words("comments") or (following in ("a", "an") and has_verb)
    )
