"""A stored readout, which was written before its version had a number."""

from dataclasses import replace

from liftgrove.readout.results import Readout
from liftgrove.store.versions import StoredVersion


def readout_of(version: StoredVersion) -> Readout:
    record, stored = version.record, version.load("readout", Readout)
    return replace(stored, model=record.model, version=record.version, created=record.created)
