"""Dataclasses as JSON responses, and as the schemas that document them."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import wraps
from http import HTTPStatus
from typing import Any

import msgspec
from flask import Response

from liftgrove.store.packing import plain_number

JSON = "application/json"
TYPE_MARK = "x-python-type"
MARKED_TYPES: list[Any] = []

View = Callable[..., Any]
encode = msgspec.json.Encoder(enc_hook=plain_number).encode


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(encode(body), status, headers, content_type=JSON)


def schema_of(kind: Any) -> dict[str, Any]:
    """Stands for a type's schema anywhere in an operation's documentation."""
    MARKED_TYPES.append(kind)
    return {TYPE_MARK: len(MARKED_TYPES) - 1}


def returns(kind: Any, status: int = 200, also: Sequence[str] = ()) -> Callable[[View], View]:
    """Document a view's answer and encode it. A `Response` is passed on as it is.

    `kind` is the JSON body's type, or None for no JSON. `also` lists other media types.
    """
    content: dict[str, Any] = {} if kind is None else {JSON: {"schema": schema_of(kind)}}
    content |= {media_type: {} for media_type in also}
    documented = {"description": HTTPStatus(status).phrase} | (
        {"content": content} if content else {}
    )

    def decorate(view: View) -> View:
        @wraps(view)
        def respond(*args: Any, **kwargs: Any) -> Response:
            body = view(*args, **kwargs)
            if isinstance(body, Response):
                return body
            return Response(status=status) if kind is None else json_response(body, status)

        docs = deepcopy(getattr(view, "_apidoc", {}))
        docs.setdefault("manual_doc", {}).setdefault("responses", {})[str(status)] = documented
        vars(respond)["_apidoc"] = docs
        return respond

    return decorate
