"""The word lists of vocabulary.toml, which says what each is for."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

import snowballstemmer


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "vocabulary.toml").read_text("utf-8"))


def stem(word: str) -> str:
    # A stemmer has state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word.replace("iz", "is")))


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(_table()[name].split())


@cache
def stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, words(name)))


@cache
def groups(name: str) -> dict[str, set[int]]:
    """For each stem, the numbers of the groups that hold it."""
    found: dict[str, set[int]] = {}
    for number, group in enumerate(_table()[name].split(",")):
        for word in group.split():
            found.setdefault(stem(word), set()).add(number)
    return found
