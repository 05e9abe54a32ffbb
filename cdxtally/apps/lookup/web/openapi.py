"""The OpenAPI description of the server. The metadata API takes the parameters named here."""

from typing import Any

from cdxtally import __version__
from cdxtally.apps.lookup.answers import DEFAULT_RESULTS, MOST_RESULTS
from cdxtally.apps.lookup.web import cdx_query

Schema = dict[str, Any]

MOST_PAGES, LARGEST_PAGE = 100, 2 << 20  # what `html` embeds in one answer

_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": "string", "nullable": True}
_NUMBER_OR_NULL = {"type": "integer", "nullable": True}


def _required(description: str, example: str) -> Schema:
    return {"description": description, "required": True, "schema": _TEXT, "example": example}


def _flag(description: str) -> Schema:
    description += " On whenever it is present, whatever its value."
    return {"description": description, "allowEmptyValue": True, "schema": _TEXT}


PARAMETERS: dict[str, Schema] = {
    "domain": _required("A label, with a suffix and a path prefix if wanted.", "example.com/a"),
    "url": _required("The start of a URL, with its whole host.", "https://www.example.com/a"),
    "tld": _required("A domain. Hosts under its label must contain this text.", "example.com"),
    "crawl": {"description": "A name from /crawls. By default, all crawls.", "schema": _TEXT},
    "max_results": {
        "description": f"The most captures in one answer. {MOST_RESULTS} is the ceiling.",
        "schema": {"type": "integer", "minimum": 1, "default": DEFAULT_RESULTS},
    },
    "cursor": {"description": "From a truncated answer to the same query.", "schema": _TEXT},
    "full": _flag("Add where each capture is stored."),
    "exact": _flag("Only this very URL."),
    "html": _flag(f"Add each page as text, for at most {MOST_PAGES} captures in one answer."),
    "pretty": _flag("Indent the JSON."),
    "verbose": _flag("Add `time`, in seconds, and `skipped`."),
}


def description() -> Schema:
    query = ["crawl", "max_results", "cursor", "pretty", "verbose"]
    return {
        "openapi": "3.0.3",
        "info": {
            "title": "cdx-lookup",
            "description": "Find where a page is stored in a web archive.",
            "version": __version__,
        },
        "paths": {
            "/crawls": _route("crawls", "List the crawls", ["pretty"], _crawls()),
            "/query_domain": _route(
                "query_domain",
                "List a domain's URLs, whatever their scheme and subdomain",
                ["domain", "full", *query],
                _domain_answer(),
            ),
            "/query_prefix": _route(
                "query_prefix",
                "Locate the captures whose URL starts with a text",
                ["url", "exact", "html", *query],
                _prefix_answer(),
            ),
            "/query_tld": _route(
                "query_tld",
                "Locate the captures whose host contains a domain",
                ["tld", *query],
                _tld_answer(),
            ),
            "/cdx": _cdx_route("cdx", "List captures, as pywb's CDX server does"),
            "/cdx/search/cdx": _cdx_route("wayback_cdx", "List captures, as Wayback's does"),
            "/timegate/{url}": _memento_route("timegate", "Go to the nearest capture", "302"),
            "/timemap/link/{url}": _memento_route("timemap", "Link to each capture", "200"),
            "/{timestamp}id_/{url}": _memento_route("memento", "Get a capture", "200", "timestamp"),
        },
    }


def _route(name: str, summary: str, parameters: list[str], answer: Schema) -> Schema:
    error = _object({"status": {"type": "integer"}, "message": _TEXT, "version": _TEXT})
    operation = {
        "operationId": name,
        "summary": summary,
        "parameters": [{"name": key, "in": "query", **PARAMETERS[key]} for key in parameters],
        "responses": {
            "200": _response("The answer. What an index did not say is null.", answer),
            "400": _response("A parameter is missing, unknown or wrong.", error),
            "500": _response("The store cannot be read.", error),
        },
    }
    return {"get": operation}


def _cdx_route(name: str, summary: str) -> Schema:
    parameters = [
        {"name": key, "in": "query", "description": text, "required": key == "url", "schema": _TEXT}
        for key, text in cdx_query.PARAMETERS.items()
    ]
    responses = {
        "200": "The captures, by SURT key and time.",
        "400": "A parameter is wrong, or the page is past the last.",
        "404": "Nothing matches. Only in pywb's form.",
        "422": "A parameter is wrong, in a request for a page.",
    }
    return _plain_route(name, summary, parameters, responses)


def _memento_route(name: str, summary: str, status: str, *more: str) -> Schema:
    parameters = [
        {"name": key, "in": "path", "required": True, "schema": _TEXT} for key in (*more, "url")
    ]
    responses = {status: "As RFC 7089 describes.", "404": "The URL has no capture."}
    return _plain_route(name, summary, parameters, responses)


def _plain_route(
    name: str, summary: str, parameters: list[Schema], responses: dict[str, str]
) -> Schema:
    described = {status: {"description": text} for status, text in responses.items()}
    operation = {"operationId": name, "summary": summary, "parameters": parameters}
    return {"get": operation | {"responses": described}}


def _response(text: str, schema: Schema) -> Schema:
    return {"description": text, "content": {"application/json": {"schema": schema}}}


def _object(always: Schema, sometimes: Schema | None = None) -> Schema:
    return {"type": "object", "required": list(always), "properties": always | (sometimes or {})}


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _by_url(capture: Schema) -> Schema:
    return {"type": "object", "additionalProperties": _list(capture)}


def _page(always: Schema, sometimes: Schema | None = None) -> Schema:
    extras = {
        "truncated": {"type": "boolean", "description": "Present only when more follows."},
        "cursor": {"type": "string", "description": "Send it back to get what follows."},
        "hint": {"type": "string", "description": "What to ask instead, if nothing was found."},
        "time": {"type": "number"},
        "skipped": {"type": "integer"},
    }
    return _object(always | {"query_crawl": _TEXT}, extras | (sometimes or {}))


def _capture(number: Schema) -> Schema:
    texts = ("filename", "timestamp", "mime", "status", "digest")
    return {"length": number, "offset": number, **dict.fromkeys(texts, _TEXT_OR_NULL)}


def _crawls() -> Schema:
    return _object({"crawls": _list(_TEXT)})


def _domain_answer() -> Schema:
    metadata = _object(_capture(_TEXT_OR_NULL) | {"offset:": _TEXT_OR_NULL})
    pair = _list({"oneOf": [_TEXT, metadata]})
    pair |= {"description": "The crawl, then the capture.", "minItems": 2, "maxItems": 2}
    return _page(
        {"unique_urls": _list(_TEXT), "query_domain": _TEXT, "query_path": _TEXT},
        {"data": _by_url(pair), "warning": _TEXT},
    )


def _prefix_answer() -> Schema:
    location = _object(
        _capture(_NUMBER_OR_NULL) | {"crawl": _TEXT}, {"html": _TEXT_OR_NULL, "error": _TEXT}
    )
    texts = dict.fromkeys(("query_domain", "query_path", "db_key"), _TEXT)
    return _page(texts | {"locations": _by_url(location)})


def _tld_answer() -> Schema:
    location = _object(_capture(_TEXT_OR_NULL) | {"crawl": _TEXT})
    return _page({"query_tld": _TEXT, "db_key": _TEXT, "locations": _by_url(location)})
