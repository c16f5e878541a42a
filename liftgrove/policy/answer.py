"""Answering a policy query: find on the discovery half, measure on the confirmation half."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from liftgrove.arrays import Bools, Floats, Ints
from liftgrove.conditions import describe, never_missing
from liftgrove.effects.results import Fit
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.scores import Half, confirmation_half, discovery_half
from liftgrove.policy.objective import Objective
from liftgrove.policy.query import PolicyQuery, Rule, check_query
from liftgrove.policy.ranking import (
    Ladder,
    budget_price,
    guardrail_price,
    ladder_of,
    unpriced_ranking,
)
from liftgrove.policy.results import GainCurve, MeasuredRule, Policy, Ranking
from liftgrove.policy.rules import apply_rules, own_rules
from liftgrove.policy.stakes import Columns, Stakes
from liftgrove.policy.summary import summarise
from liftgrove.policy.tree import find_tree
from liftgrove.policy.value import Valuer
from liftgrove.threads import parallel_map
from liftgrove.trees.ordered import PARALLEL_ROWS


def answer(fit: Fit, query: PolicyQuery, columns: Columns | None = None) -> Policy:
    """`columns` holds, for every unit of the fit, any cost column that is not a feature."""
    study = _Study.of(fit, query, columns or {})
    policy = study.rank() if query.kind == "ranking" else study.follow_rules()
    return replace(policy, summary=summarise(policy, fit.experiment.metrics[0].name))


def gain_curve(fit: Fit, query: PolicyQuery, columns: Columns | None = None) -> GainCurve:
    """The curve that a ranking under this query's costs and direction would come with."""
    study = _Study.of(fit, query, columns or {})
    return study.valuer.curve(study.ladder(study.unpriced_ranking()))


