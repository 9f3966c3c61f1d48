"""Where listed adjectives and adverbs begin and end."""

import re

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import is_closed, is_loose
from ward_plugins.mark.edit.local.lists.sentences import LIKELY, Item, Sentence

_ADJECTIVE = re.compile("[rc]?j|c")
_PARTICIPLE = re.compile("r?b")
_SHORT_ADJECTIVE = 5
_ADVERB = re.compile("[r?]")
_DEGREES = ("more", "most", "less", "very", "increasingly", "both")


def adjective_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = sentence.series(conjunction, _ADJECTIVE, last=_PARTICIPLE)
    if not items or not (sentence.is_serial(items) or sentence.leads[items[-2][-1]] >= LIKELY):
        return []
    first, *middle, last = items
    if not middle and first[-1] in sentence.doubtful:
        return []  # As in "cattle or wild animals".
    plain = all(len(item) == 1 for item in middle or [last])
    if plain and sentence.shape_of(last) != "c" and sentence.words[first.start] in _DEGREES:
        first = first[1:] or first
    before = first.start - 1
    openers = "^doifxvzeg." if sentence.is_serial(items) else "^doifxvzeg"
    if sentence.shape[before] not in openers and sentence.words[before] not in _DEGREES:
        return []
    is_alike = sentence.shape_of(last) in (sentence.shape_of(first), "b" if middle else "")
    items = [first, *middle, *([last] if is_alike and _is_whole(sentence, first, last) else [])]
    # An adverb or a "more" that only some have would seem to spread to the rest.
    shapes = {sentence.shape_of(item).replace("b", "j") for item in items}
    has_degree = any(sentence.words[item[-1]] in _DEGREES for item in items)
    # Reversed, "long and glorious" or "new and emerging" loses its rhythm.
    is_set = not middle and len(sentence.words[first[-1]]) <= _SHORT_ADJECTIVE
    return [] if len(shapes) > 1 or has_degree or is_set else items


def _is_whole(sentence: Sentence, first: Item, last: Item) -> bool:
    """False if the next words may belong to the last adjective alone."""
    if nouns := re.match("j?[ns]+(?![N?])", sentence.shape[last.stop :]):
        word = sentence.words[last[-1]]
        # In "economic and public health benefits", a noun belongs to the last item.
        may_bind = len(nouns[0]) > 1 and not is_loose(word)
        is_term = f"{word}_{sentence.words[last.stop]}" in vocabulary.words("compounds")
        is_term |= sentence.words[last.stop] in vocabulary.words("disciplines")
        is_predicate = sentence.shape[first.start - 1] == "x" and nouns[0][-1] == "n"
        is_predicate |= vocabulary.stem(sentence.words[first.start - 1]) in vocabulary.stems(
            "copulas"
        )
        # In "the pandemic and growing social unrest", the first is a noun.
        may_be_noun = sentence.words[first.start - 1] == "the" and nouns[0][0] == "j"
        return not (may_bind or is_term or is_predicate or may_be_noun)
    goes_on = sentence.shape[last.stop + 1 : last.stop + 2] == "j"
    return is_closed(sentence, last.stop) and not goes_on


def adverb_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = sentence.series(conjunction, _ADVERB)
    if not items or not all(sentence.words[item.start].endswith("ally") for item in items):
        return []
    is_free = sentence.shape[items[0].start - 1] not in "rc," and is_closed(
        sentence, items[-1].stop
    )
    return items if is_free else []
