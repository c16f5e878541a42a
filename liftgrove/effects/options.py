"""What a caller may choose about a fit."""

from dataclasses import dataclass
from typing import Literal

Estimator = Literal["auto", "forest", "tree_average"]


@dataclass(frozen=True)
class ForestOptions:
    """Whatever is None is chosen from the data.

    `min_leaf` counts rows per arm among those that choose a tree's splits. `sample_fraction`
    is at most 0.5, because standard errors compare trees that share a half of the data.
    """

    trees: int | None = None
    min_leaf: int | None = None
    mtry: int | None = None
    sample_fraction: float | None = None


@dataclass(frozen=True)
class FitOptions:
    estimator: Estimator = "auto"
    forest: ForestOptions = ForestOptions()
    seed: int = 0
