"""Where listed noun phrases begin and end.

An item whose edge is in doubt stays where it is, and the rest of the list may still move.
"""

import re

from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence

NOUN_PHRASE = "d?(?:[jnsN]*o)?(?:[rc]?j|[cN])*[nN]*s?[nsN]"
_SIMPLE = re.compile(NOUN_PHRASE)
_WITH_COMPLEMENT = re.compile(f"{NOUN_PHRASE}[fi]{NOUN_PHRASE}")
_EITHER = re.compile(f"{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE})?")
_FINITE = re.compile("r?[vzex]")
_EXAMPLE_CUES = ("like", "as", "including", "between", "both", "among", "include", "includes")
_ABSTRACT = re.compile("(?:ity|ness|ism|[ae]nc[ey]|ship|[ts]ion|ment|th|ery|acy|dom|hope|trust)$")
_QUALITY = re.compile("(?:[lv]ity|ness|ism|ence|ency|ship|innovation)$")
_UNLIKELY, _LIKELY, _VERY_LIKELY = 0.25, 0.5, 0.85


def noun_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = _parallel_complements(sentence, conjunction) or _series(sentence, conjunction)
    if not items or sentence.leads[_head(sentence, items[-2])] < _LIKELY:
        return []
    if _joins_clauses(sentence, items) or not _names_may_move(sentence, items):
        return []
    if _is_nested(sentence, items):
        items = items[-2:]
    # "In the town, parks, ponds and paths" may have taken in a phrase that is no item.
    while len(items) > 2 and not _is_item(sentence, items):
        items = items[1:]
    first = _first_item(sentence, items)
    last_moves = _last_is_whole(sentence, items, shares_start=first not in (None, items[0]))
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


def _is_abstract(sentence: Sentence, item: Item) -> bool:
    return bool(_ABSTRACT.search(sentence.words[item[-1]])) and not _is_determined(sentence, item)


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


def _is_nested(sentence: Sentence, items: list[Item]) -> bool:
    """Whether the last two may be one item, as in "tea, bread and butter, and jam"."""
    if len(items) == 2 or sentence.shape[items[-1].start - 2] == ",":
        return False
    goes_on = re.match(f",(?:&|{NOUN_PHRASE},)", sentence.shape[items[-1].stop :])
    return bool(goes_on) or _is_determined(sentence, items[-2]) > _is_determined(
        sentence, items[-1]
    )


def _is_item(sentence: Sentence, items: list[Item]) -> bool:
    first = items[0]
    serial_comma = sentence.shape[items[-1].start - 2] == ","
    is_signalled = serial_comma or sentence.words[first.start - 1] in _EXAMPLE_CUES
    if sentence.leads[_head(sentence, first)] < (_LIKELY if is_signalled else _VERY_LIKELY):
        return False
    opening = sentence.shape[: first.start]
    is_subject = _FINITE.match(sentence.shape, items[-1].stop)
    return not (is_subject and re.fullmatch(r"\^r?[iugbt][^,]*", opening))


def _first_item(sentence: Sentence, items: list[Item]) -> Item | None:
    """Without the words that all items share. None if it is unclear which those are."""
    first, rest = items[0], items[1:]
    if not _starts_freely(sentence, items):
        return None
    determined = [_is_determined(sentence, item) for item in rest]
    if _is_determined(sentence, first):
        if any(determined):
            # In "every student and teacher's desk", the desk is the only thing owned.
            opens_alike = all(sentence.shape[item.start] in "do" for item in (first, rest[0]))
            is_possessed = any("'" in sentence.words[item.start] for item in rest)
            return first if (opens_alike or len(rest) > 1) and not is_possessed else None
        shape = sentence.shape_of(first)
        first = first[max(shape.rfind("d"), shape.rfind("o")) + 1 :]
        if not _can_share(sentence, sentence.words[first.start - 1], [first, *rest]):
            return None
    elif determined == [True]:
        return None
    if len(first) == 1:
        return first if len(rest) > 1 or _can_precede(sentence, rest[0], first) else None
    return _without_shared_adjective(sentence, first, rest)


