"""The OpenAPI document. `python -m service.openapi` prints it as YAML."""

import json
from typing import Any

import msgspec
from apispec.ext.marshmallow import MarshmallowPlugin, resolver
from flask import Flask
from flask_smorest import Api

from service.errors import PROBLEM_JSON, Problem
from service.responses import MARKED_TYPES, TYPE_MARK
from service.submission import IDEMPOTENCY_KEY
from service.webhooks import WEBHOOK_URL

SCHEMAS = "#/components/schemas/{name}"
ERROR = {"$ref": "#/components/responses/Problem"}


def make_api(app: Flask) -> Api:
    plugin = MarshmallowPlugin(schema_name_resolver=lambda schema: f"{resolver(schema)}Input")
    about = {"description": "Who an A/B test's treatment helps, and whom to target."}
    options = {"title": "Liftgrove", "version": "1", "openapi_version": "3.1.0", "info": about}
    return Api(app, spec_kwargs={**options, "marshmallow_plugin": plugin})


def openapi_document(api: Api) -> dict[str, Any]:
    (problem, *marked), schemas = msgspec.json.schema_components(
        [Problem, *MARKED_TYPES], ref_template=SCHEMAS
    )
    document = json.loads(
        json.dumps(api.spec.to_dict()),
        object_hook=lambda part: marked[part[TYPE_MARK]] if TYPE_MARK in part else part,
    )
    components = document.setdefault("components", {})
    components.setdefault("schemas", {}).pop("ErrorInput", None)
    components["schemas"] = dict(sorted((components["schemas"] | schemas).items()))
    for path in document["paths"].values():
        for method, operation in path.items():
            if method != "parameters":
                _complete(operation)
                _relax_body(operation, components["schemas"])
    components["responses"] = {
        "Problem": {"description": "An error", "content": {PROBLEM_JSON: {"schema": problem}}}
    }
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"key": []}, {}]}


def _complete(operation: dict[str, Any]) -> None:
    """Add what all operations of a kind share."""
    responses = {code: r for code, r in operation.get("responses", {}).items() if code < "400"}
    operation["responses"] = responses | {"default": ERROR}
    for status, headers in (("201", [IDEMPOTENCY_KEY]), ("202", [IDEMPOTENCY_KEY, WEBHOOK_URL])):
        if status in responses:
            listed = operation.setdefault("parameters", [])
            listed += [header for header in headers if header not in listed]


def _relax_body(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """A JSON body that needs no field may be left out."""
    match operation:
        case {"requestBody": {"content": {"application/json": {"schema": {"$ref": reference}}}}}:
            operation["requestBody"]["required"] = "required" in schemas[reference.split("/")[-1]]


if __name__ == "__main__":
    import yaml

    from liftgrove.settings import Settings
    from service.app import create_app

    contract = create_app(Settings()).test_client().get("/openapi.json").json
    print(yaml.safe_dump(contract, sort_keys=False, allow_unicode=True, width=100), end="")
