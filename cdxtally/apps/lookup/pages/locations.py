"""Where a WARC file is: a name from an index, joined to its crawl's prefix and never beyond it."""

import os
import re
from functools import lru_cache
from urllib.parse import quote, unquote, urlsplit

from cdxtally.errors import InputError
from cdxtally.messages import excerpt
from cdxtally.names import is_http, is_url, shown
from cdxtally.warc.ranges import Archive

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
# `..` as a step of a path, also as some servers read it: between backslashes, or before a `;`.
_UPWARDS = re.compile(r"(?:^|[/\\])\.\.(?:[/\\;]|$)")
_PACKAGE_FOLDER = "archive/"


def warc_prefix(text: str) -> str:
    """The value of --warc-prefix: a URL or absolute folder that ends with a slash, or a WACZ."""
    if text.startswith("file://"):
        text = unquote(urlsplit(text).path)
    if is_url(text):
        if not re.fullmatch(r"\w+://[^/?#\s]+[^?#]*", text):
            raise ValueError("the URL needs a host, and can have no ? or #")
    elif not text or _SCHEME.match(text):
        raise ValueError("give a folder, a WACZ file, or an http(s) or s3 URL")
    else:
        text = os.path.abspath(text)
        if os.path.isfile(text) and not is_package(text):
            raise ValueError(f"'{text}' is a file; give the folder that holds it")
    return text if is_package(text) and not os.path.isdir(text) else f"{text.rstrip('/')}/"


def is_package(prefix: str) -> bool:
    return prefix.lower().endswith(".wacz")


def member_name(filename: str) -> str:
    """Where a WACZ package keeps a file that its index names."""
    return _PACKAGE_FOLDER + filename.removeprefix(_PACKAGE_FOLDER)


def places(
    prefix: str | None, source: str | None, filename: str, only_prefix: bool = False
) -> list[Archive]:
    """Where to look for a capture's file, in order. There is at least one place.

    `source` is the WARC or WACZ file that the capture was loaded from. If there is a prefix too,
    that file may have been moved there, or unpacked there.
    """
    if not source:
        assert prefix
        return [_under(prefix, filename)]
    outer, mark, inner = source.partition(".wacz!")
    member = "!".join(filter(None, [inner, member_name(filename)])) if is_package(source) else None
    own = Archive(source := outer + mark.removesuffix("!"), member)
    if not prefix or source.startswith(prefix):
        return [own]
    if is_package(prefix):
        there = Archive(prefix, member or member_name(filename))
        found = [there] if only_prefix else [own, there]
    else:
        found = [own._replace(name=_joined(prefix, tail)) for tail in _tails(prefix, source)]
        is_unpacked = prefix.endswith(f"/{_PACKAGE_FOLDER}")
        found.insert(0 if is_unpacked else len(found), _under(prefix, filename))
        found += [] if only_prefix else [own]
    possible = [place for place in found if is_url(place.name) or os.path.isfile(place.name)]
    return list(dict.fromkeys(possible)) or found[-1:]


def _under(prefix: str, filename: str) -> Archive:
    if is_package(prefix):
        return Archive(prefix, member_name(filename))
    return Archive(resolve(prefix, filename))


def _tails(prefix: str, source: str) -> list[str]:
    """`b/c.wacz`, then `c.wacz`: files of one name may lie in several folders."""
    steps = (unquote(urlsplit(source).path) if is_http(source) else source).strip("/").split("/")
    return steps[-1:] if is_url(prefix) else ["/".join(steps[at:]) for at in range(len(steps))]


@lru_cache(maxsize=4096)
def public_name(prefix: str | None, filename: str, source: str | None = None) -> str | None:
    """What the API shows: with no password, and None for a name that is missing or refused."""
    if filename == "-":
        return None
    if prefix is None:
        return filename
    try:
        if source:
            return places(prefix, source, filename)[0].shown
        return _joined(shown(prefix), _relative(prefix, filename))
    except InputError:
        return None


def resolve(prefix: str, filename: str) -> str:
    """The path or URL to read, for a prefix that is no package."""
    relative = _relative(prefix, filename)
    if is_url(prefix):
        return _joined(prefix, relative)
    path = prefix + relative
    # An index may hold escapes for the spaces and stray bytes of a name.
    unescaped = prefix + unquote(relative, errors="surrogateescape")
    if not os.path.exists(path) and os.path.exists(unescaped):
        path = unescaped
    if not os.path.realpath(path).startswith(os.path.join(os.path.realpath(prefix), "")):
        raise _outside(prefix, filename)  # by a symbolic link
    return path


def _relative(prefix: str, filename: str) -> str:
    """A full path or URL is taken if it lies under the prefix."""
    relative = filename
    if filename.startswith(start := shown(prefix)) and not is_package(prefix):
        relative = filename.removeprefix(start)
        relative = unquote(relative) if is_http(prefix) else relative
    plain = unquote(relative)
    if plain.startswith(("/", "\\")) or _SCHEME.match(plain) or _UPWARDS.search(plain):
        raise _outside(prefix, filename)
    return relative


def _joined(prefix: str, relative: str) -> str:
    if is_package(prefix):
        return f"{prefix}!{member_name(relative)}"
    return prefix + (quote(relative, safe="/=+,:@") if is_http(prefix) else relative)


def _outside(prefix: str, filename: str) -> InputError:
    return InputError(
        f"the file name {excerpt(filename, 200)} leads outside {shown(prefix)}; "
        "mend the index, or give a --warc-prefix that holds the file"
    )
