"""A sentence as a string with one letter for each word, so that patterns can describe phrases.

n noun         j adjective    d determiner    v plain verb    x auxiliary     & and, or
s plural noun  c comparative  o possessive    z verb in -s    t infinitive to , comma
N name         r adverb       p pronoun       e past tense    w which, who    . other stop
9 number       i preposition  u because, if   g verb in -ing  ^ start         ? anything else
               f of                           b participle
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.tokens import Token

_LETTERS = {
    "NOUN": "n", "NOUNS": "s", "NAME": "N", "ADJ": "j", "COMPARATIVE": "c", "ADV": "r", "DET": "d",
    "OWNER": "o", "PRON": "p", "NUMBER": "9", "PREP": "i", "SUBORDINATOR": "u", "WH": "w",
    "TO": "t", "AUX": "x", "VERB": "v", "VERBS": "z", "PAST": "e", "ING": "g", "PARTICIPLE": "b",
}  # fmt: skip
_CERTAIN = {
    "and": "&",
    "or": "&",
    "of": "f",
    "both": "i",
    ",": ",",
    **dict.fromkeys(".;:!?—–)", "."),
}
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['’‐‑-][^\W\d_]+)*")
_ACRONYM = re.compile("[A-Z]{2,4}s?")
_LEAST_CERTAINTY, _LEAST_IN_A_SERIES = 0.85, 0.5
_EXACT = 0.8
_LONGEST_SENTENCE = 150
_LONGEST_ITEM = 9

UNLIKELY, LIKELY, VERY_LIKELY = 0.25, 0.5, 0.85
"""Thresholds for `Sentence.leads`."""

Item = range
"""The positions of an item's words."""


@dataclass(frozen=True)
class Sentence:
    """Each sequence has an entry for each word, and for each edge of the sentence."""

    tokens: Sequence[Token]
    words: Sequence[str]
    shape: str
    leads: Sequence[float]
    guessed_shape: str
    """With letters for words whose tags are less certain."""
    acronyms: frozenset[int]
    doubtful: frozenset[int]
    """The words that may have a related letter instead, as a noun has for an adjective."""

    def around(self, conjunction: int) -> "Sentence":
        """The commas of "A, B, and C" confirm tags that could not be trusted in a pair."""
        if self.shape[conjunction - 1] != ",":
            return self
        # Among nouns, a lone word in -ing is a noun too, as in "warmth, humour, and belonging".
        shape = re.sub("(?<=[ns],)g(?=,)|(?<=[ns],&)g(?=[,.])", "n", self.guessed_shape)
        # And among adjectives, an adjective: "versatile, intelligent, and hardworking".
        shape = re.sub("(?<=j,j,&)[ge](?=[,.])", "j", shape)
        # A last item such as "revised laws" is no clause where nouns come before it.
        shape = re.sub("(?<=[ns],&)[eb](?=j?[ns])", "j", shape)
        letters = list(shape)
        for modifier in re.finditer("(?<=[,&])[gs](?=[ns])", shape):
            word = self.words[modifier.start()]
            if word in vocabulary.words("describing_plurals"):
                letters[modifier.start()] = "n"
            elif word in vocabulary.words("describing_participles"):
                letters[modifier.start()] = "j"
        return replace(self, shape="".join(letters))

    def shape_of(self, item: Item) -> str:
        return self.shape[item.start : item.stop]

    def is_serial(self, items: Sequence[Item]) -> bool:
        """Whether they read "A, B, and C", which leaves less doubt than a pair does."""
        return len(items) > 2 and self.shape[items[-1].start - 2] == ","

    def words_of(self, item: Item) -> Sequence[str]:
        return self.words[item.start : item.stop]

    def phrase_from(self, start: int, pattern: re.Pattern[str]) -> Item | None:
        match = pattern.match(self.shape, start)
        return range(*match.span()) if match and len(match[0]) <= _LONGEST_ITEM else None

    def phrase_until(self, stop: int, pattern: re.Pattern[str]) -> Item | None:
        starts = range(max(stop - _LONGEST_ITEM, 0), stop)
        return next(
            (range(at, stop) for at in starts if pattern.fullmatch(self.shape, at, stop)), None
        )

    def series(
        self, conjunction: int, pattern: re.Pattern[str], last: re.Pattern[str] | None = None
    ) -> list[Item]:
        """The longest phrases that a conjunction and the commas before it seem to join.

        The last may instead only begin as `last` describes.
        """
        serial_comma = self.shape[conjunction - 1] == ","
        final = self.phrase_from(conjunction + 1, pattern) or (
            last and self.phrase_from(conjunction + 1, last)
        )
        items, stop = [final] if final else [], conjunction - serial_comma
        while items and (item := self.phrase_until(stop, pattern)):
            items.insert(0, item)
            stop = item.start - 1
            if self.shape[stop] != ",":
                break
        # A comma between only two phrases ends a clause, or opens an afterthought.
        return items if len(items) >= 2 + serial_comma else []


def joining_sentences(text: str, tokens: Sequence[Token]) -> Iterator[Sentence]:
    """The sentences that have an "and" or an "or"."""
    for _, group in groupby(tokens[1:-1], lambda token: token.sentence):
        inside = list(group)
        words = [token.word for token in inside]
        if len(words) <= _LONGEST_SENTENCE and {"and", "or"} & set(words):
            from ward_plugins.mark.edit.local.lists.tagger import tag

            written = [text[token.start : token.end] for token in inside]
            tagged = tag(written)
            shape, guessed_shape = (
                "".join(
                    _letter(word, each.tag if each.certainty >= least else "")
                    for word, each in zip(written, tagged, strict=True)
                )
                for least in (_LEAST_CERTAINTY, _LEAST_IN_A_SERIES)
            )
            yield Sentence(
                [tokens[0], *inside, tokens[-1]],
                ["", *words, ""],
                f"^{shape}.",
                [0, *(each.leads for each in tagged), 0],
                f"^{guessed_shape}.",
                frozenset(at for at, word in enumerate(written, 1) if _ACRONYM.fullmatch(word)),
                frozenset(at for at, each in enumerate(tagged, 1) if each.exactness < _EXACT),
            )


def _letter(word: str, tag: str) -> str:
    if word.lower() in _CERTAIN:
        return _CERTAIN[word.lower()]
    if not _PLAIN_WORD.fullmatch(word):
        return "?"
    return "n" if tag == "NAME" and word.islower() else _LETTERS.get(tag, "?")
