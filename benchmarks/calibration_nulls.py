"""One audit's fixed answers, scored under many keys at once. Each function returns log10 p.

What does not depend on the key is done once. tests/benchmarks/test_calibration.py shows that the
results equal the auditor's.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import log_ndtr

from ward_plugins.core import echo, green
from ward_plugins.core.alignment import Answer
from ward_plugins.core.colours import Blocks, Palette
from ward_plugins.core.names import NAME_COUNT
from ward_plugins.core.records import CanaryRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.keys import Key

_LN_10 = math.log(10)


def _stopping_early(log_e: np.ndarray) -> np.ndarray:
    """From e-values by key and answer: the lowest p that an audit could stop at."""
    return -log_e.max(axis=1, initial=0) / _LN_10


def green_audits(
    reader: WindowReader, questions: list[str], answers: list[str], keys: Sequence[Key]
) -> dict[str, np.ndarray]:
    windows, gamma = reader.read(answers), reader.scheme.gamma
    ids, first, copies = np.unique(windows.ids, return_index=True, return_counts=True)
    order = np.argsort(first)
    ids, answer, copies = ids[order], windows.text[first[order]], copies[order]
    counted = ~np.isin(ids, reader.read(questions).ids)
    ends = np.searchsorted(answer, range(len(answers)), side="right")
    totals, blocks = np.append(0, counted.cumsum())[ends], Blocks(ids)

    counts, with_repeats = np.empty((len(keys), len(answers)), int), np.empty(len(keys), int)
    for row, key in enumerate(keys):
        greens = np.flatnonzero(Palette(key.audit_key("default"), reader.scheme).green(blocks))
        counts[row] = np.searchsorted(greens[counted[greens]], ends)
        with_repeats[row] = copies[greens].sum()
    return {
        "fixed budget": green.log10_tail(counts[:, -1], totals[-1], gamma),
        "early stopping": _stopping_early(green.log_e_value(counts, totals, gamma)),
        "naive z": log_ndtr(-green.z_score(with_repeats, copies.sum(), gamma)) / _LN_10,
    }


def with_names(template: CanaryRecord, key: Key) -> CanaryRecord:
    count, secret = len(template.names), key.draw_key
    names = tuple(int(uniform(secret, template.id, at) * NAME_COUNT) for at in range(count))
    return template.model_copy(update={"names": names})


def canary_audits(
    exchanges: Sequence[tuple[Answer, CanaryRecord]], keys: Sequence[Key]
) -> np.ndarray:
    log_e = np.empty((len(keys), len(exchanges)))
    for row, key in zip(log_e, keys, strict=True):
        total = 0.0
        for at, (answer, template) in enumerate(exchanges):
            total += echo.score_canary(with_names(template, key), [answer]).log_factors[0]
            row[at] = total
    return _stopping_early(log_e)
