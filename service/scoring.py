"""Scoring new units with a stored version, and wording the answer. Nothing here knows of HTTP."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.model import EffectModel
from liftgrove.errors import LimitError
from liftgrove.experiment import Feature, Features
from liftgrove.policy.decide import decide
from liftgrove.policy.results import MeasuredRule, Policy
from liftgrove.store.versions import StoredVersion
from liftgrove.tables.summary import ReadOptions
from liftgrove.tables.units import UnitReader
from service.effect_tables import effect_columns, effect_table
from service.monitoring.scored import note_scored
from service.responses import encode

MOST_EFFECTS = 2_000_000  # units times treated arms


class PredictionRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Each unit maps features to values. `policy` is the id of one of the version's policies."""

    units: list[dict[str, Any]]
    policy: str | None = None


class PredictedEffect(msgspec.Struct, gc=False):
    arm: str
    cate: float
    se: float | None
    ci_low: float | None
    ci_high: float | None


class Prediction(msgspec.Struct, gc=False, omit_defaults=True):
    """Under a policy, `action` is the unit's arm and `rule` a position in `rules`."""

    effects: tuple[PredictedEffect, ...]
    action: str | None = None
    rule: int | None = None


class Predictions(msgspec.Struct, omit_defaults=True):
    """In the order of the units. `version` is the number behind the path."""

    version: int
    predictions: list[Prediction]
    rules: tuple[MeasuredRule, ...] | None = None


decode_request = msgspec.json.Decoder(PredictionRequest).decode


@dataclass(slots=True)
class Scored:
    """`decisions` holds each unit's position among the arms and among the policy's rules."""

    model: EffectModel
    cate: Floats
    se: Floats
    decisions: tuple[Ints, Ints] | None


class Scorer:
    """What requests to one version under one policy share. The model stays with the cache."""

    def __init__(self, stored: StoredVersion, policy_id: str | None) -> None:
        stored.require_healthy()
        model = stored.model()
        self._stored = stored
        self._most_units = MOST_EFFECTS // (len(model.arms) - 1)
        self._policy = None if policy_id is None else stored.result("policies", policy_id, Policy)
        self._rules: Any = msgspec.Raw(encode(self._policy.rules)) if self._policy else None
        self._cost_columns = _cost_columns(self._policy, model)
        costs = [Feature(name, "number") for name in self._cost_columns]
        self._reader = UnitReader([*model.columns, *costs])

    def score_records(self, units: list[dict[str, Any]]) -> Scored:
        self._check_size(len(units))
        return self._score(self._reader.from_records(units))

    def score_file(self, content: bytes, options: ReadOptions, max_bytes: int) -> Scored:
        values = self._reader.from_file(content, options, max_bytes)
        self._check_size(values.shape[1])
        return self._score(values)

    def as_json(self, scored: Scored) -> bytes:
        arms = scored.model.arms
        columns = effect_columns(scored.model, scored.cate, scored.se).values()
        effects = map(PredictedEffect, cycle(arms[1:]), *map(np.ndarray.tolist, columns))
        fields: list[Any] = [zip(*[effects] * (len(arms) - 1), strict=True)]
        if scored.decisions:
            action, rule = scored.decisions
            fields += [map(arms.__getitem__, action.tolist()), rule.tolist()]
        predictions = list(map(Prediction, *fields))
        return encode(Predictions(self._stored.record.version, predictions, self._rules))

    def as_table(self, scored: Scored) -> pa.Table:
        rows, decided = pa.array(np.arange(1, len(scored.cate) + 1)), {}
        if scored.decisions:
            action, rule = scored.decisions
            decided = {"action": pa.array(scored.model.arms).take(action), "rule": pa.array(rule)}
        return effect_table(scored.model, rows, scored.cate, scored.se, **decided)

    def _score(self, values: Floats) -> Scored:
        """`values` holds the model's features, then the policy's columns of costs."""
        model, policy, decisions = self._stored.model(), self._policy, None
        features = Features(model.columns, values[: len(model.columns)])
        cate, se = model.predict(features.values)
        if policy:
            ranker = self._stored.discovery_model() if policy.ranking else None
            costs = dict(zip(self._cost_columns, values[len(model.columns) :], strict=True))
            decisions = decide(policy, features, ranker, costs)
        note_scored(self._stored, features.values, cate)
        return Scored(model, cate, se, decisions)

    def _check_size(self, units: int) -> None:
        if units > self._most_units:
            detail = f"Send at most {self._most_units:,} units in one request."
            raise LimitError("too_many_units", detail, "units")


scorer_for = lru_cache(256)(Scorer)


def _cost_columns(policy: Policy | None, model: EffectModel) -> list[str]:
    if policy is None or policy.ranking is None:
        return []
    named = {cost for cost in policy.ranking.costs if isinstance(cost, str)}
    return sorted(named - {column.name for column in model.columns})
