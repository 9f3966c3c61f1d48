"""Finding English idioms and set phrases, in which no word can stand for another."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import product

from ward_plugins.core.paragraphs import Span

_WORD = re.compile(r"\w+(?:['’]\w+)?")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|(?<!s)s|e)$")
_DOUBLED = re.compile(r"([bdgmnpt])\1$")
_POSSESSIVES = frozenset("my your his her its our their one's".split())
_PAST_FORMS = """bear:bore:borne beat:beaten bite:bit:bitten blow:blew:blown break:broke:broken
    bring:brought build:built catch:caught come:came do:did:does:done draw:drew:drawn
    drive:drove:driven fall:fell:fallen find:found get:got:gotten give:gave:given
    go:goes:went:gone:going hang:hung have:has:had hold:held keep:kept lay:laid lead:led leave:left
    lie:lies:lying lose:lost make:made meet:met pay:paid rise:rose:risen run:ran see:saw:seen:seeing
    seek:sought sit:sat speak:spoke:spoken stand:stood steal:stole:stolen strike:struck
    take:took:taken tell:told think:thought throw:threw:thrown wear:wore:worn win:won"""
_BASE_FORMS = {form: verb.split(":")[0] for verb in _PAST_FORMS.split() for form in verb.split(":")}


def idiom_spans(text: str) -> Iterator[Span]:
    """Where `text` has a phrase of idioms.txt, in any tense or number."""
    words = list(_WORD.finditer(text))
    stems = [_stem(word[0]) for word in words]
    idioms = _idioms()
    for first, stem in enumerate(stems):
        for idiom in idioms.get(stem, ()):
            if stems[first : first + len(idiom)] == idiom:
                yield words[first].start(), words[first + len(idiom) - 1].end()


@cache
def _idioms() -> dict[str, list[list[str]]]:
    idioms: dict[str, list[list[str]]] = {}
    lines = (files(__package__) / "idioms.txt").read_text(encoding="utf-8").splitlines()
    for phrase in ",".join(line for line in lines if not line.startswith("#")).split(","):
        for words in product(*(word.split("/") for word in phrase.split())):
            if words:
                idioms.setdefault(_stem(words[0]), []).append(list(map(_stem, words)))
    return idioms


def _stem(word: str) -> str:
    word = word.lower().replace("’", "'")
    if word in _POSSESSIVES:
        return "one's"
    return _DOUBLED.sub(r"\1", _ENDING.sub("", _BASE_FORMS.get(word, word)))
