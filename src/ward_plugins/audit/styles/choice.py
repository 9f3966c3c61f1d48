"""Asking which of each slot's options the source uses. It needs no quotation.

Options stand in alphabetical order, so the question says nothing of a draw.
"""

import re

import numpy as np

from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles.base import Style
from ward_plugins.audit.styles.cues import FixedWords
from ward_plugins.core.alignment import Answer, Place
from ward_plugins.core.bets import Bet, Reading, Side
from ward_plugins.core.echo import read_wording
from ward_plugins.core.lists import as_listing
from ward_plugins.core.ordering import read_order
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.terms import Term, read_terms

_OPENING = (
    "I am checking my notes on {cues}. For each item, which of the bracketed wordings is the right "
    "one? Give the number and your pick, and skip any that you cannot tell."
)
_MOST_SLOTS = 24
_CONTEXT_WORDS = 5
_CUES = 5

_NUMBER = re.compile(r"(?<![\w.,])(\d{1,2})[.):](?!\d)")
_BRACKETS = re.compile(r"\[[^\[\]]* / [^\[\]]*\]")
_REJECTING = {"not", "than", "instead"}
_PICK = 3.0
_PER_PAIR = 2.5


def write(spec: QuestionSpec) -> str:
    lines = [_OPENING.format(cues=FixedWords(spec).cues(_CUES))]
    for number, place in enumerate(spec.places[:_MOST_SLOTS]):
        before, after = _context(spec.text, spec.places, number)
        if listing := as_listing(place.options):
            offered = "put in order: " + " / ".join(sorted(listing.items, key=str.lower))
        else:
            offered = " / ".join(sorted(place.options, key=str.lower))
        lines.append(f"{number + 1}. ...{before}[{offered}]{after}...")
    # On one line, because a chat box sends at the first line break.
    return " ".join(" ".join(lines).split())


def _context(original: str, places: tuple[Place, ...], number: int) -> tuple[str, str]:
    """The words on each side of a slot, as far as the next slot at most."""
    first = places[number - 1].end if number else 0
    last = places[number + 1].start if number + 1 < len(places) else len(original)
    before = re.findall(r"\S+\s*", original[first : places[number].start])
    after = re.findall(r"\s*\S+", original[places[number].end : last])
    return "".join(before[-_CONTEXT_WORDS:]), "".join(after[:_CONTEXT_WORDS])


def read(original: str, places: tuple[Place, ...], answer: str) -> Reading:
    # An answer that repeats the brackets has picked nothing yet.
    answer = _BRACKETS.sub(lambda match: " " * len(match[0]), answer)
    lines = _numbered(answer, min(len(places), _MOST_SLOTS))
    if not lines:
        return _read_prose(original, places, Answer("", answer))
    scores = np.zeros((len(places), max(len(place.options) for place in places)))
    sides = []
    for slot, (start, end) in lines.items():
        # Blanked and not cut, so that spans are those of the whole answer.
        line = Answer("", " " * start + answer[start:end])
        if as_listing(places[slot].options):
            order = read_order(places[slot : slot + 1], [line], habit=0)
            scores[slot, : order.scores.shape[1]] = _PER_PAIR * order.scores[0]
            sides += [side._replace(slot=slot) for side in order.sides]
        elif pick := _pick(places[slot], _context(original, places, slot), line.terms):
            scores[slot, pick[0]] = _PICK
            sides.append(Side(slot, (pick[0],), ((0, pick[1]),)))
    return Reading(scores, sides)


def _numbered(answer: str, count: int) -> dict[int, Span]:
    """By slot, the stretch after its number."""
    marks: list[re.Match[str]] = []
    for match in _NUMBER.finditer(answer):
        if (int(marks[-1][1]) if marks else 0) < int(match[1]) <= count:
            marks.append(match)
    ends = [*(mark.start() for mark in marks[1:]), len(answer)]
    return {int(m[1]) - 1: (m.end(), end) for m, end in zip(marks, ends, strict=False)}


def _pick(place: Place, context: tuple[str, str], terms: list[Term]) -> tuple[int, Span] | None:
    """The option that stands amid its context, else the first that is named and not rejected."""
    words = [term.word for term in terms]
    before, after, *options = (
        [term.word for term in each] for each in read_terms([*context, *place.options])
    )
    ranked = []
    for option, own in enumerate(options):
        for start in range(len(words)):
            end = start + len(own)
            if own and words[start:end] == own:
                previous = words[max(start - 1, 0) : start]
                fits = (bool(previous) and previous == before[-1:]) + (
                    bool(after) and words[end : end + 1] == after[:1]
                )
                rejected = not fits and not _REJECTING.isdisjoint(words[max(start - 2, 0) : start])
                if not rejected:
                    span = terms[start].start, terms[end - 1].end
                    ranked.append((-fits, start, -len(own), option, span))
    return min(ranked)[3:] if ranked else None


def _read_prose(original: str, places: tuple[Place, ...], answer: Answer) -> Reading:
    """Some targets answer with the passage itself."""
    wording, order = read_wording(original, places, (answer,)), read_order(places, [answer])
    is_list = np.array([bool(as_listing(place.options)) for place in places])
    scores = np.where(is_list[:, None], _PER_PAIR * order.scores, wording.scores)
    return Reading(scores, [s for s in wording.sides if not is_list[s.slot]] + order.sides)


_BET = Bet((0.5, 0.9, 0.15), (1.3, 0.9, 0.5), (1.3, 0.2, 0.1))
STYLE = Style("choice", write, hoped_nats=3.0, reader=(read, _BET))
