"""How much input is accepted. docs/data.md lists these."""

from liftgrove.errors import LimitError

MAX_BYTES = 4 * 2**30  # as uploaded, and again once decompressed
MAX_ROWS = 50_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_NESTING = 8
MAX_ARMS = 20
MAX_METRICS = 20
MAX_LEVELS = 10_000  # rarer levels of a category are pooled as unseen


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(
            "too_large",
            f"The file is larger than {limit:,} bytes, counted after decompression. "
            "Leave out the columns that the analysis does not need, or send a sample of the units.",
        )


def check_shape(rows: int, columns: int) -> None:
    for count, limit, what in (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise LimitError(
                "too_large",
                f"The table has more than {limit:,} {what}. Leave out the columns that the "
                "analysis does not need, or send a sample of the units.",
            )


def too_deep() -> LimitError:
    return LimitError(
        "too_deep", f"Objects are nested more than {MAX_NESTING} levels deep. Flatten them."
    )
