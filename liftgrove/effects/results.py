"""What a fit yields. Effects have one column per treated arm, each against the control."""

from dataclasses import dataclass

from liftgrove.arrays import Bools, Floats
from liftgrove.effects.model import EffectModel
from liftgrove.effects.options import Estimator, ForestOptions
from liftgrove.experiment import Experiment


@dataclass(frozen=True)
class OutcomeFit:
    """Cross-fitted E[Y | X], and effects of shape (units, treated arms), for one column Y."""

    baseline: Floats
    effect: Floats


@dataclass(frozen=True)
class MetricFit:
    """One fit for each column that the metric has."""

    values: OutcomeFit
    denominator: OutcomeFit | None = None
    uncapped: OutcomeFit | None = None


@dataclass(frozen=True)
class Nuisance:
    """What scores are built from. `propensity` is (units, arms), known or cross-fitted."""

    propensity: Floats
    metrics: tuple[MetricFit, ...]


@dataclass(frozen=True)
class Chosen:
    """The settings used for one treated arm, and each component's weight in its effects."""

    arm: str
    estimator: Estimator
    forest: ForestOptions
    weights: dict[str, float]


@dataclass(frozen=True)
class Discovery:
    """A second fit, which sees the discovery half alone.

    `rows` marks that half and `nuisance` covers only those rows. `cate` covers every unit: out of
    sample within the half, and `model`'s prediction on the confirmation half.
    """

    rows: Bools
    nuisance: Nuisance
    model: EffectModel
    cate: Floats


@dataclass(frozen=True)
class Fit:
    """`cate` and `cate_se` are out of sample, for the primary metric, in its own sign.

    `importance` has one share per feature. They sum to 1, or are all 0 if no tree split.
    """

    experiment: Experiment
    seed: int
    nuisance: Nuisance
    model: EffectModel
    cate: Floats
    cate_se: Floats
    importance: Floats
    chosen: tuple[Chosen, ...]
    discovery: Discovery
