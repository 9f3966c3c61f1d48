"""What a plan can be expected to detect, from rough rates seen with real models."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.plan import Forecast
from ward_plugins.audit.spec import QuestionSpec

# The shares of a passage's entropy that come back in a quotation and in a free answer, and the
# share of its lists' entropy that survives rewording.
_QUOTED, _RETOLD, _REWORDED = 0.8, 0.15, 0.2
# In nats: what averaging over guesses costs.
_OVERHEAD = 2.0


def nats_needed(alpha: float, tests: int, log10_penalty: float) -> float:
    return math.log(tests / alpha) + log10_penalty * math.log(10) + _OVERHEAD


def make_forecast(
    specs: Sequence[QuestionSpec], alpha: float, tests: int, log10_penalty: float
) -> Forecast:
    needed = nats_needed(alpha, tests, log10_penalty)

    def gains(of_all: float, of_lists: float) -> list[float]:
        return [
            spec.expected_nats
            if any(kind_of(record).leads for record in spec.records)
            else of_all * spec.expected_nats + of_lists * spec.order_nats
            for spec in specs
        ]

    retold = gains(_RETOLD, _REWORDED)
    return Forecast(
        queries=len(specs),
        documents=len({spec.source.position for spec in specs}),
        draws=sum(len(record.slot_draws) for spec in specs for record in spec.records),
        queries_if_quoted=_queries(gains(_QUOTED, 0), needed),
        queries_if_retold=_queries(retold, needed),
        queries_if_reworded=_queries(gains(0, _REWORDED), needed),
        # Evidence grows with the square of the share, since the other answers are noise.
        smallest_share=math.sqrt(needed / sum(retold)) if sum(retold) >= needed else None,
        log10_penalty=log10_penalty,
    )


def _queries(gains: Iterable[float], needed: float) -> int | None:
    totals = enumerate(accumulate(gains), start=1)
    return next((count for count, total in totals if total >= needed), None)
