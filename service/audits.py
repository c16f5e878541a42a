"""Putting a readout to the test: placebo runs, stability runs and later experiments."""

from dataclasses import replace
from typing import Any

import msgspec
from flask import Response
from flask_smorest import Blueprint
from marshmallow import Schema, fields

from liftgrove.errors import InputError
from liftgrove.policy.results import Policy
from liftgrove.readout.audits.placebo import MOST_RUNS, Placebo, PlaceboQuery
from liftgrove.readout.audits.stability import MOST_SEEDS, Stability, StabilityQuery
from liftgrove.readout.audits.validation import Validation, ValidationQuery
from liftgrove.spec import Spec
from liftgrove.store.errors import NotFoundError
from liftgrove.store.job_record import Task
from liftgrove.store.readouts import readout_of
from liftgrove.store.versions import StoredVersion, fingerprint
from liftgrove.tables.check import check_spec
from service.context import VERSION, served_version
from service.datasets import summaries
from service.readouts import load_spec
from service.responses import returns
from service.spec_schema import about, count
from service.submission import JobState, accepted, submit, submit_query
from service.webhooks import requested_webhook

# What was true of one test's running says nothing of the next one's.
NOT_INHERITED: dict[str, Any] = {"allocation": None, "waive": [], "events": None}

blueprint = Blueprint("audits", __name__, description="Putting a readout to the test")


class PlaceboSchema(Schema):
    runs = count("How many times to reshuffle and refit. By default 20 to 100", 1, MOST_RUNS)
    seed = count("Fixes the shuffles", 0, 2**32 - 1)


class StabilitySchema(Schema):
    seeds = count("How many other seeds to try. By default 5", 1, MOST_SEEDS)


class ValidationSchema(Schema):
    dataset = fields.String(required=True, metadata=about("The id of the later experiment"))
    policy = fields.String(metadata=about("A policy's id. By default the readout's, if it targets"))
    changes = fields.Dict(metadata=about("Fields of the version's spec that differ for it"))


@blueprint.post(VERSION + "/placebos")
@blueprint.arguments(PlaceboSchema)
@returns(JobState, 202)
def ask_placebo(asked: dict[str, int], name: str, version: str) -> Response:
    """Count the false claims made when the arms are reshuffled"""
    return submit_query(served_version(name, version), "placebos", PlaceboQuery(**asked), "long")


@blueprint.get(VERSION + "/placebos/<id:answer>")
@returns(Placebo)
def get_placebo(name: str, version: str, answer: str) -> Placebo:
    """How often an effect, a segment or a rule was claimed where there was none"""
    return served_version(name, version).result("placebos", answer, Placebo)


@blueprint.post(VERSION + "/stability")
@blueprint.arguments(StabilitySchema)
@returns(JobState, 202)
def ask_stability(asked: dict[str, int], name: str, version: str) -> Response:
    """Refit with other seeds, and without the most extreme outcomes"""
    return submit_query(served_version(name, version), "stability", StabilityQuery(**asked), "long")


@blueprint.get(VERSION + "/stability/<id:answer>")
@returns(Stability)
def get_stability(name: str, version: str, answer: str) -> Stability:
    """How much of the decision and its rule survived"""
    return served_version(name, version).result("stability", answer, Stability)


@blueprint.post(VERSION + "/validations")
@blueprint.arguments(ValidationSchema)
@returns(JobState, 202)
def ask_validation(asked: dict[str, Any], name: str, version: str) -> Response:
    """Check the version and a policy against a later experiment"""
    stored = served_version(name, version)
    readout = readout_of(stored)
    policy = asked.get("policy") or (readout.policy.id if readout.policy else None)
    spec = _later_spec(stored, readout.spec, asked["dataset"], asked.get("changes", {}))
    try:
        check_spec(spec, summaries(spec.datasets))
        if policy:
            stored.result("policies", policy, Policy)
    except NotFoundError as error:
        raise InputError("unknown_id", error.detail) from error
    # Not `submit_query`, which needs the version's own units: they may be erased by now.
    query, where = ValidationQuery(spec, policy), {"model": name, "version": stored.record.version}
    task = Task("validations", {**where, "id": fingerprint(query), "request": query}, "long")
    return accepted(submit(task, requested_webhook()))


@blueprint.get(VERSION + "/validations/<id:answer>")
@returns(Validation)
def get_validation(name: str, version: str, answer: str) -> Validation:
    """Whether the effects and the policy's gain held in a later experiment"""
    return served_version(name, version).result("validations", answer, Validation)


def _later_spec(stored: StoredVersion, spec: Spec, dataset: str, changes: dict[str, Any]) -> Spec:
    if "features" in changes:
        raise InputError("bad_query", "The features are the model's, and cannot change.", "changes")
    if spec.events and "events" not in changes:
        detail = "The version's metrics came from events. Give the later ones as `changes.events`."
        raise InputError("bad_query", detail, "changes")
    model = stored.model()
    given = msgspec.json.decode(msgspec.json.encode(spec)) | {"control": model.arms[0]}
    later = load_spec(given | NOT_INHERITED | changes | {"dataset": dataset}, "changes")
    if (later.datasets, later.where) == (spec.datasets, spec.where):
        detail = "The version was fitted to these data, so they cannot check it. Use a later test."
        raise InputError("same_data", detail, "dataset")
    labels = tuple(column.name for column in model.columns if column.kind == "category")
    return replace(later, categorical=labels)
