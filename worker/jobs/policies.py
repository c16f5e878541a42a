"""The job that answers a policy query."""

from liftgrove.effects.results import Fit
from liftgrove.policy.answer import answer
from liftgrove.policy.query import Budget, PolicyQuery
from liftgrove.policy.results import Policy
from liftgrove.store.versions import StoredVersion
from worker.handlers import Run, query, warm_up


@query("policies")
def find_policy(version: StoredVersion, request: PolicyQuery, run: Run) -> Policy:
    fit, columns = version.fit(), {}
    if names := request.extra_columns(fit.experiment.features.columns):
        table = run.store.datasets.table(version.summary().spec.dataset)
        units = table.take(version.source_rows())
        columns = {name: units.numbers(name, "cost") for name in names}
    run.progress("searching")
    return answer(fit, request, columns)


@warm_up
def _(fit: Fit) -> None:
    for request in (PolicyQuery(depth=2), PolicyQuery(depth=1, budget=Budget(share=0.3))):
        answer(fit, request)
