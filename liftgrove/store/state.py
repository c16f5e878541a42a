"""Everything that the API and the workers share, wired together."""

from pathlib import Path

from redis import Redis, exceptions
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from liftgrove.settings import Settings
from liftgrove.store.blobs import Blobs, LocalBlobs
from liftgrove.store.cache import Cache
from liftgrove.store.datasets import Datasets
from liftgrove.store.jobs import Jobs
from liftgrove.store.registry import Registry
from liftgrove.store.s3 import S3Blobs
from liftgrove.store.tallies import tally_job


def connect(url: str, timeout: float) -> Redis:
    """One retry, for a connection that went stale while Redis restarted."""
    return Redis.from_url(
        url or "redis://localhost",
        socket_timeout=timeout,
        socket_connect_timeout=1,
        retry=Retry(ConstantBackoff(0), 1, (exceptions.ConnectionError,)),
        max_connections=1000,
    )


class Store:
    """Making one opens no connection, so it is safe before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redis = connect(settings.redis_url, timeout=5)
        self.blobs: Blobs = (
            S3Blobs(settings.store_url)
            if settings.store_url
            else LocalBlobs(Path(settings.data_dir).absolute() / "store")
        )
        impatient = connect(settings.redis_url, timeout=0.5)
        self.cache = Cache(impatient, settings.cache_bytes, settings.process_cache_bytes)
        self.datasets = Datasets(self.blobs)
        self.models = Registry(self.blobs, self.cache, self.datasets)
        self.jobs = Jobs(self.redis, settings.max_queued_jobs, settings.job_lease_seconds)
        self.jobs.on_end = tally_job
