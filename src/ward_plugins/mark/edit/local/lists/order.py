"""Signs that the order of a list carries meaning, or is fixed by custom."""

import re
from collections.abc import Sequence
from itertools import combinations

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence

_BY_PLACE = re.compile(
    r"\b(?:latter|respectively|in (?:that|this|the same) order|the (?:former|first|second|third|"
    r"last)(?: (?:of|one|two|three|is|are|was|were|being|has|have|had|will|can)\b|[,.;]))",
    re.IGNORECASE,
)
# As in "wheat and barley rose 3% and 5%", which leaves "respectively" unsaid.
_MATCHED_FIGURES = re.compile(r"\d\S*(?: \S+){0,2} and [$£€ ]*\d")
_REACH = 500
# Nearly all set pairs, such as "bits and bobs", are of short words, and no list has them all.
_SHORT_WORD = 5


def is_referred_to_by_place(text: str, end: int) -> bool:
    """Whether words such as "the latter" come soon after the list that stops at `end`."""
    return bool(_BY_PLACE.search(text, end, end + _REACH))


def order_matters(sentence: Sentence, items: list[Item], conjunction: int) -> bool:
    phrases = [sentence.words_of(item) for item in items]
    whole_list = sentence.words[items[0].start : max(items[-1].stop, conjunction + 3)]
    return (
        not vocabulary.words("ordering").isdisjoint(sentence.words)
        or not vocabulary.words("afterthoughts").isdisjoint(whole_list)
        or (len(phrases) == 2 and all(map(_is_short, phrases)))
        or _MATCHED_FIGURES.search(" ".join(sentence.words)) is not None
        or (len(phrases) == 2 and _builds_on_another(phrases))
        or _points_back(phrases)
        or _has_customary_order(phrases)
    )


def _is_short(phrase: Sequence[str]) -> bool:
    return len(phrase) == 1 and len(phrase[0].removesuffix("s")) <= _SHORT_WORD


def _builds_on_another(phrases: list[Sequence[str]]) -> bool:
    """As in "fine and superfine", or in a program's "leftarg and leftop"."""
    words = [phrase[0] for phrase in phrases if len(phrase) == 1]
    return any(a in b or b in a or a[:4] == b[:4] for a, b in combinations(words, 2))


def _points_back(phrases: list[Sequence[str]]) -> bool:
    """As in "firms and their staff", or "a licence and the licence fee"."""
    pointers = vocabulary.words("pointers").difference(phrases[0])
    return any(
        not pointers.isdisjoint(later)
        or ("the" in later and "the" not in earlier and earlier[-1] in later)
        for earlier, later in combinations(phrases, 2)
    )


def _has_customary_order(phrases: list[Sequence[str]]) -> bool:
    groups = vocabulary.groups("ordered")

    def groups_of(stems: set[str]) -> set[int]:
        return {group for stem in stems for group in groups.get(stem, ())}

    stemmed = [set(map(vocabulary.stem, phrase)) for phrase in phrases]
    return any(
        groups_of(one - other) & groups_of(other - one) for one, other in combinations(stemmed, 2)
    )
