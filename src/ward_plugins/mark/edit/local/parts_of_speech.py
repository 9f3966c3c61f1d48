"""Giving tokens the classes that only their sentence can show."""

from collections.abc import Sequence
from itertools import groupby

from ward_plugins.mark.edit.local.lists.tagger import tag
from ward_plugins.mark.edit.local.tokens import TAGGED_CLASSES, Token

_LEAST_CERTAINTY = 0.9
_LONGEST_SENTENCE = 150


def label_parts_of_speech(text: str, tokens: Sequence[Token]) -> None:
    """A word whose tag is in doubt gets no class from it."""
    for _, group in groupby(tokens[1:-1], lambda token: token.sentence):
        sentence = list(group)
        if len(sentence) <= _LONGEST_SENTENCE:
            tags = tag([text[token.start : token.end] for token in sentence])
            for token, tagged in zip(sentence, tags, strict=True):
                if tagged.certainty >= _LEAST_CERTAINTY:
                    token.labels.update(TAGGED_CLASSES.get(tagged.tag, ()))
