"""The whole analysis again, on an experiment that has been changed."""

from collections.abc import Callable
from dataclasses import replace

from liftgrove.analysis.findings import find
from liftgrove.analysis.version import VersionSummary
from liftgrove.effects.fit import fit_experiment
from liftgrove.experiment import Experiment
from liftgrove.readout.evidence import Evidence, Standard, weigh

Progress = Callable[[float], None]  # is told the share of the work that is done


def refit(experiment: Experiment, summary: VersionSummary, seed: int) -> Evidence:
    """Health is not checked again: the version's verdict stands."""
    fit = fit_experiment(experiment, replace(summary.spec.fit_options, seed=seed))
    return weigh(fit, find(fit), Standard.of(summary.spec, summary.health))
