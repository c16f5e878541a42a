"""The arms of an experiment: which is the control, and what share each was to get."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from liftgrove.errors import InputError
from liftgrove.spec import Spec
from liftgrove.tables.labels import fold, listed, quoted
from liftgrove.tables.limits import MAX_ARMS

Value = TypeVar("Value")

PLAIN_PAIRS = (("0", "1"), ("false", "true"))  # the control, then the treated arm


def order_arms(spec: Spec, levels: Sequence[str]) -> tuple[str, ...]:
    """The control first, then the other arms as given."""
    if len(levels) < 2:
        held = f"only {listed(levels)}" if levels else "no values"
        detail = (
            f"Column {quoted(spec.treatment)} holds {held}, and a comparison needs two arms. "
            "Add the other arm's rows."
        )
        raise InputError("one_arm", detail, "treatment")
    if len(levels) > MAX_ARMS:
        raise too_many_arms(spec)
    control = _find_control(spec, levels)
    return (control, *(level for level in levels if level != control))


def too_many_arms(spec: Spec) -> InputError:
    return InputError(
        "too_many_arms",
        f"Column {quoted(spec.treatment)} has more than {MAX_ARMS} different values. Name the "
        "column that holds each unit's arm, or pick the arms to compare with `where`.",
        "treatment",
    )


def _find_control(spec: Spec, levels: Sequence[str]) -> str:
    by_key = {fold(level): level for level in levels}
    if spec.control is not None:
        if fold(spec.control) in by_key:
            return by_key[fold(spec.control)]
        detail = f"No row is in the arm {quoted(spec.control)}. The arms are {listed(levels)}."
        raise InputError("unknown_control", detail, "control")
    for pair in PLAIN_PAIRS:
        if by_key.keys() == set(pair):
            return by_key[pair[0]]
    if "control" in by_key:
        return by_key["control"]
    detail = f"The labels {listed(levels)} do not say which arm is the control. Set `control`."
    raise InputError("control_not_stated", detail, "control")


def per_arm(given: Mapping[str, Value], arms: Sequence[str], field: str) -> dict[str, Value]:
    """A spec's values in the order of `arms`, followed by those for arms that have no rows."""
    by_key = {fold(label): (label, value) for label, value in given.items()}
    if len(by_key) < len(given):
        raise InputError("repeated_arm", f"`{field}` names an arm twice.", field)
    if absent := [arm for arm in arms if fold(arm) not in by_key]:
        detail = (
            f"`{field}` says nothing of {listed(absent)}. Add it, or leave it out with `where`."
        )
        raise InputError("unplanned_arm", detail, field)
    present = {arm: by_key.pop(fold(arm))[1] for arm in arms}
    return present | dict(by_key.values())


def propensity_columns(spec: Spec, arms: Sequence[str]) -> list[str]:
    """The column for the treated one of two arms, or one for each arm."""
    if isinstance(spec.propensity, dict):
        return list(per_arm(spec.propensity, arms, "propensity").values())[: len(arms)]
    if spec.propensity is None:
        return []
    if len(arms) > 2:
        detail = 'With more than two arms, give `propensity` as {"arm": "column"} for every arm.'
        raise InputError("propensity_per_arm", detail, "propensity")
    return [spec.propensity]
