"""Robustness by partition (Athey and Imbens 2015).

A linear model is refitted on both sides of the best cut of each feature, and the two effects are
recombined. How far those estimates stray shows how much the model's form matters.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from liftgrove.arrays import Bins, Bools, Floats, Ints
from liftgrove.conditions import Condition
from liftgrove.experiment import Experiment, Feature
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.linear import (
    CAUSE,
    OUTCOME,
    Controls,
    LinearFit,
    fit_linear,
    regression_weights,
)
from liftgrove.inference.pair import Pair
from liftgrove.inference.regression import solve_normal
from liftgrove.inference.results import ArmRobustness, Partition, SkippedFeature, Target
from liftgrove.inference.side_fits import SideFits, add_bin_grams
from liftgrove.inference.terms import Term
from liftgrove.threads import parallel_map, thread_count
from liftgrove.trees.ordered import OrderedFeature, order_levels

MIN_PER_ARM = 10
EXACT_CELLS = 200_000  # rows x features, up to which every distinct value is a cut
BINS = 64
FREE_TERMS = 24
FEATURES_PER_PASS = 32


@dataclass(frozen=True)
class _Model:
    """The base model's data. The outcome is standardised: `scale` gives back its units."""

    controls: Controls
    treated: Bools
    outcome: Floats
    weight: Floats
    scale: float
    target: Target
    fit: LinearFit

    def side_rows(self) -> Iterator[tuple[slice, Floats]]:
        """Blocks of the side models' columns as (units, columns), times the root of the weight."""
        basis = _side_basis(self.fit)
        for block, columns in self.controls.blocks(self.treated, self.outcome):
            columns *= np.sqrt(self.weight[block])
            yield block, np.ascontiguousarray(columns.T) if basis is None else columns.T @ basis


@dataclass(frozen=True)
class _Groups:
    """One feature's values as ordered groups. `left_of(g)` is the test for groups up to g."""

    feature: str
    group: Bins | Ints
    left_of: Callable[[int], Condition]


def arm_robustness(
    experiment: Experiment,
    pair: Pair,
    label: str,
    terms: Sequence[Term],
    target: Target,
    exact_cells: int = EXACT_CELLS,
) -> ArmRobustness:
    controls = Controls(experiment.features, terms, pair.rows)
    if len(pair.rows) < 2 * (controls.width + 1):
        return ArmRobustness(label, reason="There are too few units for a model of every feature.")
    weight = regression_weights(experiment, pair, target)
    scale = float(pair.outcome.std()) or 1.0
    outcome = (pair.outcome - pair.outcome.mean()) / scale
    fit = fit_linear(controls, pair.treated.astype(np.float64), outcome, weight)
    if fit is None:
        return ArmRobustness(label, reason="The features determine the treatment.")
    model = _Model(controls, pair.treated, outcome, weight, scale, target, fit)

    exact = len(pair.rows) * len(experiment.features.columns) <= exact_cells
    found = _exact_partitions(model) if exact else _binned_partitions(model)
    partitions = sorted((p for p in found if isinstance(p, Partition)), key=lambda p: -abs(p.shift))
    base = _base_estimate(model, pair.cluster)
    answer = ArmRobustness(
        arm=label,
        estimate=fit.effect * scale,
        se=base.se,
        ci_low=base.ci_low,
        ci_high=base.ci_high,
        partitions=tuple(partitions),
        split_on_treatment=_split_on_treatment(model),
        skipped=tuple(skipped for skipped in found if isinstance(skipped, SkippedFeature)),
        exact=exact,
    )
    if not partitions:
        return replace(answer, reason="No feature can be split on.")
    sd = math.sqrt(np.mean([partition.shift**2 for partition in partitions]))
    return replace(answer, sd=sd, sd_over_se=sd / base.se if base.se else None)


def _base_estimate(model: _Model, cluster: Ints | None) -> Estimate:
    effect, influence = model.fit.effect * model.scale, model.fit.influence * model.scale
    if cluster is not None:
        return from_influence(effect, influence, cluster)
    spare = len(influence) - model.controls.width - 1
    return Estimate.of(effect, float(np.linalg.norm(influence)), spare)


def _side_basis(fit: LinearFit) -> Floats | None:
    """With many terms, the strongest keep their own slopes and the rest enter as two indices.

    Those are their parts in predicting the outcome and the treatment, so with no split the
    smaller model gives exactly the base estimate.
    """
    width = len(fit.gram)
    if width - 3 <= FREE_TERMS + 2:
        return None
    by_strength = 1 + np.argsort(-np.abs(fit.outcome_slopes[1:]), kind="stable")
    free, tied = np.sort(by_strength[:FREE_TERMS]), by_strength[FREE_TERMS:]
    indices = np.zeros((width, 2))
    indices[tied] = np.column_stack([fit.outcome_slopes, fit.cause_slopes])[tied]
    indices /= np.maximum(np.linalg.norm(indices, axis=0), np.finfo(float).tiny)
    identity = np.eye(width)
    return np.column_stack([identity[:, 0], identity[:, free], indices, identity[:, CAUSE:]])


