"""A stored version and policy, measured on a later experiment that neither has seen."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from liftgrove.analysis.intake import Intake
from liftgrove.arrays import Floats, Ints
from liftgrove.effects.fit import fit_units
from liftgrove.effects.model import EffectModel
from liftgrove.effects.results import Nuisance
from liftgrove.errors import InputError
from liftgrove.experiment import Experiment, Features
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.groups import bonferroni, significant
from liftgrove.inference.health import Health
from liftgrove.inference.pair import pair_of
from liftgrove.inference.profiles import by_quantile
from liftgrove.inference.projection import calibrate
from liftgrove.inference.results import Calibration, GroupEffect
from liftgrove.inference.scores import Half, metric_scores
from liftgrove.policy.decide import decide
from liftgrove.policy.query import Guardrail, check_query
from liftgrove.policy.results import Policy
from liftgrove.policy.stakes import Columns, Stakes
from liftgrove.policy.value import Valuer
from liftgrove.readout.decision import safety
from liftgrove.readout.evidence import Standard
from liftgrove.readout.results import Readout, RuleGuardrail
from liftgrove.readout.wording import check_title, joined
from liftgrove.spec import Spec
from liftgrove.tables.units import UnitReader

Outcome = Literal["confirmed", "contradicted", "unclear"]
OUTCOME_WORDS: dict[Outcome, str] = {
    "confirmed": "The policy's gain is confirmed.",
    "contradicted": "The policy does harm, or gains less than it did and is not shown to gain.",
    "unclear": "The later experiment neither confirms nor contradicts the policy.",
}


@dataclass(frozen=True, slots=True)
class ValidationQuery:
    """`spec` reads the later experiment. `policy` is the id of one of the version's."""

    spec: Spec
    policy: str | None


@dataclass(frozen=True, slots=True)
class ArmValidation:
    """`predicted` is the model's mean effect for the later units, and `groups` sort them by it.

    `changed` says that `later` differs from `earlier`, corrected for the number of arms.
    """

    arm: str
    earlier: Estimate
    later: Estimate
    difference: Estimate
    changed: bool
    predicted: float
    calibration: Calibration
    groups: tuple[GroupEffect, ...]


@dataclass(frozen=True, slots=True)
class PolicyValidation:
    """`outcome` judges the gain over `rival`: the version's best arm, if the policy's limits allow
    it and the policy is something else, and otherwise the control."""

    id: str
    outcome: Outcome
    share_treated: float
    rival: str
    earlier_gain: Estimate
    later_gain: Estimate
    gain_over_control: Estimate
    guardrails: tuple[RuleGuardrail, ...]


@dataclass(frozen=True, slots=True)
class Validation:
    """Nothing is measured if the later experiment fails a health check."""

    summary: str
    spec: Spec
    units: int
    health: Health
    effects: tuple[ArmValidation, ...] = ()
    policy: PolicyValidation | None = None


@dataclass(frozen=True)
class Earlier:
    """What a version stores. A ranking is applied by `discovery_model`."""

    readout: Readout
    model: EffectModel
    discovery_model: EffectModel
    policy: Policy | None


def validate(earlier: Earlier, spec: Spec, intake: Intake, costs: Columns) -> Validation:
    experiment, health = intake.experiment, intake.health
    if health.failed:
        checks = joined(map(check_title, health.failed))
        words = f"The later experiment failed its health checks ({checks}), and was not measured."
        return Validation(words, spec, experiment.rows, health)
    standard = Standard.of(spec, health)
    _check_comparable(earlier, experiment, standard)
    features = _as_the_model_codes(experiment.features, earlier.model)
    predicted = earlier.model.predict(features.values)[0]
    nuisance = fit_units(experiment, spec.fit_options).nuisance
    scores = tuple(metric_scores(experiment, nuisance, m) for m in range(len(experiment.metrics)))
    later = Half(experiment, scores, predicted)
    effects = tuple(_arm(earlier, later, nuisance, arm) for arm in range(1, len(experiment.arms)))
    words = "No average effect has clearly changed."
    if changed := [f"“{effect.arm}”" for effect in effects if effect.changed]:
        words = f"The average effect of {joined(changed)} has changed."
    policy = None
    if earlier.policy:
        actions, _ = decide(earlier.policy, features, earlier.discovery_model, costs)
        policy = _policy(earlier.policy, actions, later, costs, standard)
        words = f"{OUTCOME_WORDS[policy.outcome]} {words}"
    return Validation(words, spec, experiment.rows, health, effects, policy)


