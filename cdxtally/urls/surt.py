"""The SURT key under which replay tools look a URL up.

It equals the default key of the `surt` package, oddities included, since pywb finds a capture only
under exactly that key. To compare URLs, use `keys.url_key`, which irons the oddities out.
"""

import re
from contextlib import suppress
from urllib.parse import SplitResultBytes, unquote_to_bytes

# Most URLs need only lower case. The groups are the host, the path and the query.
_PLAIN = re.compile(
    r"https?://(?:www[0-9]*+\.)?+((?:[a-z0-9_-]++\.)*+[a-z][a-z0-9_-]*+)"
    r"((?:/[!\"$&')*-\-0->@-~][!\"$&-.0->@-~]*+)*+)/?(?:\?([!\"$&-~]*+))?"
)
_SCHEME = re.compile(rb"[a-zA-Z][a-zA-Z0-9+.-]*:")
_STUTTER = re.compile(rb"\A(?:https?://)*(?=https?://)")
_AFTER_SCHEME = re.compile(rb"(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?")
_WWW = re.compile(r"\Awww[0-9]*\.")
_DOTTED_NUMBER = re.compile(rb"[0-9]+(?:\.[0-9]+){1,3}")
_UNSAFE = re.compile(rb"[^!-~]|[#%]")
_ESCAPE = re.compile(rb"%[0-9a-fA-F]{2}")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PATH_SESSIONS = (
    r"(.*/)\((?:[a-z]\([0-9a-z]{24}\))+\)/(?=[^?]+\.aspx)",
    r"(.*/)\([0-9a-z]{24}\)/(?=[^?]+\.aspx)",
)
_QUERY_SESSIONS = (
    "jsessionid=[0-9a-z]{32}",
    "phpsessid=[0-9a-z]{32}",
    "sid=[0-9a-z]{32}",
    "aspsessionid[a-z]{8}=[a-z]{24}",
    "cfid=[^&]++&cftoken=[^&]++",
)
_ANY_QUERY_SESSION = re.compile("sid=|sessionid|cfid=")


def surt(url: str) -> str:
    """`https://www.Example.lu/a/?c=1&b=2` gives `lu,example)/a?b=2&c=1`.

    A URL that has no key, such as one whose port is no number, stands for itself.
    """
    if url.isascii() and (plain := _PLAIN.fullmatch(url.lower())):
        host, path, query = plain.groups()
        return f"{','.join(host.split('.')[::-1])}){path or '/'}{_query(query) if query else ''}"
    if url.startswith("filedesc"):
        return url
    try:
        data = url.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # JSON can spell surrogates that stand for no byte
        data = url.encode(errors="surrogatepass")
    if not (bare := data.strip().translate(None, b"\t\r\n")):
        return "-"
    try:
        return _key(bare)
    except ValueError:
        return re.sub(r"[\0- ]", lambda found: f"%{ord(found[0]):02X}", url)


def _key(url: bytes) -> str:
    url = _STUTTER.sub(b"", url if _SCHEME.match(url) else b"http://" + url)
    raw_scheme, _, rest = url.partition(b":")
    scheme = raw_scheme.decode()
    parts = _AFTER_SCHEME.match(rest)
    assert parts
    netloc, raw_path, raw_query = parts.groups(b"")
    authority = SplitResultBytes(b"", netloc.rstrip(b":"), b"", b"", b"")
    raw_host, port = authority.hostname, authority.port
    if not raw_host and raw_path and scheme.startswith("http"):  # too few slashes, or too many
        raw_host, _, below = raw_path.lstrip(b"/").partition(b"/")
        raw_path = b"/" + below

    host, raw_path = _host(raw_host or b""), _unescaped(raw_path)
    path = _path(_escaped(_resolved(raw_path) if host else raw_path))
    query = _query(_escaped(_unescaped(raw_query)))
    start = f"{scheme}:"
    if host := host if scheme == "dns" else _WWW.sub("", host):
        usual = not port or port == _DEFAULT_PORTS.get(scheme.lower())
        start = ",".join(host.split(".")[::-1]) + (")" if usual else f":{port})")
    return start + (path or ("/" if query else "")) + query


def _host(host: bytes) -> str:
    host = _unescaped(host)
    if not host.isascii():
        with suppress(ValueError):
            host = host.decode(errors="ignore").encode("idna")
    host = host.replace(b"..", b".").strip(b".")
    if host.isdigit():
        return ".".join(map(str, (int(host) % (1 << 32)).to_bytes(4)))
    if _DOTTED_NUMBER.fullmatch(host):
        import socket

        with suppress(OSError):  # octal, and fewer than four numbers; no name server is asked
            return socket.inet_ntoa(socket.inet_aton(host.decode()))
    return _escaped(host)


def _resolved(path: bytes) -> bytes:
    """Without `.` and doubled slashes, and without each `..` that has something before it."""
    steps: list[bytes] = []
    for step in path.split(b"/")[1:]:
        if step == b".." and steps:
            steps.pop()
        elif step != b".":
            steps.append(step)
    return b"/" + b"/".join([*filter(None, steps[:-1]), *steps[-1:]])


def _path(path: str) -> str:
    if ".aspx" in path:
        for session in _PATH_SESSIONS:
            if found := re.match(session, path):
                path = found[1] + path[found.end() :]
    return path if path == "/" else path.removesuffix("/")


def _query(query: str) -> str:
    """With its question mark, unless nothing is left of it."""
    if _ANY_QUERY_SESSION.search(query):
        for session in _QUERY_SESSIONS:
            if found := re.match(rf"(.*){session}(?:&|\Z)", query):
                query = found[1] + query[found.end() :]
    if "&" in query:
        query = "&".join(sorted(query.split("&"), key=lambda argument: argument.split("=", 1)))
    return query and f"?{query}"


def _unescaped(text: bytes) -> bytes:
    """With escapes undone until none is left, in one pass however deeply they are nested."""
    text = unquote_to_bytes(text)
    if not _ESCAPE.search(text):
        return text
    plain = bytearray()
    for byte in text:
        plain.append(byte)
        while _ESCAPE.fullmatch(plain[-3:]):
            plain[-3:] = [int(plain[-2:], 16)]
    return bytes(plain)


def _escaped(text: bytes) -> str:
    return _UNSAFE.sub(lambda found: b"%%%02x" % found[0][0], text).decode().lower()