def _exact_partitions(model: _Model) -> list[Partition | SkippedFeature]:
    rows = np.concatenate([block for _, block in model.side_rows()])

    def partition(position: int) -> Partition | SkippedFeature:
        groups = _groups(model, position, exact=True)
        order, sizes = np.argsort(groups.group), np.bincount(groups.group)
        return _best_partition(model, groups, SideFits.of_rows(rows, order, sizes[sizes > 0]))

    return parallel_map(partition, range(len(model.controls.features.columns)))


def _binned_partitions(model: _Model) -> list[Partition | SkippedFeature]:
    def partitions(positions: Ints) -> list[Partition | SkippedFeature]:
        features = [_groups(model, position, exact=False) for position in positions]
        width = min(len(model.fit.gram), FREE_TERMS + 5)
        grams = np.zeros((len(features), BINS + 1, width, width))
        for block, rows in model.side_rows():
            for groups, by_bin in zip(features, grams, strict=True):
                add_bin_grams(by_bin, rows, groups.group[block].astype(np.uint8))
        return [
            _best_partition(model, groups, SideFits.of_grams(by_bin[by_bin[:, 0, 0] > 0]))
            for groups, by_bin in zip(features, grams, strict=True)
        ]

    count = len(model.controls.features.columns)
    passes = min(max(thread_count(), math.ceil(count / FEATURES_PER_PASS)), count)
    batches = parallel_map(partitions, np.array_split(np.arange(count), passes))
    return [partition for batch in batches for partition in batch]


def _groups(model: _Model, position: int, *, exact: bool) -> _Groups:
    """Missing values come first, and so go left."""
    column: Feature = model.controls.features.columns[position]
    values = model.controls.features.values[position][model.controls.rows]
    missing = bool(np.isnan(values).any())
    if exact and column.kind == "number":
        distinct, group = np.unique(np.fmax(values, -np.inf), return_inverse=True)

        def left_of(last: int) -> Condition:
            if missing and last == 0:
                return Condition(column.name, one_of=(), missing=True)
            return Condition(column.name, at_most=float(distinct[last]), missing=missing)

        return _Groups(column.name, group, left_of)
    if column.kind == "category":
        # An order that reflected the effect would sort levels by their luck in assignment.
        untreated = model.outcome - model.fit.effect * model.treated
        ordered = order_levels(column, values, untreated, model.weight, BINS)
    else:
        ordered = OrderedFeature.of_numbers(column, values, BINS)
    return _Groups(column.name, ordered.encode(values), lambda g: ordered.split(g, missing)[0])


def _best_partition(model: _Model, groups: _Groups, fits: SideFits) -> Partition | SkippedFeature:
    cell = groups.group.astype(np.int64) * 2 + model.treated
    cells = 2 * (int(groups.group.max()) + 1)
    counts = np.bincount(cell, minlength=cells).reshape(-1, 2)
    occupied = np.flatnonzero(counts[:, 0] + counts[:, 1])
    if len(occupied) < 2:
        return SkippedFeature(groups.feature, "It does not vary.")
    left = np.cumsum(counts[occupied[:-1]], axis=0)
    fewest = np.minimum(left, counts.sum(axis=0) - left)
    valid = np.minimum(fewest[:, 0], fewest[:, 1]) >= MIN_PER_ARM
    valid &= ~np.isnan(fits.left + fits.right)
    if not valid.any():
        reason = f"No cut leaves {MIN_PER_ARM} units per arm and an estimable effect on each side."
        return SkippedFeature(groups.feature, reason)

    best = int(np.argmin(np.where(valid, fits.residual_squares, np.inf)))
    mass = model.weight * model.treated if model.target == "treated" else model.weight
    share = float(mass @ (groups.group <= occupied[best]) / mass.sum())
    sides = float(fits.left[best]) * model.scale, float(fits.right[best]) * model.scale
    estimate = share * sides[0] + (1 - share) * sides[1]
    condition = groups.left_of(int(occupied[best]))
    shift = estimate - model.fit.effect * model.scale
    return Partition(groups.feature, condition.words(), condition, share, *sides, estimate, shift)


def _split_on_treatment(model: _Model) -> float | None:
    """The mean gap between the predictions of a model fitted to each arm."""
    if min(model.treated.sum(), (~model.treated).sum()) < 2 * model.controls.width:
        return None
    everyone = model.fit.gram
    treated = model.controls.gram(model.weight * model.treated, model.treated, model.outcome)
    treated_slopes, control_slopes = (
        solve_normal(gram[:CAUSE, :CAUSE], gram[:CAUSE, OUTCOME])
        for gram in (treated, everyone - treated)
    )
    totals = (treated if model.target == "treated" else everyone)[0, :CAUSE]
    return float(totals @ (treated_slopes - control_slopes) / totals[0] * model.scale)