def _check_comparable(earlier: Earlier, experiment: Experiment, standard: Standard) -> None:
    arms = earlier.model.arms
    if experiment.arms[0] != arms[0] or not set(experiment.arms) <= set(arms):
        detail = (
            f"The later experiment has the arms {', '.join(experiment.arms)}, and the version "
            f"{', '.join(arms)}. They must share the control. Leave other arms out with `where`."
        )
        raise InputError("other_arms", detail, "changes")
    if "treated" in (standard.population, earlier.readout.population):
        detail = "The arms overlap too poorly to compare effects between the two sets of units."
        raise InputError("poor_overlap", detail, "dataset")


def _as_the_model_codes(features: Features, model: EffectModel) -> Features:
    """Each file numbers a category's levels in its own way."""
    values = features.values.copy()
    for row, own, known in zip(values, features.columns, model.columns, strict=True):
        if (own.kind == "category") != (known.kind == "category"):
            detail = f"`{own.name}` holds labels in one experiment, and numbers in the other."
            raise InputError("wrong_type", detail, "dataset")
        if own.kind == "category" and own.levels:
            codes = UnitReader([known]).from_records([{own.name: each} for each in own.levels])[0]
            listed = row >= 0
            row[listed] = codes[row[listed].astype(np.int64)]
    return Features(model.columns, values)


def _arm(earlier: Earlier, later: Half, nuisance: Nuisance, arm: int) -> ArmValidation:
    experiment, scores = later.experiment, later.scores[0]
    label, pair = experiment.arms[arm], pair_of(experiment, nuisance, arm)
    predicted: Floats = later.cate[:, earlier.model.arms.index(label) - 1]
    before, after = earlier.readout.metrics[0].of(label).effect, scores.contrast(arm)
    difference, everyone = _difference(after, before), np.arange(experiment.rows)
    return ArmValidation(
        arm=label,
        earlier=before,
        later=after,
        difference=difference,
        changed=significant(bonferroni(difference.p_value, len(experiment.arms) - 1)),
        predicted=float(np.average(predicted, weights=experiment.weight)),
        calibration=calibrate(pair, predicted[pair.rows]),
        groups=by_quantile(scores, arm, predicted, experiment.features, everyone, ()).groups,
    )


def _policy(
    policy: Policy, actions: Ints, later: Half, costs: Columns, standard: Standard
) -> PolicyValidation:
    experiment, arms = later.experiment, later.experiment.arms
    given = [policy.arms[action] for action in np.unique(actions)]
    if absent := [arm for arm in given if arm not in arms]:
        detail = f"The policy gives out `{absent[0]}`, which the later experiment did not test."
        raise InputError("other_arms", detail, "policy")
    actions = np.array([arms.index(arm) if arm in arms else 0 for arm in policy.arms])[actions]
    rival, before = policy.best_arm, policy.gain_over_best_arm
    if not policy.best_arm_is_allowed or rival not in arms or given == [rival]:
        rival, before = arms[0], policy.gain_over_control

    margins: dict[str, float | None]
    margins = {m.name: None for m in experiment.metrics if m.role == "guardrail"}
    margins |= {**standard.margins, **{g.metric: g.max_drop for g in policy.query.guardrails}}
    query = replace(policy.query, guardrails=tuple(map(Guardrail, margins)))
    check_query(
        query, experiment.features.columns, policy.arms, [m.name for m in experiment.metrics]
    )
    valuer = Valuer(later, Stakes.of(experiment, query, costs), np.zeros(len(arms)))
    guardrails = []
    for guard in valuer.stakes.guards if actions.any() else ():
        name, change = guard.guardrail.metric, valuer.check(guard, actions).change
        status = safety(change, int(guard.sign), margins[name], len(margins))
        guardrails.append(RuleGuardrail(name, change, status))
    value = valuer.value(actions)
    after = valuer.gain_over_arm(value, arms.index(rival))
    return PolicyValidation(
        id=policy.id,
        outcome=_outcome(before, after, guardrails),
        share_treated=float(np.average(actions > 0, weights=experiment.weight)),
        rival=rival,
        earlier_gain=before,
        later_gain=after,
        gain_over_control=valuer.gain_over_arm(value, 0),
        guardrails=tuple(guardrails),
    )


def _outcome(before: Estimate, after: Estimate, guardrails: list[RuleGuardrail]) -> Outcome:
    safeties = {guardrail.safety for guardrail in guardrails}
    if "harmed" in safeties or (after.ci_high or 0) < 0:
        return "contradicted"
    if (after.ci_low or 0) > 0:
        return "unclear" if "unconfirmed" in safeties else "confirmed"
    return "contradicted" if (_difference(after, before).ci_high or 0) < 0 else "unclear"


def _difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates."""
    if first.estimate is None or second.estimate is None:
        return first if first.estimate is None else second
    se = math.hypot(first.se or 0, second.se or 0)
    freedom = min(first.degrees_of_freedom or 0, second.degrees_of_freedom or 0)
    return Estimate.of(first.estimate - second.estimate, se, freedom)
