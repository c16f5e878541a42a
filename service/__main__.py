"""The API under gunicorn, on a bound socket whose descriptor is the argument."""

import gc
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from liftgrove.analysis.warm_up import warm_fit
from liftgrove.logs import configure_logging
from liftgrove.settings import Settings
from service.submission import MOST_WAITERS

WORKING_THREADS = 16
MEMORY_FOLDER = Path("/dev/shm")


class ServerLog(Logger):
    """gunicorn's lines go where ours do, less what they quote of a request."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True
        self.error_log.addFilter(self._unquote)

    @property
    def access_log_enabled(self) -> bool:
        return False

    @staticmethod
    def _unquote(record: logging.LogRecord) -> bool:
        for opening in ("Invalid request", "Error handling request"):
            if str(record.msg).startswith(opening):
                record.msg, record.args = opening, ()
        return True


class Server(BaseApplication):
    def __init__(self, app: Flask, bind: str, settings: Settings, **hooks: Any) -> None:
        self._app = app
        self._options = {
            "bind": bind,
            "workers": settings.api_processes,
            "worker_class": "gthread",
            "threads": MOST_WAITERS + WORKING_THREADS,
            "keepalive": 75,
            "timeout": 120,
            "graceful_timeout": settings.drain_seconds,
            "control_socket_disable": True,
            "logger_class": ServerLog,
            "post_worker_init": lambda worker: app.config.update(IS_SERVING=lambda: worker.alive),
            **hooks,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def main() -> None:
    settings = Settings.from_environment()
    configure_logging(settings.log_level)
    warm_fit()
    # In memory if it can be: writing to a mapped file on a full disk kills the process.
    parent = MEMORY_FOLDER if os.access(MEMORY_FOLDER, os.W_OK) else None
    counters = tempfile.mkdtemp(prefix="liftgrove-metrics-", dir=parent)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters

    # Imported only now, as prometheus_client reads that variable when it is imported.
    from service.app import create_app
    from service.monitoring.hooks import gunicorn_hooks

    app = create_app(settings)
    hooks = gunicorn_hooks(app.extensions["liftgrove"])
    gc.freeze()
    bind = f"fd://{sys.argv[1]}"
    Server(app, bind, settings, on_exit=lambda _: shutil.rmtree(counters), **hooks).run()


if __name__ == "__main__":
    main()
