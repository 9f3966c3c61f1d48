"""Where listed adjectives, adverbs and verb phrases begin and end."""

import re

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import NOUN_PHRASE, is_closed
from ward_plugins.mark.edit.local.lists.sentences import LIKELY, Item, Sentence

_ADJECTIVE = re.compile("[rc]?j|c")
_ADVERB = re.compile("[r?]")
_DEGREES = ("more", "most", "less", "very", "increasingly", "both")
_VERB_PHRASES = [re.compile(f"{form}{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE}){{0,2}}") for form in "vzeg"]
_LOOSE = re.compile("(?:ive|[ai]ble|ful|[ae]nt|ous|ed|ing)$")
_VERBS = [re.compile(form) for form in "vzeg"]


def adjective_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = sentence.series(conjunction, _ADJECTIVE)
    if not items or not (sentence.is_serial(items) or sentence.leads[items[-2][-1]] >= LIKELY):
        return []
    first, *rest = items
    plain = all(sentence.shape_of(item) == "j" for item in rest)
    if plain and len(first) == 2 and sentence.words[first.start] in _DEGREES:
        first = first[1:]
    items = [first, *rest]
    # An adverb or a "more" that only some have would seem to spread to the rest.
    shapes = {sentence.shape_of(item) for item in items}
    if len(shapes) > 1 and not shapes <= {"c", "cj"}:
        return []
    if any(sentence.words[item[-1]] in _DEGREES for item in items):
        return []
    before, after = sentence.words[first.start - 1], items[-1].stop
    if sentence.shape[first.start - 1] not in "^doifxvzeg" and before not in _DEGREES:
        return []
    if nouns := re.match("j?[ns]+(?![N?])", sentence.shape[after:]):
        last = sentence.words[after - 1]
        # In "economic and public health benefits", a noun belongs to the last item.
        is_loose = _LOOSE.search(last) and last not in vocabulary.words("binding")
        may_bind = len(nouns[0]) > 1 and not is_loose
        is_term = f"{last}_{sentence.words[after]}" in vocabulary.words("compounds")
        is_predicate = sentence.shape[first.start - 1] == "x" and nouns[0][-1] == "n"
        return [] if may_bind or is_term or is_predicate else items
    goes_on = sentence.shape[after + 1 : after + 2] == "j"
    return items if is_closed(sentence, after) and not goes_on else []


def adverb_items(sentence: Sentence, conjunction: int) -> list[Item]:
    items = sentence.series(conjunction, _ADVERB)
    if not items or not all(sentence.words[item.start].endswith("ally") for item in items):
        return []
    is_free = sentence.shape[items[0].start - 1] not in "rc," and is_closed(
        sentence, items[-1].stop
    )
    return items if is_free else []


def verb_items(sentence: Sentence, conjunction: int) -> list[Item]:
    """Most verbs in a row tell what happened next, so only those that name aims are moved."""
    for pattern in (*_VERB_PHRASES, *_VERBS):
        items = sentence.series(conjunction, pattern)
        verbs = {vocabulary.stem(sentence.words[item.start]) for item in items}
        others = verbs - vocabulary.stems("aims")
        # Among several aims, one verb may be unknown, unless it often names a step.
        is_minor = sentence.is_serial(items) and len(others) == 1 and len(items[0]) > 1
        are_aims = not others or (is_minor and others.isdisjoint(vocabulary.groups("ordered")))
        if items and are_aims and _stand_alone(sentence, items):
            return items
    return []


def _stand_alone(sentence: Sentence, items: list[Item]) -> bool:
    first, last = items[0], items[-1]
    before = first.start - 1
    # An adverb may belong to the first verb alone.
    is_free = sentence.shape[before] in "txif,nsNpwv" or sentence.words[before] in ("also", "while")
    if not is_free or sentence.leads[items[-2].start] < LIKELY:
        return False
    if len(first) == 1:
        # Both must take the object, which "grow and support the town" does not show.
        verbs = {vocabulary.stem(sentence.words[item.start]) for item in items}
        need_object = verbs.isdisjoint(vocabulary.stems("needing_no_object"))
        return need_object and len(items) == 2 and sentence.shape[last.stop] in "dojnsN"
    # In "cut costs and raise quality in hospitals", the place belongs to both.
    tails = ["i" in sentence.shape_of(item) for item in items]
    return is_closed(sentence, last.stop) and (all(tails) or not tails[-1])
