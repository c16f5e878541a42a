"""Times as the API shows them."""

import time
from datetime import UTC, datetime


def timestamp(seconds: float | None = None) -> str:
    """RFC 3339 in UTC, to the millisecond. Now, unless seconds since the epoch are given."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
