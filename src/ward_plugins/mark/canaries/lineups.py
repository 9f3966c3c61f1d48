"""Putting together a canary's secret set of names.

Unfit names are kept out of it, since rejecting a draw would falsify its probability.
"""

import re
from collections.abc import Collection
from itertools import islice, product
from random import Random

from ward_plugins.core.names import Lineup

_ROWS, _COLUMNS = 80, 48
_MOST_LISTED = 128
_ONSETS = "b br c ch cl cr d dr f fr g gr h j k l m n p pr r s sh st t th tr v w".split()
_BEGINNINGS = [
    onset + vowel + last
    for onset, vowel, last in product(_ONSETS, "aeio", "lnrs")
    if last not in onset
]
_ENDINGS = """
bach baum beck berg berry borne bridge brook burn bury by cott combe croft dahl dale dano den der
dini don dorf dley dry field ford gan gard gate grave gren ham hart holm holt hurst kamp ken kins
lake land ley lund mann mar mont more quist sen shaw stad stead ston strom ter ton vale van ver
vik ward way well wick win wood worth wright
""".split()
_UNFIT = re.compile(
    "anal|anus|arse|ass|bast|bitch|boob|butt|cock|coon|cum|cunt|dick|dil|dumb|fag|fart|fuc|fuk|"
    "gas|hell|hitl|homo|horn|jes|jew|kill|kunt|merd|murd|nazi|nig|pedo|penis|perv|pis|porn|pube|"
    "puss|rap[ei]|sex|shit|slut|stalin|tard|test|tit|tos|turd|twat|vomi|vulv|wank|whor"
)


def listed_lineup(given_names: str, surnames: str, taken: Collection[str]) -> Lineup | None:
    """Full names from two lists of a model's, without the words in `taken`."""
    firsts, lasts = (
        tuple(sorted(_plain_names(listed).difference(taken))[:_MOST_LISTED])
        for listed in (given_names, surnames)
    )
    return Lineup(beginnings=firsts, endings=lasts, spaced=True) if firsts and lasts else None


def _plain_names(listed: str) -> set[str]:
    names = re.split(r"[\s,;]+", listed)
    return {name.lower() for name in names if re.fullmatch("[A-Z][a-z]{1,11}", name)}


def coined_lineup(chance: Random, taken: Collection[str]) -> tuple[str, Lineup]:
    """One coined surname, and a set of others. None is in `taken`, which is in lower case."""
    endings = chance.sample(_ENDINGS, _COLUMNS)
    fit = (
        beginning
        for beginning in chance.sample(_BEGINNINGS, len(_BEGINNINGS))
        if not any(
            beginning + ending in taken or _UNFIT.search(beginning + ending) for ending in endings
        )
    )
    spare, *beginnings = islice(fit, _ROWS + 1)
    lineup = Lineup(beginnings=tuple(sorted(beginnings)), endings=tuple(sorted(endings)))
    return (spare + chance.choice(endings)).capitalize(), lineup
