"""Following and cancelling jobs."""

from typing import Any

from flask import Response, current_app
from flask_smorest import Blueprint
from marshmallow import Schema, fields, validate

from service.context import store
from service.responses import json_response, returns
from service.submission import JobState, wait_for, waiting_place

LONGEST_WAIT = 300

blueprint = Blueprint("jobs", __name__, description="Work in progress")


class WaitSchema(Schema):
    wait = fields.Float(
        load_default=0,
        validate=validate.Range(min=0),
        metadata={"description": f"Seconds to wait for the end, of which {LONGEST_WAIT} count"},
    )


@blueprint.get("/v1/jobs/<id:job>")
@blueprint.arguments(WaitSchema, location="query")
@returns(JobState)
def get_job(query: dict[str, Any], job: str) -> Response:
    """Read a job, or wait for it to end"""
    found = store().jobs.get(job)
    with waiting_place() as granted:
        if granted:
            found = wait_for(
                found, min(query["wait"], LONGEST_WAIT), current_app.config["IS_SERVING"]
            )
    return json_response(JobState.of(found), headers=None if found.over else {"Retry-After": "1"})


@blueprint.delete("/v1/jobs/<id:job>")
@returns(JobState)
def cancel_job(job: str) -> JobState:
    """Cancel a queued or running job"""
    return JobState.of(store().jobs.cancel(job))
