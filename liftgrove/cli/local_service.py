"""A service of one's own, for as long as a `with` block lasts."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from liftgrove.cli.supervisor import ADDRESS_FILE
from liftgrove.processes import die_with_parent
from liftgrove.settings import variable_name

# A private service must not join a deployment that the environment happens to describe.
NOT_INHERITED = {
    variable_name(name) for name in ("redis_url", "store_url", "read_keys", "write_keys")
}


@dataclass(frozen=True)
class LocalService:
    url: str
    redis_url: str
    data_dir: Path
    log: Path
    process: subprocess.Popen[bytes]


@contextmanager
def local_service(
    data_dir: Path, workers: int = 1, environment: Mapping[str, str] | None = None
) -> Iterator[LocalService]:
    """Run `liftgrove serve` on a free port, and wait until it is ready."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    log, address = data_dir / "service.log", data_dir / ADDRESS_FILE
    address.unlink(missing_ok=True)
    inherited = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    options = ["--port", "0", "--data-dir", str(data_dir), "--workers", str(workers)]
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "liftgrove", "serve", *options],
            env={**inherited, "LIFTGROVE_DRAIN_SECONDS": "1", **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: die_with_parent(signal.SIGTERM),
        )
    try:
        while not address.exists():
            if process.poll() is not None:
                raise click.ClickException(f"The service did not start.\n{log.read_text()[-4000:]}")
            time.sleep(0.02)
        yield LocalService(
            **json.loads(address.read_text()), data_dir=data_dir, log=log, process=process
        )
    finally:
        process.terminate()
        process.wait()
