"""Checks on how units came to be in their arms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from liftgrove.arrays import Floats, Ints
from liftgrove.inference.health.association import ArmTests
from liftgrove.inference.health.draws import LEAST_EXPECTED_MIXING, Draws, first_members, mixing
from liftgrove.inference.health.results import ALPHA, Check, names, percent

TOLERATED_SHARE = 0.01  # of units that repeat unannounced, or that switch arms
FEWEST_GROUPS = 20
MOST_MIXING = 0.1  # of what chance would give


@dataclass(frozen=True)
class Repeats:
    """What a column of ids shows. `repeated` and `switched` count units."""

    column: str | None
    units: int
    repeated: int = 0
    switched: int = 0
    handling: Literal["merged", "clustered", "undeclared"] = "merged"
    timed: bool = False


def sample_ratio_p(counts: Ints, plan: Mapping[str, float]) -> float:
    """Pearson's test. `plan` has the arms of `counts` first, then those that have no units."""
    observed = np.pad(counts, (0, len(plan) - len(counts)))
    expected = observed.sum() * np.array(list(plan.values()))
    return float(chdtrc(len(plan) - 1, (np.square(observed - expected) / expected).sum()))


def check_sample_ratio(
    arms: Sequence[str], counts: Ints, plan: Mapping[str, float] | None, noun: str
) -> Check:
    result = partial(Check, "sample_ratio", threshold=f"Fails at p < {ALPHA}.")
    observed = dict.fromkeys(plan or (), 0) | dict(zip(arms, counts.tolist(), strict=True))
    shares = _shares({arm: count / counts.sum() for arm, count in observed.items()})
    if plan is None:
        message = f"No `allocation` was given, so the observed split is used: {shares}."
        return result("not_checked", message, figures={"counted": noun, "observed": observed})
    p_value = sample_ratio_p(counts, plan)
    figures = {"counted": noun, "observed": observed, "planned": dict(plan), "p_value": p_value}
    if p_value >= ALPHA:
        return result("passed", f"The split of {noun} matches the plan.", figures=figures)
    message = (
        f"The split of {noun} is {shares}, but the plan was {_shares(plan)}. Chance does not "
        "explain that: some were probably lost or added in one arm, which biases every result. "
        "Find the cause in assignment or logging. If the split was changed on purpose, leave "
        "`allocation` out and set `time`."
    )
    return result("failed", message, figures=figures)


def check_logged_chances(draws: Draws, probability: Floats, arms: Sequence[str]) -> Check:
    """The sample ratio check when every unit has its own chances."""
    result = partial(Check, "sample_ratio", threshold=f"Fails at p < {ALPHA}.")
    expected = dict(zip(arms, probability[draws.first].mean(axis=0).tolist(), strict=True))
    tests, counts = ArmTests(draws, probability), np.bincount(draws.arm)
    p_values = [tests.of_numbers(chance).p_value for chance in probability.T[1:]]
    p_value = min(1.0, len(arms) * min(*p_values, sample_ratio_p(counts, expected)))
    observed = dict(zip(arms, counts.tolist(), strict=True))
    figures = {"counted": draws.noun, "observed": observed, "planned": expected, "p_value": p_value}
    if p_value >= ALPHA:
        return result("passed", "The arms match the logged probabilities.", figures=figures)
    message = (
        "The arms that units got do not match the probabilities in `propensity`. One column must "
        "hold the chance of the treated arm, whichever arm the unit got. If it does, units were "
        "lost in assignment or logging."
    )
    return result("failed", message, figures=figures)


def share_one_arm(group: Ints, arm: Ints, probability: Floats | None) -> bool:
    """Whether many groups, in more than one arm, each got their arm as a whole."""
    repeated = np.bincount(group) > 1
    if np.count_nonzero(repeated) < FEWEST_GROUPS or repeated[group].mean() < 5 * TOLERATED_SHARE:
        return False
    mixed, by_chance = mixing(group, arm, probability)
    arms_with_groups = np.count_nonzero(np.bincount(arm[first_members(group)[repeated]]) > 2)
    rare = by_chance >= LEAST_EXPECTED_MIXING and mixed <= MOST_MIXING * by_chance
    return bool(rare and arms_with_groups > 1)


def check_repeated_units(repeats: Repeats, grouped_by: str | None) -> Check:
    """`grouped_by` says, in words, what undeclared groups share one arm."""
    threshold = (
        f"Fails if over {TOLERATED_SHARE:.0%} of units repeat without `aggregate` or `cluster`, "
        "or if undeclared groups of rows each share one arm."
    )
    figures = {"column": repeats.column, "units": repeats.units, "repeated": repeats.repeated}
    result = partial(Check, "repeated_units", threshold=threshold, figures=figures)
    if grouped_by is not None:
        return result(
            "failed",
            f"Rows with the same {grouped_by} are nearly always in the same arm, so whole groups "
            "were assigned, and counting each row would make chance look like an effect. Set "
            "`cluster` to the column that identifies the groups.",
        )
    if repeats.column is None:
        return result("not_checked", "No `unit` was given, and nothing suggests repeated units.")
    if not repeats.repeated:
        return result("passed", "Each unit has one row.")
    found = (
        f"{repeats.repeated:,} of {repeats.units:,} units in `{repeats.column}` have several rows"
    )
    if repeats.handling == "merged":
        return result("passed", f"{found}, which were combined into one each.")
    if repeats.handling == "clustered":
        return result("passed", f"{found}, which count together as part of one cluster.")
    if repeats.repeated <= TOLERATED_SHARE * repeats.units:
        return result("warning", f"{found}. Each one's rows count together as a cluster.")
    return result(
        "failed",
        f"{found}. For an effect per unit, set `unit` and give each metric an `aggregate`. "
        f"For an effect per row, set `cluster` to `{repeats.column}`.",
    )


