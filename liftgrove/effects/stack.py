"""Weights for several out-of-sample effect estimates, from their held-out R-loss.

Every subset of the estimates is a model, the empty one being "one effect for everyone". Within a
subset the weights have a normal prior that centres their sum on 1. The answer averages the subsets
by their evidence, so it is calibrated where there is signal and collapses where there is none.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.problem import Loss
from liftgrove.folds import cluster_sums
from liftgrove.threads import parallel_map, row_blocks


class Prior(NamedTuple):
    chance: float  # of being in the subset
    mass: float  # its expected weight there, relative to the others


# Estimates that shrink themselves are trusted more than those that carry their noise with them.
PRIORS = {
    "forest": Prior(0.5, 0.5),
    "smooth": Prior(0.85, 1),
    "relative": Prior(0.8, 2),
    "surface": Prior(0.5, 1),
    "boosted": Prior(0.1, 0.5),
    "segments": Prior(0.5, 1),
}
ODDS_OF_NO_VARIATION = 0.5
SD_OF_SUM = 0.3
SD_OF_SHARES = 0.55


@dataclass(frozen=True)
class Stack:
    """The posterior mean and covariance of the weights."""

    weights: Floats
    covariance: Floats


def fit_stack(names: list[str], estimates: Floats, loss: Loss, cluster: Ints | None) -> Stack:
    """`estimates` has one line per name."""
    gram, moment = _likelihood(estimates, loss, cluster)
    chance, mass = np.array([PRIORS[name] for name in names]).T
    subsets = np.array(list(product((False, True), repeat=len(names))))
    log_weights = np.log(np.where(subsets, chance, 1 - chance)).sum(axis=1)
    log_weights[0] = np.log(ODDS_OF_NO_VARIATION)
    means, covariances = np.zeros(subsets.shape), np.zeros((len(subsets), *gram.shape))
    for index, subset in enumerate(subsets[1:], 1):
        block = np.ix_(subset, subset)
        centre = mass[subset] / mass[subset].sum()
        along = np.outer(centre, centre)
        prior = np.linalg.inv(SD_OF_SUM**2 * along + SD_OF_SHARES**2 * (np.diag(centre) - along))
        pull = moment[subset] + prior @ centre
        covariance = np.linalg.inv(gram[block] + prior)
        mean = covariance @ pull
        means[index, subset], covariances[index][block] = mean, covariance
        volume = np.linalg.slogdet(covariance @ prior)[1]
        evidence = (pull @ mean - centre @ prior @ centre + volume) / 2
        log_weights[index] += evidence if (mean >= 0).all() else -np.inf
    posterior = softmax(log_weights)
    weights = posterior @ means
    apart = means - weights
    return Stack(weights, np.tensordot(posterior, covariances, 1) + (apart.T * posterior) @ apart)


def _likelihood(estimates: Floats, loss: Loss, cluster: Ints | None) -> tuple[Floats, Floats]:
    """The loss as a quadratic in the weights, in units of its sandwich noise."""
    means = (estimates @ loss.h / loss.h.sum())[:, None]
    blocks = row_blocks(len(loss.h), 65536)

    def sums(block: slice) -> Floats:
        centred = estimates[:, block] - means
        return centred @ np.vstack([centred * loss.h[block], loss.g[block]]).T

    total = np.sum(parallel_map(sums, blocks), axis=0)
    gram, moment = total[:, :-1], total[:, -1]
    slopes = np.linalg.lstsq(gram, moment, rcond=1e-8)[0]
    residual = loss.g - loss.h * (loss.constant() + slopes @ estimates - slopes @ means)
    squares = sum(
        np.square(cluster_sums((line - mean) * residual, cluster)).sum()
        for line, mean in zip(estimates, means, strict=True)
    )
    noise = max(squares / max(np.trace(gram), 1e-300), 1e-12)
    return gram / noise, moment / noise
