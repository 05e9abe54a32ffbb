"""`cdx-lookup serve` as a WSGI application: which route is whose."""

from collections.abc import Callable
from functools import partial

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from cdxtally import messages
from cdxtally.apps.lookup import answers
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.store import Store
from cdxtally.apps.lookup.web import api, cdx_server, front_page, memento, openapi, replies
from cdxtally.net import remote
from cdxtally.net.http import Client

# For every reply that sets no policy of its own. Archived content gets an origin of its own, runs
# no script, sends no form and loads nothing from the live web.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def create_app(folder: str, query_seconds: float = answers.QUERY_SECONDS) -> Flask:
    store = Store(folder)
    if not all(keys.is_stored() for keys in store.snapshot().keys.values()):
        messages.note(
            f"{folder}: the first CDX or Memento query will wait while the keys are worked out; "
            "cdx-lookup upgrade stores them"
        )
    client = Client(credentials=remote.CREDENTIALS, retries=1, timeout=20)
    routes: dict[str, Callable[..., Response]] = {
        "/": partial(_root, store, query_seconds),
        "/download": partial(front_page.download, store, client),
        "/openapi.json": _description,
        "/cdx": partial(cdx_server.answer, store, query_seconds, wayback=False),
        "/cdx/search/cdx": partial(cdx_server.answer, store, query_seconds, wayback=True),
        **api.routes(store, client),
        **memento.routes(store, client),
    }
    app = Flask(__name__, static_folder=None, template_folder="web/templates")
    app.url_map.merge_slashes = False  # paths end in whole URLs
    for route, answer in routes.items():
        app.add_url_rule(route, route, answer)
    app.register_error_handler(Exception, _failure)
    app.after_request(_guarded)
    return app


def _root(store: Store, query_seconds: float) -> Response:
    accepted = request.accept_mimetypes
    is_browser = accepted["text/html"] > accepted["application/json"]
    reply = front_page.show(store.snapshot(), query_seconds) if is_browser else _description()
    reply.vary.add("Accept")
    return reply


def _description() -> Response:
    return replies.json_reply(openapi.description())


def _guarded(reply: Response) -> Response:
    reply.headers.setdefault("Content-Security-Policy", _SANDBOX)
    reply.headers["X-Content-Type-Options"] = "nosniff"
    return reply


def _failure(error: Exception) -> Response:
    if isinstance(error, BadQuery):
        return replies.refusal(400, str(error))
    if isinstance(error, HTTPException) and error.code:
        reply = replies.refusal(error.code, f"{error.name}; see /openapi.json")
        reply.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
        return reply
    replies.log_failure(request.full_path, error)
    return replies.refusal(500, replies.SERVER_FAILED)