@dataclass(frozen=True)
class _Study:
    fit: Fit
    query: PolicyQuery
    stakes: Stakes
    discovery_rows: Ints
    discovery: Half
    objective: Objective
    confirmation_rows: Ints
    valuer: Valuer

    @classmethod
    def of(cls, fit: Fit, query: PolicyQuery, columns: Columns) -> Self:
        experiment = fit.experiment
        metrics = [metric.name for metric in experiment.metrics]
        check_query(query, experiment.features.columns, experiment.arms, metrics)
        stakes = Stakes.of(experiment, query, columns)
        found, measured = np.flatnonzero(fit.discovery.rows), np.flatnonzero(~fit.discovery.rows)
        each = parallel_map if experiment.rows >= PARALLEL_ROWS else map
        discovery, confirmation = each(lambda half: half(fit), (discovery_half, confirmation_half))
        objective = Objective.of(discovery, fit.discovery.nuisance, stakes.take(found))
        valuer = Valuer(confirmation, stakes.take(measured), objective.arm_gains())
        return cls(fit, query, stakes, found, discovery, objective, measured, valuer)

    def follow_rules(self) -> Policy:
        experiment, search = self.fit.experiment, None
        if self.query.kind == "rule":
            rules = own_rules(self.query, experiment)
        else:
            rules, search = find_tree(
                experiment, self.stakes, self.discovery.experiment, self.objective,
                self.query, self.fit.seed,
            )  # fmt: skip
        actions, fired = apply_rules(rules, experiment.features, experiment.arms)
        shares = np.bincount(fired, experiment.weight, len(rules)) / experiment.weight.sum()
        found, measured = fired.take(self.discovery_rows), fired.take(self.confirmation_rows)
        measured_rules = [
            self._measure_rule(rule, words, shares[number], found == number, measured == number)
            for number, (rule, words) in enumerate(zip(rules, self._words(rules), strict=True))
        ]
        policy = self._measure(
            measured_rules, actions.take(self.confirmation_rows), self.stakes, actions
        )
        return replace(policy, search=search)

    def rank(self) -> Policy:
        """The cut and the shares come from the confirmation half's predictions, as of new units."""
        stakes, arms = self.valuer.stakes, self.fit.experiment.arms
        ranking = self.unpriced_ranking()
        ladder = self.ladder(ranking)
        discovery_cost = self.stakes.take(self.discovery_rows).cost
        features = self.discovery.experiment.features
        discovery_ladder = ladder_of(ranking, self.discovery.cate, discovery_cost, features)
        price = budget_price(ladder, stakes)
        if stakes.guards:
            price = guardrail_price(discovery_ladder, self.objective, price)
        actions, found = ladder.actions(price), discovery_ladder.actions(price)
        shares = np.bincount(actions, stakes.weight, len(arms)) / stakes.weight.sum()
        rules = []
        for arm, label in enumerate(arms):
            words = f"ranked above the cut, best with {label}" if arm else "ranked below the cut"
            rule = self._measure_rule(
                Rule((), label), words, shares[arm], found == arm, actions == arm
            )
            rules.append(replace(rule, conditions=None))
        policy = self._measure(rules, actions, stakes, actions)
        ranking = replace(ranking, price=price)
        return replace(policy, ranking=ranking, curve=self.valuer.curve(ladder))

    def unpriced_ranking(self) -> Ranking:
        costs = self.query.arm_costs(self.fit.experiment.arms)
        return unpriced_ranking(self.valuer.half, self.valuer.stakes, costs)

    def ladder(self, ranking: Ranking) -> Ladder:
        half = self.valuer.half
        return ladder_of(ranking, half.cate, self.valuer.stakes.cost, half.experiment.features)

    def _words(self, rules: Sequence[Rule]) -> list[str]:
        complete = never_missing(self.fit.experiment.features)
        return [
            describe(rule.conditions, complete)
            if rule.conditions or number == 0
            else "everyone else"
            for number, rule in enumerate(rules)
        ]

    def _measure_rule(
        self, rule: Rule, words: str, share: float, found: Bools, measured: Bools
    ) -> MeasuredRule:
        arms, rows = self.fit.experiment.arms, np.flatnonzero(measured)
        arm = arms.index(rule.action) or int(np.argmax(self.objective.observed @ found)) + 1
        effect = Estimate.unavailable("No unit of the confirmation half meets this rule.")
        if len(rows):
            effect = self.valuer.half.scores[0].take(rows).contrast(arm)
        return MeasuredRule(
            rule.conditions, rule.action, words, float(share), len(rows), arms[arm], effect
        )

    def _measure(
        self, rules: list[MeasuredRule], actions: Ints, counted: Stakes, counted_actions: Ints
    ) -> Policy:
        """`actions` are the confirmation half's. Shares and spend are those of the `counted`."""
        valuer, arms = self.valuer, self.fit.experiment.arms
        policy = valuer.value(actions)
        best_arm, allowed = int(valuer.arm_gains.argmax()), self.objective.allowed_arms()
        over_arm = {arm: valuer.gain_over_arm(policy, arm) for arm in {best_arm, *allowed}}
        over_random, random_shares = valuer.gain_over_random(policy)
        weight_by_arm = np.bincount(counted_actions, counted.weight, len(arms))
        shares = weight_by_arm / weight_by_arm.sum()
        # The discovery half may have picked the wrong single arm, and beating that one would say
        # nothing about targeting. Where effects do not vary, no rule beats its own shuffle.
        over_shuffled = valuer.gain_over_shuffled(policy)
        rivals = [over_random, over_shuffled, *(over_arm[arm] for arm in allowed)]
        is_better = bool(np.ptp(actions)) and all((gain.ci_low or 0) > 0 for gain in rivals)
        columns = self.fit.experiment.features.columns
        used = {condition.feature for rule in rules for condition in rule.conditions or ()}
        return Policy(
            id="",
            kind=self.query.kind,
            summary="",
            arms=arms,
            rules=tuple(rules),
            feature_kinds={column.name: column.kind for column in columns if column.name in used},
            share_treated=float(weight_by_arm[1:].sum() / weight_by_arm.sum()),
            share_by_arm=_by_arm(arms, shares),
            spend=counted.average(counted.cost, counted_actions),
            within_budget=not counted.overspend(counted_actions),
            outcome_change=valuer.half.scores[0].contrast(actions),
            gain_over_control=over_arm[0],
            best_arm=arms[best_arm],
            best_arm_is_allowed=best_arm in allowed,
            gain_over_best_arm=over_arm[best_arm],
            random_share_by_arm=_by_arm(arms, random_shares),
            gain_over_random=over_random,
            gain_over_shuffled=over_shuffled,
            targeting_is_better=is_better,
            guardrails=tuple(valuer.check(guard, actions) for guard in self.stakes.guards),
            query=self.query,
        )


def _by_arm(arms: Sequence[str], shares: Floats) -> dict[str, float]:
    return dict(zip(arms, shares.tolist(), strict=True))
