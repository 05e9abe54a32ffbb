"""One key for each URL, whichever indexer wrote the line.

Indexers disagree on their keys (`lu,bnl:8080)/a`, `lu,bnl):8080/a`, `bnl.lu:8080/a`,
`(lu,bnl,www,:8080)/a`), so the key is made again from the URL. The rules are those of SURT, and
applying them twice changes nothing, so a line that has a key and no URL comes to the same result.
Stored sketches hold hashes of these keys: a change here, other than to correct a wrong key, needs
a new version of that format. native/derive.c makes the plainest keys.
"""

import re
from urllib.parse import unquote_to_bytes

from cdxtally.urls import hosts

_MISSING = ("-", "")

# Most URLs need nothing but lower case. The groups are the host, the path and the query.
_PLAIN_URL = re.compile(
    r"https?://(?:www[0-9]*+\.)*+((?:[a-z0-9_-]++\.)++[a-z][a-z0-9_-]*+)(?::80)?"
    r"((?:/[!$&-'*-\-0-:<=@-\[\]-~][!$&-.0-:<=@-\[\]-~]*+)*+)/?(?:\?([!$&-~]*+))?"
)
_URL = re.compile(r"(?:[a-z][a-z0-9+-]*://)?([^/?#\\]*)(.*)", re.IGNORECASE | re.DOTALL)
_WWW = re.compile(r"(?:www[0-9]*\.(?=[^.]+\.))*")
_PORT = re.compile(r":0*([0-9]{1,5})[,)]*\Z")
_DEFAULT_PORTS = ("80", "443")
_UNSAFE = re.compile(rb"[^!-~]|[#%]")
_BEYOND_ASCII = re.compile(r"xn--|%[89a-fA-F][0-9a-fA-F]")
# pywb adds the method and body of a POST to its key. They are no part of the URL.
_REQUEST = re.compile(r"[?&]__wb_(?:method|post_data)=.*")
_ESCAPE_DEPTH = 20
_PATH_SESSION = re.compile(r"/\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)(?=/)|;jsessionid=\w+")
_QUERY_SESSION = re.compile(
    r"(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}(?![^&])|aspsessionid[a-z]{8}=[a-z]{24}(?![^&])"
    r"|cfid=[^&]+&cftoken=[^&]+"
)


def url_key(key: str, url: str) -> str:
    """`host[:port]/path[?query]` in lower-case ASCII without spaces. Either input may be `-`."""
    if "?" in url and _lost_its_accents(key, url):
        return _from_key(key, url)
    if url.isascii() and (plain := _PLAIN_URL.fullmatch(url.lower())):
        host, path, query = plain.groups()
        return host + (path or "/") + (_sorted_query(query) if query else "")
    text = _unbracketed(url.strip())
    scheme = hosts.url_scheme(text)
    if scheme not in ("", "http", "https", "ftp"):  # with --include non_web
        return _escaped(text)
    if (scheme or key in _MISSING) and (host := hosts.url_host(text)):
        return _joined(host, *_split(text))
    return _from_key(key, url)


def _lost_its_accents(key: str, url: str) -> bool:
    """OutbackCDX can store `?` for each letter beyond ASCII, while its key keeps them."""
    return url.count("?") > key.count("?") and _BEYOND_ASCII.search(key) is not None


def _from_key(key: str, url: str) -> str:
    authority, rest = _split(_REQUEST.sub("", _unbracketed(key)))
    host = hosts.capture_host(key, url)
    return _joined(host, authority, rest) if host else _escaped(key)


def _unbracketed(url: str) -> str:
    """wget writes `<http://...>`."""
    return url[1:].removesuffix(">") if url.startswith("<") else url


def _split(text: str) -> tuple[str, str]:
    found = _URL.fullmatch(text)
    assert found
    return found[1], found[2]


def _joined(host: str, authority: str, rest: str) -> str:
    host = _WWW.sub("", host, count=1)
    if ":" in host:
        host, authority = f"[{host}]", _after_ipv6(host, authority)
    if (port := _PORT.search(authority)) and port[1] not in _DEFAULT_PORTS:
        host += f":{port[1]}"
    path, _, query = _escaped(rest.partition("#")[0]).partition("?")
    return host + _resolved(_PATH_SESSION.sub("", path)) + _sorted_query(query)


def _after_ipv6(address: str, authority: str) -> str:
    """Where the port would be. SURT keys drop the brackets."""
    return authority.rpartition("]")[2] if "]" in authority else authority.removeprefix(address)


def _escaped(text: str) -> str:
    """With every escape undone, and then only those made that plain text needs."""
    data = text.encode(errors="surrogateescape" if _has_bytes(text) else "surrogatepass")
    for _ in range(_ESCAPE_DEPTH):
        if b"%" not in data or (plainer := unquote_to_bytes(data)) == data:
            break
        data = plainer
    return _UNSAFE.sub(lambda found: b"%%%02x" % found[0][0], data).decode().lower()


def _has_bytes(text: str) -> bool:
    """Whether its lone surrogates all stand for stray bytes. JSON can spell others."""
    return text.isascii() or not re.search("[\ud800-\udc7f\udd00-\udfff]", text)


def _resolved(path: str) -> str:
    """Without `.`, `..`, doubled slashes or a last slash."""
    segments: list[str] = []
    for segment in path.split("/"):
        if segment == "..":
            del segments[-1:]  # an empty one too, as browsers do
        elif segment != ".":
            segments.append(segment)
    return "/" + "/".join(filter(None, segments))


def _sorted_query(query: str) -> str:
    if "id" in query:
        query = _QUERY_SESSION.sub("", query)
    arguments = sorted(filter(None, query.split("&")))
    return "?" + "&".join(arguments) if arguments else ""
