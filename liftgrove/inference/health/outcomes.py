"""Checks that there is enough data, and that a few values do not make the result."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import stdtr

from liftgrove.arrays import Floats, Ints
from liftgrove.experiment import Experiment, Metric
from liftgrove.inference.health.results import ALPHA, Check, Status, percent


@dataclass(frozen=True)
class Floor:
    fails: int
    warns: int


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
    judged = [_judge(metric, experiment.arm) for metric in experiment.metrics]
    figures = {m.name: found for m, (_, found) in zip(experiment.metrics, judged, strict=True)}
    for metric, (status, found) in zip(experiment.metrics, judged, strict=True):
        if status == "passed":
            continue
        fix = f'Give the metric as {{"column": "{metric.name}", "cap": 0.99}} to see both in full.'
        if metric.cap is not None or metric.kind == "ratio" or found["most_extreme"] < 0:
            fix = "Check those rows, and correct or remove any that are errors."
        message = (
            f"{found['units']} of the units hold {percent(found['variance_share'])} of the "
            f"variation in `{metric.name}`, the most extreme being {found['most_extreme']:,.6g}. "
            f"`{experiment.arms[found['arm']]}` differs from the control by "
            f"{found['difference']:.3g} per unit, or by {found['difference_capped']:.3g} with "
            f"them capped. {fix}"
        )
        found["arm"] = experiment.arms[found["arm"]]
        return result(status if metric.role == "primary" else "warning", message, figures=figures)
    return result("passed", "No handful of values carries a result.", figures=figures)


def _judge(metric: Metric, arm: Ints) -> tuple[Status, dict]:
    values = metric.values
    if metric.denominator is not None:
        values = values - metric.denominator * values.sum() / metric.denominator.sum()
    centre = np.median(values)
    distance = np.abs(values - centre)
    distance = distance[distance > 0]
    if len(distance) < HANDFUL + FEWEST_ORDINARY:
        return "passed", {}
    distance = np.partition(distance, range(-HANDFUL - 1, 0))
    largest, ordinary = distance[::-1][: HANDFUL + 1], distance[:-HANDFUL]
    held = np.cumsum(np.square(largest[:HANDFUL])) / np.square(distance).sum()
    if held[-1] <= NOTABLE:
        return "passed", {"units": HANDFUL, "variance_share": float(held[-1])}
    dominant = held[-1] > DOMINANT
    count = int(np.argmax(held > (DOMINANT if dominant else NOTABLE))) + 1
    failed = held[0] > ALONE or (dominant and _tail_p(largest[count - 1], ordinary) < ALPHA)
    capped = values.clip(centre - largest[count], centre + largest[count])
    raw_effects, capped_effects = _differences(values, arm), _differences(capped, arm)
    moved = int(np.abs(raw_effects - capped_effects)[1:].argmax()) + 1
    return "failed" if failed else "warning", {
        "units": count,
        "variance_share": float(held[count - 1]),
        "most_extreme": float(metric.values[np.abs(values - centre).argmax()]),
        "arm": moved,
        "difference": float(raw_effects[moved]),
        "difference_capped": float(capped_effects[moved]),
    }


def _tail_p(outlier: float, ordinary: Floats) -> float:
    """The chance of a maximum this large, if the other values' upper half is lognormal."""
    middle, upper = np.log(np.quantile(ordinary, [0.5, 0.9]))
    spread = max((upper - middle) / 1.2816, 0.1)
    score = (np.log(outlier) - middle) / spread
    return float(len(ordinary) * stdtr(len(ordinary) / 2, -score))


def _differences(values: Floats, arm: Ints) -> Floats:
    means = np.bincount(arm, values) / np.bincount(arm)
    return means - means[0]
