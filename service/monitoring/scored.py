"""Counting the units that are scored, and binning them to measure drift."""

from collections import defaultdict
from functools import lru_cache, partial

import numpy as np
from prometheus_client import Counter

from liftgrove.analysis.drift import Profile, some_units
from liftgrove.arrays import Floats
from liftgrove.errors import InputError
from liftgrove.store.cache import Cache
from liftgrove.store.errors import StoreError
from liftgrove.store.recent_units import RecentUnits, Recorder
from liftgrove.store.versions import StoredVersion
from service.monitoring.backlog import Backlog

MOST_UNITS = 1000  # of one request, that are binned

UNITS = Counter("liftgrove_units_scored", "Units given a prediction", registry=None)

Sample = tuple[StoredVersion, int, Floats, Floats]  # the request's units, then features and effects
samples: Backlog[Sample] = Backlog(most=20_000, seconds=0.25)


def note_scored(version: StoredVersion, values: Floats, cate: Floats) -> None:
    units = len(cate)
    if units > MOST_UNITS:
        chosen = some_units(units, MOST_UNITS)
        values, cate = values[:, chosen], cate[chosen]
    samples.add((version, units, values, cate))


def start_binning(cache: Cache) -> None:
    samples.start(partial(_bin, cache, Recorder()))


@lru_cache(256)
def profile(version: StoredVersion) -> Profile:
    return version.load("profile", Profile)


def _bin(cache: Cache, recorder: Recorder, batch: list[Sample]) -> None:
    UNITS.inc(sum(sample[1] for sample in batch))
    by_version = defaultdict(list)
    for version, *sample in batch:
        by_version[version].append(sample)
    for version, its_samples in by_version.items():
        units, values, cates = zip(*its_samples, strict=True)
        try:
            counts = profile(version).count(np.concatenate(values, axis=1), np.concatenate(cates))
        except (InputError, StoreError):
            continue  # deleted meanwhile, or the store is down: neither is news to report here
        recorder.add(version.path, RecentUnits(sum(units), counts))
    cache.attempt(recorder.save)
