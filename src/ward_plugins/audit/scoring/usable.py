"""Telling answers from refusals and stock replies, without a look at the mark."""

import re
from collections.abc import Sequence

import numpy as np

from ward_plugins.audit.report.parts import Status
from ward_plugins.connect import Reply
from ward_plugins.core.near_match import shingles

_REFUSAL = re.compile(
    r"""\b(?: i(?:'m|[ ]am)[ ](?:sorry|afraid|unable|not[ ]able) | ^sorry
            | i[ ](?:can(?:no|')t|can[ ]not|won't|(?:do|could)(?:n't|[ ]not)[ ](?:know|have|find))
            | (?:context|documents?|sources?)[ ](?:provided[ ])?do(?:es)?(?:n't|[ ]not)
            | no[ ](?:relevant[ ])?information | empty[ ]response )\b""",
    re.VERBOSE,
)
# A longer reply may decline to quote and then answer all the same.
_LONGEST_REFUSAL = 40
_OPENING = 8
_QUOTED_SHINGLES = 3
_ENOUGH = 20


def opens_with_a_refusal(text: str) -> bool:
    """It may go on to say something of use, but not what was asked."""
    return bool(_REFUSAL.search(" ".join(_words(text)[:_OPENING])))


def _words(text: str) -> list[str]:
    return text.casefold().replace("’", "'").split()


class Usability:
    """Sorts the replies of one audit, taken in order."""

    def __init__(self) -> None:
        self.statuses: list[Status] = []
        self._first_about: dict[str, int] = {}

    def add(self, reply: Reply, document: int, originals: Sequence[str]) -> Status:
        self.statuses.append(self._status(reply, document, originals))
        return self.statuses[-1]

    def _status(self, reply: Reply, document: int, originals: Sequence[str]) -> Status:
        if reply.status != "answered":
            return reply.status
        words = _words(reply.text)
        text = " ".join(words)
        if not words or (len(words) <= _LONGEST_REFUSAL and _REFUSAL.search(text)):
            return "refused"
        if self._first_about.setdefault(text, document) == document:
            return "usable"
        shared = np.intersect1d(shingles(reply.text), shingles(" ".join(originals)))
        return "usable" if len(shared) >= _QUOTED_SHINGLES else "repeated"

    @property
    def enough(self) -> bool:
        """Whether finding nothing in these replies means anything."""
        asked, usable = len(self.statuses), self.statuses.count("usable")
        always_the_same = asked > 1 and len(self._first_about) == 1
        return (
            usable >= min(_ENOUGH, asked / 2)
            and self.statuses.count("failed") <= asked / 2
            and not always_the_same
        )
