"""`cdx-changes serve`: a scan's results, and the compare call."""

import ipaddress
import os
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from werkzeug.exceptions import HTTPException

from cdxtally.apps.changes.model import Unreadable
from cdxtally.apps.changes.templating import POLICY, render
from cdxtally.apps.changes.web import api
from cdxtally.errors import CdxtallyError, UsageError
from cdxtally.net.addresses import RefusedAddress

COMPARE_ROUTE = "/v1/api/utils/diff/compare"
REQUEST_LIMIT = 48 << 20
_STATUSES = {UsageError: 400, RefusedAddress: 403, Unreadable: 422, CdxtallyError: 502}


def create_app(folder: str | None, allow_private: bool, is_local: bool = True) -> Flask:
    """`is_local` says that the server listens on this machine only."""
    app = Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=REQUEST_LIMIT, MAX_FORM_MEMORY_SIZE=REQUEST_LIMIT)

    @app.before_request
    def refuse_other_sites() -> None:
        """A web page open in the analyst's browser must not get to use this server."""
        if is_local and not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "this server answers only as localhost; see --host")
        if request.origin and request.origin.partition("://")[2] != request.host:
            abort(403, "requests from other sites' pages are refused")

    @app.get("/", defaults={"name": "index.html"})
    @app.get("/<any(changes.csv, index.html):name>")
    @app.get("/<any(diffs, lists):subfolder>/<name>")
    def results(name: str, subfolder: str = "") -> Response:
        if folder is None:
            if request.path != "/":
                abort(404, "no results are served; name a scan's folder")
            return jsonify(status="ok", compare=COMPARE_ROUTE)
        return send_from_directory(os.path.abspath(os.path.join(folder, subfolder)), name)

    @app.post(COMPARE_ROUTE)
    def compare() -> Response:
        return jsonify(api.answer(_parameters(), allow_private))

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    @app.errorhandler(404)
    def missing(error: HTTPException) -> tuple[Response | str, int]:
        wants_json = request.accept_mimetypes.best == "application/json"
        if wants_json or request.method == "POST" or request.path.startswith("/v1/"):
            return _error_reply(error)
        return render("missing.html", has_results=folder is not None and request.path != "/"), 404

    app.url_map.redirect_defaults = False
    for kind in (HTTPException, *_STATUSES):
        app.register_error_handler(kind, _error_reply)
    return app


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parameters() -> dict[str, Any]:
    # curl sends JSON as a form unless it is told otherwise, so the body decides.
    if not (request.is_json or request.get_data().lstrip().startswith(b"{")):
        return request.values.to_dict()
    try:
        body = request.get_json(force=True, silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise UsageError('the body is not a JSON object; send {"url1": "...", "url2": "..."}')
    return {**request.args.to_dict(), **body}


def _error_reply(error: Exception) -> tuple[Response, int]:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
    else:
        status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
        message = str(error)
    return jsonify(status="error", message=message), status
