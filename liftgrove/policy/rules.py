"""Which rule each unit meets first."""

from collections.abc import Sequence

import numpy as np

from liftgrove.arrays import Ints
from liftgrove.conditions import check_conditions, match_all
from liftgrove.experiment import Experiment, Features
from liftgrove.policy.query import PolicyQuery, Rule
from liftgrove.policy.results import Policy


def apply_rules(
    rules: Sequence[Rule], features: Features, arms: Sequence[str]
) -> tuple[Ints, Ints]:
    """Each unit's arm and rule, as positions. Some rule must match every unit."""
    fired = np.zeros(features.values.shape[1], np.int64)
    undecided = np.ones(len(fired), np.bool_)
    for rule in rules[:-1]:
        undecided &= ~match_all(rule.conditions, features)
        fired += undecided
    return np.array([arms.index(rule.action) for rule in rules]).take(fired), fired


def rules_of(policy: Policy) -> list[Rule]:
    """The rules of a tree or of a caller, without their measurements."""
    return [Rule(rule.conditions or (), rule.action) for rule in policy.rules]


def own_rules(query: PolicyQuery, experiment: Experiment) -> tuple[Rule, ...]:
    """The caller's rules, ending with one for everyone who is left."""
    columns = experiment.features.columns
    rules = [
        Rule(check_conditions(rule.conditions, columns, "rules"), rule.action)
        for rule in query.rules or ()
    ]
    if not rules or rules[-1].conditions:
        rules.append(Rule((), experiment.arms[0] if query.otherwise is None else query.otherwise))
    return tuple(rules)
