"""Reading the lexicon. Its format is described in english/README.md."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from ward_plugins.mark.edit.local.inflection import noun_forms, verb_forms
from ward_plugins.mark.edit.local.tokens import CLASSES, Token

Words = tuple[str, ...]
_INFLECTIONS = {"verbs": verb_forms, "nouns": noun_forms}
_CONDITION = re.compile(r"(not )?(before|after|near): *(.+)")
_NEAR = 12
_ENDS = ""


Tree = dict[str, "Tree"]
"""A condition's items, read outward from the slot. An item ends at the key _ENDS."""


class Condition(NamedTuple):
    wanted: bool
    side: str
    items: Tree

    def holds(self, tokens: Sequence[Token], first: int, stop: int) -> bool:
        if self.side == "near":
            around = (*range(first - _NEAR, first), *range(stop, stop + _NEAR))
            return self.wanted == any(_matches(self.items, tokens, at, 1) for at in around)
        at, step = (stop, 1) if self.side == "before" else (first - 1, -1)
        return self.wanted == _matches(self.items, tokens, at, step)


def _matches(items: Tree, tokens: Sequence[Token], at: int, step: int) -> bool:
    if _ENDS in items:
        return True
    return 0 <= at < len(tokens) and any(
        _matches(items[label], tokens, at + step, step)
        for label in (*tokens[at].labels, "*")
        if label in items
    )


@dataclass(frozen=True)
class Option:
    wording: str
    entry: str
    """The entry that it is a form of. Only one form of an entry can be right in a place."""
    conditions: tuple[Condition, ...]
    trusted: bool
    """The conditions settle it, so the model is not asked."""
    line: str


Lexicon = dict[Words, list[Option]]


@cache
def english() -> Lexicon:
    lexicon: Lexicon = {}
    folder = files(__package__) / "english"
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            for words, option in parse(file.name, file.read_text(encoding="utf-8")):
                lexicon.setdefault(words, []).append(option)
    return lexicon


def parse(name: str, content: str) -> Iterator[tuple[Words, Option]]:
    inflect = _INFLECTIONS.get(re.split("[-.]", name)[0], lambda word: [word])
    lists: dict[str, list[str]] = {}
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if line.startswith("@"):
                label, items = line.split("=")
                lists[label.strip()] = _items(items, lists)
            else:
                yield from _parse_line(line, f"{name}:{number}", inflect, lists)
        except (ValueError, KeyError) as error:
            raise ValueError(f"{name}, line {number}: {error}") from None


def _parse_line(
    line: str, place: str, inflect: Callable[[str], list[str]], lists: dict[str, list[str]]
) -> Iterator[tuple[Words, Option]]:
    head, *clauses = (part.strip() for part in line.split("|"))
    conditions = tuple(_condition(clause, lists) for clause in clauses if clause != "trusted")
    left, arrow, right = head.partition(">>" if ">>" in head else ">")
    replaced = _items(left, lists)
    offered = [*([] if arrow == ">>" else replaced), *_items(right, lists)]
    forms = {e: e.split("/") if "/" in e else inflect(e) for e in [*replaced, *offered]}
    for source in replaced:
        for target in offered:
            pairs = dict.fromkeys(zip(forms[source], forms[target], strict=True))
            for old, new in pairs:
                trusted = "trusted" in clauses or " " in new
                # Only the model can tell whether "set" is a present or a past.
                guessed = trusted and any(o == old and n not in (new, "-") for o, n in pairs)
                if source != target and old != new and "-" not in (old, new) and not guessed:
                    yield tuple(old.split()), Option(new, target, conditions, trusted, place)


def _condition(clause: str, lists: dict[str, list[str]]) -> Condition:
    if not (parts := _CONDITION.fullmatch(clause)):
        raise ValueError(f"{clause!r} is not a condition")
    items = [tuple(item.split()) for item in _items(parts[3], lists)]
    if unknown := {word for item in items for word in item if word != word.lower()} - CLASSES:
        raise ValueError(f"unknown classes {unknown}")
    tree: Tree = {}
    for item in items:
        branch = tree
        for label in (*(item[::-1] if parts[2] == "after" else item), _ENDS):
            branch = branch.setdefault(label, {})
    return Condition(not parts[1], parts[2], tree)


def _items(text: str, lists: dict[str, list[str]]) -> list[str]:
    return [
        " ".join(words)
        for item in text.split(",")
        if item.strip()
        for words in product(*(lists[w] if w[0] == "@" else [w] for w in item.split()))
    ]
