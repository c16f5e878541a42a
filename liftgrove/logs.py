"""Logging for the API and the workers."""

import logging
import traceback


def configure_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(name)s %(message)s")
    logging.getLogger("rq").setLevel(logging.WARNING)


def log_fault(log: logging.Logger, error: BaseException, subject: str) -> None:
    """An error's type and place. Its message is left out, as it may quote the data."""
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s raised %s\n%s", subject, type(error).__name__, place)
