"""Housekeeping, which the workers submit for themselves."""

from liftgrove.store.leftovers import sweep
from worker.handlers import Run, job


@job("sweep")
def sweep_store(run: Run) -> None:
    sweep(run.store)
