"""The tree approaches, the forest and a regression, fitted on one half and judged on the other."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.conditions import Condition, describe, never_missing
from liftgrove.effects.results import Fit
from liftgrove.experiment import Features
from liftgrove.folds import stream
from liftgrove.inference.approaches import Approach, Fitted, Training, TreeModel, fit_approach
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.linear import OUTCOME, Controls
from liftgrove.inference.pair import Pair, pair_of
from liftgrove.inference.regression import solve_normal
from liftgrove.inference.subgroups import observations, tree_folds
from liftgrove.inference.terms import terms_of
from liftgrove.threads import row_blocks
from liftgrove.trees.single import SIZE, TREATED, transformed_outcome

Method = Approach | Literal["constant", "regression", "forest"]

MIN_LEAF = 25
LEAF_SHARE = 0.001  # the default smallest leaf, as a share of the smaller arm
MIN_PER_ARM = 10
MATCHED_UNITS = 10_000
TIE_BREAK = 1e-5  # in standard deviations, so that equal units do not all share one match


@dataclass(frozen=True, slots=True)
class TreeQuestion:
    """`min_leaf` counts units per arm, and by default grows with the data."""

    approaches: tuple[Approach, ...] = get_args(Approach)
    min_leaf: int | None = None


@dataclass(frozen=True)
class Leaf:
    """`value` comes from the units that chose the leaf, and so is not an honest estimate."""

    rule: str
    conditions: tuple[Condition, ...]
    share: float
    value: float


@dataclass(frozen=True)
class FittedTree:
    estimates: Fitted
    leaves: tuple[Leaf, ...]


@dataclass(frozen=True)
class MethodScore:
    """Held-out losses: smaller is better, and only differences between methods mean anything.

    `improvement` is how far `transformed_outcome` falls short of that of one effect for all.
    """

    method: Method
    transformed_outcome: float
    matching: float
    improvement: Estimate
    trees: tuple[FittedTree, ...]


@dataclass(frozen=True)
class ArmComparison:
    """`methods` has the smallest transformed-outcome loss first."""

    arm: str
    training_units: int
    held_out_units: int
    methods: tuple[MethodScore, ...]
    reason: str | None = None


@dataclass(frozen=True)
class TreeComparison:
    metric: str
    effects: tuple[ArmComparison, ...]


@dataclass(frozen=True)
class Contest:
    """Every method's effects on the `held_out` units."""

    training: Training
    held_out: Pair
    features: Features
    models: dict[Method, TreeModel]
    predictions: dict[Method, Floats]


def compare_trees(fit: Fit, question: TreeQuestion) -> TreeComparison:
    def compare(arm: int) -> ArmComparison:
        experiment = fit.experiment
        halves = np.bincount(experiment.arm * 2 + fit.discovery.rows, minlength=2 * arm + 2)
        counts = halves.reshape(-1, 2)[[0, arm]]
        held_out, training = counts.sum(axis=0).tolist()
        answer = ArmComparison(experiment.arms[arm], training, held_out, ())
        if not experiment.features.columns:
            return replace(answer, reason="There are no features to split on.")
        if counts.min() < MIN_PER_ARM:
            return replace(answer, reason=f"Each half needs {MIN_PER_ARM} units of each arm.")
        return replace(answer, methods=_scores(run_contest(fit, arm, question), fit.seed))

    effects = tuple(map(compare, range(1, len(fit.experiment.arms))))
    return TreeComparison(fit.experiment.metrics[0].name, effects)


def run_contest(fit: Fit, arm: int, question: TreeQuestion) -> Contest:
    searched = fit.experiment.take(np.flatnonzero(fit.discovery.rows))
    pair = pair_of(searched, fit.discovery.nuisance, arm)
    # The transformed outcome's noise grows with the outcome's level, which says nothing of effects.
    level = float(np.average(pair.outcome, weights=pair.weight))
    smaller_arm = np.bincount(pair.treated).min()
    training = Training(
        features=searched.features.take(pair.rows),
        data=observations(pair, pair.outcome - level),
        level=level,
        fold=tree_folds(pair, fit.seed),
        min_leaf=question.min_leaf or max(MIN_LEAF, math.ceil(LEAF_SHARE * smaller_arm)),
    )
    everyone = pair_of(fit.experiment, fit.nuisance, arm)
    held_out = everyone.take(np.flatnonzero(~fit.discovery.rows[everyone.rows]))
    features = fit.experiment.features.take(held_out.rows)
    models: dict[Method, TreeModel] = {a: fit_approach(a, training) for a in question.approaches}
    predictions = {method: model.effects(features) for method, model in models.items()}
    predictions["constant"] = _regression(training, features, interactions=False)
    predictions["regression"] = _regression(training, features, interactions=True)
    predictions["forest"] = fit.discovery.cate[held_out.rows, arm - 1]
    return Contest(training, held_out, features, models, predictions)


