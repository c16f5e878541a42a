"""Honest subgroups (Athey and Imbens 2016): a tree from one half, measured on the other."""

import math
from dataclasses import dataclass, replace

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.conditions import describe, never_missing
from liftgrove.effects.results import Fit
from liftgrove.experiment import Experiment, Features
from liftgrove.folds import assign_folds, cluster_sums, stream
from liftgrove.inference.averages import raw_scores
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.groups import bonferroni, effect_gap, significant, smallest
from liftgrove.inference.pair import Pair, pair_of
from liftgrove.inference.questions import feature_positions
from liftgrove.inference.results import ArmSubgroups, Subgroup, SubgroupNode, Subgroups
from liftgrove.inference.scores import Scores, metric_scores
from liftgrove.trees.pruning import FOLDS, PrunedTree, pruned_tree
from liftgrove.trees.single import Criterion, Growth, Observations

MIN_PER_ARM = 25
MIN_EVENTS_PER_ARM = 5
MIN_CLUSTERS_PER_ARM = 5
CLIPPED_OUTCOMES = 5
EXTRA_DEPTH = 1  # beyond that of a balanced tree with the most leaves allowed


@dataclass(frozen=True, slots=True)
class SubgroupOptions:
    """`features` limits what rules may use. Without `adjusted`, raw outcomes replace scores."""

    features: tuple[str, ...] | None = None
    max_leaves: int = 8
    min_share: float = 0.02
    adjusted: bool = True


@dataclass(frozen=True)
class _Halves:
    """`features` covers every unit, and `confirming` the rows that `confirmation` scores."""

    features: Features
    searched: Experiment
    discovery: Scores
    confirming: Ints
    confirmation: Scores


def honest_subgroups(fit: Fit, options: SubgroupOptions | None = None) -> Subgroups:
    options = options or SubgroupOptions()
    halves = _halves(fit, options)
    found = [
        _arm_subgroups(fit, halves, arm, options) for arm in range(1, len(fit.experiment.arms))
    ]
    tests = sum(distinct_tests(arm) for arm in found)

    def corrected(leaf: Subgroup) -> Subgroup:
        p_value = bonferroni(leaf.versus_rest.p_value, tests)
        return replace(leaf, adjusted_p_value=p_value, differs=significant(p_value))

    effects = tuple(replace(arm, leaves=tuple(map(corrected, arm.leaves))) for arm in found)
    p_value = smallest(leaf.adjusted_p_value for arm in effects for leaf in arm.leaves)
    return Subgroups(fit.experiment.metrics[0].name, significant(p_value), p_value, effects)


def distinct_tests(subgroups: ArmSubgroups) -> int:
    """Two leaves are each other's rest, and so share one test."""
    leaves = len(subgroups.leaves)
    return leaves if leaves > 2 else leaves - 1


def arm_p_value(subgroups: ArmSubgroups) -> float | None:
    """Whether any leaf of one arm differs, corrected for that arm's leaves alone."""
    least = smallest(leaf.versus_rest.p_value for leaf in subgroups.leaves)
    return bonferroni(least, distinct_tests(subgroups))


def _halves(fit: Fit, options: SubgroupOptions) -> _Halves:
    experiment, features = fit.experiment, fit.experiment.features
    if options.features is not None:
        kept = feature_positions(options.features, features.columns, "features")
        features = Features(tuple(features.columns[i] for i in kept), features.values[kept])
    searched = replace(experiment, features=features).take(np.flatnonzero(fit.discovery.rows))
    if options.adjusted:
        discovery = metric_scores(searched, fit.discovery.nuisance)
        everyone = metric_scores(experiment, fit.nuisance)
    else:
        discovery = raw_scores(searched, 0, fit.discovery.nuisance.propensity)
        everyone = raw_scores(experiment, 0, fit.nuisance.propensity)
    confirming = np.flatnonzero(~fit.discovery.rows)
    return _Halves(features, searched, discovery, confirming, everyone.take(confirming))


def _arm_subgroups(fit: Fit, halves: _Halves, arm: int, options: SubgroupOptions) -> ArmSubgroups:
    label, pair = fit.experiment.arms[arm], pair_of(halves.searched, fit.discovery.nuisance, arm)
    if not halves.features.columns:
        return _undivided(label, halves, arm, "There are no features to split on.")
    tree = _search(halves.searched, pair, options, fit.seed)
    if tree is None:
        return _undivided(label, halves, arm, "There are too few units or events to split.")
    if tree.is_leaf[0]:
        return _undivided(label, halves, arm, "No split held up in cross-validation.")
    tree, leaf_of = _measurable(tree, halves, arm)
    if tree.is_leaf[0]:
        return _undivided(label, halves, arm, "Too few units or clusters could confirm a split.")

    complete, searched_leaf_of = (
        never_missing(halves.features),
        tree.route(halves.searched.features),
    )
    confirmation = halves.confirmation

    def subgroup(leaf: int) -> Subgroup:
        members, conditions = leaf_of == leaf, tree.conditions(leaf)
        own = confirmation.take(np.flatnonzero(members))
        searched = halves.discovery.take(np.flatnonzero(searched_leaf_of == leaf))
        return Subgroup(
            rule=describe(conditions, complete),
            conditions=conditions,
            units=len(own.arm),
            share=float(own.weight.sum() / confirmation.weight.sum()),
            effect=own.contrast(arm),
            discovery_effect=searched.contrast(arm),
            versus_rest=effect_gap(confirmation, arm, members, ~members),
            adjusted_p_value=None,
            differs=False,
        )

    nodes, leaves = tree.nodes, tree.leaves
    drawn = tuple(
        SubgroupNode(
            parent=nodes.index(tree.tree.parent[node]) if node else None,
            branch=describe([tree.branch(node)] if node else [], complete),
            leaf=leaves.index(node) if node in leaves else None,
        )
        for node in nodes
    )
    return ArmSubgroups(label, tuple(map(subgroup, leaves)), drawn)


