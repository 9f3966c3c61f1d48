"""The echo test, with its steering and restarts, run on fixed answers for many draws at once.

tests/benchmarks/test_echo_nulls.py shows that the results equal the auditor's.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ward_plugins.audit.kinds.base import Heard
from ward_plugins.audit.kinds.edit import read_passage
from ward_plugins.audit.planning.steering import promise, rounds
from ward_plugins.audit.scoring.totals import StyleRecord
from ward_plugins.audit.styles import STYLES
from ward_plugins.core.alignment import Answer
from ward_plugins.core.bets import Bet, Reading
from ward_plugins.core.echo import places_of
from ward_plugins.core.records import EditRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.owner.keys import Key

Points = Callable[[EditRecord, int], np.ndarray]
"""For a record and a slot, each audit's uniform number."""


class Step(NamedTuple):
    """One question. No two steps are about the same document."""

    records: Sequence[EditRecord]
    exchanges: dict[str, tuple[str, str]]
    """By style, the question and its answer."""


def keyed_draws(keys: Sequence[Key]) -> Points:
    secrets = [key.draw_key for key in keys]
    return lambda record, slot: np.array([uniform(each, record.id, slot) for each in secrets])


class _Product:
    """Log factors by channel, with a row for each guess and a column for each audit."""

    def __init__(self, audits: int) -> None:
        self._logs: dict[str, np.ndarray] = {}
        self.log_e: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(audits))

    def add(self, channel: str, bet: Bet, logs: np.ndarray) -> None:
        weights = bet.weights[bet.strengths > 0]
        self._logs[channel] = self._logs.get(channel, 0.0) + logs
        mean = weights @ np.exp(np.minimum(self._logs[channel], 600)) + (1 - weights.sum())
        self.log_e[channel] = np.log(mean).round(10)


def echo_audits(
    steps: Sequence[Step], points: Points, audits: int, restarts: Sequence[int] = ()
) -> np.ndarray:
    """Each audit's lowest log10 p. Every slot is drawn anew from its recorded probabilities."""
    names, zeros = list(STYLES), np.zeros(audits)
    asked, declined = np.zeros((2, len(names), audits))
    by_style, products, peak = [_Product(audits) for _ in names], [], zeros
    for positions in rounds(len(steps)):
        nats = [sum((np.maximum(log, 0) for log in p.log_e.values()), zeros) for p in by_style]
        pending = np.zeros_like(asked)
        choices = [_choose(steps[at], asked, declined, nats, pending) for at in positions]
        for position, choice in zip(positions, choices, strict=True):
            if position in (restarts or [0]):
                products.append(_Product(audits))
            step = steps[position]
            drawn = [_drawn(record, points) for record in step.records]
            for name, (question, text) in step.exchanges.items():
                style, chosen, sides = names.index(name), choice == names.index(name), 0
                for record, own in zip(step.records, drawn, strict=True):
                    direct = text if record is step.records[0] else None
                    heard = Heard(2, (Answer(question, text),), (), name, direct)
                    for channel, bet, reading in read_passage(
                        record.original, places_of(record), heard
                    ):
                        sides += len(reading.sides)
                        if reading.scores.any():
                            logs = _log_factors(bet, reading, record, own) * chosen
                            for product in (*products, by_style[style]):
                                product.add(channel, bet, logs)
                asked[style] += chosen
                declined[style] += chosen * (STYLES[name].probing and not sides)
            peak = np.maximum(peak, _log_e(products, zeros, monitor=bool(restarts)))
    return -peak / math.log(10)


def _choose(step: Step, asked, declined, nats, pending: np.ndarray) -> np.ndarray:
    probing = np.array([[style.probing] for style in STYLES.values()])
    records = list(map(StyleRecord, asked + pending, declined + pending * probing, nats))
    promises = np.array(
        [
            promise(style, record, records[0]) - (style.name not in step.exchanges) * 1e9
            for style, record in zip(STYLES.values(), records, strict=True)
        ]
    )
    choice = promises.argmax(axis=0) * (records[0].asked > 0)
    pending += (np.arange(len(records))[:, None] == choice) & (np.array(nats) == 0)
    return choice


def _drawn(record: EditRecord, points: Points) -> list[np.ndarray]:
    sums = (np.cumsum(draw.probabilities) for draw in record.draws)
    return [np.searchsorted(s, points(record, n) * s[-1], side="right") for n, s in enumerate(sums)]


def _log_factors(bet: Bet, reading: Reading, record: EditRecord, drawn) -> np.ndarray:
    strengths, shares = (each[bet.strengths > 0, None] for each in (bet.strengths, bet.shares))
    if_held = np.ones((len(strengths), len(drawn[0])))
    for slot in np.flatnonzero(reading.scores.any(axis=1)).tolist():
        chances = np.array(record.draws[slot].probabilities)
        weights = np.exp(strengths * reading.scores[slot, : len(chances)])
        if_held *= (weights / (weights @ chances)[:, None])[:, drawn[slot]]
    return np.log(shares * if_held + (1 - shares))


def _log_e(products: list[_Product], zeros: np.ndarray, *, monitor: bool) -> np.ndarray:
    logs = [sum(product.log_e.values(), zeros) for product in products]
    if not monitor:
        return logs[0]
    # A monitor gives half of its weight to canaries, of which there are none here.
    means = ((np.exp(log) + 1) / 2 / (k * (k + 1)) for k, log in enumerate(logs, start=1))
    return np.log(sum(means) + 1 / (len(logs) + 1))
