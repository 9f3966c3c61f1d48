"""Learning an owner's terms from the owner's own documents."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.terms import FUNCTION_WORDS

# Punctuation is a token, so that no phrase runs across it.
_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s]")
_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s+")
_PLURAL = re.compile(r"(?<=...)(?:ies|(?<=ss|sh|ch|.x)es|(?<![su])s|y)$")
# A longer label is a headline or a sentence, whose single words are no terms.
_SHORT_LABEL = 3
# A pair recurs if this many passages have it, and it makes up this share of its rarer word's uses.
_PASSAGES, _SHARE = 3, 0.1

Pair = tuple[str, str]


class OwnTerms:
    """The words and pairs of words that a corpus uses as terms.

    `labels` are the texts of headings, glossary entries, links and code spans. `originals` are the
    distinct passages as they were before marking: published wording would let one passage's draws
    decide another's options.
    """

    def __init__(self, labels: Iterable[str], originals: Iterable[str]) -> None:
        self._phrases: set[tuple[str, ...]] = set()
        for label in set(labels):
            words = [word for word in _words(label) if word[0].isalpha()]
            if len(words) <= _SHORT_LABEL and any(map(_is_content, words)):
                self._phrases.add(tuple(words))
            self._phrases.update(_pairs(_words(label)))
        self._phrases.update(_recurring(originals))

    def spans(self, text: str) -> list[Span]:
        """Where `text` uses a term, in any case and in the singular or plural."""
        tokens = list(_TOKEN.finditer(text))
        words = [_singular(token[0]) for token in tokens]
        return [
            (tokens[first].start(), tokens[stop - 1].end())
            for first in range(len(words))
            for stop in range(first + 1, min(first + _SHORT_LABEL, len(words)) + 1)
            if tuple(words[first:stop]) in self._phrases
        ]


def _recurring(originals: Iterable[str]) -> Iterator[Pair]:
    passages_with_word: Counter[str] = Counter()
    passages_with_pair: Counter[Pair] = Counter()
    seen: set[str] = set()
    for text in originals:
        # A sentence that was copied shows nothing new about its words.
        sentences = [each for each in _SENTENCE_GAP.split(text) if each not in seen]
        seen.update(sentences)
        words = _words(" ".join(sentences))
        passages_with_word.update(set(words))
        passages_with_pair.update(_pairs(words))
    for pair, count in passages_with_pair.items():
        if count >= max(_PASSAGES, _SHARE * min(passages_with_word[word] for word in pair)):
            yield pair


def _words(text: str) -> list[str]:
    return list(map(_singular, _TOKEN.findall(text)))


def _pairs(words: list[str]) -> set[Pair]:
    return {pair for pair in pairwise(words) if all(map(_is_content, pair))}


def _is_content(word: str) -> bool:
    return word[0].isalpha() and word not in FUNCTION_WORDS


@lru_cache(maxsize=2**17)
def _singular(token: str) -> str:
    word = token.casefold().replace("’", "'")
    return word if word in FUNCTION_WORDS else _PLURAL.sub("", word)
