"""The words of a passage that will retrieve it among others on its topic."""

import re
from collections import Counter

from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.core.terms import FUNCTION_WORDS, Term, read_terms

_CUE_WORDS = 3
_WITHIN_A_PHRASE = re.compile(r"\s*")
EMPTY_WORDS = FUNCTION_WORDS | set(
    """across against along although among around became become beyond despite during even ever
    however including just like many moreover often once since still themselves thereby though
    throughout thus toward towards unlike upon whether whose within without yet""".split()
)
_NAME = re.compile(r"(?:\b[a-z]+|,) ((?:the )?[A-Z][\w-]+(?: (?:of |for |the )*[A-Z][\w-]+){0,4})")


class FixedWords:
    """A passage's words that are the same whatever was drawn, and that no option shares."""

    def __init__(self, spec: QuestionSpec) -> None:
        self._text = spec.text
        options = [option for place in spec.places for option in place.options]
        self.terms, *spelt = read_terms([spec.text, *options])
        # An option's word in a question would earn nothing in the answer.
        self._barred = {term.stem for option in spelt for term in option} - FUNCTION_WORDS
        self._in_slots = {at for place in spec.places for at in range(place.start, place.end)}
        self.content = [t for t in self.terms if self.has(t) and t.word not in EMPTY_WORDS]

    def has(self, term: Term) -> bool:
        outside = self._in_slots.isdisjoint(range(term.start, term.end))
        return outside and term.stem not in self._barred

    def spelt(self, run: list[Term]) -> str:
        return " ".join(self._text[run[0].start : run[-1].end].split())

    def cues(self, count: int) -> str:
        """Its most distinctive phrases, listed as in a sentence."""
        phrases = _most_distinctive(self._text, _phrases(self._text, self.content), count)
        cues = list(map(self.spelt, phrases))
        return " and ".join(filter(None, [", ".join(cues[:-1]), *cues[-1:]])) or "this topic"


def main_name(text: str) -> str:
    """The name that a text is most about, or "". Longer names tell more."""
    counts = Counter(_NAME.findall(text))
    return max(counts, key=lambda name: counts[name] * min(len(name.split()), 3), default="")


def _phrases(text: str, terms: list[Term]) -> list[list[Term]]:
    phrases: list[list[Term]] = []
    for term in terms:
        last = phrases[-1] if phrases else []
        if 0 < len(last) < _CUE_WORDS and _WITHIN_A_PHRASE.fullmatch(
            text, last[-1].end, term.start
        ):
            last.append(term)
        else:
            phrases.append([term])
    return phrases


def _most_distinctive(text: str, phrases: list[list[Term]], count: int) -> list[list[Term]]:
    """Long words and names, without phrases that add little, in reading order."""

    def worth(phrase: list[Term]) -> int:
        names = sum(text[term.start].isupper() and term.start > 0 for term in phrase)
        return sum(min(len(term.word), 10) for term in phrase) + 4 * names

    chosen: list[list[Term]] = []
    used: set[str] = set()
    for phrase in sorted(phrases, key=worth, reverse=True):
        stems = {term.stem for term in phrase}
        if len(chosen) < count and 2 * len(stems & used) <= len(stems):
            chosen.append(phrase)
            used |= stems
    return sorted(chosen, key=lambda phrase: phrase[0].start)
