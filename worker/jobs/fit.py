"""Fitting a version."""

import msgspec

from liftgrove.analysis.intake import Intake, take_in
from liftgrove.analysis.version import analyse
from liftgrove.readout.assemble import read_out
from liftgrove.spec import Spec
from liftgrove.store.datasets import Datasets
from liftgrove.store.versions import StoredVersion, fingerprint, parts_of
from worker.handlers import Run, job


@job("fit")
def fit(run: Run) -> str:
    spec = msgspec.convert(run.payload["spec"], Spec)
    return fit_version(run, run.payload["model"], spec).path


def fit_version(run: Run, name: str, spec: Spec) -> StoredVersion:
    """The job's one version, which an earlier attempt may already have published."""
    models = run.store.models
    after = run.job.notes.get("after")
    if after is not None and (number := models.made_by(name, run.job.id, after)):
        return models.version(name, number)
    run.progress("reading", 0.01)
    analysis = analyse(spec, stored_intake(run.store.datasets, spec), run.progress)
    run.progress("deciding")
    readout = read_out(analysis, fingerprint)
    run.progress("storing", 0.95)
    after = models.last_number(name) if after is None else after
    run.commit(after=after, decision=readout.decision, failed_checks=list(readout.failed_checks))
    number = models.publish(
        name,
        parts_of(analysis, readout),
        job=run.job.id,
        after=after,
        datasets=spec.datasets,
        failed_checks=readout.failed_checks,
    )
    return models.version(name, number)


def stored_intake(datasets: Datasets, spec: Spec) -> Intake:
    """Apart from the fit, so that the tables are freed before it."""
    return take_in(spec, {dataset: datasets.table(dataset) for dataset in spec.datasets})
