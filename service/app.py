"""The Flask application. Each module of this package that has a `blueprint` is part of it."""

from flask import Flask, Response
from flask_swagger_ui import get_swaggerui_blueprint
from werkzeug.routing import BaseConverter

from liftgrove.discovery import modules_of
from liftgrove.settings import Settings
from liftgrove.store.datasets import ID_PATTERN
from liftgrove.store.registry import ALIAS_PATTERN, NAME_PATTERN
from liftgrove.store.state import Store
from service.access import access_check, needs
from service.errors import problem_response
from service.openapi import make_api, openapi_document
from service.request_id import HEADER, request_id
from service.responses import json_response

PATH_PATTERNS = {
    "name": NAME_PATTERN,
    "alias": ALIAS_PATTERN,
    "version": f"(?:[0-9]{{1,9}}|{ALIAS_PATTERN})",
    "id": ID_PATTERN,
}


def create_app(settings: Settings) -> Flask:
    app = Flask("service", static_folder=None)
    app.config["IS_SERVING"] = lambda: True  # false once the server has begun to shut down
    app.url_map.merge_slashes = False
    app.extensions["liftgrove"] = Store(settings)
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
    app.before_request(access_check(settings))
    app.after_request(_add_headers)
    return app


def _serve_documentation(app: Flask, document: dict) -> None:
    app.add_url_rule("/openapi.json", "openapi", needs("nothing")(lambda: json_response(document)))
    config = {"app_name": "Liftgrove API", "layout": "BaseLayout", "validatorUrl": None}
    app.register_blueprint(get_swaggerui_blueprint("/docs", "/openapi.json", config))
    app.add_url_rule("/docs", "swagger_ui.show")


def _add_headers(response: Response) -> Response:
    response.headers.add(HEADER, request_id())
    response.headers.add("X-Content-Type-Options", "nosniff")
    return response
