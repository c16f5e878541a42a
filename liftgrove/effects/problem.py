"""What every learner here is given: binned rows, and a weighted least-squares problem on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from liftgrove.arrays import Bins, Floats, Ints, Singles
from liftgrove.threads import parallel_map, row_blocks
from liftgrove.trees.binned import Binned, Binning, take_rows


class CrossFitted(Protocol):
    def by_fold(self, binned: Binned) -> Singles:
        """(folds, rows): what each fold's model predicts."""


class Loss(NamedTuple):
    """Minimise the sum of h·f(x)² - 2·g·f(x). Rows with h = 0 take no part.

    A regression has g = weight·y and h = weight. The R-loss for an effect has g = weight·y·v and
    h = weight·v², with y and v the centred outcome and treatment (Nie and Wager, 2021).
    """

    g: Floats
    h: Floats

    def constant(self) -> float:
        total = self.h.sum()
        return float(self.g.sum() / total) if total > 0 else 0.0

    def at(self, prediction: np.ndarray) -> float:
        return float(np.sum((self.h * prediction - 2 * self.g) * prediction))

    def noise(self, prediction: np.ndarray) -> float:
        """The weighted mean squared residual, g/h being the target."""
        used = self.h > 0
        squares = np.square(self.g - self.h * prediction)[used] / self.h[used]
        return float(squares.sum() / self.h.sum()) if used.any() else 0.0

    def times(self, factor: np.ndarray) -> "Loss":
        return Loss(self.g * factor, self.h * factor)


@dataclass(frozen=True)
class Units:
    """`fold` keeps clusters whole. `side` is a second such division, into two."""

    binning: Binning
    binned: Binned
    cluster: Ints | None
    fold: Ints
    folds: int
    side: Bins

    @cached_property
    def group(self) -> Ints:
        """What is drawn as a whole: the cluster, or else the row."""
        return np.arange(len(self.fold)) if self.cluster is None else self.cluster

    def outside(self, fold: int, loss: Loss) -> Loss:
        return loss.times(self.fold != fold)

    def by_fold(self, model: CrossFitted) -> Singles:
        by_fold = np.empty((self.folds, len(self.fold)), np.float32)

        def fill(block: slice) -> None:
            by_fold[:, block] = model.by_fold(take_rows(self.binned, block))

        parallel_map(fill, row_blocks(len(self.fold), 16384))
        return by_fold

    def own(self, by_fold: Singles) -> Floats:
        """From every fold's predictions, each row's from the fold that left it out."""
        return by_fold.take(self._own_cell).astype(np.float64)

    def out_of_fold(self, model: CrossFitted) -> Floats:
        return self.own(self.by_fold(model))

    @cached_property
    def _own_cell(self) -> Ints:
        return self.fold * len(self.fold) + np.arange(len(self.fold))
