"""The metadata API, as a WSGI application."""

import json
import time
from collections.abc import Callable
from functools import partial

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException

from cdxtally import messages
from cdxtally.apps.lookup import answers
from cdxtally.apps.lookup.answers import Answer, Question
from cdxtally.apps.lookup.pages.fetching import Fetcher
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.storage.store import Snapshot, Store
from cdxtally.apps.lookup.web import openapi
from cdxtally.captures.capture import whole_number
from cdxtally.errors import CdxtallyError, InputError
from cdxtally.net import remote
from cdxtally.net.http import Client


def create_app(folder: str) -> Flask:
    store = Store(folder)
    client = Client(credentials=remote.CREDENTIALS, retries=1, timeout=20)
    routes: dict[str, Callable[[Snapshot], Answer]] = {
        "/crawls": answers.crawls,
        "/query_domain": _query_domain,
        "/query_prefix": partial(_query_prefix, client),
        "/query_tld": _query_tld,
    }
    app = Flask(__name__, static_folder=None)
    for route, ask in routes.items():
        app.add_url_rule(route, route, partial(_answer, store, ask))
    for route in ("/", "/openapi.json"):
        app.add_url_rule(route, route, lambda: _reply(openapi.description()))
    app.register_error_handler(Exception, _failure)
    return app


def _answer(store: Store, ask: Callable[[Snapshot], Answer]) -> Response:
    started = time.perf_counter()
    for name, values in request.args.lists():
        # A misspelt `crawl` must not pass for all crawls.
        if name not in openapi.PARAMETERS:
            raise BadQuery(f"unknown parameter {messages.excerpt(name)}; see /openapi.json")
        if len(set(values)) > 1:
            raise BadQuery(f"'{name}' has several values; give one")
    answer = ask(store.snapshot())
    if "verbose" in request.args:
        # `skipped` counts captures that were read and did not match, which a search never does.
        answer |= {"time": round(time.perf_counter() - started, 6), "skipped": 0}
    return _reply(answer)


def _query_domain(snapshot: Snapshot) -> Answer:
    return answers.query_domain(snapshot, _question("domain"), "full" in request.args)


def _query_prefix(client: Client, snapshot: Snapshot) -> Answer:
    question, embed = _question("url"), None
    if "html" in request.args:
        question = question._replace(max_results=min(question.max_results, openapi.MOST_PAGES))
        embed = partial(_page, Fetcher(snapshot, client))
    return answers.query_prefix(snapshot, question, "exact" in request.args, embed)


def _query_tld(snapshot: Snapshot) -> Answer:
    return answers.query_tld(snapshot, _question("tld"))


def _question(name: str) -> Question:
    if not (text := request.args.get(name)):
        raise BadQuery(f"the parameter '{name}' is missing; add {name}=example.com")
    limit = whole_number(request.args.get("max_results", str(answers.DEFAULT_RESULTS)))
    if not limit:
        raise BadQuery("max_results must be a whole number above 0")
    return Question(text, request.args.get("crawl", ""), limit, request.args.get("cursor", ""))


def _page(fetcher: Fetcher, hit: Hit) -> Answer:
    try:
        return {"html": fetcher.fetch(hit).payload.text(openapi.LARGEST_PAGE)}
    except (InputError, BadQuery) as error:
        return {"html": None, "error": str(error)}


def _reply(answer: Answer, status: int = 200) -> Response:
    text = json.dumps(answer, indent=2 if "pretty" in request.args else None)
    headers = {"X-Content-Type-Options": "nosniff"}
    return Response(f"{text}\n", status, headers, mimetype="application/json")


def _failure(error: Exception) -> Response:
    if isinstance(error, BadQuery):
        return _reply(answers.error(400, str(error)), 400)
    if isinstance(error, HTTPException) and error.code:
        reply = _reply(answers.error(error.code, f"{error.name}; see /openapi.json"), error.code)
        reply.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
        return reply
    cause = str(error) if isinstance(error, CdxtallyError | OSError) else repr(error)
    messages.say(f"error: {request.full_path}: {cause}")
    return _reply(answers.error(500, "the server failed; its log says why"), 500)
