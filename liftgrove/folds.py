"""Units in clusters: seeded divisions that keep them whole, and sums over them."""

import zlib

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Floats, Ints


def stream(seed: int, purpose: str) -> Generator:
    """Random numbers of its own for each purpose, so that one step never shifts another's."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def assign_folds(arm: Ints, cluster: Ints | None, folds: int, rng: Generator) -> Ints:
    """Each unit's fold. The result does not depend on how the arms are numbered."""
    if cluster is not None:
        cluster_arm = np.zeros(cluster.max() + 1, np.int64)
        cluster_arm[cluster] = arm
        return assign_folds(cluster_arm, None, folds, rng)[cluster]
    shuffled = rng.permutation(len(arm))
    shuffled_arm = arm[shuffled]
    arms_in_order_met = sorted(
        np.flatnonzero(np.bincount(arm)), key=lambda label: int(np.argmax(shuffled_arm == label))
    )
    dealt = np.concatenate([shuffled[shuffled_arm == label] for label in arms_in_order_met])
    fold = np.empty(len(arm), np.int64)
    fold[dealt] = np.arange(len(arm)) % folds
    return fold


def cluster_sums(terms: Floats, cluster: Ints | None) -> Floats:
    """Sums over each cluster of a vector, or of each column of a matrix."""
    if cluster is None:
        return terms
    if terms.ndim == 1:
        return np.bincount(cluster, terms).astype(np.float64)
    return np.column_stack([np.bincount(cluster, column) for column in terms.T])
