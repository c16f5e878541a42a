"""Seeded divisions of units that keep clusters whole and arms in proportion."""

import zlib

import numpy as np
from numpy.random import Generator

from liftgrove.arrays import Ints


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
