"""The set that canaries' names are drawn from. Its order is pinned by test vectors."""

import math
import re

_STARTS = "b br d dr f fl g gl h j k kr l m n p pr r s st t th tr v w z".split()
_VOWELS = "a e i o u".split()
_LINKS = "b d l ld lm lv m mb n nd nt r rd rl rm rn rv s st t v z".split()
_ENDINGS = "by den don ford ham ley low mar mont rick ton vale well wick win worth".split()
_PARTS = (_STARTS, _VOWELS, _LINKS, _VOWELS, _ENDINGS)
_NAME = re.compile("".join(f"({'|'.join(part)})" for part in _PARTS))

NAME_COUNT = math.prod(len(part) for part in _PARTS)


def name_at(index: int) -> str:
    """A pronounceable invented name. No two indices give the same one."""
    pieces = []
    for part in _PARTS:
        index, choice = divmod(index, len(part))
        pieces.append(part[choice])
    return "".join(pieces).capitalize()


def names_in(text: str) -> set[int]:
    """The indices of all the set's names that are words of `text`, in any case."""
    found = set()
    for word in re.findall(r"[^\W\d_]+", text.casefold()):
        if name := _NAME.fullmatch(word):
            index = 0
            for part, piece in zip(_PARTS[::-1], name.groups()[::-1], strict=True):
                index = index * len(part) + part.index(piece)
            found.add(index)
    return found