def _can_precede(sentence: Sentence, item: Item, noun: Item) -> bool:
    """Put first, "small cats" would seem to make the dogs small as well."""
    if len(item) == 1 or "N" in sentence.shape_of(item):
        return True
    if _spreads(sentence, item):
        return False
    if _is_plural(sentence, noun):
        return not (_is_plural(sentence, item) and sentence.shape[item.start] == "j")
    return _is_abstract(sentence, noun)


def _spreads(sentence: Sentence, item: Item) -> bool:
    return sentence.words[item.start] in vocabulary.words("spreading") | vocabulary.words("shared")


def _without_shared_adjective(sentence: Sentence, first: Item, rest: list[Item]) -> Item | None:
    shape = sentence.shape_of(first)
    if set(shape) == {"N"}:
        return first
    is_shared = sentence.words[first.start] in vocabulary.words("shared")
    if len(first) == 2 and all(len(item) == 1 for item in rest):
        before = sentence.words[first.start - 1]
        alike = len({_is_plural(sentence, item) for item in (first, *rest)}) == 1
        return first[1:] if is_shared and alike and before not in ("a", "an") else None
    if len(rest[0]) == 1 or "c" in shape or "r" in shape or is_shared:
        return None
    described = [item for item in rest if sentence.shape[item.start] == "j"]
    if shape[0] == "j" and len(first) > 2:
        # In "regular software updates and staff training", the adjective may describe both.
        is_own = described == rest and (min(map(len, rest)) > 2 or not _spreads(sentence, first))
        return first if is_own else None
    return first if described == rest or not _spreads(sentence, first) else None


def _can_share(sentence: Sentence, determiner: str, items: list[Item]) -> bool:
    if len({_is_plural(sentence, item) for item in items}) > 1:
        return False
    if (
        sentence.shape[items[0].start - 1] == "o"
        and "NAME" in sentence.tokens[items[0].start - 1].labels
    ):
        return False  # As in "Parkinson's disease and dementia".
    if determiner in ("a", "an"):
        if sentence.shape[items[-1].stop] == "f" or max(map(len, items)) > 1:
            return False
        return all(article_for(sentence.words[item.start]) == determiner for item in items)
    if determiner == "the" and not _is_plural(sentence, items[0]):
        # In "the pandemic and inflation", the article belongs to one of them.
        return sentence.shape[items[-1].stop] in "fwbpt"
    return True


def _starts_freely(sentence: Sentence, items: list[Item]) -> bool:
    """False if the first item may end a longer one, as in "loss of habitat and pollution"."""
    first, second = items[:2]
    at = first.start - 1
    letter, word = sentence.shape[at], sentence.words[at]
    if word == "between" and sentence.words[at - 1] in vocabulary.words("crossed"):
        return False
    if word in _EXAMPLE_CUES or word == "just":
        return True
    if sentence.shape[at - 1 : at + 1] in ("j,", "?,"):
        return False
    if letter not in "^.,ifvzegbxuw" or word in vocabulary.words("quantities"):
        return False
    if letter == "b" and not re.search("xr?$", sentence.shape[:at]):
        return False
    if letter == "g" and sentence.shape[at - 1] in "ifdo^&" and len(second) > 1:
        # The "verb" may be an adjective, as in "from rising costs and supply problems".
        return sentence.words[at - 1] == "by" or vocabulary.stem(word) in vocabulary.stems("aims")
    outer = sentence.phrase_until(at, _SIMPLE) if letter in "if" else None
    if outer is None:
        return True
    if _is_determined(sentence, second) or sentence.leads[outer[-1]] > _UNLIKELY:
        return False
    if vocabulary.stem(sentence.words[at - 1]) in vocabulary.stems("containers"):
        return True
    plural = _is_plural(sentence, second)
    unlike_outer = _is_determined(sentence, outer) or _is_plural(sentence, outer) != plural
    alike = _is_plural(sentence, first) == plural
    return alike and unlike_outer and sentence.leads[first[-1]] >= _VERY_LIKELY


