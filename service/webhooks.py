"""Asking to be told when a job ends."""

from flask import request

from liftgrove.store.job_record import Task
from liftgrove.webhooks import checked_destination
from service.context import store

WEBHOOK_URL = {
    "name": "Webhook-Url",
    "in": "header",
    "schema": {"type": "string"},
    "description": "Gets a signed POST when the job ends. The operator must have listed its host.",
}


def requested_webhook() -> Task | None:
    """The follow-up of the request's job."""
    if not (url := request.headers.get("Webhook-Url")):
        return None
    checked_destination(url, store().settings)
    return Task("webhook", {"url": url})
