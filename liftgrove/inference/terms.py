"""Features as the numeric columns of a regression."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from liftgrove.arrays import Floats
from liftgrove.conditions import Condition
from liftgrove.experiment import Feature, Features

MIN_LEVEL_ROWS = 10
MAX_LEVELS_PER_FEATURE = 20
LEVEL_BUDGET = 100  # shared among all categories, to bound the cost of a regression


@dataclass(frozen=True)
class Term:
    """A feature's value, a flag for one of its levels, or a flag for its being missing.

    `mean` and `sd` describe the term. A missing value counts as the mean.
    """

    position: int
    feature: str
    label: str
    kind: Literal["value", "level", "missing"]
    mean: float
    sd: float
    level: int = 0

    def column(self, values: Floats) -> Floats:
        """The term, from some of its feature's values."""
        if self.kind == "level":
            return (values == self.level).astype(np.float64)
        absent = np.isnan(values)
        if self.kind == "missing":
            return absent.astype(np.float64)
        return np.where(absent, self.mean, values) if absent.any() else values

    def standardised(self, values: Floats) -> Floats:
        return (self.column(values) - self.mean) / self.sd


def terms_of(features: Features, positions: Iterable[int] | None = None) -> list[Term]:
    """The terms that vary. A category's commonest level and its rare ones form the reference."""
    chosen = list(range(len(features.columns)) if positions is None else positions)
    categories = sum(features.columns[position].kind == "category" for position in chosen)
    levels = min(max(LEVEL_BUDGET // max(categories, 1), 2), MAX_LEVELS_PER_FEATURE)
    return [
        term
        for position in chosen
        for term in _terms(position, features.columns[position], features.values[position], levels)
        if 0 < term.sd < math.inf
    ]


def _terms(position: int, column: Feature, values: Floats, levels: int) -> list[Term]:
    name, absent = column.name, np.isnan(values)
    present = values[~absent] if absent.any() else values
    if len(present) == 0:
        return []

    def moments(count: int) -> tuple[float, float]:
        share = count / len(values)
        return share, math.sqrt(share * (1 - share))

    terms = []
    if column.kind == "category":
        counts = np.bincount(present[present >= 0].astype(np.int64))
        for code in np.argsort(-counts, kind="stable")[1 : levels + 1].tolist():
            if counts[code] >= MIN_LEVEL_ROWS:
                label = Condition(name, one_of=(column.levels[code],)).words()
                terms.append(Term(position, name, label, "level", *moments(counts[code]), code))
    elif present.min() < present.max():
        with np.errstate(over="ignore"):
            mean, sd = float(present.mean()), float(present.std())
        terms.append(Term(position, name, name, "value", mean, sd))
    label = Condition(name, one_of=(), missing=True).words()
    return [*terms, Term(position, name, label, "missing", *moments(len(values) - len(present)))]