def _last_is_whole(sentence: Sentence, items: list[Item], *, shares_start: bool) -> bool:
    """False if its last noun may be shared, or if the next words may belong to it alone."""
    last = items[-1]
    opening = sentence.words[last.start]
    if sentence.shape[last.start] in "cr" or opening in vocabulary.words("quantities"):
        return False
    if _may_share_last_noun(sentence, items):
        return False
    if sentence.shape[last.stop] == "." and sentence.shape[items[0].start - 1] in "^wu":
        # A clause needs a verb, so one has been taken for a noun.
        return False
    if sentence.shape[last.stop] in ",.":
        is_explained = re.match(r",[dnjN]|\.[^.]", sentence.shape[last.stop :])
        if sentence.shape[last[-1]] == "N" and is_explained:
            return False
        return is_closed(sentence, last.stop, is_abstract=_is_abstract(sentence, last))
    alike = len({_is_plural(sentence, item) for item in items}) == 1
    if _FINITE.match(sentence.shape, last.stop):
        return alike or sentence.words[last.start - 1] == "and"
    has_complement = any(_WITH_COMPLEMENT.fullmatch(sentence.shape_of(item)) for item in items)
    if _is_determined(sentence, last) or has_complement:
        return False
    return _share_what_follows(sentence, items, alike and shares_start, alike)


def _may_share_last_noun(sentence: Sentence, items: list[Item]) -> bool:
    """As in "water, energy and waste management"."""
    *earlier, last = items
    if len(last) == 1 or sentence.shape[last[-1]] == "N" or _is_plural(sentence, earlier[-1]):
        return False
    is_general = vocabulary.stem(sentence.words[last[-1]]) in vocabulary.stems("shared_nouns")
    if _is_determined(sentence, last):
        return is_general and len(last) > len(earlier[-1]) and sentence.shape[last[-2]] == "n"
    is_compound = sentence.shape[last[-2]] != "j"
    if _is_plural(sentence, last):
        return is_compound or len(earlier) == 1 or sentence.words[last[-1]].endswith("ies")
    lengths = [len(item) - (sentence.shape[item.start] in "do") for item in earlier]
    if len(last) <= max(lengths):
        return False
    is_bound = sentence.shape[earlier[0].start] in "do"
    is_quality = _QUALITY.search(sentence.words[earlier[-1][-1]])
    return is_general or (is_compound and (is_bound or not is_quality))


def _share_what_follows(sentence: Sentence, items: list[Item], is_unit: bool, alike: bool) -> bool:
    """`is_unit` if one determiner binds the items together, and `alike` if they agree in number."""
    last = items[-1]
    letter, word = sentence.shape[last.stop], sentence.words[last.stop]
    if letter == "f":
        noun = sentence.words[last[-1]]
        phrase = f"{noun}_{sentence.words[last.stop + 1]}"
        is_bound = {noun, phrase} & vocabulary.words("bound_by_of")
        return is_unit and len(last) <= len(items[-2]) and not is_bound
    if letter in "wb" or re.match("rb", sentence.shape[last.stop :]):
        is_relative = word not in ("where", "when", "whose")
        is_pair = sentence.shape[items[0].start - 1] != "," and len(items) == 2
        is_joint = (
            is_pair and _is_plural(sentence, last) and sentence.words[last.start - 1] == "and"
        )
        return is_relative and (is_unit or (alike and is_joint))
    heads = {vocabulary.stem(sentence.words[item[-1]]) for item in items}
    if word in vocabulary.words("of_place"):
        return not heads & vocabulary.stems("taking_in")
    if word in vocabulary.words("of_purpose"):
        is_parallel = len(last) == 1 or sentence.shape_of(items[-2]).endswith(
            sentence.shape_of(last)
        )
        return alike and is_parallel and not heads & vocabulary.stems("taking_to")
    return letter == "u" and word != "that"


def is_closed(sentence: Sentence, stop: int, *, is_abstract: bool = False) -> bool:
    """Whether punctuation follows, and after it nothing that comments on the last item alone."""
    if sentence.shape[stop] not in ",." or sentence.words[stop] == ":":
        return False
    if sentence.words[stop] in ("", ".", "!", "?", ";", ")"):
        return True
    following = sentence.words[stop + 1]
    if following in ("a", "an", "where"):
        # Nobody explains what "unity" is, as they might "sumac, a tart spice".
        return is_abstract or not re.search("[vzex]|,", sentence.shape[:stop])
    return following not in vocabulary.words("comments")
