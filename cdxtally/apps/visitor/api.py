"""The read-only web API over the newest aggregate and its artifact."""

import os
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from flask import Flask, Response, abort
from werkzeug.exceptions import HTTPException

from cdxtally import messages
from cdxtally.apps.visitor.aggregate import SECTIONS, read_aggregate, render
from cdxtally.apps.visitor.artifact import content_heuristics, domain_list
from cdxtally.apps.visitor.records import JsonRecord, encode
from cdxtally.apps.visitor.tallying import PathCounts
from cdxtally.errors import CdxtallyError


class ResultSource(NamedTuple):
    newest: Callable[[], str | None]  # a name that changes with the aggregate; None if none yet
    read: Callable[[str], PathCounts]
    recheck: float  # seconds between two calls of `newest`


class RunResults(NamedTuple):
    name: str
    aggregate: JsonRecord
    artifact: JsonRecord


def file_source(path: str) -> ResultSource:
    def newest() -> str:
        status = os.stat(path)
        return f"{status.st_ino}-{status.st_mtime_ns}-{status.st_size}"

    return ResultSource(newest, lambda _: read_aggregate(path), recheck=0.0)


class _Cache:
    """The newest results that could be read. Only the first reading may fail."""

    def __init__(self, source: ResultSource) -> None:
        self._source, self._lock = source, threading.Lock()
        self._results: RunResults | None = None
        self._refresh()

    def results(self) -> RunResults:
        with self._lock:
            if not self._results or time.monotonic() - self._checked >= self._source.recheck:
                try:
                    self._refresh()
                except (CdxtallyError, OSError) as error:
                    messages.warn(f"still serving what was read before: {error}", once=str(error))
        return self._results or abort(503, "there is no aggregate yet")

    def _refresh(self) -> None:
        self._checked = time.monotonic()
        name = self._source.newest()
        if name and not (self._results and self._results.name == name):
            aggregate = render(self._source.read(name))
            self._results = RunResults(name, aggregate, content_heuristics(aggregate))


def create_app(source: ResultSource) -> Flask:
    app, cache = Flask(__name__, static_folder=None), _Cache(source)

    def section_named(section: str) -> JsonRecord:
        if section not in SECTIONS:
            abort(404, f"the aggregations are {', '.join(SECTIONS)}")
        entries: JsonRecord = cache.results().aggregate[section]
        return entries

    @app.get("/")
    def routes() -> Response:
        return _json({"routes": [rule.rule for rule in app.url_map.iter_rules()]})

    @app.get("/aggregate")
    def aggregate() -> Response:
        return _json(cache.results().aggregate)

    @app.get("/aggregate/<section>")
    def aggregation(section: str) -> Response:
        return _json(section_named(section))

    @app.get("/aggregate/<section>/<name>")
    def entry(section: str, name: str) -> Response:
        found = section_named(section).get(name.lower())
        return _json(found or abort(404, "no sample led to this domain or prefix"))

    @app.get("/artifact")
    def artifact() -> Response:
        return _json(cache.results().artifact)

    @app.get("/domains.txt")
    def domains() -> Response:
        return Response(domain_list(cache.results().artifact), mimetype="text/plain")

    @app.get("/recommended-domains.txt")
    def recommended_domains() -> Response:
        listed = domain_list(cache.results().artifact, recommended=True)
        return Response(listed, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def failure(error: HTTPException) -> Response:
        response = _json({"status": error.code, "message": error.description})
        response.status_code = error.code or 500
        response.headers.extend(pair for pair in error.get_headers() if pair[0] == "Allow")
        return response

    @app.after_request
    def keep_text_as_text(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def _json(record: JsonRecord) -> Response:
    return Response(encode(record), mimetype="application/json")
