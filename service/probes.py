"""Liveness and readiness."""

from dataclasses import dataclass

from flask_smorest import Blueprint

from liftgrove.store.job_record import Failure
from liftgrove.store.presence import workers_alive
from service.access import needs
from service.context import store
from service.errors import Refusal
from service.responses import returns

blueprint = Blueprint("probes", __name__, description="Whether the service is up")


@dataclass(frozen=True)
class ServiceStatus:
    status: str


@blueprint.get("/healthz")
@needs("nothing")
@returns(ServiceStatus)
def healthz() -> ServiceStatus:
    """This API process answers, with its kernels loaded"""
    return ServiceStatus("ok")


@blueprint.get("/readyz")
@needs("nothing")
@returns(ServiceStatus)
def readyz() -> ServiceStatus:
    """The store and Redis answer, and every queue has a worker with its kernels loaded"""
    store().blobs.exists("ready")
    if unserved := [queue for queue, alive in workers_alive(store().redis).items() if not alive]:
        detail = f"No worker is serving these queues yet: {', '.join(unserved)}."
        raise Refusal(Failure("no_worker", detail, 503))
    return ServiceStatus("ready")
