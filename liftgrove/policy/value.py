"""What an assignment of arms is worth, measured on the confirmation half."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from liftgrove.arrays import Floats, Ints
from liftgrove.inference.estimate import Estimate, from_influence
from liftgrove.inference.scores import Actions, Half
from liftgrove.policy.ranking import Ladder
from liftgrove.policy.results import CurvePoint, GainCurve, GuardrailCheck
from liftgrove.policy.stakes import Guard, Stakes, under

CURVE_POINTS = 20
ONE_SIDED_95 = 0.90  # the two-sided level whose ends are one-sided 95% bounds


@dataclass(frozen=True)
class Mean:
    """An average, with each unit's share of its error."""

    value: float
    influence: Floats

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.influence - other.influence)

    def __rmul__(self, factor: float) -> "Mean":
        return Mean(factor * self.value, factor * self.influence)


@dataclass(frozen=True)
class Valuation:
    """An assignment's effect on the outcome, its net value and the resource that it uses."""

    actions: Actions
    outcome: Mean
    net: Mean
    usage: Mean


@dataclass(frozen=True)
class Valuer:
    """`arm_gains`, from the discovery half, choose the arms that random targeting gives out."""

    half: Half
    stakes: Stakes
    arm_gains: Floats

    def value(self, actions: Actions) -> Valuation:
        outcome = Mean(*self.half.scores[0].mean(actions))
        cost = self._mean(under(self.stakes.cost, actions))
        usage = self._mean(under(self.stakes.usage, actions))
        return Valuation(actions, outcome, self.stakes.worth * outcome - cost, usage)

    @cached_property
    def arms(self) -> list[Valuation]:
        return [self.value(arm) for arm in range(len(self.arm_gains))]

    def gain_over_arm(self, policy: Valuation, arm: int) -> Estimate:
        change = self.half.scores[0].contrast(policy.actions, arm)
        if change.estimate is None:
            return change
        return self._estimate(policy.net - self.arms[arm].net)

    def gain_over_random(self, policy: Valuation) -> tuple[Estimate, Floats]:
        """Against the best random mix of arms that uses as much, and each arm's share in it."""
        shares = np.zeros(len(self.arms))
        for low_arm, high_arm in pairwise(self._random_ladder):
            low, high = self.arms[low_arm], self.arms[high_arm]
            if low.usage.value < policy.usage.value < high.usage.value * (1 - 1e-12):
                span, rise = high.usage - low.usage, high.net - low.net
                share = (policy.usage.value - low.usage.value) / span.value
                # The share is itself estimated, which moves the baseline along its slope.
                drift = rise.value / span.value * (policy.usage - low.usage - share * span)
                shares[[low_arm, high_arm]] = 1 - share, share
                gain = policy.net - low.net - share * rise - drift
                return self._if_observed(policy, self._estimate(gain), shares), shares
        nearest = min(
            self._random_ladder, key=lambda a: abs(self.arms[a].usage.value - policy.usage.value)
        )
        shares[nearest] = 1
        return self.gain_over_arm(policy, nearest), shares

    def gain_over_shuffled(self, policy: Valuation) -> Estimate:
        """Against the same shares of the arms, given out at random.

        A segment that happens to lack its controls' rare large outcomes shows both a high gain and
        a small error. So the error is at least the spread that shuffling itself would give.
        """
        everyone = np.ones(len(self._weight))
        given = [(self._mean(everyone * (policy.actions == a.actions)), a.net) for a in self.arms]
        gain, mixed = policy.net, sum(share.value * net.influence for share, net in given)
        shuffled_variance = 0.0
        for share, net in given:
            influence = share.value * net.influence + net.value * share.influence
            gain -= Mean(share.value * net.value, influence)
            shuffled_variance += share.value * np.square(net.influence - mixed).sum()
        estimate = self._estimate(gain)
        return _widened(estimate, max(shuffled_variance - (estimate.se or 0) ** 2, 0))

    def check(self, guard: Guard, actions: Ints) -> GuardrailCheck:
        metric, max_drop = guard.guardrail.metric, guard.guardrail.max_drop
        treated = np.flatnonzero(actions)
        if len(treated) == 0:
            untouched = Estimate.unavailable("Nobody is treated.")
            return GuardrailCheck(metric, max_drop, untouched, None, intact=True)
        scores, actions = self.half.scores[guard.metric].take(treated), actions[treated]
        change = scores.contrast(actions)
        if change.estimate is None:
            return GuardrailCheck(metric, max_drop, change, None, intact=False)
        if self.half.experiment.metrics[guard.metric].kind == "binary":
            # Two more events in each arm, or a segment that saw none would seem certain to be safe.
            compared = (np.count_nonzero(scores.arm == arm) for arm in (0, actions))
            change = _widened(change, sum(2 / units**2 for units in compared))
        bound = change.interval(ONE_SIDED_95)[0 if guard.sign > 0 else 1]
        return GuardrailCheck(metric, max_drop, change, bound, guard.sign * bound >= -max_drop)

    def curve(self, ladder: Ladder) -> GainCurve:
        """Ordered by predicted effects, measured by scores."""
        shares = np.arange(CURVE_POINTS + 1) / CURVE_POINTS
        points = []
        for price in np.unique(ladder.prices(self._weight, shares, of_everything=True))[::-1]:
            policy = self.value(actions := ladder.actions(price))
            points.append(
                CurvePoint(
                    share_treated=float(np.average(actions > 0, weights=self._weight)),
                    spend=self.stakes.average(self.stakes.cost, actions),
                    gain=self.gain_over_arm(policy, 0),
                    gain_over_random=self.gain_over_random(policy)[0],
                )
            )
        return GainCurve(self.stakes.resource, tuple(points))

    @cached_property
    def _weight(self) -> Floats:
        return self.stakes.weight / self.stakes.weight.sum()

    @cached_property
    def _random_ladder(self) -> list[int]:
        usage = np.array([[arm.usage.value] for arm in self.arms[1:]])
        ladder = Ladder.of(self.arm_gains[1:, None], usage)
        return list(dict.fromkeys([*ladder.start.tolist(), *ladder.arm[:, 0].tolist()]))

    def _mean(self, values: Floats) -> Mean:
        mean = float(np.einsum("i,i", self._weight, values))
        return Mean(mean, self._weight * (values - mean))

    def _estimate(self, mean: Mean) -> Estimate:
        return from_influence(mean.value, mean.influence, self.half.experiment.cluster)

    def _if_observed(self, policy: Valuation, gain: Estimate, shares: Floats) -> Estimate:
        """The gain, unless too few units could tell the policy from the mix's main arm."""
        change = self.half.scores[0].contrast(policy.actions, int(shares.argmax()))
        return change if change.estimate is None else gain


def _widened(estimate: Estimate, variance: float) -> Estimate:
    if estimate.estimate is None or estimate.se is None or estimate.degrees_of_freedom is None:
        return estimate
    se = (estimate.se**2 + variance) ** 0.5
    return Estimate.of(estimate.estimate, se, estimate.degrees_of_freedom)
