"""The Flask application. Each module of this package that has a `blueprint` is part of it."""

from flask import Flask, Response, request
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug.routing import BaseConverter

from liftgrove.discovery import modules_of
from liftgrove.settings import Settings
from liftgrove.store.datasets import ID_PATTERN
from liftgrove.store.registry import ALIAS_PATTERN, NAME_PATTERN, REFERENCE_PATTERN
from liftgrove.store.state import Store
from service.access import Access, needs
from service.errors import problem_response
from service.fast_lane import FastLane
from service.monitoring.traffic import ROUTE, Observed
from service.openapi import make_api, openapi_document
from service.request_id import common_headers
from service.responses import json_response

PATH_PATTERNS = {
    "name": NAME_PATTERN,
    "alias": ALIAS_PATTERN,
    "version": REFERENCE_PATTERN,
    "id": ID_PATTERN,
}


def create_app(settings: Settings) -> Flask:
    app = Flask("service", static_folder=None)
    app.config["IS_SERVING"] = lambda: True  # false once the server has begun to shut down
    app.url_map.merge_slashes = False
    store = app.extensions["liftgrove"] = Store(settings)
    api = make_api(app)
    for name, pattern in PATH_PATTERNS.items():
        converter = type(name, (BaseConverter,), {"regex": pattern})
        app.url_map.converters[name] = converter
        api.register_converter(converter, lambda c: {"type": "string", "pattern": f"^{c.regex}$"})
    for module in modules_of("service"):
        if blueprint := vars(module).get("blueprint"):
            api.register_blueprint(blueprint)
    _serve_documentation(app, openapi_document(api))
    app.error_handler_spec.clear()
    app.register_error_handler(Exception, problem_response)
    access = Access(settings)
    app.before_request(access.check)
    app.after_request(_finish)
    lane = FastLane(app.wsgi_app, store.models, access)
    app.wsgi_app = Observed(lane)  # type: ignore[method-assign]
    return app


def _serve_documentation(app: Flask, document: dict) -> None:
    app.add_url_rule("/openapi.json", "openapi", needs("nothing")(lambda: json_response(document)))
    config = {"app_name": "Liftgrove API", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", config))
    app.add_url_rule("/docs", "swagger_ui.show")


def _finish(response: Response) -> Response:
    request.environ[ROUTE] = request.url_rule and request.url_rule.rule
    response.headers.update(common_headers(request.environ))
    return response
