"""How far newly scored units are from those that a version was fitted to.

A profile holds coarse histograms of the main features and of the predicted effects. New units are
counted into the same bins, and compared by the population stability index.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.results import Fit
from liftgrove.experiment import UNSEEN_LEVEL, Feature
from liftgrove.trees.bins import cut_points

MOST_FEATURES = 30
PROFILED_UNITS = 4000
VALUE_BINS = 10
BINS = VALUE_BINS + 1  # the last is for missing values
LEAST_BIN_SHARE, LEAST_BIN_UNITS = 0.02, 20  # thinner bins make the index noisy
FEWEST_UNITS = 200


@dataclass(frozen=True)
class Scale:
    """Bins for a column: between the `cuts` of a number, or the common `levels` of a category."""

    name: str
    cuts: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()

    @classmethod
    def of(cls, column: Feature, values: Floats) -> Self:
        least = max(LEAST_BIN_SHARE * len(values), LEAST_BIN_UNITS)
        if column.kind != "category":
            return cls(column.name, cuts=_cuts(values, least))
        levels, counts = np.unique(values[values > UNSEEN_LEVEL], return_counts=True)
        common = np.argsort(-counts, kind="stable")[: VALUE_BINS - 1]
        common = common[counts[common] >= least]
        return cls(column.name, levels=tuple(levels[common].tolist()))

    def count(self, values: Floats) -> Ints:
        """Rare and unseen levels share the first bin."""
        bins = np.searchsorted(self.cuts, values)
        for place, level in enumerate(self.levels, 1):
            bins[values == level] = place
        bins[np.isnan(values)] = VALUE_BINS
        return np.bincount(bins, minlength=BINS)


@dataclass(frozen=True)
class Profile:
    """`scales` are the features at `positions`, then each treated arm's predicted effect.

    `training` is (scales, bins).
    """

    positions: tuple[int, ...]
    scales: tuple[Scale, ...]
    training: Ints

    def count(self, values: Floats, cate: Floats) -> Ints:
        """The histograms of some `Features.values` and of the effects predicted for them."""
        return _histograms(self.scales, [*values[list(self.positions)], *cate.T])

    def drift(self, counts: Ints) -> tuple[dict[str, float], dict[str, float]]:
        """The index for each feature and for each arm's effect, given enough units to tell."""
        if counts[0].sum() < FEWEST_UNITS:
            return {}, {}
        names = [scale.name for scale in self.scales]
        indices = list(zip(names, map(stability_index, self.training, counts), strict=True))
        return dict(indices[: len(self.positions)]), dict(indices[len(self.positions) :])


def profile_of(fit: Fit) -> Profile:
    features = fit.experiment.features
    sample = features.take(some_units(fit.experiment.rows, PROFILED_UNITS, fit.seed)).values
    # Not `fit.cate`: out-of-sample effects are noisier than served ones, and would look drifted.
    cate, _ = fit.model.predict(sample)
    positions = sorted(np.argsort(-fit.importance, kind="stable")[:MOST_FEATURES].tolist())
    columns = [features.columns[position] for position in positions]
    columns += [Feature(arm, "number") for arm in fit.model.arms[1:]]
    values = [*sample[positions], *cate.T]
    scales = tuple(map(Scale.of, columns, values))
    return Profile(tuple(positions), scales, _histograms(scales, values))


def some_units(units: int, most: int, seed: int | None = None) -> Ints:
    """The positions of a random sample."""
    return np.sort(np.random.default_rng(seed).choice(units, min(units, most), replace=False))


def stability_index(before: Ints, after: Ints) -> float:
    """Σ (p - q) ln(p / q) over the bins, less what sampling alone is expected to give."""
    used = before + after > 0
    pooled = (before + after)[used] / (before.sum() + after.sum())
    # One more unit on each side, spread as both are, keeps an empty bin's logarithm finite.
    old, new = ((counts[used] + pooled) / (counts.sum() + 1) for counts in (before, after))
    by_chance = (used.sum() - 1) * (1 / before.sum() + 1 / after.sum())
    return max(float((new - old) @ np.log(new / old) - by_chance), 0.0)


def _cuts(values: Floats, least: float) -> tuple[float, ...]:
    """About deciles, with at least so many values between one and the next."""
    kept: list[float] = []
    for cut in cut_points(values, VALUE_BINS).tolist():
        if not kept or np.count_nonzero((values > kept[-1]) & (values < cut)) >= least:
            kept.append(cut)
    return tuple(kept)


def _histograms(scales: tuple[Scale, ...], columns: list[Floats]) -> Ints:
    return np.array(list(map(Scale.count, scales, columns)))
