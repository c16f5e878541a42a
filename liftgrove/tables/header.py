"""Finding the row of column names below titles and export details."""

from collections.abc import Sequence

from liftgrove.errors import InputError
from liftgrove.tables.numbers import parse_number

SAMPLE_ROWS = 200
DEEPEST_HEADER = 30


def find_header(rows: Sequence[Sequence[str]], header_row: int | None) -> int:
    """The position of the header among a table's first rows.

    It is the first row that fills over half of the columns in use, unless one soon after names
    them all, as happens below a row of group names or of export details.
    """
    if header_row is not None:
        if header_row > len(rows):
            raise InputError("no_header", f"The file has no row {header_row}.", "header_row")
        return header_row - 1
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    used = set().union(*filled)
    if not used:
        raise no_rows()
    first = next((n for n, places in enumerate(filled) if 2 * len(places) > len(used)), 0)
    named = used - {0} or used  # a data frame's index has no name
    for position in range(first, min(len(rows), DEEPEST_HEADER)):
        if filled[position] >= named:
            words = all(parse_number(rows[position][place]) is None for place in named)
            return position if words else first
    return first


def no_rows() -> InputError:
    return InputError(
        "no_rows", "The file has no data rows. Send a row of column names and the rows below it."
    )
