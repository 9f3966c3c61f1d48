"""Reading the lexicon. Its format is described in english/README.md."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ward_plugins.mark.edit.local.inflection import noun_forms, verb_forms
from ward_plugins.mark.edit.local.tokens import CLASSES, Token

Words = tuple[str, ...]
_INFLECTIONS = {"verbs": verb_forms, "nouns": noun_forms}
_CONDITION = re.compile(r"(not )?(before|after|near): *(.+)")
_FLAGS = ("trusted", "strict")
_NEAR = 12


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

    def found(self, tokens: Sequence[Token], at: int, step: int) -> bool:
        return next(self.ends(tokens, at, step), None) is not None


Lists = dict[str, dict[int, Pattern]]
"""Each named list, as read forward (1) and backward (-1)."""


class Condition(NamedTuple):
    wanted: bool
    side: str
    items: Pattern

    def holds(self, tokens: Sequence[Token], first: int, stop: int) -> bool:
        if self.side == "near":
            around = (*range(first - _NEAR, first), *range(stop, stop + _NEAR))
            return self.wanted == any(self.items.found(tokens, at, 1) for at in around)
        at, step = (stop, 1) if self.side == "before" else (first - 1, -1)
        return self.wanted == self.items.found(tokens, at, step)


@dataclass(frozen=True)
class Option:
    wording: str
    entry: str
    """The entry that it is a form of. Only one form of an entry can be right in a place."""
    conditions: tuple[Condition, ...]
    trusted: bool
    """The conditions settle it, so the model is not asked."""
    strict: bool
    """Its word has other senses, so the model must find it likely, not merely possible."""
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
    lists: Lists = {}
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if line.startswith("@"):
                label, items = line.split("=")
                lists[label.strip()] = {step: _pattern(items, step, lists) for step in (1, -1)}
            else:
                yield from _parse_line(line, f"{name}:{number}", inflect, lists)
        except (ValueError, KeyError) as error:
            raise ValueError(f"{name}, line {number}: {error}") from None


def _parse_line(
    line: str, place: str, inflect: Callable[[str], list[str]], lists: Lists
) -> Iterator[tuple[Words, Option]]:
    head, *clauses = (part.strip() for part in line.split("|"))
    conditions = tuple(_condition(clause, lists) for clause in clauses if clause not in _FLAGS)
    left, arrow, right = head.partition(">>" if ">>" in head else ">")
    replaced = _items(left)
    offered = [*([] if arrow == ">>" else replaced), *_items(right)]
    forms = {e: e.split("/") if "/" in e else inflect(e) for e in [*replaced, *offered]}
    for source in replaced:
        for target in offered:
            pairs = dict.fromkeys(zip(forms[source], forms[target], strict=True))
            for old, new in pairs:
                trusted = "trusted" in clauses or " " in new
                # Only the model can tell whether "set" is a present or a past.
                guessed = trusted and any(o == old and n not in (new, "-") for o, n in pairs)
                if source != target and old != new and "-" not in (old, new) and not guessed:
                    yield (
                        tuple(old.split()),
                        Option(new, target, conditions, trusted, "strict" in clauses, place),
                    )


def _condition(clause: str, lists: Lists) -> Condition:
    if not (parts := _CONDITION.fullmatch(clause)):
        raise ValueError(f"{clause!r} is not a condition")
    step = -1 if parts[2] == "after" else 1
    return Condition(not parts[1], parts[2], _pattern(parts[3], step, lists))


def _pattern(text: str, step: int, lists: Lists) -> Pattern:
    root = Pattern()
    for item in _items(text):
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


def _items(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",") if item.strip()]
