"""Models kept near at hand: in this process, then in Redis, each within a budget of bytes.

Whatever is cached is immutable, and a Redis that fails is only a miss.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import Redis, RedisError

from liftgrove.store.errors import StoreError
from liftgrove.store.packing import Value, unpack

PREFIX = "liftgrove:cache:"
SIZES = "liftgrove:cache-sizes"
LAST_USE = "liftgrove:cache-use"
LARGEST_SHARED = 64 << 20
REST_AFTER_FAILURE = 2.0

# Evicts the least recently used entries until the new one fits the budget. If Redis has a
# `maxmemory`, half of it is left to jobs.
ADMIT = """
local sizes, last_use, key = KEYS[1], KEYS[2], KEYS[3]
local content, budget, now = ARGV[1], tonumber(ARGV[2]), ARGV[3]
local memory = tonumber(string.match(redis.call('INFO', 'memory'), 'maxmemory:(%d+)') or 0)
if memory > 0 then budget = math.min(budget, memory / 2) end
if #content > budget then return end
local total = #content - (redis.call('HGET', sizes, key) or 0)
for _, size in ipairs(redis.call('HVALS', sizes)) do total = total + size end
redis.call('ZREM', last_use, key)
while total > budget do
    local oldest = redis.call('ZPOPMIN', last_use)[1]
    total = total - redis.call('HGET', sizes, oldest)
    redis.call('HDEL', sizes, oldest)
    redis.call('DEL', oldest)
end
redis.call('SET', key, content)
redis.call('HSET', sizes, key, #content)
redis.call('ZADD', last_use, now, key)
"""


class Cache:
    def __init__(self, redis: Redis, shared_bytes: int, process_bytes: int) -> None:
        self.on_load: Callable[[str], None] = lambda source: None  # "process", "redis" or "store"
        self._redis = redis
        self._shared_bytes = shared_bytes
        self._process_bytes = process_bytes
        self._held: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._held_bytes = 0
        self._lock = threading.Lock()
        self._resting_until = 0.0

    def load(
        self, key: str, kind: type[Value], read: Callable[[], memoryview], shared: bool = True
    ) -> Value:
        """The value of a blob, which `read` fetches from the store if it must."""
        with self._lock:
            if held := self._held.get(key):
                self._held.move_to_end(key)
        if held:
            self.on_load("process")
            return held[0]
        if shared and (content := self.attempt(lambda redis: _fetch(redis, PREFIX + key))):
            with suppress(StoreError):
                value = self._hold(key, kind, memoryview(bytearray(content)))
                self.on_load("redis")
                return value
        # Copied out of the file, so that later damage to it cannot reach a checked model.
        blob = memoryview(bytearray(read()))
        value = self._hold(key, kind, blob)
        self.on_load("store")
        if shared:
            self.share(key, blob)
        return value

    def share(self, key: str, blob: bytes | memoryview) -> None:
        if len(blob) <= min(LARGEST_SHARED, self._shared_bytes):
            keys, arguments = (SIZES, LAST_USE, PREFIX + key), (self._shared_bytes, time.time())
            self.attempt(lambda redis: redis.eval(ADMIT, len(keys), *keys, blob, *arguments))

    def forget(self, key: str) -> None:
        with suppress(RedisError), self._redis.pipeline() as pipe:
            pipe.delete(PREFIX + key)
            pipe.hdel(SIZES, PREFIX + key)
            pipe.zrem(LAST_USE, PREFIX + key)
            pipe.execute()

    def drop(self, redis_key: str) -> None:
        with suppress(RedisError):
            self._redis.delete(redis_key)

    def process_bytes(self) -> int:
        return self._held_bytes

    def shared_bytes(self) -> int:
        return sum(map(int, self.attempt(lambda redis: redis.hvals(SIZES)) or ()))

    def attempt(self, command: Callable[[Redis], Any]) -> Any:
        """The command's answer, or None if Redis fails or has just failed."""
        if time.monotonic() < self._resting_until:
            return None
        try:
            return command(self._redis)
        except RedisError:
            self._resting_until = time.monotonic() + REST_AFTER_FAILURE
            return None

    def _hold(self, key: str, kind: type[Value], blob: memoryview) -> Value:
        value = unpack(blob, kind)
        with self._lock:
            if key not in self._held:
                self._held[key] = value, len(blob)
                self._held_bytes += len(blob)
            while self._held_bytes > self._process_bytes:
                _, (_, size) = self._held.popitem(last=False)
                self._held_bytes -= size
        return value


def _fetch(redis: Redis, key: str) -> bytes | None:
    pipe = redis.pipeline()
    pipe.get(key)
    pipe.zadd(LAST_USE, {key: time.time()}, xx=True)
    return pipe.execute()[0]
