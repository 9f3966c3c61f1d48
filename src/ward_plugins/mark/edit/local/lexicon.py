"""Reading the lexicon. Its format is described in english/README.md."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from typing import TypeVar

from ward_plugins.mark.edit.local.conditions import Condition, Lists, condition, items, pattern
from ward_plugins.mark.edit.local.inflection import noun_forms, verb_forms

Words = tuple[str, ...]
Entry = TypeVar("Entry")
_INFLECTIONS = {"verbs": verb_forms, "nouns": noun_forms}
_SHARED = "shared.lists"
_FLAGS = ("trusted", "strict")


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
    return read_lines(name, content, partial(_parse_line, inflect))


def read_lines(
    name: str, content: str, parse_line: Callable[[str, str, Lists], Iterable[Entry]]
) -> Iterator[Entry]:
    """What `parse_line` makes of each line, given its place and the lists named so far."""
    return _read_lines(name, content, parse_line, dict(_shared_lists()))


@cache
def _shared_lists() -> Lists:
    lists: Lists = {}
    content = (files(__package__) / "english" / _SHARED).read_text(encoding="utf-8")
    list(_read_lines(_SHARED, content, lambda *_: (), lists))
    return lists


def _read_lines(
    name: str, content: str, parse_line: Callable[[str, str, Lists], Iterable[Entry]], lists: Lists
) -> Iterator[Entry]:
    standing = ""
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if named := re.fullmatch(r"(@\w+) = (.*)", line):
                lists[named[1]] = {step: pattern(items(named[2]), step, lists) for step in (1, -1)}
            elif line.startswith("|"):
                standing = line
            else:
                yield from parse_line(line + standing, f"{name}:{number}", lists)
        except (ValueError, KeyError) as error:
            raise ValueError(f"{name}, line {number}: {error}") from None


def _parse_line(
    inflect: Callable[[str], list[str]], line: str, place: str, lists: Lists
) -> Iterator[tuple[Words, Option]]:
    head, *clauses = (part.strip() for part in line.split("|"))
    conditions = tuple(condition(clause, lists) for clause in clauses if clause not in _FLAGS)
    left, arrow, right = head.partition(">>" if ">>" in head else ">")
    replaced = items(left)
    offered = [*([] if arrow == ">>" else replaced), *items(right)]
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
