"""The classes of edit, and the house style that turns some of them off."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ward_plugins.errors import WardError

EDIT_CLASSES = {
    "that-which": 'relative pronouns: "a tool that works", "a tool which works"',
    "contractions": 'short and full forms: "it\'s", "it is"',
    "optional-words": 'words that grammar can do without: "said it was", "said that it was"',
    "list-order": 'the order of listed items: "maps and charts", "charts and maps"',
    "word-order": 'other changes of order: "set it up quickly", "quickly set it up"',
    "connectives": 'linking words and prepositions: "although", "though"',
    "synonyms": 'all other wording: "begin", "start"',
}

_WORD = re.compile(r"\w+(?:'\w+)*|[,、，]")
_CONTRACTION = re.compile(r"n't|'(?:re|ve|ll|d|m)\b|\b(?:it|that|there|here|s?he|what|who|let)'s")
_RELATIVES = frozenset("that which who whom".split())
_LIST_JOINERS = frozenset(", 、 ， and or nor und oder et ou y e o en of и или".split())
_CONNECTIVES = frozenset(
    """about above accordingly across addition additionally after afterward afterwards albeit along
    also although amid amidst among amongst and around as at because before below beneath besides
    beyond but by concerning consequently contrast conversely despite due during even example
    finally following for from further furthermore hence how however if in inside instance instead
    into lastly later like likewise meanwhile moreover nevertheless nonetheless notwithstanding of
    on once over owing per plus prior rather regarding result similarly since so spite still such
    than then thereby therefore though through throughout thus till to together toward towards under
    underneath until upon via well when whenever where whereas wherever whether while whilst with
    within yet a the that ,""".split()
)


@dataclass(frozen=True, init=False)
class HouseStyle:
    """Which edits an owner accepts, whoever proposes them.

    Args:
        keep: Classes of edit to turn off, so that this wording is kept as written: "that-which",
            "contractions", "optional-words", "list-order", "word-order", "connectives" and
            "synonyms".
        learn_terms: Whether to leave alone the terms that the documents themselves show, in their
            headings, glossaries, links, code spans and recurring phrases.
    """

    keep: tuple[str, ...]
    learn_terms: bool

    def __init__(self, keep: str | Iterable[str] = (), *, learn_terms: bool = True) -> None:
        names = {keep} if isinstance(keep, str) else set(keep)
        if unknown := sorted(map(repr, names - EDIT_CLASSES.keys())):
            raise WardError(
                f"{unknown[0]} is not a class of edit. Choose from {', '.join(EDIT_CLASSES)}."
            )
        if names == EDIT_CLASSES.keys():
            raise WardError("This house style leaves no edit to mark with. Allow a class of edit.")
        object.__setattr__(self, "keep", tuple(sorted(names)))
        object.__setattr__(self, "learn_terms", learn_terms)

    def allows(self, original: str, replacement: str) -> bool:
        """Whether `replacement` may stand for the words `original`."""
        return not self.keep or edit_classes(original, replacement).isdisjoint(self.keep)


def edit_classes(original: str, replacement: str) -> set[str]:
    """Read from the words alone, so that it holds for any proposer. An edit can be in several."""
    old, new = (
        _WORD.findall(text.casefold().replace("’", "'")) for text in (original, replacement)
    )
    if _letters(old) == _letters(new) and old != new:
        return {"word-order" if _LIST_JOINERS.isdisjoint(old) else "list-order"}
    if old != new and _owner_moved(old, new):
        return {"word-order"}
    lost, gained = set(old) - set(new), set(new) - set(old)
    changed = lost | gained
    classes = set()
    if any(_CONTRACTION.search(word) for word in changed):
        classes.add("contractions")
    if lost and gained and ("which" in changed or changed <= _RELATIVES):
        classes.add("that-which")
    if classes:
        return classes
    if not (lost and gained):
        return {"optional-words"}
    return {"connectives" if changed <= _CONNECTIVES else "synonyms"}


def _owner_moved(old: list[str], new: list[str]) -> bool:
    """As in "the city's future" and "the future of the city"."""
    short, long = sorted((old, new), key=len)
    return sorted([*(word.removesuffix("'s") for word in short), "of", "the"]) == sorted(long)


def _letters(words: list[str]) -> list[str]:
    """What a change of order leaves the same. "A" and "an" follow whichever word comes next."""
    return sorted("a" if word == "an" else word for word in words)
