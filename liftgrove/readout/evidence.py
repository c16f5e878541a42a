"""What the decision weighs: each arm on each metric, and the best targeting rule."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from liftgrove.analysis.findings import Findings
from liftgrove.effects.results import Fit
from liftgrove.inference.estimate import Estimate
from liftgrove.inference.groups import arm_pooling, bonferroni
from liftgrove.inference.health import Health
from liftgrove.inference.results import ArmEffect, Target
from liftgrove.inference.scores import Scores, metric_scores
from liftgrove.policy.answer import answer, gain_curve
from liftgrove.policy.query import Guardrail, PolicyQuery
from liftgrove.policy.results import Policy
from liftgrove.policy.rules import rules_of
from liftgrove.readout.decision import Decision, decide, safety, verdict
from liftgrove.readout.results import ArmResult, MetricResult, RuleGuardrail, Targeting
from liftgrove.spec import Spec

KEPT_BY_A_SIMPLER_RULE = 0.9  # of the cross-validated gain over one arm for all
NO_BASELINE = Estimate.unavailable("The control's mean does not stand for the treated.")


@dataclass(frozen=True)
class Standard:
    """Whose effect counts, and the margins of the guardrails that have one."""

    population: Target
    margins: Mapping[str, float]

    @classmethod
    def of(cls, spec: Spec, health: Health) -> "Standard":
        """Without overlap, the effect on everyone would be an extrapolation."""
        is_lopsided = spec.assignment == "observational" and health["overlap"].status != "passed"
        margins = {m.label: m.max_drop for _, m in spec.metrics if m.max_drop is not None}
        return cls("treated" if is_lopsided else "everyone", margins)


@dataclass(frozen=True)
class Evidence:
    metrics: tuple[MetricResult, ...]
    effect_varies: bool
    targeting: Targeting | None
    decision: Decision


def weigh(fit: Fit, findings: Findings, standard: Standard) -> Evidence:
    metrics = tuple(_metric(fit, findings, m, standard) for m in range(len(findings.metrics)))
    can_target = standard.population == "everyone" and bool(fit.experiment.features.columns)
    can_target &= not fit.discovery.rows.all()  # one cluster has no halves
    effect_varies = can_target and findings.heterogeneity.detected
    targeting = _targeting(fit, metrics, effect_varies) if can_target else None
    decision = decide(metrics, effect_varies, targeting, fit.experiment.rows)
    return Evidence(metrics, effect_varies, targeting, decision)


def _metric(fit: Fit, findings: Findings, position: int, standard: Standard) -> MetricResult:
    metric, on_everyone = findings.metrics[position], standard.population == "everyone"
    peers = Counter(each.role for each in findings.metrics)[metric.role]
    sign, max_drop = -1 if metric.lower_is_better else 1, standard.margins.get(metric.metric)
    scores = metric_scores(fit.experiment, fit.nuisance, position)

    def result(arm: int, found: ArmEffect) -> ArmResult:
        effect = found.ate if on_everyone else found.on_treated
        guarded = _guarded(effect, scores, arm, metric.kind == "binary") if on_everyone else effect
        p_value = bonferroni(guarded.p_value, peers * len(metric.effects))
        return ArmResult(
            arm=found.arm,
            effect=effect,
            raw=found.raw,
            relative_lift=found.relative_lift if on_everyone else NO_BASELINE,
            uncapped=found.uncapped if on_everyone else None,
            guarded=guarded,
            adjusted_p_value=p_value,
            verdict=verdict(guarded, sign, p_value),
            safety=safety(guarded, sign, max_drop, peers) if metric.role == "guardrail" else None,
        )

    return MetricResult(
        metric=metric.metric,
        kind=metric.kind,
        role=metric.role,
        lower_is_better=metric.lower_is_better,
        max_drop=max_drop,
        cap=metric.cap,
        control_mean=metric.effects[0].control_mean if on_everyone else None,
        effects=tuple(result(arm, found) for arm, found in enumerate(metric.effects, start=1)),
    )


def _guarded(effect: Estimate, scores: Scores, arm: int, is_binary: bool) -> Estimate:
    """A small arm that lacks its share of rare or large outcomes has both a low mean and a small
    error. So the error is at least what the two arms' pooled noise gives, or a few events."""
    if effect.estimate is None or effect.se is None or effect.degrees_of_freedom is None:
        return effect
    noise = np.square(scores.mean(arm)[1] - scores.mean(0)[1])
    inflation = (noise * arm_pooling(scores.arm, arm)).sum() / noise.sum() if noise.any() else 1
    few_events = 2 / np.bincount(scores.arm)[[0, arm]].min() if is_binary else 0
    se = max(effect.se, effect.se * math.sqrt(inflation), few_events)
    return Estimate.of(effect.estimate, se, effect.degrees_of_freedom)


def _targeting(fit: Fit, metrics: tuple[MetricResult, ...], effect_varies: bool) -> Targeting:
    """Costs are zero, and the search keeps to the guardrails that have a margin."""
    limits = tuple(Guardrail(m.metric, m.max_drop) for m in metrics if m.max_drop is not None)
    query = PolicyQuery(guardrails=limits)
    policy = answer(fit, query)
    if (depth := _simpler_depth(policy)) is not None:
        policy = answer(fit, replace(query, depth=depth))
    guardrails = _rule_guardrails(fit, policy, [m for m in metrics if m.role == "guardrail"])
    return Targeting(policy, guardrails, gain_curve(fit, query) if effect_varies else None)


def _simpler_depth(policy: Policy) -> int | None:
    """People must read and defend this rule, so a further level has to earn its place."""
    if policy.search is None or policy.search.depth < 2:
        return None
    leads = [trial.gain - policy.search.trials[0].gain for trial in policy.search.trials]
    enough = KEPT_BY_A_SIMPLER_RULE * leads[policy.search.depth]
    return next((depth for depth in range(1, policy.search.depth) if leads[depth] >= enough), None)


def _rule_guardrails(
    fit: Fit, policy: Policy, guardrails: list[MetricResult]
) -> tuple[RuleGuardrail, ...]:
    if not guardrails or not policy.share_treated:
        return ()
    watched = tuple(Guardrail(guardrail.metric) for guardrail in guardrails)
    measured = answer(fit, PolicyQuery("rule", rules=tuple(rules_of(policy)), guardrails=watched))
    return tuple(
        RuleGuardrail(m.metric, each.change, safety(each.change, m.sign, m.max_drop, len(watched)))
        for m, each in zip(guardrails, measured.guardrails, strict=True)
    )
