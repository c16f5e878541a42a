"""Any exception as a caller should see it, whether a request or a job raised it."""

from redis import RedisError

from liftgrove.errors import InputError, LimitError
from liftgrove.store.errors import BusyError, ConflictError, GoneError, NotFoundError, StoreError
from liftgrove.store.job_record import Failure

INPUT_STATUS = {
    NotFoundError: 404,
    ConflictError: 409,
    GoneError: 410,
    LimitError: 413,
    BusyError: 429,
    InputError: 422,
}
STORE_STATUS = {"disk_full": 507, "store_unavailable": 503}
OUT_OF_MEMORY = Failure(
    "out_of_memory",
    "This needs more memory than the service may use. Use fewer rows or features, or give it more.",
    507,
)
REDIS_DOWN = Failure(
    "redis_unavailable",
    "Redis is unavailable, so jobs cannot be submitted or read. Stored versions still answer.",
    503,
)
INTERNAL = Failure("internal", "Liftgrove has a fault. Its log has the place, under this id.")


def failure_of(error: BaseException) -> Failure:
    """The text of an unforeseen error is withheld, as it may quote the data."""
    if isinstance(error, InputError):
        status = next(status for kind, status in INPUT_STATUS.items() if isinstance(error, kind))
        return Failure(error.code, error.detail, status, error.field)
    if isinstance(error, StoreError):
        return Failure(error.code, error.detail, STORE_STATUS.get(error.code, 500))
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    return REDIS_DOWN if isinstance(error, RedisError) else INTERNAL
