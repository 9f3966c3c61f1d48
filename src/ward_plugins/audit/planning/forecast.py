"""What a plan can be expected to detect, from rough rates seen with real models."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ward_plugins.audit.plan import Forecast
from ward_plugins.audit.planning.specs import QuestionSpec
from ward_plugins.core.names import NAME_COUNT
from ward_plugins.core.records import CanaryRecord, EditRecord

# The shares of a passage's richness that come back in a quotation and in a free answer.
_QUOTED, _RETOLD = 0.8, 0.15
# In nats: what averaging over alternatives costs.
_OVERHEAD = 1.6


def make_forecast(
    specs: Sequence[QuestionSpec], alpha: float, tests: int, log10_penalty: float
) -> Forecast:
    needed = math.log(tests / alpha) + log10_penalty * math.log(10) + _OVERHEAD
    retold = [_gain(spec, _RETOLD) for spec in specs]
    draws = [r.draws for spec in specs for r in spec.records if isinstance(r, EditRecord)]
    return Forecast(
        queries=len(specs),
        documents=len({spec.source.position for spec in specs}),
        draws=sum(map(len, draws)),
        queries_if_quoted=_queries((_gain(spec, _QUOTED) for spec in specs), needed),
        queries_if_retold=_queries(retold, needed),
        # Evidence grows with the square of the share, since the other answers are noise.
        smallest_share=math.sqrt(needed / sum(retold)) if sum(retold) >= needed else None,
    )


def _gain(spec: QuestionSpec, rate: float) -> float:
    canaries = [record for record in spec.records if isinstance(record, CanaryRecord)]
    if canaries:
        return sum(len(canary.names) for canary in canaries) * math.log(NAME_COUNT) / 2
    return rate * spec.expected_nats


def _queries(gains: Iterable[float], needed: float) -> int | None:
    totals = enumerate(accumulate(gains), start=1)
    return next((count for count, total in totals if total >= needed), None)
