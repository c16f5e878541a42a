"""Model names, their numbered versions and their aliases.

models/{name}/versions/{n}     a version's record; creating it claims the number, for good
models/{name}/deleted/{n}
models/{name}/aliases/{alias}  a version's number
models/{name}/parts/{folder}/  what one attempt at a fit wrote
"""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from redis import Redis

from liftgrove.store.blobs import Blobs
from liftgrove.store.cache import Cache
from liftgrove.store.clock import timestamp
from liftgrove.store.datasets import Datasets
from liftgrove.store.errors import ConflictError, NotFoundError, StoreError
from liftgrove.store.packing import FORMAT_VERSION, pack, unpack
from liftgrove.store.versions import StoredVersion, VersionRecord, version_folder

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
ALIAS_PATTERN = "[A-Za-z][A-Za-z0-9._-]{0,99}"
REFERENCE_PATTERN = f"(?:[0-9]{{1,9}}|{ALIAS_PATTERN})"
LATEST = "latest"

# A process trusts what a name meant for LEASE seconds, and every change waits that long before it
# returns. After that it asks Redis whether anything changed, and every REREAD seconds the store.
LEASE = 0.02
REREAD = 5.0
REVISION = "liftgrove:registry-revision"
MOST_REMEMBERED = 10_000


@dataclass
class _Resolved:
    version: StoredVersion
    revision: bytes | None
    read_at: float
    checked_at: float


