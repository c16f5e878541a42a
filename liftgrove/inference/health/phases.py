"""Periods of an experiment within which the shares of the arms held steady."""

import numpy as np
from scipy.special import chdtrc, xlogy

from liftgrove.arrays import Floats, Ints

TIME_BINS = 1024
CHANGE_LEVEL = 0.01
INDEPENDENT_CUTS = 100  # neighbouring cuts test nearly the same thing
HALVINGS = 3
SMALLEST_ARM_IN_HALF = 50


def find_phases(time: Floats, arm: Ints, arms: int, *, finely: bool) -> Ints:
    """Each draw's phase, by binary segmentation on the likelihood of the arms.

    With `finely`, phases are also halved where no change shows: a ramp too gentle to detect
    still biases the effect, and comparing within shorter periods costs next to nothing.
    """
    edges = np.unique(np.quantile(time, np.linspace(0, 1, TIME_BINS + 1), method="lower"))
    slot = np.searchsorted(edges, time)
    counts = np.bincount(slot * arms + arm, minlength=len(edges) * arms).reshape(-1, arms)
    starts = np.zeros(len(edges), np.int64)
    pending = [(0, len(edges), HALVINGS if finely else 0)]
    while pending:
        low, high, halvings = pending.pop()
        cut = _change_point(counts[low:high])
        if cut is None and halvings:
            cut, halvings = _middle(counts[low:high]), halvings - 1
        if cut is not None:
            starts[low + cut] = 1
            pending += [(low, low + cut, halvings), (low + cut, high, halvings)]
    return np.cumsum(starts)[slot]


def _log_likelihood(counts: Ints) -> Floats:
    return xlogy(counts, counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1)


def _change_point(counts: Ints) -> int | None:
    total, before = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    if not len(before):
        return None
    gain = _log_likelihood(before) + _log_likelihood(total - before) - _log_likelihood(total)
    p_value = chdtrc(len(total) - 1, 2 * max(gain.max(), 0)) * min(len(gain), INDEPENDENT_CUTS)
    return int(gain.argmax()) + 1 if p_value < CHANGE_LEVEL else None


def _middle(counts: Ints) -> int | None:
    total, before = counts.sum(axis=0), counts.cumsum(axis=0)
    cut = int(np.abs(2 * before.sum(axis=1) - total.sum()).argmin())
    smallest = min(before[cut].min(), (total - before[cut]).min())
    return cut + 1 if smallest >= SMALLEST_ARM_IN_HALF else None
