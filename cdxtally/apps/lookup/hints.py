"""What to ask instead, when a question found nothing because of how it was put."""

from cdxtally.apps.lookup import search
from cdxtally.apps.lookup.storage.rows import parse_row
from cdxtally.apps.lookup.storage.store import Snapshot
from cdxtally.apps.lookup.storage.urls import parse_origin, path_key, split_url


def for_domain(snapshot: Snapshot, text: str) -> str | None:
    target = search.parse_target(text, snapshot.domains)
    name = target.origin.host.removeprefix("*.")
    if snapshot.domains.is_suffix(name):
        return (
            f"{name} is a public suffix, and this query takes one domain, such as example.{name}; "
            f"the server lists all under it at /cdx?url=*.{name}"
        )
    if "*" in text:
        return (
            f"* is no wildcard here; ask for {_plain(text)}, or use the server's /cdx, "
            "which takes wildcards"
        )
    return None


def for_url(url: str) -> str:
    if "*" in url:
        return f"* is no wildcard here, but cdx-lookup query lists the URLs of {_plain(url)}"
    return "cdx-lookup query lists what a domain has"


def _plain(pattern: str) -> str:
    start, path = split_url(pattern)
    return (start.replace("*.", "", 1) + path).partition("*")[0]


def for_prefix(snapshot: Snapshot, crawls: list[str], text: str, exact: bool) -> str | None:
    """Also knows when the URLs are stored with another scheme, or with or without `www`."""
    if hint := for_domain(snapshot, text):
        return hint
    target = search.parse_target(text, snapshot.domains)
    selection = search.by_page(target, path_key(target.path) + "\t" * exact)
    for position in search.search(snapshot, crawls, selection):
        origin = parse_origin(split_url(parse_row(*position).url)[0])
        return f"this is stored under {origin}; ask for {origin}{target.path}"
    return None