def check_several_arms(repeats: Repeats) -> Check:
    threshold = f"Fails if over {TOLERATED_SHARE:.0%} of units are in more than one arm."
    figures = {"units": repeats.units, "in_several_arms": repeats.switched}
    result = partial(Check, "several_arms", threshold=threshold, figures=figures)
    if repeats.column is None:
        return result("not_checked", "No `unit` was given, so units cannot be followed.")
    if not repeats.switched:
        return result("passed", "No unit was seen in more than one arm.")
    share = repeats.switched / repeats.units
    if repeats.handling != "merged":
        handling = "Each of their rows keeps its own arm"
    elif repeats.timed:
        handling = "They count in the arm that they saw first, which dilutes the effect"
    else:
        handling = "Without `time` their first arm is unknown, so they were left out"
    message = (
        f"{repeats.switched:,} units ({percent(share)}) were seen in several arms. {handling}."
    )
    if share <= TOLERATED_SHARE:
        return result("warning", message)
    fix = "Check that `unit` is what was randomised, and that the file holds one experiment."
    return result("failed", f"{message} {fix}")


def check_attrition(arms: Sequence[str], exposed: Ints, blank: Ints) -> Check:
    rates = dict(zip(arms, (blank / exposed).tolist(), strict=True))
    result = partial(Check, "attrition", threshold=f"Fails at p < {ALPHA}.")
    if not blank.any():
        return result("passed", "No unit was left out for a blank outcome.")
    rate = blank.sum() / exposed.sum()
    statistic = (np.square(blank - rate * exposed) / (exposed * rate * (1 - rate))).sum()
    p_value = float(chdtrc(len(arms) - 1, statistic))
    figures = {"dropped_share": rates, "p_value": p_value}
    # Pearson's test is unreliable until each arm is expected to lose a few.
    if p_value >= ALPHA or (rate * exposed.min() < 5 and p_value > ALPHA**3):
        message = (
            f"{percent(rate)} of units were left out for a blank outcome, at a similar rate in "
            "each arm. The results describe the others only."
        )
        return result("warning" if rate > TOLERATED_SHARE else "passed", message, figures=figures)
    message = (
        f"Units were left out for a blank outcome at different rates ({_shares(rates)}), so those "
        'that remain are not comparable. If a blank means that nothing happened, use "blank": '
        '"zero".'
    )
    return result("failed", message, figures=figures)


RAMP_THRESHOLD = f"Fails if an undeclared date predicts the arm at p < {ALPHA}, over all dates."


def report_adjustment(arms: Sequence[str], probability: Floats, stratum: Ints) -> Check:
    """The check on allocation over time when `time` was declared and has been adjusted for."""
    periods = int(stratum.max()) + 1
    low, high = probability.min(axis=0).tolist(), probability.max(axis=0).tolist()
    figures = {
        "periods": periods,
        "lowest_share": dict(zip(arms, low, strict=True)),
        "highest_share": dict(zip(arms, high, strict=True)),
    }
    message = "The split between the arms did not change over time."
    if periods > 1:
        message = (
            f"Arms are compared within {periods:,} periods, in which the share of `{arms[1]}` ran "
            f"from {percent(low[1])} to {percent(high[1])}, so a changing split does not bias the "
            "results."
        )
    return Check("allocation_over_time", "passed", message, RAMP_THRESHOLD, figures)


def check_allocation_over_time(
    draws: Draws, probability: Floats, dates: Iterable[tuple[str, Floats]], doubtful: Sequence[str]
) -> Check:
    """`doubtful` names the dates that may well follow exposure, and so can only raise a warning."""
    result = partial(Check, "allocation_over_time", threshold=RAMP_THRESHOLD)
    tests = ArmTests(draws, probability)
    raw = {name: tests.of_numbers(time).p_value for name, time in dates}
    if not raw:
        return result("not_checked", "The data have no dates, so a changing split cannot be seen.")
    p_values = {name: min(1.0, p_value * len(raw)) for name, p_value in raw.items()}
    revealing = [name for name, p_value in p_values.items() if p_value < ALPHA]
    figures = {"p_values": p_values}
    if not revealing:
        return result("passed", f"The split is steady along {names(raw)}.", figures=figures)
    if decisive := [name for name in revealing if name not in doubtful]:
        message = (
            f"The split between the arms changes along {names(decisive)}, as in a ramp-up. Early "
            "and late units differ, which would pass for an effect. Set `time` to the time of "
            "exposure, so that arms are compared within periods."
        )
        return result("failed", message, figures=figures)
    message = (
        f"The split between the arms changes along {names(revealing)}. That is harmless if the "
        "treatment moves that date. If it marks when units entered, the results may be biased."
    )
    return result("warning", message, figures=figures)


def _shares(shares: Mapping[str, float]) -> str:
    return ", ".join(f"{percent(share)} `{arm}`" for arm, share in shares.items())
