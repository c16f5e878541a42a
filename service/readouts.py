"""A version's readout, and the one call that goes from a file to it."""

import re
from dataclasses import dataclass, replace
from time import time
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint, abort
from marshmallow import Schema, ValidationError, fields, validate
from werkzeug.exceptions import BadRequest

from liftgrove.errors import InputError, LimitError
from liftgrove.readout.assemble import RELEASE
from liftgrove.readout.results import Page, Readout
from liftgrove.readout.text import markdown
from liftgrove.spec import Spec
from liftgrove.store.clock import timestamp
from liftgrove.store.errors import NotFoundError
from liftgrove.store.job_record import Task
from liftgrove.store.readouts import readout_of
from liftgrove.store.registry import NAME_PATTERN
from liftgrove.store.versions import StoredVersion, fingerprint
from liftgrove.tables.check import check_spec
from liftgrove.tables.summary import ReadOptions
from service.access import signed_link
from service.bodies import LARGEST_JSON_REQUEST, decode_json
from service.context import VERSION, store
from service.datasets import FILE, ReadOptionsSchema, form_files, receive_dataset, summaries
from service.responses import JSON, encode, returns
from service.spec_schema import SpecSchema
from service.submission import JobState, accepted, run_now, submit
from service.webhooks import requested_webhook

FORMATS = {"json": JSON, "html": "text/html", "markdown": "text/markdown"}
DAY = 24 * 3600
FORM_PARTS = {
    "data": FILE,
    "spec": {"type": "string", "description": "A spec as JSON, without `dataset`"},
    "model": {"type": "string", "description": "The model to add to. By default, a new one"},
}
FORM_SCHEMA = {"type": "object", "properties": FORM_PARTS, "required": ["data", "spec"]}
FORM = {"required": True, "content": {"multipart/form-data": {"schema": FORM_SCHEMA}}}

blueprint = Blueprint("readouts", __name__, description="From a file to a decision")


class FormatSchema(Schema):
    format = fields.String(
        validate=validate.OneOf(FORMATS), metadata={"description": "Overrides `Accept`"}
    )


class LinkSchema(Schema):
    seconds = fields.Integer(
        strict=True, load_default=7 * DAY, validate=validate.Range(1, 366 * DAY)
    )


@dataclass(frozen=True)
class Link:
    """Anyone may GET `path`, and so read the readout, until it `expires`."""

    path: str
    expires: str


@blueprint.post("/v1/readouts")
@blueprint.doc(requestBody=FORM)
@blueprint.arguments(ReadOptionsSchema, location="query")
@returns(JobState, 202)
def create_readout(options: ReadOptions) -> Response:
    """Upload a table, fit a version to it and decide, in one call"""
    webhook = requested_webhook()
    store().jobs.require_room("long")
    spec, name = _read_form()
    dataset = receive_dataset(options, "data").id
    spec = replace(spec, dataset=dataset)
    try:
        check_spec(spec, summaries(spec.datasets))
    except (InputError, NotFoundError):
        if "Idempotency-Key" not in request.headers:  # or an earlier request may own the dataset
            store().datasets.delete(dataset)
        raise
    payload = {"model": name or f"readout-{dataset[:12]}", "spec": spec}
    return accepted(submit(Task("readout", payload, "long"), webhook))


@blueprint.get(VERSION + "/readout")
@blueprint.arguments(FormatSchema, location="query")
@returns(Readout, also=["text/html", "text/markdown"])
def get_readout(query: dict[str, str], name: str, version: str) -> Response:
    """Read the decision and its grounds, as JSON, a web page or Markdown"""
    stored = store().models.version(name, version)
    accepted_type = request.accept_mimetypes.best_match(FORMATS.values(), JSON)
    media_type = FORMATS.get(query.get("format", ""), accepted_type)
    body: str | bytes
    if media_type == "text/html":
        body = _page(stored)
    else:
        body = (encode if media_type == JSON else markdown)(readout_of(stored))
    headers = {"Vary": "Accept", "Cache-Control": "private, no-cache"}
    return Response(body, headers=headers, mimetype=media_type)


@blueprint.post(VERSION + "/readout/links")
@blueprint.arguments(LinkSchema)
@returns(Link)
def create_link(asked: dict[str, int], name: str, version: str) -> Link:
    """Make a link to the readout for someone who has no key"""
    path = f"{store().models.version(name, version).path}/readout"
    return Link(signed_link(path, asked["seconds"]), timestamp(time() + asked["seconds"]))


def load_spec(given: Any, field: str) -> Spec:
    """A spec that arrives inside a request, refused as a body of its own would be."""
    try:
        return SpecSchema().load(given)
    except ValidationError as error:
        raise abort(422, messages={"json": {field: error.messages}}) from error


def _page(stored: StoredVersion) -> str:
    """Drawn once, and by a worker: here it would hold up predictions."""
    page_id, record = fingerprint(RELEASE), stored.record
    if not stored.has_result("pages", page_id):
        where = {"model": record.model, "version": record.version}
        run_now(Task("pages", {**where, "id": page_id, "request": None}), seconds=120)
    return stored.result("pages", page_id, Page).html


def _read_form() -> tuple[Spec, str | None]:
    files = dict(form_files())
    if unknown := sorted({*files, *request.form} - FORM_PARTS.keys()):
        raise BadRequest(f"The form has `{unknown[0][:64]}`. It takes `data`, `spec` and `model`.")
    text = files["spec"].read(LARGEST_JSON_REQUEST + 1) if "spec" in files else None
    if not (content := text or request.form.get("spec")):
        raise BadRequest("Send a form, as with curl -F data=@FILE -F spec=@spec.json.")
    if len(content) > LARGEST_JSON_REQUEST:
        raise LimitError("too_large", f"A spec may have {LARGEST_JSON_REQUEST:,} bytes.", "spec")
    name = request.form.get("model")
    if name and not re.fullmatch(NAME_PATTERN, name):
        detail = "A model's name has up to 100 letters, digits, dots, hyphens and underscores."
        raise InputError("bad_model_name", detail, "model")
    given = decode_json(content)
    return load_spec(given | {"dataset": ""} if isinstance(given, dict) else given, "spec"), name
