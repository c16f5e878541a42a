"""Who may call: API keys with scopes, signed links, and with no keys only this machine."""

import hashlib
import hmac
import os
import time
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import WSGIEnvironment

from flask import current_app, request
from werkzeug.datastructures import Authorization

from liftgrove.settings import Settings, is_loopback
from liftgrove.store.job_record import Failure
from liftgrove.store.state import Store
from service.context import store
from service.errors import Refusal
from service.responses import View

SECRET_KEY = "link-secret"
READING = ("GET", "HEAD", "OPTIONS")
NO_KEY = Failure("unauthorized", "Send a valid API key, as `Authorization: Bearer KEY`.", 401)
READ_ONLY = Failure("forbidden", "This call needs a key with the write scope.", 403)
CROSS_SITE = Failure("forbidden", "Another site's page may not change anything here.", 403)
BAD_LINK = Failure("bad_link", "This link is damaged or has expired. Ask for a new one.", 403)
NOT_LOCAL = Failure(
    "forbidden",
    "Without API keys the service answers only as localhost, and not to other sites' pages. "
    "Set LIFTGROVE_WRITE_KEYS.",
    403,
)


def needs(scope: str) -> Callable[[View], View]:
    """Mark a view as needing "nothing" or "read". Otherwise a GET reads and the rest write."""

    def mark(view: View) -> View:
        vars(view)["scope"] = scope
        return view

    return mark


def signed_link(path: str, seconds: int) -> str:
    """A path that anyone may GET until it expires."""
    expires = str(int(time.time()) + seconds)
    return f"{path}?expires={expires}&signature={_signature(path, expires)}"


def caller() -> str:
    """A name for the request's key that does not give the key away."""
    return _digest(_presented_key(request.environ)).hex()


class Access:
    def __init__(self, settings: Settings) -> None:
        # Looked up by digest, so that the time taken says nothing of a key.
        self._scopes = {_digest(key): scope for key, scope in settings.scopes.items()}

    def scope(self, environ: WSGIEnvironment) -> str | None:
        """What a request may do: "write", which includes reading, "read", or nothing."""
        if self._scopes:
            return self._scopes.get(_digest(_presented_key(environ)))
        is_local = _is_local(environ.get("HTTP_HOST", "localhost"), environ.get("HTTP_ORIGIN"))
        return "write" if is_local else None

    def check(self) -> None:
        """Run before each view."""
        needed, granted = _needed_scope(), self.scope(request.environ)
        if granted == "write" and _is_cross_site_write():
            raise Refusal(CROSS_SITE)
        if granted in ("write", needed) or needed == "nothing":
            return
        if not self._scopes:
            raise Refusal(NOT_LOCAL)
        if granted:
            raise Refusal(READ_ONLY)
        if request.method not in READING or "signature" not in request.args:
            raise Refusal(NO_KEY)
        _check_link()


@lru_cache(64)
def _is_local(host: str, origin: str | None) -> bool:
    """False for a web page that aims a visitor's browser at the service, by any name."""
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "") and (
            origin is None or urlsplit(origin).netloc == host
        )
    except ValueError:
        return False


def _is_cross_site_write() -> bool:
    """A browser that remembers a key would send it with another site's form."""
    site = request.headers.get("Sec-Fetch-Site", "none")
    return request.method not in READING and site not in ("none", "same-origin")


def _needed_scope() -> str:
    if request.blueprint == "swagger_ui":
        return "nothing"
    view: Any = current_app.view_functions.get(request.endpoint or "")
    return getattr(view, "scope", "read" if request.method in READING else "write")


def _presented_key(environ: WSGIEnvironment) -> str:
    """A bearer token or, as a browser can send it, the password of basic authentication."""
    given = Authorization.from_header(environ.get("HTTP_AUTHORIZATION"))
    return (given and (given.token or given.password)) or ""


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _check_link() -> None:
    expires, given = request.args.get("expires", ""), request.args["signature"]
    genuine = hmac.compare_digest(given.encode(), _signature(request.path, expires).encode())
    if not genuine or int(expires) < time.time():
        raise Refusal(BAD_LINK)


def _signature(path: str, expires: str) -> str:
    return hmac.new(_secret(store()), f"{expires} {path}".encode(), "sha256").hexdigest()


@cache
def _secret(store: Store) -> bytes:
    """Kept in the store, so that every replica honours every link."""
    blobs = store.blobs
    if not blobs.exists(SECRET_KEY):
        blobs.create(SECRET_KEY, os.urandom(32))
    return bytes(blobs.get(SECRET_KEY))
