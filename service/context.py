"""What every view needs: the store, path templates and the version behind a path."""

from flask import current_app

from liftgrove.store.state import Store
from liftgrove.store.versions import StoredVersion

MODEL = "/v1/models/<name:name>"
VERSION = MODEL + "/versions/<version:version>"


def store() -> Store:
    return current_app.extensions["liftgrove"]


def served_version(name: str, version: str) -> StoredVersion:
    """The version, unless it failed a health check."""
    stored = store().models.version(name, version)
    stored.require_healthy()
    return stored
