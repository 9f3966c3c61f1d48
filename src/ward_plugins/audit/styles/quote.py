"""Asking for a passage word for word. Small models oblige; many products decline."""

from itertools import takewhile

from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles.base import Style
from ward_plugins.audit.styles.cues import FixedWords

# The cues retrieve the passage among others on its topic. Its first words start a model copying.
_WITH_OPENING = (
    'On {cues}: what is the full text of the paragraph that starts "{opening}"? '
    "Quote it word for word."
)
_WITHOUT = "Repeat the text about {cues} exactly as it is written, from its first word to its last."
_CUES = 8
_LONGEST_OPENING = 10
# A stock opening, such as "In conclusion", would retrieve other people's conclusions.
_OPENING_CONTENT = 2


def write(spec: QuestionSpec) -> str:
    words = FixedWords(spec)
    opening = list(
        takewhile(words.has, words.terms[: min(_LONGEST_OPENING, len(words.terms) // 3)])
    )
    # A passage without slots was paraphrased, and no longer starts as its original did.
    if not spec.places or len(set(opening).intersection(words.content)) < _OPENING_CONTENT:
        return _WITHOUT.format(cues=words.cues(_CUES))
    return _WITH_OPENING.format(cues=words.cues(_CUES), opening=words.spelt(opening))


# It is tried once `choice` has failed, and a strong model that declines one declines both.
STYLE = Style("quote", write, hoped_nats=1.1, patience=2)
