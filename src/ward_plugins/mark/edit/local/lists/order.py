"""Signs that the order of a list carries meaning, or is fixed by custom."""

import re
from itertools import combinations

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence

REFERS_BY_PLACE = re.compile(
    r"\b(?:latter|the former\b(?! [A-Z])|respectively|in (?:that|this|the same) order"
    r"|the (?:first|second|third|last)(?: (?:of|one|two|three|is|was|being|has|had)\b|[,.]))",
    re.IGNORECASE,
)
# Nearly all set pairs, such as "bits and bobs", are of short words, and no list has them all.
_SHORT_WORD = 5


def order_matters(sentence: Sentence, items: list[Item], conjunction: int) -> bool:
    if vocabulary.words("ordering").intersection(sentence.words):
        return True
    stop = max(items[-1].stop, conjunction + 3)
    if vocabulary.words("afterthoughts").intersection(sentence.words[items[0].start : stop]):
        return True
    phrases = [sentence.words_of(item) for item in items]
    if len(items) == 2 and all(
        len(p) == 1 and len(p[0].removesuffix("s")) <= _SHORT_WORD for p in phrases
    ):
        return True
    pointing = [vocabulary.words("pointers").intersection(phrase) for phrase in phrases]
    if any(each != pointing[0] for each in pointing):
        return True
    stems = [{vocabulary.stem(word) for word in phrase} for phrase in phrases]
    if any(
        sentence.words[item.start] == "the" and vocabulary.stem(sentence.words[item[-1]]) in each
        for at, item in enumerate(items)
        for each in stems[:at]
    ):
        return True
    groups = vocabulary.groups("ordered")
    members = [{(group, s) for s in each for group in groups.get(s, ())} for each in stems]
    return any(
        group == other_group and stem != other_stem
        for one, other in combinations(members, 2)
        for group, stem in one - other
        for other_group, other_stem in other - one
    )
