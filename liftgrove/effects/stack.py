"""Weights for several out-of-sample effect estimates, from their held-out R-loss.

Every subset of the estimates is a model, the empty one being "one effect for everyone". Within a
subset the weights have a normal prior that centres their sum on 1. The answer averages the subsets
by their evidence, so it is calibrated where there is signal and collapses where there is none.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import softmax

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.problem import Loss

PRIOR_SD = 0.4
PRIOR_OF_NO_VARIATION = 0.5


@dataclass(frozen=True)
class Stack:
    weights: Floats
    covariance: Floats


def fit_stack(estimates: Floats, loss: Loss, cluster: Ints | None) -> Stack:
    """`estimates` is (candidates, units)."""
    count = len(estimates)
    centred = estimates - (estimates @ loss.h / loss.h.sum())[:, None]
    gram, moment = (centred * loss.h) @ centred.T, centred @ loss.g
    fitted = loss.constant() + np.linalg.lstsq(gram, moment, rcond=1e-8)[0] @ centred
    errors = centred * (loss.g - loss.h * fitted)
    if cluster is not None:
        errors = np.array([np.bincount(cluster, line) for line in errors])
    noise = max(np.square(errors).sum() / max(np.trace(gram), 1e-300), 1e-12)
    gram, moment = gram / noise, moment / noise

    subsets = [list(s) for size in range(1, count + 1) for s in combinations(range(count), size)]
    log_weights = np.full(len(subsets) + 1, -np.inf)
    means, covariances = (
        np.zeros((len(subsets) + 1, count)),
        np.zeros((len(subsets) + 1, count, count)),
    )
    log_weights[-1] = np.log(PRIOR_OF_NO_VARIATION)
    for index, subset in enumerate(subsets):
        block, size = np.ix_(subset, subset), len(subset)
        prior_precision = size / PRIOR_SD**2
        pull = moment[subset] + prior_precision / size
        covariance = np.linalg.inv(gram[block] + prior_precision * np.eye(size))
        mean = covariance @ pull
        if (mean >= 0).all():
            means[index, subset], covariances[index][block] = mean, covariance
            volume = np.linalg.slogdet(covariance * prior_precision)[1]
            evidence = (pull @ mean - prior_precision / size + volume) / 2
            log_weights[index] = evidence + np.log((1 - PRIOR_OF_NO_VARIATION) / len(subsets))
    posterior = softmax(log_weights)
    weights = posterior @ means
    apart = means - weights
    return Stack(weights, np.tensordot(posterior, covariances, 1) + (apart.T * posterior) @ apart)
