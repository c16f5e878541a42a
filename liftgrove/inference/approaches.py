"""The five ways to grow a tree of effects that Athey and Imbens (2015) compare."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.experiment import Feature, Features
from liftgrove.trees.pruning import PrunedTree, pruned_tree
from liftgrove.trees.single import Criterion, Growth, Observations, transformed_outcome

Approach = Literal[
    "single_tree",
    "two_trees",
    "transformed_outcome_tree",
    "transformed_outcome_criterion",
    "causal_tree",
]
Fitted = Literal["effect", "outcome", "control_outcome", "treated_outcome"]

MAX_DEPTH = 10
MAX_LEAVES = 256


@dataclass(frozen=True)
class Training:
    """The outcome in `data` is centred: `level` is what was taken off it."""

    features: Features
    data: Observations
    level: float
    fold: Ints
    min_leaf: int


@dataclass(frozen=True)
class TreeModel:
    """`trees` are keyed by what their leaves estimate. `effects` predicts for any features."""

    trees: dict[Fitted, PrunedTree]
    effects: Callable[[Features], Floats]


def fit_approach(approach: Approach, training: Training) -> TreeModel:
    data = training.data
    if approach == "single_tree":
        return _single_tree(training)
    if approach == "two_trees":
        return _two_trees(training)
    if approach == "transformed_outcome_tree":
        transformed = data._replace(outcome=transformed_outcome(data), weight=data.size)
        tree = _regression_tree(
            training.features, transformed, training.fold, 2 * training.min_leaf
        )
    else:
        criterion = Criterion.CAUSAL if approach == "causal_tree" else Criterion.TRANSFORMED
        growth = Growth(criterion, (training.min_leaf, training.min_leaf), MAX_DEPTH)
        tree = pruned_tree(training.features, data, training.fold, growth, MAX_LEAVES)
    return TreeModel({"effect": tree}, tree.predict)


def _single_tree(training: Training) -> TreeModel:
    """The arm is one more feature, so the effect is zero wherever no split uses it."""
    name = "treated"
    while name in training.features.names:
        name += "_"

    def with_arm(features: Features, treated: Bools | bool) -> Features:
        column = np.broadcast_to(treated, features.values.shape[1])
        columns = (*features.columns, Feature(name, "boolean"))
        return Features(columns, np.vstack([features.values, column]))

    features = with_arm(training.features, training.data.treated)
    tree = _regression_tree(features, training.data, training.fold, training.min_leaf)

    def effects(features: Features) -> Floats:
        return tree.predict(with_arm(features, True)) - tree.predict(with_arm(features, False))

    return TreeModel({"outcome": tree}, effects)


def _two_trees(training: Training) -> TreeModel:
    def of_arm(members: Bools) -> PrunedTree:
        data = Observations._make(column[members] for column in training.data)
        features = training.features.take(members)
        return _regression_tree(features, data, training.fold[members], training.min_leaf)

    control, treated = of_arm(~training.data.treated), of_arm(training.data.treated)
    return TreeModel(
        {"control_outcome": control, "treated_outcome": treated},
        lambda features: treated.predict(features) - control.predict(features),
    )


def _regression_tree(features: Features, data: Observations, fold: Ints, least: int) -> PrunedTree:
    one_arm = data._replace(treated=np.zeros(len(fold), np.bool_))
    growth = Growth(Criterion.MEAN, (least, 0), MAX_DEPTH)
    return pruned_tree(features, one_arm, fold, growth, MAX_LEAVES)
