"""Having the owner's language model find a list's items in an answer that rewords them.

The model is given the answer, and the items in alphabetical order: no published text and no draw.
What it finds is stored in the evidence, so a verifier needs no model and can check it by eye.
"""

import json
import re
from collections.abc import Sequence

from ward_plugins.core.lists import as_listing
from ward_plugins.core.ordering import Located, item_key
from ward_plugins.core.records import Record

_PROMPT = """An answer follows between the tags, and then some groups of items.

<answer>
{answer}
</answer>

{groups}

The answer may mention the items of a group, usually in other words. For each item that it \
mentions, copy from the answer the one to four words that stand for it, exactly as they are \
written there. Take the place where the group's items are listed together. Leave out an item that \
is missing, or that you cannot tell from another of its group. Reply with one JSON object from \
item numbers to those words, such as {{"1a": "some words", "2b": "other words"}}."""
_MOST_LISTS = 8
_LONGEST_ANSWER = 12_000
_LETTERS = "abcdefgh"

Lists = list[tuple[str, ...]]


def lists_in(records: Sequence[Record]) -> Lists:
    listings = (as_listing(draw.options) for record in records for draw in record.slot_draws)
    keys = (item_key(listing.items) for listing in listings if listing)
    return [key for key in dict.fromkeys(keys) if len(key) <= len(_LETTERS)][:_MOST_LISTS]


def reading_prompt(lists: Lists, answer: str) -> str:
    groups = (
        " ".join(
            f"({number}{letter}) {item}" for letter, item in zip(_LETTERS, items, strict=False)
        )
        for number, items in enumerate(lists, start=1)
    )
    return _PROMPT.format(answer=answer[:_LONGEST_ANSWER], groups="\n".join(groups))


def located_in(reply: str, lists: Lists, answer: str) -> tuple[Located, ...]:
    """Only words that the answer really has. A reply that cannot be read locates nothing."""
    try:
        quoted = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        return ()
    located = []
    for number, items in enumerate(lists, start=1):
        words = (quoted.get(f"{number}{letter}") for letter in _LETTERS)
        places = [_places(each, answer) for each, _ in zip(words, items, strict=False)]
        # Words that occur twice are taken where they stand nearest to the rarest of the others.
        anchor = min(filter(None, places), key=len, default=[(0, 0)])[0][0]
        spans = (min(own, key=lambda s: abs(s[0] - anchor), default=None) for own in places)
        located.append(Located(items=items, spans=tuple(spans)))
    return tuple(located)


def _places(words: object, answer: str) -> list[tuple[int, int]]:
    if not isinstance(words, str) or not words.strip():
        return []
    pattern = r"\W+".join(map(re.escape, words.split()))
    return [match.span() for match in re.finditer(rf"(?<!\w){pattern}", answer, re.IGNORECASE)]
