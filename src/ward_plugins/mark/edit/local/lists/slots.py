"""A list as a slot whose options are the orders of its items."""

import re
from collections.abc import Sequence
from itertools import pairwise, permutations

from ward_plugins.core.records import Slot
from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists.nouns import noun_items
from ward_plugins.mark.edit.local.lists.order import is_referred_to_by_place, order_matters
from ward_plugins.mark.edit.local.lists.predicates import adjective_items, adverb_items, verb_items
from ward_plugins.mark.edit.local.lists.sentences import Item, Sentence, joining_sentences
from ward_plugins.mark.edit.local.tokens import Token
from ward_plugins.mark.quotations import quoted_spans

_MOST_ITEMS = 4
_COMMON_ADJECTIVE = re.compile("(?:al|ive|ble|ful|ous|ing|ed|[ae]nt)$")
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
            slot = _slot(text, sentence, _movable_items(sentence, conjunction))
            if slot is None or (slots and slot.start < slots[-1].end):
                continue
            is_quoted = any(quoted[slot.start : slot.end])
            if not is_quoted and not is_referred_to_by_place(text, slot.end):
                slots.append(slot)
    return slots


def _movable_items(sentence: Sentence, conjunction: int) -> list[Item]:
    for find in (verb_items, noun_items, adjective_items, adverb_items):
        if len(items := find(sentence, conjunction)) > 1:
            return [] if order_matters(sentence, items, conjunction) else items[-_MOST_ITEMS:]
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
        openings = [phrase.split()[0] for phrase in phrases]
        # Neither "iPhones" nor "NASA" can change its first letter, nor "French" lose its capital.
        if (
            sentence.tokens[first].fixed
            or not (sentence.shape[first] in "nsd" or _COMMON_ADJECTIVE.search(openings[0]))
            or sentence.shape[first] == "N"
            or any(not word.isascii() or word != word.lower() for word in openings)
        ):
            return None
    options = [
        "".join(phrase + gap for phrase, gap in zip(order, [*gaps, ""], strict=True))
        for order in permutations(phrases)
    ]
    if (article := sentence.words[first - 1]) in ("a", "an"):
        options[1:] = [option for option in options[1:] if article_for(option.lower()) == article]
    if len(options) == 1:
        return None
    if capitalised:
        options = [option[0].upper() + option[1:] for option in options]
    return Slot(start=spans[0][0], end=spans[-1][1], options=tuple(options))
