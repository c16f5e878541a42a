"""A real service for a benchmark or a test, and the processes that it is made of."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from liftgrove.cli.client import Client
from liftgrove.cli.local_service import LocalService, local_service
from liftgrove.settings import variable_name


@contextmanager
def temporary_service(
    workers: int = 1, **settings: object
) -> Iterator[tuple[LocalService, Client]]:
    """`settings` are fields of `liftgrove.settings.Settings`."""
    environment = {variable_name(name): str(value) for name, value in settings.items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        local_service(Path(folder), workers, environment) as service,
        Client(service.url) as client,
    ):
        yield service, client


def processes(service: LocalService, role: str) -> list[psutil.Process]:
    """Those of the service's own descendants that have a role.

    The roles are redis, api (gunicorn's master), api-worker, pool, worker and horse (a job).
    """
    program, depth = {
        "redis": ("-server", 0),
        "api": ("-m service", 0),
        "api-worker": ("-m service", 1),
        "pool": ("-m worker", 0),
        "worker": ("-m worker", 1),
        "horse": ("-m worker", 2),
    }[role]
    found = [child for child in _children(service.process.pid) if program in _command(child)]
    for _ in range(depth):
        found = [child for parent in found for child in _children(parent.pid)]
    return found


def _children(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [child for child in psutil.Process(pid).children() if _command(child)]
    return []


def _command(process: psutil.Process) -> str:
    """Empty for a process that has ended."""
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""
