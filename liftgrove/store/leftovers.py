"""Removing what killed processes left half written or half deleted."""

import time

from liftgrove.store.blobs import TRASH
from liftgrove.store.packing import pack, unpack
from liftgrove.store.state import Store

SEEN_KEY = "leftovers"
GRACE_SECONDS = 12 * 3600


def sweep(store: Store, grace_seconds: float = GRACE_SECONDS) -> None:
    """A leftover looks like work in progress, so it goes only once it has been seen for long."""
    blobs, now = store.blobs, time.time()
    seen = unpack(blobs.get(SEEN_KEY), dict[str, float]) if blobs.exists(SEEN_KEY) else {}
    trash = [f"{TRASH}/{name}" for name in blobs.children(TRASH)]
    found = [*trash, *store.datasets.unpublished(), *store.models.unpublished()]
    first_seen = {key: seen.get(key, now) for key in found}
    for key in found:
        if now - first_seen[key] >= grace_seconds:
            blobs.delete(key)
            del first_seen[key]
    if first_seen != seen:
        blobs.put(SEEN_KEY, pack(first_seen))
