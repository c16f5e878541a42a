"""Logs as JSON, one object a line. A call's `extra` values become fields of its line."""

import json
import logging
import traceback
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from liftgrove.store.clock import timestamp

STANDARD_ATTRIBUTES = {*vars(logging.makeLogRecord({})), "message", "asctime"}

# The ids of the request or job in hand, which every line then carries.
log_context: ContextVar[Mapping[str, Any]] = ContextVar("log_context")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": timestamp(record.created),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **log_context.get({}),
            **{name: v for name, v in vars(record).items() if name not in STANDARD_ATTRIBUTES},
            "pid": record.process,
        }
        if record.exc_info and (error := record.exc_info[1]):
            # The error's own message is left out, as it may quote the data.
            line["error"] = type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps({name: v for name, v in line.items() if v is not None}, default=str)


def configure_logging(level: str) -> None:
    """`level` is for Liftgrove's own lines. Libraries log only warnings and errors."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("liftgrove", "service", "worker"):
        logging.getLogger(package).setLevel(level.upper())


def log_fault(log: logging.Logger, error: BaseException, subject: str) -> None:
    log.error("%s raised %s", subject, type(error).__name__, exc_info=error)
