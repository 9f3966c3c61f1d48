"""Signs that the order of a list carries meaning, or is fixed by custom."""

import re
from collections.abc import Sequence
from itertools import combinations

from ward_plugins.core.terms import FUNCTION_WORDS
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import EXAMPLE_CUES
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence

_BY_PLACE = re.compile(
    r"\b(?:latter|respectively|in (?:that|this|the same) order|the (?:former|first|second|third|"
    r"last)(?: (?:of|one|two|three|is|are|was|were|being|has|have|had|will|can)\b|[,.;]))",
    re.IGNORECASE,
)
_CALLS_FOR_ORDER = re.compile(
    r"\b(?:stands? for|in turn|first , second|divided into|(?:begin|end)s with|(?:is|are) mostly"
    r"|(?:group|order|sort)\w* by|(?:pass|travel|flow|mov|rang)\w* through"
    r"|(?:top|leading|largest|biggest|best|most \w+)(?: \w+){1,3} (?:are|were))\b"
)
_CAUSES = re.compile(r"\b(?:caus(?:e[sd]?|ing)|(?:led|lead\w*) to|result\w* in|trigger\w*)$")
_EVENT = re.compile("(?:[st]ion|ing|ment|sis|age)$")
# As in "wheat and barley rose 3% and 5%", which leaves "respectively" unsaid.
_MATCHED_FIGURES = re.compile(r"\d\S*(?: \S+){0,2} and [$£€ ]*\d")
_PLURAL = re.compile("[^sui]s$")
_REACH = 500
# No list has all set pairs. Nearly all begin with one syllable, as "church and state" does, or are
# of two short words.
_ONE_SYLLABLE = re.compile("[^aeiouy]*[aeiouy]+(?:[^aeiouy]*|(?:[^aeiouy]*[^aeiouyl]|l)e[sd]?)")
_SHORT_WORD = 5


def is_referred_to_by_place(text: str, end: int) -> bool:
    """Whether words such as "the latter" come soon after the list that stops at `end`."""
    return bool(_BY_PLACE.search(text, end, end + _REACH))


def free_items(sentence: Sentence, items: list[Item], conjunction: int) -> list[Item]:
    """Those whose order means nothing: all, none, or all but a last such as "other services"."""
    afterthoughts = vocabulary.words("afterthoughts")
    is_pair = items[0].stop == conjunction and sentence.shape[items[0].start - 1] != ","
    if items[-1].start > conjunction and not afterthoughts.isdisjoint(sentence.words_of(items[-1])):
        items = items[:-1]
    phrases = [sentence.words_of(item) for item in items]
    order_matters = (
        _speaks_of_order(sentence, conjunction)
        or any(not afterthoughts.isdisjoint(phrase) for phrase in phrases)
        or (len(phrases) == 2 and (_may_be_set_pair(*phrases) or _builds_on_another(*phrases)))
        or _is_mirrored(sentence, items)
        or (sentence.shape[items[0].start] in "vzeg" and len({p[-1] for p in phrases}) == 1)
        or _are_steps(phrases, least=1 if is_pair else 2)
        or (is_pair and _CAUSES.search(" ".join(sentence.words[: items[0].start])) is not None)
        or (sentence.words[conjunction] == "and" and _may_be_fields(sentence, items))
        or _points_back(phrases)
        or _share_group("ordered", [*phrases, *_unmoved(sentence, items, conjunction)])
        or _share_group("set_phrases", [p for p in phrases if len(phrases) == 2 or len(p) == 1])
    )
    return [] if order_matters else items


def _speaks_of_order(sentence: Sentence, conjunction: int) -> bool:
    text = " ".join(sentence.words)
    last_opening = sentence.words[conjunction + 1 : conjunction + 4]
    return (
        not vocabulary.words("ordering").isdisjoint(sentence.words)
        or not vocabulary.words("outcomes").isdisjoint(last_opening)
        or _CALLS_FOR_ORDER.search(text) is not None
        or _MATCHED_FIGURES.search(text) is not None
    )


def _may_be_set_pair(first: Sequence[str], second: Sequence[str]) -> bool:
    lengths = [len(" ".join(phrase).removesuffix("s")) for phrase in (first, second)]
    is_curt = len(first) == 1 and _ONE_SYLLABLE.fullmatch(first[0]) is not None
    return is_curt or max(lengths) <= _SHORT_WORD


def _is_mirrored(sentence: Sentence, items: list[Item]) -> bool:
    """As in "not older and weaker, but younger and stronger"."""
    return sentence.shape[items[0].start] == "c" and sentence.shape.count("c&c") > 1


def _unmoved(sentence: Sentence, items: list[Item], conjunction: int) -> list[Sequence[str]]:
    """The nearest words of the items that stay, which may show that all are steps."""
    start = items[0].start
    before = [sentence.words[start - 2 : start - 1]] if sentence.shape[start - 1] == "," else []
    after = [sentence.words[conjunction + 1 : conjunction + 2]]
    return before + (after if items[-1].start < conjunction else [])


def _are_steps(phrases: list[Sequence[str]], least: int) -> bool:
    """As in "planning and success". Things, unlike deeds, are often plural or described."""
    deeds = [phrase[0] for phrase in phrases if len(phrase) == 1 and not _PLURAL.search(phrase[0])]
    steps = [word for word in deeds if vocabulary.stem(word) in vocabulary.stems("steps")]
    events = {word for word in deeds if _EVENT.search(word)} - vocabulary.words("lasting")
    return len(steps) >= least or len(events.union(steps)) > 1


def _may_be_fields(sentence: Sentence, items: list[Item]) -> bool:
    """Single things, as in "takes a name and a mode" or "was a soldier and a senator", often have
    their places."""
    are_single = all(re.fullmatch("dn+", sentence.shape_of(item)) for item in items)
    return are_single and sentence.words[items[0].start - 1] not in EXAMPLE_CUES


def _builds_on_another(first: Sequence[str], second: Sequence[str]) -> bool:
    """As in "fine and superfine", "free press and free speech", or a program's "leftarg and
    leftop"."""
    if len(first) == len(second) == 1:
        return first[0] in second[0] or second[0] in first[0] or first[0][:4] == second[0][:4]
    return bool(set(first).intersection(second).difference(FUNCTION_WORDS))


def _points_back(phrases: list[Sequence[str]]) -> bool:
    """As in "firms and their staff", "a licence and the licence fee" or "this letter and the
    enclosure"."""
    pointers = vocabulary.words("pointers").difference(phrases[0])
    return any(
        not pointers.isdisjoint(later)
        or ("the" in later and "the" not in earlier and earlier[-1] in later)
        or (earlier[0] in ("this", "these") and later[0] != earlier[0])
        for earlier, later in combinations(phrases, 2)
    )


def _share_group(name: str, phrases: list[Sequence[str]]) -> bool:
    groups = vocabulary.groups(name)

    def groups_of(stems: set[str]) -> set[int]:
        return {group for stem in stems for group in groups.get(stem, ())}

    stemmed = [set(map(vocabulary.stem, phrase)) for phrase in phrases]
    return any(
        groups_of(one - other) & groups_of(other - one) for one, other in combinations(stemmed, 2)
    )
