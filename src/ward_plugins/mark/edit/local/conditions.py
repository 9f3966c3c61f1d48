"""The conditions of lexicon lines, and the patterns of tokens that they name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ward_plugins.mark.edit.local.tokens import CLASSES, Token

_CONDITION = re.compile(r"(not )?(before|after|near|around): *(.+)")
_REACH = {"near": 12, "around": 60}
_GAP_ENDS = {"..": {"START", "END", "COMMA"}, "...": {"START"}}
_LONGEST_GAP = 80


@dataclass(slots=True)
class Pattern:
    """Items as a tree, read one token at a time in one direction."""

    complete: bool = False
    after_label: dict[str, "Pattern"] = field(default_factory=dict)
    after_list: dict[str, tuple["Pattern", "Pattern"]] = field(default_factory=dict)
    """A named list, and what follows it. Spelling lists out would multiply their sizes."""

    def ends(self, tokens: Sequence[Token], at: int, step: int) -> Iterator[int]:
        """The position after each item that is found from `at` on."""
        if self.complete:
            yield at
        if 0 <= at < len(tokens):
            for label in (*tokens[at].labels, "*"):
                if label in self.after_label:
                    yield from self.after_label[label].ends(tokens, at + step, step)
            for inner, rest in self.after_list.values():
                for end in inner.ends(tokens, at, step):
                    yield from rest.ends(tokens, end, step)
            for gap, limits in _GAP_ENDS.items():
                if gap in self.after_label:
                    for end in range(at, at + _LONGEST_GAP * step, step):
                        yield from self.after_label[gap].ends(tokens, end, step)
                        if not tokens[end].word or tokens[end].labels & limits:
                            break

    def found(self, tokens: Sequence[Token], at: int, step: int) -> bool:
        return next(self.ends(tokens, at, step), None) is not None


Lists = dict[str, dict[int, Pattern]]
"""Each named list, as read forward (1) and backward (-1)."""


class Condition(NamedTuple):
    wanted: bool
    side: str
    items: Pattern

    def holds(self, tokens: Sequence[Token], first: int, stop: int) -> bool:
        if reach := _REACH.get(self.side):
            around = (*range(first - reach, first), *range(stop, stop + reach))
            return self.wanted == any(self.items.found(tokens, at, 1) for at in around)
        at, step = (stop, 1) if self.side == "before" else (first - 1, -1)
        return self.wanted == self.items.found(tokens, at, step)


def condition(clause: str, lists: Lists) -> Condition:
    if not (parts := _CONDITION.fullmatch(clause)):
        raise ValueError(f"{clause!r} is not a condition")
    step = -1 if parts[2] == "after" else 1
    return Condition(not parts[1], parts[2], pattern(items(parts[3]), step, lists))


def pattern(alternatives: Sequence[str], step: int, lists: Lists) -> Pattern:
    root = Pattern()
    for item in alternatives:
        branch = root
        for label in item.split()[::step]:
            if label[0] == "@":
                branch = branch.after_list.setdefault(label, (lists[label][step], Pattern()))[1]
            elif label == label.lower() or label in CLASSES:
                branch = branch.after_label.setdefault(label, Pattern())
            else:
                raise ValueError(f"unknown class {label}")
        branch.complete = True
    return root


def items(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",") if item.strip()]
