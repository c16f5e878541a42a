"""A policy's answer in a few plain sentences."""

import numpy as np

from liftgrove.inference.estimate import Estimate
from liftgrove.policy.results import GuardrailCheck, Policy


def summarise(policy: Policy, outcome: str) -> str:
    query = policy.query
    is_priced = query.value != 1 or any(query.arm_costs(policy.arms))
    measure = "net value" if is_priced else outcome
    sentences = [_whom(policy)]
    if policy.share_treated > 0:
        gain = _amount(policy.gain_over_control)
        sentences.append(f"The gain in {measure} per unit over {policy.arms[0]} is {gain}.")
    sentences.append(_verdict(policy))
    if not policy.within_budget:
        sentences.append("It is over the budget.")
    sentences += [_guardrail(check) for check in policy.guardrails]
    return " ".join(sentences)


def _whom(policy: Policy) -> str:
    given = {arm: share for arm, share in policy.share_by_arm.items() if share > 0}
    if len(given) == 1:
        (arm,) = given
        return f"Treat nobody: keep {arm}." if arm == policy.arms[0] else f"Give everyone {arm}."
    parts = [f"{arm} to {share:.1%}" for arm, share in given.items() if arm != policy.arms[0]]
    return f"Give {' and '.join(parts)} of units."


def _verdict(policy: Policy) -> str:
    if sum(share > 0 for share in policy.share_by_arm.values()) == 1:
        if policy.kind == "rule":
            return "This rule does no targeting."
        within = "" if policy.best_arm_is_allowed else "within the limits "
        return f"No targeting {within}was found to beat one arm for all."
    verdict = "beats" if policy.targeting_is_better else "is not shown to beat"
    claim = f"Targeting {verdict} one arm for all."
    rival, gain = f"{policy.best_arm} for everyone", policy.gain_over_best_arm
    if not policy.best_arm_is_allowed:
        claim = f"The limits rule out {rival}. Targeting {verdict} what they leave untargeted."
        rival, gain = "random targeting", policy.gain_over_random
    if not policy.targeting_is_better and (gain.ci_low or 0) > 0:
        claim += " Chance, or another way to give out the arms blindly, could explain its lead."
    return f"{claim} Its gain over {rival} is {_amount(gain)}."


def _guardrail(check: GuardrailCheck) -> str:
    if check.intact:
        return f"The guardrail on {check.metric} is intact."
    return (
        f"The guardrail on {check.metric} is not shown to be intact: "
        f"its change among the treated is {_amount(check.change)}."
    )


def _amount(estimate: Estimate) -> str:
    if estimate.estimate is None or estimate.ci_low is None or estimate.ci_high is None:
        return "unknown, for lack of data"
    value, low, high = (
        np.format_float_positional(number, 3, fractional=False, trim="-")
        for number in (estimate.estimate, estimate.ci_low, estimate.ci_high)
    )
    return f"{value} (95% interval {low} to {high})"
