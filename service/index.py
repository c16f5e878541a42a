"""The front page: the models and their latest readouts."""

from contextlib import suppress
from dataclasses import dataclass

from flask import Response, request
from flask_smorest import Blueprint

from liftgrove.readout.results import Readout
from liftgrove.readout.text import html
from liftgrove.store.errors import NotFoundError, StoreError
from liftgrove.store.readouts import readout_of
from service.context import store
from service.responses import returns

MODELS_A_PAGE = 50
VERSIONS_SHOWN = 3

blueprint = Blueprint("index", __name__, description="A page for people")


@dataclass(frozen=True)
class Entry:
    name: str
    versions: int
    aliases: dict[str, int]
    readouts: list[Readout]


@blueprint.get("/")
@returns(None, also=["text/html"])
def index() -> Response:
    """List the models and their readouts"""
    names = sorted(name for name in store().models.names() if name > request.args.get("after", ""))
    shown = names[:MODELS_A_PAGE]
    following = shown[-1] if len(names) > len(shown) else None
    models = list(map(_entry, shown))
    page = html("index.html", models=models, following=following, url=request.host_url)
    return Response(page, mimetype="text/html", headers={"Cache-Control": "private, no-cache"})


def _entry(name: str) -> Entry:
    models = store().models
    numbers, readouts = models.numbers(name), []
    for number in numbers[::-1][:VERSIONS_SHOWN]:
        with suppress(NotFoundError, StoreError):  # one damaged version must not hide the rest
            readouts.append(readout_of(models.version(name, number)))
    return Entry(name, len(numbers), models.aliases(name), readouts)
