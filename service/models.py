"""Models, their versions and their aliases."""

import dataclasses
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from flask import Response
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from liftgrove.analysis.version import VersionSummary
from liftgrove.errors import InputError
from liftgrove.spec import Spec
from liftgrove.store.errors import NotFoundError
from liftgrove.store.job_record import Task
from liftgrove.store.registry import LATEST, no_such_model
from liftgrove.store.versions import StoredVersion
from liftgrove.tables.check import check_spec
from service.context import MODEL, VERSION, store
from service.datasets import summaries
from service.responses import returns
from service.spec_schema import SpecSchema
from service.submission import JobState, accepted, submit
from service.webhooks import requested_webhook

ALIAS = MODEL + "/aliases/<alias:alias>"

blueprint = Blueprint("models", __name__, description="Models, versions and aliases")


@dataclass(frozen=True)
class Model:
    name: str
    latest: int
    versions: list[int]
    aliases: dict[str, int]


@dataclass(frozen=True)
class Models:
    models: list[Model]


@dataclass(frozen=True)
class VersionHeading:
    model: str
    version: int
    path: str
    created: str
    format_version: int
    failed_checks: tuple[str, ...]


@dataclass(frozen=True)
class Versions:
    versions: list[VersionHeading]


@dataclass(frozen=True)
class Version(VersionSummary, VersionHeading):
    """`effects` are the primary metric's. What needs a fit is null if a health check failed."""


@dataclass(frozen=True)
class Alias:
    model: str
    alias: str
    version: int


class AliasSchema(Schema):
    version = fields.Integer(
        required=True, strict=True, validate=validate.Range(min=1, max=999_999_999)
    )


@blueprint.get("/v1/models")
@returns(Models)
def list_models() -> Models:
    """List the models"""
    models = []
    for name in store().models.names():
        with suppress(NotFoundError):
            models.append(_model(name))
    return Models(models)


@blueprint.get(MODEL)
@returns(Model)
def get_model(name: str) -> Model:
    """Read a model's version numbers and aliases"""
    return _model(name)


@blueprint.delete(MODEL)
@returns(None, 204)
def delete_model(name: str) -> None:
    """Erase a model's versions, results and aliases"""
    store().models.delete_model(name)


@blueprint.post(MODEL + "/versions")
@blueprint.arguments(SpecSchema)
@returns(JobState, 202)
def create_version(spec: Spec, name: str) -> Response:
    """Fit a new version"""
    try:
        check_spec(spec, summaries(spec.datasets))
    except NotFoundError as error:
        raise InputError("unknown_dataset", error.detail, "dataset") from error
    task = Task("fit", {"model": name, "spec": spec}, "long")
    return accepted(submit(task, requested_webhook()))


@blueprint.get(MODEL + "/versions")
@returns(Versions)
def list_versions(name: str) -> Versions:
    """List a model's versions"""
    headings = []
    for number in _model(name).versions:
        with suppress(NotFoundError):
            headings.append(_heading(store().models.version(name, number)))
    return Versions(headings)


@blueprint.get(VERSION)
@returns(Version)
def get_version(name: str, version: str) -> Version:
    """Read a version's spec, health and average effects"""
    stored = store().models.version(name, version)
    return Version(**_fields(_heading(stored)), **_fields(stored.summary()))


@blueprint.delete(VERSION)
@returns(None, 204)
def delete_version(name: str, version: str) -> None:
    """Erase a version that no alias points to"""
    if not version.isdecimal():
        detail = "Delete a version by its number, so that a retry cannot erase another."
        raise InputError("number_required", detail, "version")
    store().models.delete_version(name, int(version))


@blueprint.put(ALIAS)
@blueprint.arguments(AliasSchema)
@returns(Alias)
def move_alias(target: dict[str, int], name: str, alias: str) -> Alias:
    """Point an alias at a version"""
    if alias.lower() == LATEST:
        detail = "`latest` always means the newest version. Choose another name."
        raise InputError("reserved_alias", detail, "alias")
    store().models.set_alias(name, alias, target["version"])
    return Alias(name, alias, target["version"])


@blueprint.get(ALIAS)
@returns(Alias)
def get_alias(name: str, alias: str) -> Alias:
    """Read where an alias points"""
    return Alias(name, alias, store().models.version(name, alias).record.version)


@blueprint.delete(ALIAS)
@returns(None, 204)
def delete_alias(name: str, alias: str) -> None:
    """Remove an alias"""
    store().models.delete_alias(name, alias)


def _model(name: str) -> Model:
    numbers = store().models.numbers(name)
    if not numbers:
        raise no_such_model(name)
    return Model(name, numbers[-1], numbers, store().models.aliases(name))


def _heading(stored: StoredVersion) -> VersionHeading:
    record = stored.record
    where = record.model, record.version, stored.path
    return VersionHeading(*where, record.created, record.format_version, record.failed_checks)


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
