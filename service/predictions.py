"""Effects for new units and, under a policy, what to do with each."""

import codecs
import io
import re
import threading
from contextlib import nullcontext

import msgspec
from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import Schema, fields
from werkzeug.exceptions import BadRequest
from werkzeug.formparser import FormDataParser

from liftgrove.errors import InputError
from liftgrove.tables.summary import ReadOptions
from service.access import needs
from service.bodies import CHUNK_BYTES, read_body
from service.context import VERSION, served_version
from service.datasets import ReadOptionsSchema
from service.effect_tables import TABLE_TYPES, table_response, wanted_type
from service.responses import JSON, returns, schema_of
from service.scoring import PredictionRequest, Predictions, decode_request, scorer_for

ROUTE = VERSION + "/predictions"
MOST_BYTES = 256 << 20
UNDECLARED_TYPES = "", "application/x-www-form-urlencoded"
FILE = {"schema": {"type": "string", "format": "binary"}}
BODIES = {JSON: {"schema": schema_of(PredictionRequest)}, **dict.fromkeys(TABLE_TYPES, FILE)}
_large_batches = threading.BoundedSemaphore(2)  # bounds a process's memory

blueprint = Blueprint("predictions", __name__, description="Effects and actions for new units")


class PolicyChoiceSchema(Schema):
    policy = fields.String(load_default=None, metadata={"description": "A policy's id"})


@blueprint.post(ROUTE)
@needs("read")
@blueprint.doc(requestBody={"required": True, "content": BODIES})
@blueprint.arguments(PolicyChoiceSchema, location="query")
@blueprint.arguments(ReadOptionsSchema, location="query")
@returns(Predictions, also=TABLE_TYPES)
def predict(
    choice: dict[str, str | None], options: ReadOptions, name: str, version: str
) -> Response:
    """Predict effects for units given as JSON, or as a table in any form that a dataset may have"""
    stored, policy = served_version(name, version), choice["policy"]
    body = read_body(MOST_BYTES)
    with nullcontext() if len(body) < CHUNK_BYTES else _large_batches:
        if asked := _json_request(body):
            scorer = scorer_for(stored, policy if asked.policy is None else asked.policy)
            scored = scorer.score_records(asked.units)
        else:
            scorer = scorer_for(stored, policy)
            scored = scorer.score_file(_file_in(body), options, MOST_BYTES)
        if (media_type := wanted_type()) == JSON:
            return Response(scorer.as_json(scored), content_type=JSON)
        return table_response(iter([scorer.as_table(scored)]), media_type, f"{name}-predictions")


def _json_request(body: bytes) -> PredictionRequest | None:
    """None if the body is a table."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if not re.match(rb"\s*\{", body) or request.mimetype not in (JSON, *UNDECLARED_TYPES):
        return None
    try:
        return decode_request(body)
    except msgspec.ValidationError as error:
        detail = f'{error}. Send {{"units": [{{"feature": value}}]}}, or a table with its type.'
        raise InputError("invalid_request", detail) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadRequest(f"The body is not valid JSON. {error}.") from error


def _file_in(body: bytes) -> bytes:
    """The body itself, or the one file in a multipart form."""
    if request.mimetype != "multipart/form-data":
        return body
    _, form, files = FormDataParser(max_form_parts=10).parse(
        io.BytesIO(body), request.mimetype, len(body), request.mimetype_params
    )
    if form or len(parts := list(files.items(multi=True))) != 1:
        detail = "A form must hold one file and nothing else. Name a policy as ?policy=ID."
        raise InputError("invalid_request", detail)
    return parts[0][1].read()
