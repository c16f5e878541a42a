"""From a checked experiment to everything that a version holds."""

from collections.abc import Callable
from dataclasses import dataclass

from liftgrove.analysis.findings import Findings, find
from liftgrove.analysis.intake import Intake, RowCounts
from liftgrove.effects.fit import fit_experiment
from liftgrove.effects.results import Chosen, Fit
from liftgrove.experiment import Feature
from liftgrove.inference.health import Health
from liftgrove.inference.results import ArmEffect, DesignBased, MetricEffects
from liftgrove.spec import Spec


@dataclass(frozen=True, slots=True)
class FeatureSummary:
    """`importance` is the feature's share of the forest's splits, the early ones counting most."""

    name: str
    kind: str
    importance: float | None


@dataclass(frozen=True, slots=True)
class VersionSummary:
    """`rows` counts the units analysed, and `arms[0]` is the control.

    `effects` are the primary metric's. Whatever needs a fit is null if a health check failed.
    """

    spec: Spec
    dataset: str
    seed: int
    rows: int
    row_counts: RowCounts
    arms: tuple[str, ...]
    health: Health
    features: tuple[FeatureSummary, ...]
    effects: tuple[ArmEffect, ...] | None
    metrics: tuple[MetricEffects, ...] | None
    design_based: DesignBased | None
    chosen: tuple[Chosen, ...] | None


@dataclass(frozen=True)
class Analysis:
    """There is no fit, and there are no findings, if a health check failed."""

    intake: Intake
    summary: VersionSummary
    fit: Fit | None
    findings: Findings | None


def analyse(spec: Spec, intake: Intake, progress: Callable[[str], None]) -> Analysis:
    fit = findings = None
    if not intake.health.failed:
        fit = fit_experiment(intake.experiment, spec.fit_options, progress)
        progress("findings")
        findings = find(
            fit, population_share=spec.population_share, robustness_target=spec.robustness_target
        )
    summary = VersionSummary(
        spec=spec,
        dataset=spec.dataset,
        seed=spec.seed,
        rows=intake.experiment.rows,
        row_counts=intake.rows,
        arms=intake.experiment.arms,
        health=intake.health,
        features=_features(intake.experiment.features.columns, fit),
        effects=findings.effects if findings else None,
        metrics=findings.metrics if findings else None,
        design_based=findings.design_based if findings else None,
        chosen=fit.chosen if fit else None,
    )
    return Analysis(intake, summary, fit, findings)


def _features(columns: tuple[Feature, ...], fit: Fit | None) -> tuple[FeatureSummary, ...]:
    shares = fit.importance.tolist() if fit else [None] * len(columns)
    pairs = zip(columns, shares, strict=True)
    return tuple(FeatureSummary(column.name, column.kind, share) for column, share in pairs)
