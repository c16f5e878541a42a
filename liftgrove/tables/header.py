"""Finding the row of column names below titles and export details."""

from collections.abc import Sequence

from liftgrove.errors import InputError
from liftgrove.tables.numbers import parse_number

SAMPLE_ROWS = 200
DEEPEST_HEADER = 30


def find_header(rows: Sequence[Sequence[str]], header_row: int | None) -> int:
    """The position of the header among a table's first rows.

    It is the first row that fills over half of the columns in use, unless one soon after names
    them all and has numbers below it, as happens under group names or export details.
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

    def is_names(position: int) -> bool:
        cells = (rows[position][place] for place in named)
        return filled[position] >= named and all(parse_number(cell) is None for cell in cells)

    def has_number(position: int) -> bool:
        return any(parse_number(rows[position][place]) is not None for place in filled[position])

    near_top = range(first, min(len(rows) - 1, DEEPEST_HEADER))
    for position in near_top:
        if (
            position
            and not filled[position - 1]
            and is_names(position)
            and has_number(position + 1)
        ):
            return position
    fullest = next((position for position in near_top if filled[position] >= named), first)
    return (
        fullest if is_names(fullest) and any(map(has_number, range(fullest, len(rows)))) else first
    )


def no_rows() -> InputError:
    return InputError(
        "no_rows", "The file has no data rows. Send a row of column names and the rows below it."
    )
