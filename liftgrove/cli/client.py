"""A small HTTP client for the service."""

import time
from collections.abc import Callable
from typing import Any

import click
import httpx

from liftgrove.settings import is_loopback


class ServiceError(click.ClickException):
    """A problem that the service reported, for a request or for a job."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.problem = problem


class Client(httpx.Client):
    def __init__(self, url: str, key: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        remote = not is_loopback(httpx.URL(url).host)
        super().__init__(base_url=url, headers=headers, timeout=1800, trust_env=remote)

    def read(self, path: str, **query: Any) -> Any:
        """The JSON at a path."""
        return checked(self.get(path, params=query or None)).json()

    def upload(self, content: Any) -> str:
        """The id of a new dataset."""
        return checked(self.post("/v1/datasets", content=content)).json()["id"]

    def wait(self, job: dict[str, Any], watch: Callable[[Any], None] | None = None) -> Any:
        """The job once it has ended, in whatever way. `watch` sees it a few times a second."""
        while job["status"] in ("queued", "running"):
            start = time.monotonic()
            job = self.read(f"/v1/jobs/{job['id']}", wait=0.25 if watch else 30)
            if watch:
                watch(job)
            if job["ended"] is None:
                time.sleep(max(0.25 - (time.monotonic() - start), 0))
        return job

    def result(self, accepted: httpx.Response, watch: Callable[[Any], None] | None = None) -> str:
        """The path of what an accepted job makes."""
        job = self.wait(checked(accepted).json(), watch)
        if job["status"] != "succeeded":
            raise ServiceError(job["error"] or {"detail": "The job was cancelled."})
        return job["result"]

    def run(self, path: str, request: Any) -> str:
        """POST a request for a job, and return the path of what it makes."""
        return self.result(self.post(path, json=request))

    def fit(self, model: str, content: Any, **spec: Any) -> str:
        """Upload a table and fit a version to it. Returns the version's path."""
        return self.run(f"/v1/models/{model}/versions", {"dataset": self.upload(content), **spec})


def checked(response: httpx.Response) -> httpx.Response:
    if response.headers.get("Content-Type") == "application/problem+json":
        response.read()
        raise ServiceError(response.json())
    return response.raise_for_status()
