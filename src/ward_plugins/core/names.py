"""The sets that canaries' names are drawn from. Their order is pinned by test vectors.

A canary has a secret `Lineup` of its own. Those of version 1 share the fixed, public set.
"""

import re
from itertools import product
from typing import Annotated, Literal, Protocol

from pydantic import Field

from ward_plugins.core.models import Frozen

_STARTS = "b br d dr f fl g gl h j k kr l m n p pr r s st t th tr v w z".split()
_VOWELS = "a e i o u".split()
_LINKS = "b d l ld lm lv m mb n nd nt r rd rl rm rn rv s st t v z".split()
_ENDINGS = "by den don ford ham ley low mar mont rick ton vale well wick win worth".split()
# Stems that spell or begin a slur, an obscenity or something grim, in English or a neighbour,
# and those that would name a goose after a people or a faith.
_UNFIT = re.compile(
    "bimbo|dildo|harlo|hindu|homo|jiz|kunt|loli|merd|nazi|pedo|porn|pub[ei]|put[aeo]|[sz]ambo|"
    "t[aeu]rd|test[ei]|tit|tumo|vulva|"
    "^(?:bantu|bi[ln]a|bint|bone|borde|dumb|fat|fiste|fuba|gaza|god|gon[ao]|hebe|hiv|hore|hutu|"
    "jesu|jude|kond[ou]|kum|lez|lube|lust|murde|nad|nob|nude|pede|peni|perv|pron|sodo|vomi|yid|"
    "yob|yoni|zulu)"
)


def _stems(starts: list[str]) -> list[str]:
    return ["".join(parts[::-1]) for parts in product(_VOWELS, _LINKS, _VOWELS, starts)]


# An unfit stem gives its place to a spare, since rejecting a draw would falsify its probability.
_SPARES = (stem for stem in _stems(["y"]) if not _UNFIT.search(stem))
_STEMS = [next(_SPARES) if _UNFIT.search(stem) else stem for stem in _stems(_STARTS)]
_STEM_INDEX = {stem: index for index, stem in enumerate(_STEMS)}
_NAME = re.compile(f"(.+[{''.join(_VOWELS)}])({'|'.join(_ENDINGS)})")

NAME_COUNT = len(_STEMS) * len(_ENDINGS)


def name_at(index: int) -> str:
    """A pronounceable invented name. No two indices give the same one."""
    ending, stem = divmod(index, len(_STEMS))
    return (_STEMS[stem] + _ENDINGS[ending]).capitalize()


def names_in(text: str) -> set[int]:
    """The indices of all the set's names that are words of `text`, in any case."""
    names = map(_NAME.fullmatch, re.findall(r"[^\W\d_]+", text.casefold()))
    return {
        _ENDINGS.index(name[2]) * len(_STEMS) + _STEM_INDEX[name[1]]
        for name in names
        if name and name[1] in _STEM_INDEX
    }


class NameSet(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def spaced(self) -> bool:
        """Whether each name is two words."""
        ...

    def at(self, index: int) -> str: ...

    def indices(self, word: str) -> set[int]:
        """Every index whose name is `word`, which is in lower case and has no space."""
        ...


class FixedNames:
    size = NAME_COUNT
    spaced = False

    def at(self, index: int) -> str:
        return name_at(index)

    def indices(self, word: str) -> set[int]:
        return names_in(word)


_Parts = Annotated[
    tuple[Annotated[str, Field(pattern="^[a-z]{1,12}$")], ...], Field(min_length=1, max_length=256)
]


class Lineup(Frozen):
    """Each beginning joined to each ending. It is settled before any name is drawn from it."""

    version: Literal[2] = 2
    beginnings: _Parts
    endings: _Parts
    spaced: bool = False
    """Whether they are given names and surnames, and not the halves of one word."""

    @property
    def size(self) -> int:
        return len(self.beginnings) * len(self.endings)

    def at(self, index: int) -> str:
        beginning, ending = divmod(index, len(self.endings))
        return (self.beginnings[beginning] + " " * self.spaced + self.endings[ending]).title()

    def indices(self, word: str) -> set[int]:
        # A name that can be put together in two ways is twice as likely, and counts as two guesses.
        return {
            row * len(self.endings) + column
            for row, beginning in enumerate(self.beginnings)
            if word.startswith(beginning)
            for column, ending in enumerate(self.endings)
            if word == beginning + ending
        }
