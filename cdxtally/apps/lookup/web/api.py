"""The metadata API: /crawls, /query_domain, /query_prefix and /query_tld."""

import time
from collections.abc import Callable
from functools import partial

from flask import Response, request

from cdxtally.apps.lookup import answers
from cdxtally.apps.lookup.answers import Answer, DomainQuestion
from cdxtally.apps.lookup.pages.fetching import RecordFetcher
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.rows import Hit
from cdxtally.apps.lookup.storage.store import Snapshot, Store
from cdxtally.apps.lookup.web import cdx_query, openapi, replies
from cdxtally.captures.capture import whole_number
from cdxtally.errors import InputError
from cdxtally.io.charsets import decode_html
from cdxtally.net.http import Client


def routes(store: Store, client: Client) -> dict[str, Callable[[], Response]]:
    return {
        "/crawls": partial(_answer, store, answers.crawls),
        "/query_domain": partial(_answer, store, _query_domain),
        "/query_prefix": partial(_answer, store, partial(_query_prefix, client)),
        "/query_tld": partial(_answer, store, _query_tld),
    }


def _answer(store: Store, ask: Callable[[Snapshot], Answer]) -> Response:
    started = time.perf_counter()
    cdx_query.check_names(request.args.to_dict(flat=False), openapi.PARAMETERS)
    answer = ask(store.snapshot())
    if "verbose" in request.args:
        # `skipped` counts captures that were read and did not match, which a search never does.
        answer |= {"time": round(time.perf_counter() - started, 6), "skipped": 0}
    return replies.json_reply(answer)


def _query_domain(snapshot: Snapshot) -> Answer:
    return answers.query_domain(snapshot, _question("domain"), "full" in request.args)


def _query_prefix(client: Client, snapshot: Snapshot) -> Answer:
    question, embed = _question("url"), None
    if "html" in request.args:
        question = question._replace(max_results=min(question.max_results, openapi.MOST_PAGES))
        embed = partial(_page, RecordFetcher(snapshot, client))
    return answers.query_prefix(snapshot, question, "exact" in request.args, embed)


def _query_tld(snapshot: Snapshot) -> Answer:
    return answers.query_tld(snapshot, _question("tld"))


def _question(name: str) -> DomainQuestion:
    if not (text := request.args.get(name)):
        raise BadQuery(f"the parameter '{name}' is missing; add {name}=example.com")
    limit = whole_number(request.args.get("max_results", str(answers.DEFAULT_RESULTS)))
    if not limit:
        raise BadQuery("max_results must be a whole number above 0")
    return DomainQuestion(
        text, request.args.get("crawl", ""), limit, request.args.get("cursor", "")
    )


def _page(fetcher: RecordFetcher, hit: Hit) -> Answer:
    try:
        fetched, body = fetcher.fetch(hit), bytearray()
        for chunk in fetched.payload.decoded_chunks():
            body += chunk
            if len(body) > openapi.LARGEST_PAGE:
                limit = f"{openapi.LARGEST_PAGE:,}"
                raise InputError(f"the page has over {limit} bytes; fetch it by its location")
        return {"html": decode_html(bytes(body), fetched.payload.media_type)}
    except (InputError, BadQuery) as error:
        return {"html": None, "error": str(error)}
