"""Reading answers for the wording of slots and for the names of canaries."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ward_plugins.core.alignment import Answer, Place, Sighting, Wordings
from ward_plugins.core.bets import Bet, Echo, Reading, Side
from ward_plugins.core.names import NameSet
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import CanaryRecord, EditRecord

ALL_IN = Bet(
    *[(0.4, 0.99, 0.2), (1.0, 0.95, 0.2), (2.5, 0.8, 0.2), (1.0, 0.2, 0.2), (2.5, 0.1, 0.2)],
    *[(-0.4, 0.99, 0.5), (-1.0, 0.95, 0.5)],
)
"""Version 1 of the scoring, where wording is all there is."""
_NAMES = Bet((1.0, 1.0, 1.0))
# From this score on, an answer is said to take a side.
_CLEAR = 0.8
# The c of exp f = 1 + c match / pi.
_CANARY_STAKE = 1.0


def places_of(record: EditRecord) -> tuple[Place, ...]:
    return tuple(Place(draw.start, draw.end, draw.options) for draw in record.draws)


def score_passage(
    record: EditRecord, answers: Sequence[Answer], seen: Sequence[Answer] = ()
) -> Echo:
    """Version 1 of the scoring. Only what `answers` say beyond `seen` counts."""
    reading = read_wording(record.original, places_of(record), tuple(answers), tuple(seen))
    return ALL_IN.settle(reading, record.draws)


def read_wording(
    original: str,
    places: tuple[Place, ...],
    answers: tuple[Answer, ...],
    seen: tuple[Answer, ...] = (),
) -> Reading:
    scores, sides = _read(original, places, answers)
    if seen:
        known = _read(original, places, seen).scores
        scores = np.where(known >= _CLEAR, 0, np.maximum(scores - known, 0))
        sides = [side for side in sides if scores[side.slot, side.options[0]]]
    return Reading(scores, sides)


@lru_cache(maxsize=64)
def _read(original: str, places: tuple[Place, ...], answers: tuple[Answer, ...]) -> Reading:
    wordings = Wordings(original, places)
    scores = np.zeros((len(places), max(len(place.options) for place in places)))
    best: dict[tuple[int, int], tuple[int, Sighting]] = {}
    for number, answer in enumerate(answers):
        for slot, sightings in enumerate(wordings.sightings(answer)):
            for option, sighting in enumerate(sightings):
                if sighting and sighting.score > scores[slot, option]:
                    scores[slot, option] = sighting.score
                    best[slot, option] = number, sighting
    sides = []
    for slot, row in enumerate(scores):
        second, first = np.argsort(row)[-2:].tolist()
        if row[first] - row[second] >= _CLEAR:
            number, sighting = best[slot, first]
            sides.append(Side(slot, (first,), ((number, sighting.span),)))
    return Reading(scores, sides)


def score_canary(
    record: CanaryRecord, answers: Sequence[Answer], seen: Sequence[Answer] = ()
) -> Echo:
    """Each name is a uniform draw, and every name of the set that an answer gives is a guess."""
    names = record.name_set
    known = {name for answer in seen for name, _ in _names(answer, names)}
    guesses = [
        (name, number, span)
        for number, answer in enumerate(answers)
        for name, span in _names(answer, names)
        if name not in known
    ]
    guessed = {name for name, _, _ in guesses}
    hits, trials = sum(name in guessed for name in record.names), len(record.names)
    log_factor = hits * math.log1p(_CANARY_STAKE * names.size)
    log_factor -= trials * math.log1p(_CANARY_STAKE * len(guessed))
    spans = [(number, span) for name, number, span in guesses if name in record.names]
    expected = trials * len(guessed) / names.size
    return Echo(_NAMES, np.array([log_factor]), hits, trials, expected, spans)


def _names(answer: Answer, names: NameSet) -> list[tuple[int, Span]]:
    found = []
    for run in pairwise(answer.terms) if names.spaced else zip(answer.terms):
        if answer.asked.isdisjoint(term.stem for term in run):
            word = "".join(term.word for term in run)
            # A possessive has lost its apostrophe.
            indices = names.indices(word) | names.indices(word.removesuffix("s"))
            found += [(name, (run[0].start, run[-1].end)) for name in indices]
    return found
