"""From an analysis to its readout."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version as release

import numpy as np

from liftgrove.analysis.version import Analysis
from liftgrove.arrays import Floats
from liftgrove.experiment import Features
from liftgrove.policy.query import PolicyQuery
from liftgrove.readout.evidence import Standard, weigh
from liftgrove.readout.results import Readout
from liftgrove.readout.wording import Wording

RELEASE = release("liftgrove")


def read_out(analysis: Analysis, policy_id: Callable[[PolicyQuery], str]) -> Readout:
    """`policy_id` names a query as the store will."""
    summary, experiment = analysis.summary, analysis.intake.experiment
    standard = Standard.of(summary.spec, summary.health)
    units = np.bincount(experiment.arm, minlength=len(summary.arms)).tolist()
    readout = Readout(
        decision="invalid",
        headline="",
        reason="",
        caveats=(),
        arm=None,
        policy=None,
        power=None,
        failed_checks=summary.health.failed,
        observational=summary.spec.assignment == "observational",
        population=standard.population,
        control=summary.arms[0],
        units_by_arm=dict(zip(summary.arms, units, strict=True)),
        row_counts=summary.row_counts,
        flags=_flags(experiment.features),
        health=summary.health,
        metrics=(),
        heterogeneity=None,
        subgroups=None,
        targeting=None,
        robustness=None,
        spec=summary.spec,
        seed=summary.seed,
        release=RELEASE,
    )
    if analysis.fit and (findings := analysis.findings):
        evidence = weigh(analysis.fit, findings, standard)
        targeting, decision = evidence.targeting, evidence.decision
        if targeting:
            policy = replace(targeting.policy, id=policy_id(targeting.policy.query))
            readout = replace(
                readout,
                policy=policy if decision.action == "target" else None,
                targeting=replace(targeting, policy=policy),
                heterogeneity=findings.heterogeneity,
                subgroups=findings.subgroups,
            )
        readout = replace(
            readout,
            decision=decision.action,
            arm=decision.arm,
            power=decision.power,
            metrics=evidence.metrics,
            robustness=findings.robustness,
        )
    wording = Wording(readout)
    headline, reason = wording.sentences()
    return replace(readout, headline=headline, reason=reason, caveats=wording.caveats())


def _flags(features: Features) -> tuple[str, ...]:
    def is_flag(values: Floats) -> bool:
        return bool(((values == 0) | (values == 1) | np.isnan(values)).all())

    pairs = zip(features.columns, features.values, strict=True)
    return tuple(c.name for c, values in pairs if c.kind == "number" and is_flag(values))
