"""The shapes of noun phrases, and what can be read off one."""

import re

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.sentences import (
    Item,
    Sentence,
)

NOUN_PHRASE = "d?(?:[jnsN]*o)?(?:[rc]?j|[cN])*[nN]*[nsN]"
SIMPLE = re.compile(NOUN_PHRASE)
WITH_COMPLEMENT = re.compile(f"{NOUN_PHRASE}[fi]{NOUN_PHRASE}")
FINITE = re.compile("r?[vzex]")
EXAMPLE_CUES = ("like", "as", "including", "between", "both", "among", "include", "includes")
_LOOSE = re.compile("(?:ive|[ai]ble|ful|less|[ae]nt|ous|ed|ing)$")
_ABSTRACT = re.compile("(?:ity|ness|ism|[ae]nc[ey]|ship|[ts]ion|ment|th|ery|acy|dom|hope|trust)$")


def head_of(sentence: Sentence, item: Item) -> int:
    return (sentence.phrase_from(item.start, SIMPLE) or item)[-1]


def is_plural(sentence: Sentence, item: Item) -> bool:
    return sentence.shape[head_of(sentence, item)] == "s"


def is_abstract(sentence: Sentence, item: Item) -> bool:
    return bool(_ABSTRACT.search(sentence.words[item[-1]])) and not is_determined(sentence, item)


def is_determined(sentence: Sentence, item: Item) -> bool:
    return bool(re.match("d|[^fi]*o", sentence.shape_of(item)))


def takes_preposition(sentence: Sentence, item: Item) -> bool:
    """Whether the next word goes with its noun, as in "a rise in" or "a threat to"."""
    noun, word = vocabulary.stem(sentence.words[item[-1]]), sentence.words[item.stop]
    takers = {"in": "taking_in", "to": "taking_to", "for": "taking_to", "on": "taking_to"}
    return word in takers and noun in vocabulary.stems(takers[word])


def is_loose(adjective: str) -> bool:
    """Whether it describes, as "careful" does, and does not name a kind, as "cellular" does."""
    return bool(_LOOSE.search(adjective)) and adjective not in vocabulary.words("binding")


def is_closed(sentence: Sentence, stop: int, *, abstract: bool = False) -> bool:
    """Whether punctuation follows, and after it nothing that comments on the last item alone."""
    if sentence.shape[stop] not in ",." or sentence.words[stop] == ":":
        return False
    if sentence.words[stop] in ("", ".", "!", "?", ";", ")"):
        return True
    following = sentence.words[stop + 1]
    if following in ("a", "an", "where"):
        # Nobody explains what "unity" is, as they might "sumac, a tart spice".
        return abstract or not re.search("[vzex]|,", sentence.shape[:stop])
    return following not in vocabulary.words("comments")
