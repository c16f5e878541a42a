"""Histograms of the units that each version scored in the last hour, over all API processes.

Each process overwrites its own totals for the present slot of time, so a write is one command and
one that fails is made good by the next. No unit's values are kept.
"""

import time
import uuid
from dataclasses import dataclass
from typing import Self

from redis import Redis

from liftgrove.arrays import Ints
from liftgrove.store.packing import pack, unpack

SLOT_SECONDS = 300
SLOTS = 12


@dataclass(frozen=True)
class RecentUnits:
    """`counts` are in a profile's bins, and may cover only a sample of the `units`."""

    units: int
    counts: Ints

    def __add__(self, other: Self) -> "RecentUnits":
        return RecentUnits(self.units + other.units, self.counts + other.counts)


class Recorder:
    """One process's share. Make it after any fork."""

    def __init__(self) -> None:
        self._name = uuid.uuid4().hex
        self._slot = _slot()
        self._totals: dict[str, RecentUnits] = {}
        self._unsaved: set[str] = set()

    def add(self, version: str, scored: RecentUnits) -> None:
        if (slot := _slot()) != self._slot:
            self._slot, self._totals, self._unsaved = slot, {}, set()
        earlier = self._totals.get(version)
        self._totals[version] = earlier + scored if earlier else scored
        self._unsaved.add(version)

    def save(self, redis: Redis) -> None:
        pipe = redis.pipeline()
        for version in self._unsaved:
            key = _key(version, self._slot)
            pipe.hset(key, mapping={self._name: b"".join(pack(self._totals[version]))})
            pipe.expire(key, SLOT_SECONDS * SLOTS)
        pipe.execute()
        self._unsaved.clear()


def recent_units(redis: Redis, version: str) -> RecentUnits | None:
    pipe = redis.pipeline(transaction=False)
    for age in range(SLOTS):
        pipe.hvals(_key(version, _slot() - age))
    shares = [unpack(memoryview(share), RecentUnits) for slot in pipe.execute() for share in slot]
    return sum(shares[1:], shares[0]) if shares else None


def _slot() -> int:
    return int(time.time() // SLOT_SECONDS)


def _key(version: str, slot: int) -> str:
    return f"liftgrove:recent:{version}:{slot}"
