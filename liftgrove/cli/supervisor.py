"""Keeping Redis, the API and the workers running on one machine, and stopping them in order."""

import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import click
import httpx

from liftgrove.cli.example import analyse_example
from liftgrove.processes import die_with_parent, stop_requested
from liftgrove.settings import Settings

ADDRESS_FILE = "service.json"
RESTART_PAUSE = 0.5
PATIENCE_SECONDS = 15
NO_REDIS = (
    "Neither valkey-server nor redis-server is on PATH. Install one (apt install redis-server, "
    "brew install valkey, or conda install -c conda-forge valkey-server), or set REDIS_URL."
)


def role_command(package: str, argument: int) -> list[str]:
    # -P, so that a folder called service or worker in the current directory is not imported.
    return [sys.executable, "-P", "-m", package, str(argument)]


@dataclass
class Child:
    name: str
    command: list[str]
    descriptors: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started: float = 0.0

    def start(self) -> None:
        # A session of its own keeps Ctrl-C from stopping Redis before the others have drained.
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=lambda: die_with_parent(signal.SIGTERM),
        )
        self.started = time.monotonic()

    def stop(self, hurry: threading.Event, seconds: float) -> None:
        """Let the child finish its work, unless Ctrl-C is pressed again."""
        hurry.clear()
        self.process.terminate()
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            if hurry.wait(0.02):
                break
        self.kill()

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def supervise(settings: Settings, listener: socket.socket, workers: int, example: bool) -> None:
    stop = stop_requested()
    data_dir = Path(settings.data_dir).absolute()
    with ExitStack() as stack:
        lock = _lock(data_dir, stack)
        children = [] if settings.redis_url else [_private_redis(data_dir, lock, stack)]
        children += [
            Child("The worker pool", role_command("worker", workers)),
            Child("The API", role_command("service", listener.fileno()), (listener.fileno(),)),
        ]
        for child in children:
            child.start()
            stack.callback(child.stop, stop, settings.drain_seconds + 10)
        click.echo(
            "Starting. The first start compiles the kernels, which takes a minute.", err=True
        )
        url = _url(listener)
        if _await_ready(url, children, stop):
            _publish_address(data_dir, url, stack)
            if example:
                threading.Thread(target=analyse_example, args=(url, settings), daemon=True).start()
        while not stop.wait(0.25):
            _restart_the_dead(children)
        click.echo("Stopping, once running jobs end. Press Ctrl-C again not to wait.", err=True)


def _lock(data_dir: Path, stack: ExitStack) -> int:
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = stack.enter_context((data_dir / "lock").open("w"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise click.ClickException(f"Another `liftgrove serve` is using {data_dir}.") from error
    except OSError as error:
        raise click.ClickException(f"Cannot use {data_dir}: {error.strerror}.") from error
    (data_dir / ADDRESS_FILE).unlink(missing_ok=True)
    return lock.fileno()


def _private_redis(data_dir: Path, lock: int, stack: ExitStack) -> Child:
    """A Redis on a socket that only this user can open, which syncs each write."""
    server = shutil.which("valkey-server") or shutil.which("redis-server")
    if not server:
        raise click.ClickException(NO_REDIS)
    # Not in the data folder, whose path may be too long for a socket.
    address = Path(stack.enter_context(tempfile.TemporaryDirectory()), "redis.sock")
    os.environ["REDIS_URL"] = f"unix://{address}"
    (data_dir / "redis").mkdir(exist_ok=True)
    options = {
        "port": "0",
        "unixsocket": str(address),
        "unixsocketperm": "700",
        "dir": str(data_dir / "redis"),
        "logfile": "redis.log",
        "loglevel": "warning",
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "maxmemory-policy": "noeviction",
    }
    arguments = [part for name, value in options.items() for part in (f"--{name}", value)]
    # It holds the folder's lock too, so that a second Redis can never open the same log.
    return Child(f"Redis (see {data_dir}/redis/redis.log)", [server, *arguments], (lock,))


def _restart_the_dead(children: list[Child]) -> None:
    for child in children:
        if child.process.poll() is not None and time.monotonic() - child.started > RESTART_PAUSE:
            click.echo(f"{child.name} stopped. Starting it again.", err=True)
            child.kill()
            child.start()


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _await_ready(url: str, children: list[Child], stop: threading.Event) -> bool:
    """False if asked to stop first. Compiling may take long, but Redis and the store may not."""
    last_hope = time.monotonic()
    with httpx.Client(trust_env=False, timeout=60) as client:
        while not stop.wait(0.05):
            if dead := [child for child in children if child.process.poll() is not None]:
                raise click.ClickException(f"{dead[0].name} stopped while starting.")
            try:
                answer = client.get(f"{url}/readyz").json()
            except httpx.TransportError:
                answer = {"code": "no_worker"}
            if "code" not in answer:
                return True
            if answer["code"] == "no_worker":
                last_hope = time.monotonic()
            elif time.monotonic() - last_hope > PATIENCE_SECONDS:
                raise click.ClickException(answer["detail"])
            else:
                stop.wait(1)
    return False


def _publish_address(data_dir: Path, url: str, stack: ExitStack) -> None:
    draft = data_dir / f".{ADDRESS_FILE}"
    draft.touch(mode=0o600)
    draft.write_text(json.dumps({"url": url, "redis_url": os.environ["REDIS_URL"]}))
    stack.callback(draft.replace(data_dir / ADDRESS_FILE).unlink, missing_ok=True)
    click.echo(f"Liftgrove is ready at {url}, with its API documentation at {url}/docs")
