"""The API under gunicorn, on a bound socket whose descriptor is the argument."""

import gc
import sys

from flask import Flask
from gunicorn.app.base import BaseApplication

from liftgrove.analysis.warm_up import warm_fit
from liftgrove.logs import configure_logging
from liftgrove.settings import Settings
from service.app import create_app
from service.submission import MOST_WAITERS

WORKING_THREADS = 16


class Server(BaseApplication):
    def __init__(self, app: Flask, bind: str, settings: Settings) -> None:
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
            "loglevel": "warning",
            "post_worker_init": lambda worker: app.config.update(IS_SERVING=lambda: worker.alive),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def main() -> None:
    configure_logging()
    settings = Settings.from_environment()
    app = create_app(settings)
    warm_fit()
    gc.freeze()
    Server(app, f"fd://{sys.argv[1]}", settings).run()


if __name__ == "__main__":
    main()
