"""The echo test: do answers agree with what was drawn more than with what was not?

For a draw with probabilities pi and scores f, exp f(drawn) / sum(pi exp f) has mean 1 if the
answers are independent of the draw. Products and weighted means of such factors have mean 1 too.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Draw

Logs = NDArray[np.float64]
Seen = tuple[int, Span]
"""A stretch of an answer, with that answer's index."""


class Side(NamedTuple):
    """Where the answers clearly favour some options of a slot."""

    slot: int
    options: tuple[int, ...]
    seen: tuple[Seen, ...]


class Reading(NamedTuple):
    """What answers say about a passage's slots. Whatever makes one is given no draw."""

    scores: Logs
    """Rows are slots and columns options, padded with zeros."""
    sides: list[Side]


class Echo(NamedTuple):
    """A reading, held against the draws."""

    bet: "Bet"
    log_factors: Logs
    """One for each of the bet's guesses. Those of different records add up."""
    hits: int
    trials: int
    expected: float
    spans: list[Seen]
    """Of the hits."""


class Bet:
    """Guesses at a target, fixed beforehand. An e-value is the weighted mean of their products.

    A guess is a strength that multiplies the scores, the share of passages that the target has,
    and a weight. Negative strengths measure avoidance, and are averaged apart. Weight that is left
    over stays out of the game, which bounds the loss where a target shows nothing of this kind.
    """

    def __init__(self, *guesses: tuple[float, float, float]) -> None:
        self.strengths, self.shares, self.weights = map(np.array, zip(*guesses, strict=True))
        if max(self.weights @ (self.strengths > 0), self.weights @ (self.strengths < 0)) > 1 + 1e-9:
            raise ValueError("a bet's weights may not sum to more than 1")

    def settle(self, reading: Reading, draws: Sequence[Draw]) -> Echo:
        """The factors of a passage's draws. Each draw may enter an audit only once."""
        probabilities = np.zeros_like(reading.scores)
        for row, draw in zip(probabilities, draws, strict=True):
            row[: len(draw.options)] = draw.probabilities
        drawn = [draw.drawn for draw in draws]
        weights = np.exp(self.strengths[:, None, None] * reading.scores)
        factors = weights[:, range(len(drawn)), drawn] / (weights * probabilities).sum(axis=2)
        if_held = np.log(factors).sum(axis=1)
        log_factors = np.logaddexp(np.log(self.shares) + if_held, np.log1p(-self.shares))

        hits = [side for side in reading.sides if drawn[side.slot] in side.options]
        expected = sum(probabilities[s.slot, list(s.options)].sum() for s in reading.sides)
        spans = [seen for side in hits for seen in side.seen]
        return Echo(self, log_factors, len(hits), len(reading.sides), float(expected), spans)

    def log_e(self, log_factors: Logs, *, avoidance: bool = False) -> float:
        """The natural log of the e-value for use of the text, or for avoidance of it."""
        side = self.strengths < 0 if avoidance else self.strengths > 0
        unused = 1 - self.weights[side].sum()
        logs = np.log(self.weights[side]) + log_factors[side]
        return rounded(np.logaddexp.reduce([*logs, np.log(unused)] if unused > 1e-12 else logs))


def log_mean_exp(logs: Logs | Sequence[float]) -> float:
    return rounded(np.logaddexp.reduce(logs) - np.log(len(logs)))


def rounded(log: float) -> float:
    """So that no evidence at all gives exactly 0."""
    return round(float(log), 10)
