"""The jobs that put a readout to the test."""

from dataclasses import replace
from functools import partial

from liftgrove.policy.results import Policy
from liftgrove.readout.audits.placebo import Placebo, PlaceboQuery, placebo
from liftgrove.readout.audits.stability import Stability, StabilityQuery, stability
from liftgrove.readout.audits.validation import Earlier, Validation, ValidationQuery, validate
from liftgrove.store.readouts import readout_of
from liftgrove.store.versions import StoredVersion
from worker.handlers import Run, query
from worker.jobs.fit import stored_intake


@query("placebos")
def run_placebo(version: StoredVersion, request: PlaceboQuery, run: Run) -> Placebo:
    return placebo(version.fit(), version.summary(), request, partial(run.progress, "refitting"))


@query("stability")
def run_stability(version: StoredVersion, request: StabilityQuery, run: Run) -> Stability:
    experiment, progress = version.fit().experiment, partial(run.progress, "refitting")
    return stability(experiment, version.summary(), readout_of(version), request, progress)


@query("validations")
def run_validation(version: StoredVersion, request: ValidationQuery, run: Run) -> Validation:
    run.progress("reading")
    datasets, model = run.store.datasets, version.model()
    intake, policy, costs = stored_intake(datasets, request.spec), None, {}
    if request.policy:
        policy = replace(version.result("policies", request.policy, Policy), id=request.policy)
        for name in policy.query.extra_columns(model.columns):
            units = datasets.table(request.spec.dataset).take(intake.source_rows)
            costs[name] = units.numbers(name, "cost")
    run.progress("refitting")
    earlier = Earlier(readout_of(version), model, version.discovery_model(), policy)
    return validate(earlier, request.spec, intake, costs)
