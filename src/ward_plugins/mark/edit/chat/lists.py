"""From the items that a model says may change places, to slots whose options are their orders."""

import re
from collections.abc import Sequence
from itertools import permutations

from ward_plugins.core.lists import SEPARATOR, as_listing
from ward_plugins.core.records import Slot
from ward_plugins.mark.edit.chat.wording import is_movable, wrong_articles
from ward_plugins.mark.edit.local.lists.order import is_referred_to_by_place

_MOST_ITEMS, _MOST_READ = 4, 12
# Only white space and plain punctuation show that an item ends where the model says it does.
_STARTS, _ENDS = r"(?<![^\s(—])", r"(?=[,.;:!?)—]*(?:\s|\Z)|—)"


def list_slots(passage: str, offered: Sequence[Sequence[str]]) -> list[Slot]:
    """In order and apart. Of two that overlap, the one with more orders stays."""
    found = filter(None, (_slot(passage, items[-_MOST_ITEMS:]) for items in offered[:_MOST_READ]))
    slots: list[Slot] = []
    for slot in sorted(found, key=lambda each: -len(each.options)):
        if all(slot.end < other.start or other.end < slot.start for other in slots):
            slots.append(slot)
    return sorted(slots, key=lambda slot: slot.start)


def _slot(passage: str, items: Sequence[str]) -> Slot | None:
    """`items` are spelled as in mid-sentence, so the model says whether a capital is a name's."""
    if not all(map(is_movable, items)):
        return None
    first, *rest = items
    opening = f"(?:{re.escape(first)}|{re.escape(_capitalised(first))})"
    pattern = f"({SEPARATOR.pattern})".join([opening, *map(re.escape, rest)])
    matches = list(re.finditer(_STARTS + pattern + _ENDS, passage))
    if len(matches) != 1 or is_referred_to_by_place(passage, matches[0].end()):
        return None
    (start, end), gaps = matches[0].span(), [*matches[0].groups(), ""]
    options = [
        "".join(item + gap for item, gap in zip(order, gaps, strict=True))
        for order in permutations(items)
    ]
    if passage[start] != first[0] or re.search(r"(?:\A|[.!?]\S?\s)\s*\Z", passage[:start][-8:]):
        # "iPhones" cannot open a sentence as it is, nor with another capital.
        if any(item[0].islower() and not item.split()[0].islower() for item in items):
            return None
        options = list(map(_capitalised, options))
    listing = as_listing(tuple(options))
    articles = {wrong_articles(passage, start, end, option) for option in options}
    if options[0] != passage[start:end] or not listing or len(listing.items) != len(items):
        return None
    return Slot(start=start, end=end, options=tuple(options)) if len(articles) == 1 else None


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
