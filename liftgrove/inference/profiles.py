"""Effects in groups of units: by predicted effect, and along a feature."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.conditions import Condition
from liftgrove.experiment import Feature, Features, take_groups
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.groups import effect_gap, varies
from liftgrove.inference.projection import NO_PREDICTED_VARIATION
from liftgrove.inference.results import GroupEffect, Quantiles, Trait
from liftgrove.inference.scores import Scores
from liftgrove.inference.terms import Term
from liftgrove.trees.bins import cut_points
from liftgrove.trees.ordered import readable_cuts

GROUPS = 5
SHOWN_LEVELS = 7
SHOWN_TRAITS = 10


def group_effect(
    label: str, scores: Scores, arm: int, predicted: Floats, rows: Ints
) -> GroupEffect:
    group = scores.take(rows)
    total = group.weight.sum()
    share, mean = total / scores.weight.sum(), group.weight @ predicted[rows] / total
    return GroupEffect(label, len(rows), float(share), float(mean), group.contrast(arm))


def by_quantile(
    scores: Scores,
    arm: int,
    predicted: Floats,
    features: Features,
    rows: Ints,
    terms: Sequence[Term],
) -> Quantiles:
    """`scores` and `predicted` cover `rows` of `features`. Ties stay in one group."""
    cuts = cut_points(predicted, GROUPS) if varies(predicted) else np.empty(0)
    group = np.searchsorted(cuts, predicted)
    present = np.flatnonzero(np.bincount(group))
    if len(present) < 2:
        return Quantiles((), Estimate.unavailable(NO_PREDICTED_VARIATION), ())
    reached = np.cumsum(np.bincount(group, scores.weight)[present]) / scores.weight.sum()
    labels = [f"{low:.0%} to {high:.0%}" for low, high in pairwise([0, *reached])]
    groups = tuple(
        group_effect(label, scores, arm, predicted, np.flatnonzero(group == number))
        for label, number in zip(labels, present, strict=True)
    )
    top, bottom = group == present[-1], group == present[0]
    profile = _profile(scores, top, bottom, features, rows, terms)
    return Quantiles(groups, effect_gap(scores, arm, top, bottom), profile)


def _profile(
    scores: Scores, top: Bools, bottom: Bools, features: Features, rows: Ints, terms: Sequence[Term]
) -> tuple[Trait, ...]:
    either = np.flatnonzero(top | bottom)
    in_top, weight, rows = top[either], scores.weight[either], rows[either]
    cluster = take_groups(scores.cluster, either)

    def means(term: Term) -> tuple[float, float, Floats]:
        """The term's mean where it is known in each group, and the influence on their gap."""
        values = features.values[term.position][rows]
        known = weight * ~np.isnan(values) if term.kind == "value" else weight
        column, found, influence = term.column(values), [], np.zeros(len(rows))
        for sign, share in ((1, known * in_top), (-1, known * ~in_top)):
            if not share.any():
                return math.nan, math.nan, influence
            share /= share.sum()
            found.append(float(share @ column))
            influence += sign * share * (column - found[-1])
        return found[0], found[1], influence

    traits = []
    for term in terms:
        high, low, influence = means(term)
        if math.isfinite(high - low):
            difference = from_influence(high - low, influence, cluster)
            traits.append(
                Trait(term.label, term.feature, high, low, difference, (high - low) / term.sd)
            )
    traits.sort(key=lambda trait: -abs(trait.standardised_difference))
    return tuple(traits[:SHOWN_TRAITS])


def along_feature(
    scores: Scores, arm: int, predicted: Floats, column: Feature, values: Floats
) -> tuple[GroupEffect, ...]:
    """The effect in each range or common level of a feature, and where it is missing."""
    groups = []
    for label, condition in _ranges(column, values):
        rows = np.flatnonzero(condition.test(column, values))
        if len(rows):
            groups.append(group_effect(label, scores, arm, predicted, rows))
    return tuple(groups)


def _ranges(column: Feature, values: Floats) -> list[tuple[str, Condition]]:
    name = column.name
    missing = ("missing", Condition(name, one_of=(), missing=True))
    if column.kind == "category":
        counts = np.bincount(values[values >= 0].astype(np.int64))
        shown = tuple(column.levels[i] for i in np.argsort(-counts, kind="stable")[:SHOWN_LEVELS])
        levels = [(level, Condition(name, one_of=(level,))) for level in shown]
        return [*levels, ("other levels", Condition(name, none_of=shown)), missing]
    if column.kind == "boolean":
        conditions = [Condition(name, one_of=(flag,)) for flag in (False, True)]
    else:
        edges = [None, *readable_cuts(values, GROUPS).tolist(), None]
        conditions = [Condition(name, above=low, at_most=high) for low, high in pairwise(edges)]
    return [*((part.words().removeprefix(f"{name} is "), part) for part in conditions), missing]
