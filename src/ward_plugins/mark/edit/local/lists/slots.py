"""A list as a slot whose options are the orders of its items."""

import re
from collections.abc import Sequence
from itertools import pairwise, permutations

from ward_plugins.core.records import Slot
from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.nouns import misleads, noun_items
from ward_plugins.mark.edit.local.lists.order import free_items, is_referred_to_by_place
from ward_plugins.mark.edit.local.lists.predicates import adjective_items, adverb_items
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence, joining_sentences
from ward_plugins.mark.edit.local.lists.verbs import verb_items
from ward_plugins.mark.edit.local.tokens import Token
from ward_plugins.mark.quotations import quoted_spans

_MOST_ITEMS = 4
# As in "French" and "Victorian", which keep their capitals.
_PROPER_ADJECTIVE = re.compile("(?:an|ese|ish|ch|ic|i|ek|ss|sh|ern|ist|ine|ab|et|ox|que)$|-")
_SEPARATOR = re.compile(r",?\s+(?:and|or)\s+|,\s+")


def list_slots(text: str, tokens: Sequence[Token]) -> list[Slot]:
    """The passage's lists that may be reordered, in order and without overlap.

    `tokens` is `tokenize(text)`.
    """
    quoted = bytearray(len(text))
    for start, end in quoted_spans(text):
        quoted[start:end] = b"\1" * (end - start)
    slots: list[Slot] = []
    for sentence in joining_sentences(text, tokens):
        for conjunction in (at for at, letter in enumerate(sentence.shape) if letter == "&"):
            reading = sentence.around(conjunction)
            slot = _slot(text, reading, _movable_items(reading, conjunction))
            if slot is None or (slots and slot.start < slots[-1].end):
                continue
            is_quoted = any(quoted[slot.start : slot.end])
            if not is_quoted and not is_referred_to_by_place(text, slot.end):
                slots.append(slot)
    # Two that only a comma parts are one series with two conjunctions, whose items are unclear.
    joined = [pair for pair in pairwise(slots) if text[pair[0].end : pair[1].start] == ", "]
    return [slot for slot in slots if not any(slot in pair for pair in joined)]


def _movable_items(sentence: Sentence, conjunction: int) -> list[Item]:
    for find in (verb_items, noun_items, adjective_items, adverb_items):
        if len(items := find(sentence, conjunction)) > 1:
            return free_items(sentence, items, conjunction)[-_MOST_ITEMS:]
    return []


def _slot(text: str, sentence: Sentence, items: list[Item]) -> Slot | None:
    spans = [(sentence.tokens[item.start].start, sentence.tokens[item[-1]].end) for item in items]
    phrases = [text[start:end] for start, end in spans]
    if len({phrase.lower() for phrase in phrases}) < max(len(phrases), 2):
        return None
    gaps = [text[end:start] for (_, end), (start, _) in pairwise(spans)]
    if not all(map(_SEPARATOR.fullmatch, gaps)):
        return None
    first = items[0].start
    capitalised = sentence.shape[first - 1] in "^." and phrases[0][0].isupper()
    if capitalised:
        phrases[0] = phrases[0][0].lower() + phrases[0][1:]
        if not _can_pass_on_capital(sentence, first, phrases):
            return _slot(text, sentence, items[1:]) if len(items) > 3 else None
    phrase_of = dict(zip(items, phrases, strict=True))
    original, *others = permutations(items)
    options = [
        "".join(phrase_of[item] + gap for item, gap in zip(order, [*gaps, ""], strict=True))
        for order in (original, *(each for each in others if not misleads(sentence, each)))
    ]
    if (article := sentence.words[first - 1]) in ("a", "an"):
        options[1:] = [option for option in options[1:] if article_for(option.lower()) == article]
    if len(options) == 1:
        return None
    if capitalised:
        options = [option[0].upper() + option[1:] for option in options]
    return Slot(start=spans[0][0], end=spans[-1][1], options=tuple(options))


def _can_pass_on_capital(sentence: Sentence, first: int, phrases: list[str]) -> bool:
    """Neither "iPhones" nor "NASA" can change its first letter, nor "French" lose its capital."""
    openings = [phrase.split()[0] for phrase in phrases]
    is_common = openings[0] in vocabulary.words("binding") | vocabulary.words("spreading")
    may_be_proper = sentence.shape[first] == "j" and _PROPER_ADJECTIVE.search(openings[0])
    return not (
        sentence.tokens[first].fixed
        or sentence.shape[first] == "N"
        or (may_be_proper and not is_common)
        or any(not word.isascii() or word != word.lower() for word in openings)
    )
