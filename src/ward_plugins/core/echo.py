"""The echo test: do answers repeat the wording that was drawn more than the wording that was not?

For a draw with probabilities pi and scores f, exp f(drawn) / sum(pi exp f) has mean 1 if the
answers are independent of the draw. Products and weighted means of such factors have mean 1 too.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.alignment import Answer, Place, Sighting, Wordings
from ward_plugins.core.names import NAME_COUNT, names_in
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import CanaryRecord, EditRecord

Logs = NDArray[np.float64]

# The alternatives that are averaged over: how literally the target repeats what it retrieves,
# and the share of passages that it has. The negative ones measure avoidance.
_STRENGTHS = np.array([0.4, 1.0, 2.5, 1.0, 2.5, -0.4, -1.0])
_SHARES = np.array([0.99, 0.95, 0.8, 0.2, 0.1, 0.99, 0.95])
_FOR_USE = _STRENGTHS > 0
# From this score on, an answer is said to take a side.
_CLEAR = 0.8
# The c of exp f = 1 + c match / pi.
_CANARY_STAKE = 1.0


class Echo(NamedTuple):
    """What some answers say about one record."""

    log_factors: Logs
    """One for each alternative. Those of different records add up."""
    hits: int
    trials: int
    expected: float
    spans: list[tuple[int, Span]]
    """The hits, each with the index of its answer."""


class _Reading(NamedTuple):
    """Rows are slots and columns options, padded with zeros."""

    scores: Logs
    clear: list[tuple[int, int, int, Span]]
    """Slot, option, answer and span, where one option stands out."""


def score_passage(
    record: EditRecord, answers: Sequence[Answer], seen: Sequence[Answer] = ()
) -> Echo:
    """Score a passage that has draws. Its factors may enter an audit only once.

    Only what `answers` say beyond `seen` counts.
    """
    places = tuple(Place(draw.start, draw.end, draw.options) for draw in record.draws)
    scores, clear = _read(record.original, places, tuple(answers))
    if seen:
        known = _read(record.original, places, tuple(seen)).scores
        scores = np.where(known >= _CLEAR, 0, np.maximum(scores - known, 0))
        clear = [each for each in clear if scores[each[:2]]]
    probabilities = np.zeros_like(scores)
    for row, draw in zip(probabilities, record.draws, strict=True):
        row[: len(draw.options)] = draw.probabilities
    drawn = [draw.drawn for draw in record.draws]

    weights = np.exp(_STRENGTHS[:, None, None] * scores)
    factors = weights[:, range(len(drawn)), drawn] / (weights * probabilities).sum(axis=2)
    if_held = np.log(factors).sum(axis=1)
    log_factors = np.logaddexp(np.log(_SHARES) + if_held, np.log1p(-_SHARES))

    hits = [(answer, span) for slot, option, answer, span in clear if option == drawn[slot]]
    expected = sum(float(probabilities[slot, option]) for slot, option, _, _ in clear)
    return Echo(log_factors, len(hits), len(clear), expected, hits)


@lru_cache(maxsize=64)
def _read(original: str, places: tuple[Place, ...], answers: tuple[Answer, ...]) -> _Reading:
    wordings = Wordings(original, places)
    scores = np.zeros((len(places), max(len(place.options) for place in places)))
    best: dict[tuple[int, int], tuple[int, Sighting]] = {}
    for number, answer in enumerate(answers):
        for slot, sightings in enumerate(wordings.sightings(answer)):
            for option, sighting in enumerate(sightings):
                if sighting and sighting.score > scores[slot, option]:
                    scores[slot, option] = sighting.score
                    best[slot, option] = number, sighting
    clear = []
    for slot, row in enumerate(scores):
        second, first = np.argsort(row)[-2:].tolist()
        if row[first] - row[second] >= _CLEAR:
            number, sighting = best[slot, first]
            clear.append((slot, first, number, sighting.span))
    return _Reading(scores, clear)


def score_canary(
    record: CanaryRecord, answers: Sequence[Answer], seen: Sequence[Answer] = ()
) -> Echo:
    """Each name is a uniform draw, and every name of the set that an answer gives is a guess."""
    known = {name for answer in seen for name, _ in _names(answer)}
    guesses = [
        (name, number, span)
        for number, answer in enumerate(answers)
        for name, span in _names(answer)
        if name not in known
    ]
    guessed = {name for name, _, _ in guesses}
    hits, trials = sum(name in guessed for name in record.names), len(record.names)
    log_factor = hits * math.log1p(_CANARY_STAKE * NAME_COUNT)
    log_factor -= trials * math.log1p(_CANARY_STAKE * len(guessed))
    spans = [(number, span) for name, number, span in guesses if name in record.names]
    expected = trials * len(guessed) / NAME_COUNT
    return Echo(np.where(_FOR_USE, log_factor, 0.0), hits, trials, expected, spans)


@lru_cache(maxsize=64)
def _names(answer: Answer) -> list[tuple[int, Span]]:
    return [
        (name, (term.start, term.end))
        for term in answer.terms
        if term.stem not in answer.asked
        # A possessive has lost its apostrophe.
        for name in names_in(term.word) | names_in(term.word.removesuffix("s"))
    ]


def no_factors() -> Logs:
    return np.zeros(len(_STRENGTHS))


def log_e_use(log_factors: Logs) -> float:
    """The natural log of the e-value for use of the text."""
    return log_mean_exp(log_factors[_FOR_USE])


def log_e_avoidance(log_factors: Logs) -> float:
    return log_mean_exp(log_factors[~_FOR_USE])


def log_mean_exp(logs: Logs | Sequence[float]) -> float:
    # Rounded so that no evidence at all gives exactly 0.
    return round(float(np.logaddexp.reduce(logs)) - math.log(len(logs)), 10)
