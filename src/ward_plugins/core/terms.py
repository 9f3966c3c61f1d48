"""Words as the echo test compares them. Evidence is rescored with these lists and rules, so they
belong to version 1 of the scoring and never change. That is why no stemming library is used."""

import re
from functools import lru_cache
from typing import NamedTuple

from ward_plugins.core.words import split_words

FUNCTION_WORDS = frozenset(
    """a about after all also an and any are as at be because been before being between both but by
    can could did do does each for from had has have he her here his how i if in into is it its may
    me might more most much must my no not of on one only or other our out over she should so some
    such than that the their them then there these they this those through to too under up us very
    was we were what when where which while who whom why will with would you your""".split()
)
_NOT_A_LETTER = re.compile(r"[\W_]+")
_ENDING = re.compile(r"(?<=...)(?:ingly|edly|ations?|ments?|ions?|ings?|ie[sd]|e[sd]|ly|(?<!s)s)$")
_TAIL = re.compile(r"(?<=...)(?:ate?|[ey])$|(?<=[bdglmnprt])(?<=(.))\1$")


class Term(NamedTuple):
    word: str
    stem: str
    start: int
    end: int


def read_terms(texts: list[str]) -> list[list[Term]]:
    words = split_words(texts)
    terms: list[list[Term]] = [[] for _ in texts]
    for which, start, end in zip(
        words.text.tolist(), words.start.tolist(), words.end.tolist(), strict=True
    ):
        terms[which].append(Term(*_forms(texts[which][start:end]), start, end))
    return terms


@lru_cache(maxsize=2**16)
def _forms(spelling: str) -> tuple[str, str]:
    word = _NOT_A_LETTER.sub("", spelling.casefold())
    return word, word if word in FUNCTION_WORDS else _TAIL.sub("", _ENDING.sub("", word))