def _search(
    searched: Experiment, pair: Pair, options: SubgroupOptions, seed: int
) -> PrunedTree | None:
    """None if the data could not fill two leaves."""
    arm_rows = np.bincount(pair.treated, minlength=2)
    if arm_rows.min() < 2 * MIN_PER_ARM:
        return None
    if np.count_nonzero(pair.outcome != np.median(pair.outcome)) < 4 * MIN_EVENTS_PER_ARM:
        return None
    outcome = _search_outcome(pair, adjusted=options.adjusted)
    squares = outcome**2
    # An event of chance p gives a kurtosis of 1 / p, so this asks the same of any heavy tail.
    kurtosis = np.mean(np.square(squares / squares.mean())) if squares.any() else math.inf
    least = np.maximum(
        max(MIN_PER_ARM, MIN_EVENTS_PER_ARM * kurtosis), options.min_share * arm_rows
    )
    if (arm_rows < 2 * least).any():
        return None
    depth = math.ceil(math.log2(options.max_leaves)) + EXTRA_DEPTH
    growth = Growth(Criterion.HONEST, (math.ceil(least[0]), math.ceil(least[1])), depth)
    everyone = len(pair.rows) == searched.rows
    features = searched.features if everyone else searched.features.take(pair.rows)
    data = observations(pair, outcome)
    return pruned_tree(features, data, tree_folds(pair, seed), growth, options.max_leaves)


def observations(pair: Pair, outcome: Floats) -> Observations:
    """Weighted so that either arm stands for the units of both."""
    size = pair.weight / pair.weight.mean()
    chance = np.where(pair.treated, pair.propensity, 1 - pair.propensity)
    return Observations(outcome, pair.treated, size, size / chance)


def tree_folds(pair: Pair, seed: int) -> Ints:
    arm = pair.treated.astype(np.int64)
    return assign_folds(arm, pair.cluster, FOLDS, stream(seed, "tree folds"))


def _search_outcome(pair: Pair, *, adjusted: bool) -> Floats:
    """An outcome whose gap between arms, in any group, is its effect less the average effect.

    Adjusted, that gap is the doubly robust estimate. The few largest values are pulled in, so
    that they cannot dictate the tree; they count in full when it is measured.
    """
    outcome = pair.outcome.copy()
    if adjusted:
        outcome += (pair.treated - 0.5) * pair.effect - pair.expected
    weight = pair.inverse_weight
    arm_means = np.bincount(pair.treated, weight * outcome) / np.bincount(pair.treated, weight)
    outcome -= np.where(pair.treated, arm_means[1], arm_means[0])
    limit = np.partition(np.abs(outcome), -CLIPPED_OUTCOMES)[-CLIPPED_OUTCOMES]
    return outcome.clip(-limit, limit)


def _measurable(tree: PrunedTree, halves: _Halves, arm: int) -> tuple[PrunedTree, Ints]:
    """Undo splits that leave a leaf short of confirmation units. No outcome has a say in this."""
    scores = halves.confirmation
    arms = scores.arm == 0, scores.arm == arm

    def too_small(members: Bools) -> bool:
        counts = (np.count_nonzero(cluster_sums(members & own, scores.cluster)) for own in arms)
        return int(min(counts)) < MIN_CLUSTERS_PER_ARM

    while True:
        leaf_of = tree.route(halves.features, halves.confirming)
        short = [leaf for leaf in tree.leaves if leaf and too_small(leaf_of == leaf)]
        if not short:
            return tree, leaf_of
        tree = tree.collapse(int(tree.tree.parent[max(short)]))


def _undivided(label: str, halves: _Halves, arm: int, reason: str) -> ArmSubgroups:
    everyone = Subgroup(
        rule=describe(()),
        conditions=(),
        units=len(halves.confirming),
        share=1.0,
        effect=halves.confirmation.contrast(arm),
        discovery_effect=halves.discovery.contrast(arm),
        versus_rest=Estimate.unavailable("There is no other subgroup."),
        adjusted_p_value=None,
        differs=False,
    )
    return ArmSubgroups(label, (everyone,), (SubgroupNode(None, everyone.rule, 0),), reason)
