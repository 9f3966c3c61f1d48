"""The green test. Each distinct window is green with probability gamma, independently, for any
text that does not depend on the key. So their count is exactly binomial."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

# How far a leak might lift the green share, as log odds ratios. Fixed before any audit.
_LIFTS = np.array([0.04, 0.08, 0.16, 0.32, 0.64, 1.28])
_UNDERFLOW = 1e-280


def z_score(green: ArrayLike, total: ArrayLike, gamma: float) -> NDArray[np.float64]:
    """0 where there are no windows."""
    count = np.asarray(total)
    spread = np.sqrt(gamma * (1 - gamma) * np.maximum(count, 1))
    return np.asarray((np.asarray(green) - gamma * count) / spread)


def log10_tail(green: ArrayLike, total: ArrayLike, gamma: float) -> NDArray[np.float64]:
    """log10 P(Binomial(total, gamma) >= green). A p-value only for a total fixed beforehand."""
    from scipy.special import betainc  # slow to import, and a scan leaves it to its workers

    k, n = np.broadcast_arrays(np.asarray(green, float), np.asarray(total, float))
    tail = np.where(k > 0, betainc(np.maximum(k, 1), n - k + 1, gamma), 1.0)
    logs = np.array(np.log10(np.maximum(tail, _UNDERFLOW)))
    for i in np.flatnonzero(tail <= _UNDERFLOW):
        logs.flat[i] = _log_far_tail(k.flat[i], n.flat[i], gamma) / math.log(10)
    return logs


def _log_far_tail(k: float, n: float, gamma: float) -> float:
    from scipy.special import gammaln, logsumexp

    # This far out, terms shrink so fast that those beyond a few standard deviations add nothing.
    counts = np.arange(k, min(n, k + 5 * math.sqrt(n) + 50) + 1)
    ways = gammaln(n + 1) - gammaln(counts + 1) - gammaln(n - counts + 1)
    return float(logsumexp(ways + counts * math.log(gamma) + (n - counts) * math.log1p(-gamma)))


def log_e_value(green: ArrayLike, total: ArrayLike, gamma: float) -> NDArray[np.float64]:
    """The natural log of a mean of likelihood ratios: an e-process, so it may be watched as
    windows arrive and stopped at any time."""
    from scipy.special import logsumexp

    k, n = np.asarray(green)[..., None], np.asarray(total)[..., None]
    log_ratios = k * _LIFTS - n * np.log1p(gamma * np.expm1(_LIFTS))
    return np.asarray(logsumexp(log_ratios, axis=-1) - math.log(len(_LIFTS)))
