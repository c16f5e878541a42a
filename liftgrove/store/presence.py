"""Which workers are alive. RQ's own list keeps a dead one for minutes."""

from typing import cast

from redis import Redis

from liftgrove.store.job_record import QUEUES, QueueName


def _key(queue: str) -> str:
    return f"liftgrove:workers:{queue}"


def _now(redis: Redis) -> int:
    """Redis's clock, which every machine shares."""
    return cast(tuple[int, int], redis.time())[0]


def announce(redis: Redis, worker: str, queues: list[str], seconds: int) -> None:
    now, pipe = _now(redis), redis.pipeline()
    for queue in queues:
        pipe.zadd(_key(queue), {worker: now + seconds})
        pipe.zremrangebyscore(_key(queue), 0, now)
    pipe.execute()


def workers_alive(redis: Redis) -> dict[QueueName, int]:
    now = _now(redis)
    return {queue: cast(int, redis.zcount(_key(queue), now, "+inf")) for queue in QUEUES}