def _regression(training: Training, features: Features, *, interactions: bool) -> Floats:
    """The gap between the arms' own weighted regressions, on every term or on none."""
    data, terms = training.data, terms_of(training.features) if interactions else []
    controls = Controls(training.features, terms, np.arange(len(data.outcome)))

    def slopes(members: Bools) -> Floats:
        gram = controls.gram(data.weight * members, data.outcome)
        return solve_normal(gram[:OUTCOME, :OUTCOME], gram[:OUTCOME, OUTCOME])

    gap = slopes(data.treated) - slopes(~data.treated)
    new = Controls(features, terms, np.arange(features.values.shape[1]))
    return np.concatenate([gap @ columns for _, columns in new.blocks()])


def _scores(contest: Contest, seed: int) -> tuple[MethodScore, ...]:
    held_out, share = contest.held_out, contest.held_out.weight / contest.held_out.weight.sum()
    target = transformed_outcome(observations(held_out, held_out.outcome - contest.training.level))
    constant_loss = np.square(target - contest.predictions["constant"])
    matching_loss = _matching_loss(held_out, contest.features, seed)

    def score(method: Method, predicted: Floats) -> MethodScore:
        loss = np.square(target - predicted)
        saved = constant_loss - loss
        mean = share @ saved
        improvement = from_influence(mean, share * (saved - mean), held_out.cluster)
        model = contest.models.get(method)
        trees = _described(model, contest.training) if model else ()
        return MethodScore(
            method, float(share @ loss), matching_loss(predicted), improvement, trees
        )

    scores = (score(method, predicted) for method, predicted in contest.predictions.items())
    return tuple(sorted(scores, key=lambda score: score.transformed_outcome))


def _matching_loss(held_out: Pair, features: Features, seed: int) -> Callable[[Floats], float]:
    """Each unit and its nearest neighbour in the other arm give one noisy effect."""
    rng, arms = stream(seed, "matching"), (held_out.treated, ~held_out.treated)
    kept = min(1.0, MATCHED_UNITS / len(held_out.rows))
    drawn = [rng.permutation(np.flatnonzero(members)) for members in arms]
    rows = np.sort(np.concatenate([own[: math.ceil(kept * len(own))] for own in drawn]))
    controls = Controls(features, terms_of(features), rows)
    points = np.hstack([columns for _, columns in controls.blocks()]).T
    points += TIE_BREAK * rng.standard_normal(points.shape)
    match = rows[nearest_in_other_arm(points, held_out.treated[rows])]
    gap = np.where(held_out.treated[rows], 1, -1) * (
        held_out.outcome[rows] - held_out.outcome[match]
    )

    def loss(predicted: Floats) -> float:
        error = gap - (predicted[rows] + predicted[match]) / 2
        return float(np.average(error**2, weights=held_out.weight[rows]))

    return loss


def nearest_in_other_arm(points: Floats, treated: Bools) -> Ints:
    nearest = np.empty(len(points), np.int64)
    for members in (treated, ~treated):
        own, others = np.flatnonzero(members), np.flatnonzero(~members)
        candidates = points[others]
        half_norms = np.square(candidates).sum(axis=1) / 2
        for block in row_blocks(len(own), 256):
            closeness = points[own[block]] @ candidates.T - half_norms
            nearest[own[block]] = others[closeness.argmax(axis=1)]
    return nearest


def _described(model: TreeModel, training: Training) -> tuple[FittedTree, ...]:
    has_gaps = set(training.features.names) - never_missing(training.features)
    trees = []
    for fitted, tree in model.trees.items():
        size = tree.tree.moments[:, SIZE] + tree.tree.moments[:, TREATED + SIZE]
        values = tree.values + (0 if fitted == "effect" else training.level)
        complete = {ordered.column.name for ordered in tree.columns} - has_gaps
        paths = {leaf: tree.conditions(leaf) for leaf in tree.leaves}
        leaves = tuple(
            Leaf(describe(path, complete), path, float(size[leaf] / size[0]), float(values[leaf]))
            for leaf, path in paths.items()
        )
        trees.append(FittedTree(fitted, leaves))
    return tuple(trees)
