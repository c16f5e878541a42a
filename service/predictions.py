"""Effects for new units and, under a policy, what to do with each."""

import io
import threading
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from flask import Response, request
from flask_smorest import Blueprint
from werkzeug.exceptions import BadRequest
from werkzeug.formparser import FormDataParser

from liftgrove.arrays import Floats, Ints
from liftgrove.effects.model import EffectModel
from liftgrove.errors import InputError, LimitError
from liftgrove.experiment import Feature, Features
from liftgrove.policy.decide import decide
from liftgrove.policy.results import MeasuredRule, Policy
from liftgrove.store.versions import StoredVersion, VersionRecord
from liftgrove.tables.units import UnitReader
from service.access import needs
from service.bodies import CHUNK_BYTES, body_chunks
from service.context import VERSION, served_version, store
from service.effect_tables import (
    TABLE_TYPES,
    effect_columns,
    effect_table,
    table_response,
    wanted_type,
)
from service.responses import JSON, json_response, returns, schema_of

MOST_BYTES = 256 << 20
MOST_EFFECTS = 2_000_000  # units times treated arms
UNDECLARED_TYPES = "", "application/x-www-form-urlencoded"
_large_batches = threading.BoundedSemaphore(2)  # bounds a process's memory

blueprint = Blueprint("predictions", __name__, description="Effects and actions for new units")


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


@dataclass(frozen=True)
class Decisions:
    policy: Policy
    action: Ints
    rule: Ints


_decode = msgspec.json.Decoder(PredictionRequest).decode
_FILE = {"schema": {"type": "string", "format": "binary"}}
_BODIES = {JSON: {"schema": schema_of(PredictionRequest)}, **dict.fromkeys(TABLE_TYPES, _FILE)}
_POLICY = {"name": "policy", "in": "query", "schema": {"type": "string"}}


@blueprint.post(VERSION + "/predictions")
@needs("read")
@blueprint.doc(requestBody={"required": True, "content": _BODIES}, parameters=[_POLICY])
@returns(Predictions, also=TABLE_TYPES)
def predict(name: str, version: str) -> Response:
    """Predict effects for units given as JSON, or as a table in any form that a dataset may have"""
    stored = served_version(name, version)
    is_small = (request.content_length or MOST_BYTES) < CHUNK_BYTES
    with nullcontext() if is_small else _large_batches:
        model = stored.model()
        values, policy = _read_units(stored, model)
        _check_size(values.shape[1], model)
        features = Features(model.columns, values[: len(model.columns)])
        cate, se = model.predict(features.values)
        costs = values[len(model.columns) :]
        decisions = _decide(stored, policy, features, costs) if policy else None
        if (media_type := wanted_type()) != JSON:
            table = _as_table(model, cate, se, decisions)
            return table_response(iter([table]), media_type, f"{name}-predictions")
        predictions = _as_objects(model, cate, se, decisions)
        return json_response(
            Predictions(stored.record.version, predictions, policy.rules if policy else None)
        )


def _read_units(stored: StoredVersion, model: EffectModel) -> tuple[Floats, Policy | None]:
    """The model's features, followed by any columns of costs that the policy needs."""
    body = b"".join(body_chunks(MOST_BYTES))
    asked = _json_request(body)
    policy_id = asked.policy if asked else None
    if policy_id is None and request.query_string:
        policy_id = request.args.get("policy")
    policy = None if policy_id is None else stored.result("policies", policy_id, Policy)
    reader = _reader(stored.record, _cost_columns(policy, model))
    if asked is None:
        return reader.from_file(_file_in(body), max_bytes=MOST_BYTES), policy
    _check_size(len(asked.units), model)
    return reader.from_records(asked.units), policy


def _json_request(body: bytes) -> PredictionRequest | None:
    """None if the body is a table."""
    if not body[:64].lstrip().startswith(b"{") or request.mimetype not in (JSON, *UNDECLARED_TYPES):
        return None
    try:
        return _decode(body)
    except msgspec.ValidationError as error:
        detail = f'{error}. Send {{"units": [{{"feature": value}}]}}, or a table.'
        raise InputError("invalid_request", detail) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadRequest(f"The body is not valid JSON. {error}.") from error


def _file_in(body: bytes) -> bytes:
    """The body itself, or the one file in a multipart form."""
    if request.mimetype != "multipart/form-data":
        return body
    parser = FormDataParser(max_form_parts=10)
    _, form, files = parser.parse(
        io.BytesIO(body), request.mimetype, len(body), request.mimetype_params
    )
    if form or len(parts := list(files.items(multi=True))) != 1:
        detail = "A form must hold one file and nothing else. Name a policy as ?policy=ID."
        raise InputError("invalid_request", detail)
    return parts[0][1].read()


@lru_cache(256)
def _reader(record: VersionRecord, costs: tuple[str, ...]) -> UnitReader:
    columns = store().models.version(record.model, record.version).model().columns
    return UnitReader([*columns, *(Feature(name, "number") for name in costs)])


def _cost_columns(policy: Policy | None, model: EffectModel) -> tuple[str, ...]:
    if policy is None or policy.ranking is None:
        return ()
    named = {cost for cost in policy.ranking.costs if isinstance(cost, str)}
    return tuple(sorted(named - {column.name for column in model.columns}))


def _check_size(units: int, model: EffectModel) -> None:
    most = MOST_EFFECTS // (len(model.arms) - 1)
    if units > most:
        raise LimitError("too_many_units", f"Send at most {most:,} units in one request.", "units")


def _decide(stored: StoredVersion, policy: Policy, features: Features, costs: Floats) -> Decisions:
    if policy.ranking is None:
        return Decisions(policy, *decide(policy, features))
    model = stored.discovery_model()
    columns = dict(zip(_cost_columns(policy, model), costs, strict=True))
    return Decisions(policy, *decide(policy, features, model, columns))


def _as_objects(
    model: EffectModel, cate: Floats, se: Floats, decisions: Decisions | None
) -> list[Prediction]:
    treated = model.arms[1:]
    numbers = (column.tolist() for column in effect_columns(model, cate, se).values())
    effects = map(PredictedEffect, cycle(treated), *numbers)
    by_unit = zip(*[effects] * len(treated), strict=True)
    if decisions is None:
        return list(map(Prediction, by_unit))
    actions = map(decisions.policy.arms.__getitem__, decisions.action.tolist())
    return list(map(Prediction, by_unit, actions, decisions.rule.tolist()))


def _as_table(
    model: EffectModel, cate: Floats, se: Floats, decisions: Decisions | None
) -> pa.Table:
    rows = pa.array(np.arange(1, len(cate) + 1))
    if decisions is None:
        return effect_table(model, rows, cate, se)
    action = pa.array(decisions.policy.arms).take(decisions.action)
    return effect_table(model, rows, cate, se, action=action, rule=pa.array(decisions.rule))
