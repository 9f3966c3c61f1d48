"""Samples of an owner's writing that give away no draw.

A question that was written from marked text could repeat its draws, and then an audit's plan would
depend on the mark.
"""

import re
from collections.abc import Iterable
from itertools import islice
from random import Random

from ward_plugins.core.names import names_in
from ward_plugins.documents import find_passages, guess_format
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

_MOST_TEXTS = 200
_LONGEST_SAMPLE = 6000
_HEADING = re.compile(r"^#{1,6} .{1,100}$", re.MULTILINE)


class Samples:
    """The owner's texts in a secret order, each read only when a canary needs it."""

    def __init__(self, style: Iterable[str], key: Key, ledger: Ledger, chance: Random) -> None:
        texts = [style] if isinstance(style, str) else list(islice(style, _MOST_TEXTS))
        if not all(isinstance(text, str) for text in texts):
            raise WardError("style takes strings. Pass each document's text.")
        self._texts = chance.sample(list(enumerate(texts, 1)), len(texts))
        self._key, self._ledger = key, ledger

    def for_canary(self, number: int) -> list[str]:
        """Up to two, as they were before marking. Canaries take the texts in turn."""
        at = number % max(len(self._texts), 1)
        in_turn = (self._unmarked(*each) for each in [*self._texts[at:], *self._texts[:at]])
        return list(islice(filter(None, in_turn), 2))

    def _unmarked(self, number: int, text: str) -> str:
        passages, headings = [text.strip()], []
        if not self._ledger.trace(passages[0], near=False):
            passages = [passage.text for passage in find_passages(text, guess_format(text, None))]
            headings = list(_HEADING.finditer(text))
        blocks, unknown, at = [], [], 0
        for passage in passages:
            at = max(at, text.find(passage[:20], at))
            while headings and headings[0].end() < at:
                blocks.append(headings.pop(0)[0].strip())
            if not (traces := self._ledger.trace(passage)):
                blocks.append(passage)
                unknown.append(passage)
            elif not traces[0].record.invented:
                blocks.append(traces[0].record.original)
        refuse_unrecorded_marks({f"Style sample {number}": unknown}, self._key, self._ledger)
        # Any name of the fixed set rules a block out. Looking for drawn ones would depend on draws.
        return "\n\n".join(block for block in blocks if not names_in(block))[:_LONGEST_SAMPLE]