class Registry:
    def __init__(self, blobs: Blobs, cache: Cache, datasets: Datasets) -> None:
        self._blobs = blobs
        self._cache = cache
        self._datasets = datasets
        self._resolved: dict[tuple[str, str], _Resolved] = {}

    def names(self) -> list[str]:
        return [name for name in self._blobs.children("models") if self.numbers(name)]

    def numbers(self, name: str) -> list[int]:
        return sorted(self._numbers(name, "versions") - self._numbers(name, "deleted"))

    def aliases(self, name: str) -> dict[str, int]:
        aliases = {}
        for alias in self._blobs.children(f"models/{name}/aliases"):
            with suppress(NotFoundError):
                aliases[alias] = self._number(name, alias)
        return aliases

    def version(self, name: str, reference: str | int) -> StoredVersion:
        """The version that a number, an alias or "latest" stands for now."""
        key, now = (name, str(reference)), time.monotonic()
        known = self._resolved.get(key)
        if known and now - known.checked_at < LEASE:
            return known.version
        revision = self._cache.attempt(_revision)
        if known and revision and revision == known.revision and now - known.read_at < REREAD:
            known.checked_at = now
            return known.version
        version = self._open(name, self._number(*key))
        if known and known.version.record == version.record:
            version = known.version  # callers key what they prepare on the object
        if len(self._resolved) >= MOST_REMEMBERED:
            self._resolved.clear()
        self._resolved[key] = _Resolved(version, revision, now, now)
        return version

    def last_number(self, name: str) -> int:
        return max(self._numbers(name, "versions"), default=0)

    def made_by(self, name: str, job: str, after: int) -> int | None:
        """The number that a job claimed, given a number that was taken before it began."""
        later = (number for number in self._numbers(name, "versions") if number > after)
        return next((number for number in later if self._record(name, number).job == job), None)

    def publish(
        self,
        name: str,
        parts: Iterable[tuple[str, Any]],
        *,
        job: str,
        after: int,
        datasets: tuple[str, ...],
        failed_checks: tuple[str, ...],
    ) -> int:
        """Write the parts, then claim a number. A job gets one number however often it tries."""
        folder = f"{job}-{uuid.uuid4().hex[:8]}"
        try:
            for dataset in datasets:
                self._datasets.note_use(dataset, name, folder)
            for part, value in parts:
                self._blobs.put(f"{version_folder(name, folder)}/{part}", pack(value))
            for dataset in datasets:
                self._datasets.require(dataset)
        except BaseException:
            self._blobs.delete(version_folder(name, folder))
            raise
        number = after
        with self._change():
            while True:
                number += 1
                contents = timestamp(), job, folder, datasets, failed_checks, FORMAT_VERSION
                record = b"".join(pack(VersionRecord(name, number, *contents)))
                self._blobs.create(f"models/{name}/versions/{number}", record)
                if (claimed := self._record(name, number)).job == job:
                    break
        for attempt in self._blobs.children(f"models/{name}/parts"):
            if attempt.startswith(job) and attempt != claimed.folder:
                self._blobs.delete(version_folder(name, attempt))
        with suppress(NotFoundError, StoreError):
            self._open(name, number).model()  # which puts it in Redis, if there is one
        return number

    def unpublished(self) -> Iterator[str]:
        """The folders of parts that belong to no version, or not yet."""
        for name in self._blobs.children("models"):
            folders = self._blobs.children(f"models/{name}/parts")
            used = {self._record(name, number).folder for number in self.numbers(name)}
            yield from (version_folder(name, folder) for folder in folders if folder not in used)

    def set_alias(self, name: str, alias: str, number: int) -> None:
        self._open(name, number).require_healthy()
        with self._change():
            self._blobs.put(f"models/{name}/aliases/{alias}", pack(number))

    def delete_alias(self, name: str, alias: str) -> None:
        if alias not in self.aliases(name):
            raise _no_such_alias(name, alias)
        with self._change():
            self._blobs.delete(f"models/{name}/aliases/{alias}")

    def delete_version(self, name: str, number: int) -> None:
        self._open(name, number)
        if aliases := [alias for alias, target in self.aliases(name).items() if target == number]:
            detail = f"Version {number} is in use as {', '.join(aliases)}. Move the alias first."
            raise ConflictError("version_in_use", detail)
        with self._change():
            self._erase(name, number)

    def delete_model(self, name: str) -> None:
        """Numbers are not used again, so a path never comes to mean another version."""
        numbers = self.numbers(name)
        if not numbers:
            raise no_such_model(name)
        with self._change():
            self._blobs.delete(f"models/{name}/aliases")
            for number in numbers:
                self._erase(name, number)

    def _erase(self, name: str, number: int) -> None:
        # The parts go first: that needs no free space, and can be repeated if it is interrupted.
        self._open(name, number).erase()
        self._blobs.put(f"models/{name}/deleted/{number}", [])

    @contextmanager
    def _change(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._cache.drop(REVISION)
            time.sleep(LEASE)

    def _numbers(self, name: str, folder: str) -> set[int]:
        return set(map(int, self._blobs.children(f"models/{name}/{folder}")))

    def _number(self, name: str, reference: str) -> int:
        if reference.isdecimal():
            return int(reference)
        if reference == LATEST:
            if numbers := self.numbers(name):
                return numbers[-1]
            raise no_such_model(name)
        try:
            return unpack(self._blobs.get(f"models/{name}/aliases/{reference}"), int)
        except FileNotFoundError:
            raise _no_such_alias(name, reference) from None

    def _record(self, name: str, number: int) -> VersionRecord:
        return unpack(self._blobs.get(f"models/{name}/versions/{number}"), VersionRecord)

    def _open(self, name: str, number: int) -> StoredVersion:
        if not self._blobs.exists(f"models/{name}/deleted/{number}"):
            with suppress(FileNotFoundError):
                return StoredVersion(self._record(name, number), self._blobs, self._cache)
        raise NotFoundError(f"Model {name!r} has no version {number}.")


def no_such_model(name: str) -> NotFoundError:
    return NotFoundError(f"There is no model {name!r}. POST a spec to its /versions to make it.")


def _no_such_alias(name: str, alias: str) -> NotFoundError:
    return NotFoundError(f"Model {name!r} has no alias {alias!r}.")


def _revision(redis: Redis) -> Any:
    """A token that lasts until the next change."""
    if revision := redis.get(REVISION):
        return revision
    redis.set(REVISION, uuid.uuid4().hex, nx=True)
    return redis.get(REVISION)
