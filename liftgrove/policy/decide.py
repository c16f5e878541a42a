"""Applying a stored policy to new units."""

import numpy as np

from liftgrove.arrays import Ints
from liftgrove.effects.model import EffectModel
from liftgrove.experiment import Features
from liftgrove.policy.ranking import ladder_of
from liftgrove.policy.results import Policy
from liftgrove.policy.rules import apply_rules, rules_of
from liftgrove.policy.stakes import Columns, unit_costs


def decide(
    policy: Policy,
    features: Features,
    model: EffectModel | None = None,
    columns: Columns | None = None,
) -> tuple[Ints, Ints]:
    """Each unit's position in `policy.arms` and in `policy.rules`.

    Only a ranking needs `model`, which is the discovery half's, as that is what was measured,
    and `columns`, for any cost column that is not a feature.
    """
    ranking = policy.ranking
    if ranking is None:
        return apply_rules(rules_of(policy), features, policy.arms)
    if model is None:
        raise ValueError("A ranking is applied with the discovery half's model.")
    cost = unit_costs(ranking.costs, features, columns or {})
    cost = np.where(np.isnan(cost), np.array(ranking.typical_costs)[:, None], cost)
    if ranking.resource == "spend":
        cost = np.maximum(cost, 0)
    cate, _ = model.predict(features.values)
    actions = ladder_of(ranking, cate, cost, features).actions(ranking.price)
    return actions, actions
