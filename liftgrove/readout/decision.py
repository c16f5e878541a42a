"""The decision, and every threshold behind it.

Where nothing has any effect, `ship` is wrong at most 2.5% of the time over all arms, and so is
`target`, which makes 5% together.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from liftgrove.inference.estimate import Estimate, critical_value
from liftgrove.inference.groups import significant
from liftgrove.inference.results import SIGNIFICANCE
from liftgrove.readout.results import Action, MetricResult, Power, Safety, Targeting, Verdict

POWER = 0.8


@dataclass(frozen=True)
class Decision:
    action: Action
    arm: str | None = None
    power: Power | None = None


def decide(
    metrics: Sequence[MetricResult], effect_varies: bool, targeting: Targeting | None, units: int
) -> Decision:
    """For a test that passed its health checks. `metrics[0]` is the primary metric."""
    primary, guardrails = metrics[0], [m for m in metrics if m.role == "guardrail"]

    def safeties(arm: str) -> set[Safety | None]:
        return {guardrail.of(arm).safety for guardrail in guardrails}

    best_first = sorted(primary.effects, key=lambda r: -primary.sign * (r.effect.estimate or 0))
    standing = [r for r in best_first if r.verdict != "worse" and "harmed" not in safeties(r.arm)]
    winners = [r.arm for r in standing if r.verdict == "better"]
    shippable = [arm for arm in winners if "unconfirmed" not in safeties(arm)]

    if effect_varies and targeting and _is_confirmed(targeting, has_rival=bool(shippable)):
        return Decision("target")
    if shippable:
        return Decision("ship", shippable[0])
    if not standing:
        return Decision("keep_control")
    if not winners:
        return Decision("inconclusive", power=_power(primary, standing[0].arm, units))
    doubtful = next(g for g in guardrails if g.of(winners[0]).safety == "unconfirmed")
    return Decision("inconclusive", power=_power(doubtful, winners[0], units))


def _is_confirmed(targeting: Targeting, has_rival: bool) -> bool:
    """The search compares a rule only with arms that it deems safe, and it is the more cautious."""
    policy = targeting.policy
    beats_best_arm = (policy.gain_over_best_arm.ci_low or 0) > 0
    is_safe = all(guardrail.safety == "intact" for guardrail in targeting.guardrails)
    return policy.targeting_is_better and is_safe and (beats_best_arm or not has_rival)


def verdict(effect: Estimate, sign: int, adjusted_p_value: float | None) -> Verdict:
    if effect.estimate is None or not significant(adjusted_p_value):
        return "unclear"
    return "better" if sign * effect.estimate > 0 else "worse"


def safety(change: Estimate, sign: int, max_drop: float | None, guardrails: int) -> Safety:
    """With a margin, safety must be shown. Without one nothing could show it, so it is enough
    that there is no sign of harm."""
    if change.estimate is None:
        return "unconfirmed"

    def bounds(one_tail: float) -> list[float]:
        return sorted(sign * end for end in change.interval(1 - 2 * one_tail))

    if bounds(SIGNIFICANCE / 2 / guardrails)[1] < -(max_drop or 0):
        return "harmed"
    if max_drop is None:
        return "intact" if bounds(SIGNIFICANCE / guardrails)[1] >= 0 else "unconfirmed"
    return "intact" if bounds(SIGNIFICANCE)[0] >= -max_drop else "unconfirmed"


def _power(metric: MetricResult, arm: str, units: int) -> Power | None:
    """Sized for the effect seen, but for no less than half of what this test could detect."""
    effect = metric.of(arm).guarded
    if effect.estimate is None or not effect.se or effect.degrees_of_freedom is None:
        return None
    both_tails = SIGNIFICANCE * (2 if metric.role == "guardrail" else 1 / len(metric.effects))
    levels = 1 - both_tails, 2 * POWER - 1
    detectable = effect.se * sum(critical_value(effect.degrees_of_freedom, at) for at in levels)
    sought = max(metric.sign * effect.estimate + (metric.max_drop or 0), detectable / 2)
    more_units = math.ceil(units * ((detectable / sought) ** 2 - 1))
    return Power(arm, metric.metric, detectable, sought, more_units)
