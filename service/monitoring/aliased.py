"""Metrics of the versions that aliases point to. Only these have a model's name as a label."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

from prometheus_client.core import Metric

from liftgrove.analysis.drift import Profile
from liftgrove.errors import InputError
from liftgrove.store.errors import StoreError
from liftgrove.store.recent_units import recent_units
from liftgrove.store.state import Store
from liftgrove.store.tallies import Labels
from liftgrove.store.versions import StoredVersion
from service.monitoring.families import gauge, gauges
from service.monitoring.scored import profile

MOST_ALIASES = 100
PATIENCE_SECONDS = 2
REST = 20  # times as long as a survey took, before the next
GAUGES = {
    "version": ("The version that the alias points to", ()),
    "ate": ("The average effect on the primary metric", ("arm",)),
    "ate_se": ("Its standard error", ("arm",)),
    "robustness_sd": ("How much it moves between model specifications", ("arm",)),
    "recent_units": ("Units scored in the last hour", ()),
    "feature_drift": ("Population stability index of the last hour's units", ("feature",)),
    "cate_drift": ("Population stability index of their predicted effects", ("arm",)),
}

Figures = dict[str, dict[Labels, float | None]]  # by gauge, then by its own labels


@dataclass(frozen=True)
class Described:
    path: str
    figures: Figures
    profile: Profile


class Aliased:
    """Surveys the store in a thread, so that one which is slow or down cannot fail a scrape."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._survey: threading.Thread | None = None
        self._next_survey = 0.0
        self._store_up = True
        self._aliases = 0
        self._watched: dict[Labels, Described] = {}

    def metrics(self) -> Iterator[Metric]:
        self._refresh()
        yield gauge("store_up", "Whether the store answers", self._store_up)
        yield gauge("aliases", f"Aliases, of which {MOST_ALIASES} are watched", self._aliases)
        values: Figures = defaultdict(dict)
        for alias, described in self._watched.items():
            for name, figures in (described.figures | self._drift(described)).items():
                values[name] |= {alias + labels: value for labels, value in figures.items()}
        for name, (meaning, labels) in GAUGES.items():
            yield gauges(f"alias_{name}", meaning, ("model", "alias", *labels), values[name])

    def _refresh(self) -> None:
        with self._lock:
            is_due = time.monotonic() >= self._next_survey
            if self._survey is None or (is_due and not self._survey.is_alive()):
                self._survey = threading.Thread(target=self._look, daemon=True)
                self._survey.start()
        self._survey.join(PATIENCE_SECONDS)

    def _look(self) -> None:
        start, models = time.monotonic(), self._store.models
        try:
            aliases = [(name, alias) for name in models.names() for alias in models.aliases(name)]
        except (StoreError, OSError):
            self._store_up = False
            return
        self._next_survey = time.monotonic() + REST * (time.monotonic() - start)
        watched: dict[Labels, Described] = {}
        for alias in aliases[:MOST_ALIASES]:
            with suppress(InputError, StoreError):
                watched[alias] = _describe(models.version(*alias))
        self._store_up, self._aliases, self._watched = True, len(aliases), watched

    def _drift(self, described: Described) -> Figures:
        recent = self._store.cache.attempt(partial(recent_units, version=described.path))
        if recent is None:
            return {}
        features, effects = described.profile.drift(recent.counts)
        return {
            "recent_units": {(): recent.units},
            "feature_drift": {(feature,): index for feature, index in features.items()},
            "cate_drift": {(arm,): index for arm, index in effects.items()},
        }


@lru_cache(2 * MOST_ALIASES)
def _describe(version: StoredVersion) -> Described:
    findings = version.findings()
    figures: Figures = {
        "version": {(): version.record.version},
        "ate": {(effect.arm,): effect.ate.estimate for effect in findings.effects},
        "ate_se": {(effect.arm,): effect.ate.se for effect in findings.effects},
        "robustness_sd": {(effect.arm,): effect.sd for effect in findings.robustness.effects},
    }
    return Described(version.path, figures, profile(version))
