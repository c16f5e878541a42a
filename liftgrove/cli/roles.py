"""The commands that run the service: all of it, or one role."""

import os
import socket
import struct
from typing import NoReturn

import click

from liftgrove.cli.supervisor import role_command, supervise
from liftgrove.errors import InputError
from liftgrove.settings import Settings, is_loopback

STALL_SECONDS = 60

host_option = click.option("--host", default="127.0.0.1", show_default=True)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks one."
)
data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False),
    help="Where datasets and models are kept.  [default: liftgrove-data]",
)
workers_option = click.option(
    "--workers",
    type=click.IntRange(min=1),
    default=1,
    show_default=True,
    help="How many fits run at once. One more worker takes only quick jobs.",
)


@click.command()
@host_option
@port_option
@data_dir_option
@workers_option
@click.option("--example", is_flag=True, help="Analyse a generated experiment once ready.")
def serve(host: str, port: int, data_dir: str | None, workers: int, example: bool) -> None:
    """Run the API, the workers and, unless REDIS_URL is set, a private Redis."""
    settings = _settings(data_dir)
    supervise(settings, _bind(host, port, settings), workers, example)


@click.command()
@host_option
@port_option
@data_dir_option
def api(host: str, port: int, data_dir: str | None) -> None:
    """Run the API alone, on the Redis at REDIS_URL."""
    listener = _bind(host, port, _settings(data_dir, needs_redis=True))
    listener.set_inheritable(True)
    _become(role_command("service", listener.fileno()))


@click.command()
@data_dir_option
@workers_option
def worker(data_dir: str | None, workers: int) -> None:
    """Run workers alone, on the Redis at REDIS_URL."""
    _settings(data_dir, needs_redis=True)
    _become(role_command("worker", workers))


COMMANDS = serve, api, worker


def _settings(data_dir: str | None, needs_redis: bool = False) -> Settings:
    os.environ["OBJC_DISABLE_INITIALIZE_FORK_SAFETY"] = "YES"  # or macOS aborts forked children
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")  # or glibc keeps what each thread has freed
    if data_dir:
        os.environ["LIFTGROVE_DATA_DIR"] = data_dir
    try:
        settings = Settings.from_environment()
    except InputError as error:
        raise click.ClickException(error.detail) from error
    if needs_redis and not settings.redis_url:
        raise click.ClickException("Set REDIS_URL, or use `liftgrove serve` for a private Redis.")
    return settings


def _bind(host: str, port: int, settings: Settings) -> socket.socket:
    """Bound but not yet listening, so that callers are refused until the API is warm."""
    if not is_loopback(host) and not settings.scopes:
        raise click.ClickException(
            f"Listening on {host or 'every address'} would open the data to the network. "
            "Set LIFTGROVE_WRITE_KEYS to one or more API keys first."
        )
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
        # Connections inherit this, so a caller that stalls cannot keep a thread for ever.
        listener.setsockopt(socket.SOL_SOCKET, direction, struct.pack("ll", STALL_SECONDS, 0))
    try:
        listener.bind((host, port))
    except OSError as error:
        message = f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        raise click.ClickException(message) from error
    return listener


def _become(command: list[str]) -> NoReturn:
    os.execv(command[0], command)
