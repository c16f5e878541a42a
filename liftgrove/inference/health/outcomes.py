"""Checks that there is enough data, and that a few values do not make the result."""

from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from scipy.special import stdtr

from liftgrove.arrays import Floats, Ints
from liftgrove.experiment import Experiment, Metric
from liftgrove.inference.health.results import ALPHA, Check, percent


@dataclass(frozen=True)
class Floor:
    fails: int
    warns: int


@dataclass(frozen=True)
class Outliers:
    """The differences are in means against the control, for the arm that capping moves most."""

    units: int
    variance_share: float
    most_extreme: float
    out_of_line: bool
    arm: str
    difference: float
    difference_capped: float


FLOORS = {
    "units in the smallest arm": Floor(10, 100),
    "clusters in the smallest arm": Floor(5, 20),
    "events": Floor(25, 100),
    "events expected in the smallest arm": Floor(5, 25),
}
HANDFUL = 5
DOMINANT = 0.8  # of the outcome's variance
NOTABLE = 0.5
ALONE = 0.98
FEWEST_ORDINARY = 15


def check_sample_size(experiment: Experiment) -> Check:
    arm, outcome = experiment.arm, experiment.metrics[0]
    units = np.bincount(arm)
    counts = {"units in the smallest arm": int(units.min())}
    if experiment.cluster is not None:
        clusters = [np.bincount(experiment.cluster[arm == each]) for each in range(len(units))]
        counts["clusters in the smallest arm"] = int(min(map(np.count_nonzero, clusters)))
    # An event is any departure from a value that most units share: a purchase, or a rare failure.
    events = int(
        np.count_nonzero(outcome.values != np.quantile(outcome.values, 0.5, method="lower"))
    )
    if 2 * events <= len(arm):
        counts["events"] = events
        counts["events expected in the smallest arm"] = int(events * units.min() / len(arm))
    threshold = "Fails below " + ", ".join(f"{f.fails} {what}" for what, f in FLOORS.items()) + "."
    figures = {what.replace(" ", "_"): count for what, count in counts.items()}
    result = partial(Check, "sample_size", threshold=threshold, figures=figures)
    if short := [f"{n} {what}" for what, n in counts.items() if n < FLOORS[what].fails]:
        return result(
            "failed",
            f"There is too little data on `{outcome.name}`: {' and '.join(short)}. Run the test "
            "for longer, or use an outcome that happens more often.",
        )
    if thin := [f"{n} {what}" for what, n in counts.items() if n < FLOORS[what].warns]:
        return result(
            "warning",
            f"With {' and '.join(thin)}, intervals are approximate and only large differences "
            "between segments can be found.",
        )
    return result("passed", "There are enough units and events.")


def check_outliers(experiment: Experiment) -> Check:
    """Only the primary metric can fail."""
    threshold = (
        f"Warns if {HANDFUL} units hold over {NOTABLE:.0%} of a metric's variance. Fails above "
        f"{DOMINANT:.0%} if they are out of line with the other values (p < {ALPHA})."
    )
    result = partial(Check, "outliers", threshold=threshold)
    found = [(metric, _find_outliers(metric, experiment)) for metric in experiment.metrics]
    notable = [(metric, outliers) for metric, outliers in found if outliers is not None]
    if not notable:
        return result("passed", "No handful of values carries a result.")
    metric, outliers = notable[0]
    fix = (
        f'Cap the metric, as in {{"column": "{metric.name}", "cap": 0.99}}, to get the capped '
        "result beside the uncapped one."
    )
    if metric.cap is not None or metric.kind == "ratio" or outliers.most_extreme < 0:
        fix = "Check those rows, and correct or remove any that are errors."
    holders = "One unit holds" if outliers.units == 1 else f"{outliers.units} units hold"
    message = (
        f"{holders} {percent(outliers.variance_share)} of the variation in `{metric.name}`, with "
        f"values out to {outliers.most_extreme:,.6g}. `{outliers.arm}` differs from the control by "
        f"{outliers.difference:.3g} per unit, or by {outliers.difference_capped:.3g} with that "
        f"capped. {fix}"
    )
    failed = outliers.out_of_line and metric.role == "primary"
    figures = {metric.name: asdict(outliers) for metric, outliers in notable}
    return result("failed" if failed else "warning", message, figures=figures)


def _find_outliers(metric: Metric, experiment: Experiment) -> Outliers | None:
    values, arm = metric.values, experiment.arm
    if metric.denominator is not None:
        values = values - metric.denominator * values.sum() / metric.denominator.sum()
    centre = np.median(values)
    distance = np.abs(values - centre)
    extreme, distance = distance.argmax(), distance[distance > 0]
    if len(distance) < HANDFUL + FEWEST_ORDINARY:
        return None
    distance = np.partition(distance, range(-HANDFUL - 1, 0))
    largest, ordinary = distance[::-1][: HANDFUL + 1], distance[:-HANDFUL]
    held = np.cumsum(np.square(largest[:HANDFUL] / largest[0]))
    held /= np.square(distance / largest[0]).sum()
    if held[-1] <= NOTABLE:
        return None
    dominant = held[-1] > DOMINANT
    count = int(np.argmax(held > (DOMINANT if dominant else NOTABLE))) + 1
    capped = values.clip(centre - largest[count], centre + largest[count])
    effects, capped_effects = _differences(values, arm), _differences(capped, arm)
    moved = int(np.abs(effects - capped_effects)[1:].argmax()) + 1
    implausible = dominant and _tail_p(largest[count - 1], ordinary) < ALPHA
    return Outliers(
        units=count,
        variance_share=float(held[count - 1]),
        most_extreme=float(metric.values[extreme]),
        out_of_line=bool(implausible or held[0] > ALONE),
        arm=experiment.arms[moved],
        difference=float(effects[moved]),
        difference_capped=float(capped_effects[moved]),
    )


def _tail_p(outlier: float, ordinary: Floats) -> float:
    """The chance of a maximum this large, if the other values' upper half is lognormal."""
    middle, upper = np.log(np.quantile(ordinary, [0.5, 0.9]))
    spread = max((upper - middle) / 1.2816, 0.1)
    score = (np.log(outlier) - middle) / spread
    return float(len(ordinary) * stdtr(len(ordinary) / 2, -score))


def _differences(values: Floats, arm: Ints) -> Floats:
    means = np.bincount(arm, values) / np.bincount(arm)
    return means - means[0]
