"""Checks on the features: what they are, and whether they give the arm away."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.experiment import Features
from liftgrove.inference.health.association import ArmTests, Association
from liftgrove.inference.health.draws import Draws
from liftgrove.inference.health.results import ALPHA, Check, names, percent
from liftgrove.threads import parallel_map

UNLIKELY = 0.125  # a chance of an arm below this fraction of the arm's overall share
POOR_OVERLAP = 0.1  # the share of units with such a chance
NO_OVERLAP = 0.9
SHOWN_FEATURES = 10

BALANCE_THRESHOLD = f"Fails if features predict the arm at p < {ALPHA}, over all features."


def check_balance(features: Features, draws: Draws, probability: Floats | None) -> Check:
    result = partial(Check, "balance", threshold=BALANCE_THRESHOLD)
    if probability is None:
        message = "The data are observational, so the arms may differ, and features adjust for it."
        return result("not_checked", message)
    if not features.columns:
        return result("not_checked", "There are no features to compare between the arms.")
    tests = ArmTests(draws, probability)

    def associate(position: int) -> Association:
        test = (
            tests.of_levels if features.columns[position].kind == "category" else tests.of_numbers
        )
        return test(features.values[position])

    associations = parallel_map(associate, range(len(features.columns)))
    ranked = sorted(zip((each.p_value for each in associations), features.names, strict=True))
    corrected = {name: min(1.0, p_value * len(ranked)) for p_value, name in ranked}
    p_value = min(1.0, 2 * min(*corrected.values(), tests.jointly(associations)))
    figures = {"p_value": p_value, "features": dict(list(corrected.items())[:SHOWN_FEATURES])}
    if p_value >= ALPHA:
        return result("passed", "The arms are alike in every feature.", figures=figures)
    culprits = [name for name, each in corrected.items() if each < ALPHA]
    lead = names(culprits) if culprits else f"the features, led by {names(list(corrected)[:3])}"
    message = (
        f"A unit's arm can be predicted from {lead}, which randomisation should rule out. If "
        "such a feature was measured after exposure or copies the treatment, drop it from "
        '`features`. If the arms were not assigned at random, set "assignment": "observational".'
    )
    return result("failed", message, figures=figures)


def check_overlap(
    arms: Sequence[str], arm: Ints, propensity: Floats, *, known: bool, uncompared: float
) -> Check:
    """`uncompared` is the share of units already dropped for having no chance of some arm."""
    shares = np.bincount(arm) / len(arm)
    lopsided = (propensity < UNLIKELY * shares).any(axis=1)
    by_arm = np.bincount(arm, lopsided) / np.bincount(arm)
    inverse = 1 / np.maximum(propensity[np.arange(len(arm)), arm], 1e-12)
    effective = np.square(np.bincount(arm, inverse)) / np.bincount(arm, np.square(inverse))
    figures = {
        "share_without_overlap": float(lopsided.mean()),
        "share_without_overlap_by_arm": dict(zip(arms, by_arm.tolist(), strict=True)),
        "effective_units": dict(zip(arms, effective.round().tolist(), strict=True)),
        "share_dropped": uncompared,
    }
    threshold = (
        f"A unit lacks overlap if its chance of an arm is under {UNLIKELY:g} of that arm's share. "
        f"Warns above {POOR_OVERLAP:.0%} of an arm, and fails above {NO_OVERLAP:.0%} of every arm."
    )
    result = partial(Check, "overlap", threshold=threshold, figures=figures)
    if by_arm.min() > NO_OVERLAP and not known:
        return result(
            "failed",
            "The features all but determine each unit's arm, so there are no similar units to "
            "compare. Drop any feature that copies the treatment or was measured after it.",
        )
    if uncompared > POOR_OVERLAP:
        return result(
            "failed" if uncompared > NO_OVERLAP else "warning",
            f"{percent(uncompared)} of units were left out, because their stratum or period gave "
            "them no chance of some arm. The results describe the others only.",
        )
    if by_arm.max() <= POOR_OVERLAP:
        return result("passed", "Nearly every unit had a fair chance of each arm.")
    message = (
        f"Overlap is poor: {percent(lopsided.mean())} of units had almost no chance of some arm"
    )
    if known:
        return result("warning", f"{message}, which makes the results less precise.")
    return result(
        "warning",
        f"{message}, so the effect on everyone rests on extrapolation. Read the effect on the "
        "treated or on the overlap instead.",
    )


def check_id_features(suspects: Mapping[str, str]) -> Check:
    """`suspects` says what each unfit feature is."""
    threshold = "Fails if a feature is an id, nearly unique text, a date or a timestamp."
    result = partial(
        Check, "id_features", threshold=threshold, figures={"features": dict(suspects)}
    )
    if not suspects:
        return result("passed", "No feature is an id or a raw timestamp.")
    found = "; ".join(
        f"`{name}` is {what}" for name, what in list(suspects.items())[:SHOWN_FEATURES]
    )
    return result(
        "failed",
        f"{found}. A rule on such a feature cannot apply to future units. Drop it from "
        "`features`, or replace a date with an age, such as days since sign-up.",
    )
