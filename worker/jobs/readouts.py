"""The jobs behind a readout."""

import msgspec

from liftgrove.readout.results import Page
from liftgrove.spec import Spec
from liftgrove.store.readouts import readout_of
from liftgrove.store.versions import StoredVersion
from worker.handlers import Run, job, query
from worker.jobs.fit import fit_version


@job("readout")
def readout(run: Run) -> str:
    spec = msgspec.convert(run.payload["spec"], Spec)
    return f"{fit_version(run, run.payload['model'], spec).path}/readout"


@query("pages")
def draw(version: StoredVersion, request: None, run: Run) -> Page:
    from liftgrove.readout.page import page  # so that no start and no other job pays for matplotlib

    return Page(page(readout_of(version)))
