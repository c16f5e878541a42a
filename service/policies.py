"""Asking whom to treat, and reading the answer in any system's language."""

from dataclasses import dataclass, replace
from typing import Any

from flask import Response
from flask_smorest import Blueprint

from liftgrove.conditions import find_column
from liftgrove.policy.export import export
from liftgrove.policy.query import Kind, PolicyQuery, check_query
from liftgrove.policy.results import Policy
from service.context import VERSION, served_version
from service.datasets import summaries
from service.policy_schema import ExportSchema, PolicyQuerySchema
from service.responses import returns
from service.submission import JobState, submit_query

blueprint = Blueprint("policies", __name__, description="Whom to treat")


@dataclass(frozen=True)
class PolicyEntry:
    id: str
    kind: Kind
    summary: str
    query: PolicyQuery


@dataclass(frozen=True)
class PolicyList:
    policies: list[PolicyEntry]


@blueprint.post(VERSION + "/policies")
@blueprint.arguments(PolicyQuerySchema)
@returns(JobState, 202)
def create_policy(query: PolicyQuery, name: str, version: str) -> Response:
    """Find a rule, rank units or measure your own rule"""
    stored = served_version(name, version)
    model, spec = stored.model(), stored.summary().spec
    check_query(query, model.columns, model.arms, [metric.label for _, metric in spec.metrics])
    for column in query.extra_columns(model.columns):
        stored.require_units()
        summaries([spec.dataset])[spec.dataset].find(column, "cost")
    is_deep = (query.depth or 0) > 2
    return submit_query(stored, "policies", query, queue="long" if is_deep else "quick")


@blueprint.get(VERSION + "/policies")
@returns(PolicyList)
def list_policies(name: str, version: str) -> PolicyList:
    """Every policy that has been measured on this version"""
    stored = served_version(name, version)
    found = {key: stored.result("policies", key, Policy) for key in stored.result_ids("policies")}
    return PolicyList([PolicyEntry(key, p.kind, p.summary, p.query) for key, p in found.items()])


@blueprint.get(VERSION + "/policies/<id:policy>")
@returns(Policy)
def get_policy(name: str, version: str, policy: str) -> Policy:
    """A policy's rules, and what they gain on units that did not choose them"""
    stored = served_version(name, version)
    found = stored.result("policies", policy, Policy)
    return replace(found, id=policy, policies_measured=len(stored.result_ids("policies")))


@blueprint.get(VERSION + "/policies/<id:policy>/export")
@blueprint.arguments(ExportSchema, location="query")
@returns(dict[str, Any], also=["text/plain"])
def export_policy(options: dict[str, Any], name: str, version: str, policy: str) -> Response:
    """A policy as words, JSON, SQL or a feature flag"""
    stored = served_version(name, version)
    for column in options.get("attributes", ()):
        find_column(column, stored.model().columns, "attributes")
    exported = export(stored.result("policies", policy, Policy), **options)
    return Response(exported.text, mimetype=exported.media_type)
