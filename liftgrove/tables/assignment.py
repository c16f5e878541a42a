"""Each unit's chance of each arm, from the plan, the log or the shares that were observed."""

from dataclasses import dataclass

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.errors import InputError
from liftgrove.inference.health.design import sample_ratio_p
from liftgrove.inference.health.draws import Draws
from liftgrove.inference.health.phases import find_phases
from liftgrove.inference.health.results import ALPHA
from liftgrove.spec import Spec
from liftgrove.tables.arms import per_arm, propensity_columns
from liftgrove.tables.exposures import require_filled
from liftgrove.tables.labels import listed, name_key, quoted
from liftgrove.tables.table import Table

ROUNDING = 0.02  # how far above 1 logged chances may add up


@dataclass(frozen=True)
class Assignment:
    """`probability` has a zero for an arm that a unit's stratum or period lacks."""

    probability: Floats | None
    stratum: Ints | None = None


def planned_shares(spec: Spec, arms: tuple[str, ...]) -> dict[str, float] | None:
    if spec.allocation is None:
        return None
    plan = per_arm(spec.allocation, arms, "allocation")
    if any(name_key(name) == name_key(spec.treatment) for name in spec.where):
        plan = {arm: plan[arm] for arm in arms}  # the others were left out on purpose
    return {arm: share / sum(plan.values()) for arm, share in plan.items()}


def read_assignment(
    spec: Spec, units: Table, arms: tuple[str, ...], draws: Draws, time: Floats | None
) -> Assignment:
    if spec.assignment == "observational":
        return Assignment(None)
    stratum = None if spec.strata is None else units.labels(spec.strata).codes + 1
    if spec.propensity is not None:
        return Assignment(_logged(spec, units, arms), stratum)
    if stratum is None and time is None:
        return Assignment(np.tile(_overall_shares(spec, arms, draws), (len(units), 1)))

    cell = np.zeros(draws.count, np.int64) if stratum is None else stratum[draws.first]
    if time is not None:
        phase = find_phases(draws.earliest(time), draws.arm, len(arms), finely=stratum is None)
        cell = cell * (phase.max() + 1) + phase
    cell = np.unique(cell, return_inverse=True)[1]
    counts = np.bincount(cell * len(arms) + draws.arm, minlength=(cell.max() + 1) * len(arms))
    table = counts.reshape(-1, len(arms))
    cell = draws.spread(cell)
    return Assignment((table / table.sum(axis=1, keepdims=True))[cell], cell)


def _overall_shares(spec: Spec, arms: tuple[str, ...], draws: Draws) -> Floats:
    """The plan, unless the counts contradict it."""
    counts = np.bincount(draws.arm, minlength=len(arms))
    plan = planned_shares(spec, arms)
    if plan is None or sample_ratio_p(counts, plan) < ALPHA:
        return counts / counts.sum()
    shares = np.array([plan[arm] for arm in arms])
    return shares / shares.sum()


def _logged(spec: Spec, units: Table, arms: tuple[str, ...]) -> Floats:
    names = propensity_columns(spec, arms)
    columns = [units.numbers(name, "propensity") for name in names]
    for name, chance in zip(names, columns, strict=True):
        require_filled(units, np.isnan(chance), name, "propensity")
        if (outside := (chance < 0) | (chance > 1)).any():
            detail = (
                f"Column {quoted(name)} has {chance[outside][0]:g} in row "
                f"{units.row_number(outside.argmax()):,}, but a probability lies between 0 and 1."
            )
            raise InputError("bad_propensity", detail, "propensity")
    chances = np.column_stack(columns if len(columns) > 1 else [1 - columns[0], columns[0]])
    total = chances.sum(axis=1, keepdims=True)
    if (excess := total > 1 + ROUNDING).any():
        row = units.row_number(excess.argmax())
        detail = f"The columns {listed(names)} add up to more than 1 in row {row:,}."
        raise InputError("bad_propensity", detail, "propensity")
    return chances / np.where(total > 0, total, 1)
