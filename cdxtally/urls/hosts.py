"""The one host normaliser, and the rules that turn a host into a summary's row."""

import re
from collections.abc import Callable

from cdxtally.urls import suffixes

HOST_RULES = ("none", "lvl2", "publicsuffixlist")
UNKNOWN_HOST = "(unknown)"

_PLAIN_SURT = re.compile(r"([a-z][a-z0-9-]*+(?:,[a-z0-9_-]++)++)\)")
_PLAIN_HOST = re.compile(r"[a-z0-9_-]++(?:\.[a-z0-9_-]++)*+")
_IPV4 = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}")
# `a.lu:80/x` has a port, not a scheme.
_SCHEME = re.compile(
    r"<?((?i:tel|sms|fax|callto)(?=:)"
    r"|[A-Za-z][A-Za-z0-9+.-]*+(?=://)"
    r"|[A-Za-z][A-Za-z0-9+-]*+(?!:[0-9]+(?:[/?#>]|\Z))):"
)
_AUTHORITY = re.compile(r"[^/?#\\]*")
_WWW = re.compile(r"www[0-9]*\.(?=[^.]+\.)")
_NAME = re.compile(r"(?:[a-z0-9_%-]++\.)++(?![0-9])[a-z0-9_%-]++")
_NUMBER = re.compile(r"0x([0-9a-f]{1,8})|0([0-7]{0,12})|([1-9][0-9]{0,9})")
_HOSTLESS_SCHEMES = ("file", "filedesc", "data", "javascript", "about", "mailto", "tel", "sms")


def url_scheme(url: str) -> str:
    """In lower case, or empty if the URL has none."""
    found = _SCHEME.match(url)
    return found[1].lower() if found else ""


def is_address(host: str) -> bool:
    """Whether a normalised host is an IP address."""
    if ":" in host:
        return host.count(":") > 1
    return host[-1:].isdigit() and _IPV4.fullmatch(host) is not None


def normalize_host(authority: str) -> str | None:
    """Lower case and punycode, without user, port, brackets or stray dots. `www` stays."""
    if _PLAIN_HOST.fullmatch(authority):
        return authority if authority != "-" else None
    host = authority.rpartition("@")[2].strip()
    unbracketed = host[1:].partition("]")[0] if host.startswith("[") else host
    if unbracketed.count(":") > 1 and (address := _ipv6(unbracketed)):
        return address
    host = re.sub("[。．｡]", ".", _unescape(host.partition(":")[0]))
    host = ".".join(filter(None, map(_ascii_label, host.split("."))))
    return host if host not in ("", "-") else None


def url_host(url: str) -> str | None:
    """The normalised host of a URL, with or without a scheme. `www` stays."""
    rest = url.strip().removeprefix("<").removesuffix(">")
    if rest.count(":") > 1 and (address := _ipv6(rest)):
        return address
    schemes = []
    while found := _SCHEME.match(rest):  # also `urn:pageinfo:https://...`
        schemes.append(found[1].lower())
        rest = rest[found.end() :]
    if schemes and schemes[-1] in _HOSTLESS_SCHEMES:
        return None
    if rest.startswith("//"):
        rest = rest[2:]
    elif schemes and schemes[-1] != "dns":
        return None
    authority = _AUTHORITY.match(rest)
    host = normalize_host(authority[0]) if authority else None
    # A bare number is an address only in a whole URL.
    return _ipv4(host) or host if host and schemes and host[0].isdigit() else host


def without_www(host: str) -> str:
    """Drops one leading `www` or `www2`, as SURT does, if two labels remain."""
    found = _WWW.match(host)
    return host[found.end() :] if found else host


def key_host(key: str) -> str | None:
    """The host that a key names, or None if the URL must be asked.

    Only the text before the first slash matters, which lets the engine remember answers.
    """
    if plain := _PLAIN_SURT.match(key):
        return ".".join(plain[1].split(",")[::-1])
    host = _any_key_host(key)
    return host if host and _NAME.fullmatch(host) else None


def capture_host(key: str, url: str) -> str | None:
    """The host that a capture is counted under."""
    if host := key_host(key):
        return host
    # Indexers disagree on whether to reverse an address, and leave `com` of `www4711.com`.
    if from_url := url_host(url):
        return without_www(from_url)
    if from_key := _any_key_host(key):
        return from_key
    if surt := re.match(r"[a-z]+://(\(.*)", key):  # Heritrix keeps the scheme
        return _any_key_host(surt[1])
    host = None if ")" in key.partition("/")[0] else url_host(key)
    return without_www(host) if host else None


def _any_key_host(key: str) -> str | None:
    head = key.partition("/")[0].partition("?")[0]
    if ")" in head and head.count(":") > 1 and "," not in head:
        return _ipv6(head.partition(")")[0].strip("([]"))
    if re.match(r"[^:@]*:(?![0-9]*(?:[)@]|\Z))", head) or head.endswith(":"):
        return None  # a colon with no port after it ends a scheme, or the file name that grep adds
    if ")" in head or "," in head:
        labels = re.split(r"[):@]", head.removeprefix("("))[0].split(",")
        return normalize_host(".".join(labels[::-1]))
    host = normalize_host(head)
    # A bare word is a host only when the URL has none to offer.
    return without_www(host) if host and "." in host else None


def _ipv4(host: str) -> str | None:
    """As browsers read it: up to four numbers, also octal or hex, the last filling what is left."""
    numbers = []
    for part in host.split(".", 4):
        if not (found := _NUMBER.fullmatch(part)):
            return None
        numbers.append(int(found[1], 16) if found[1] else int(part, 10 if found[3] else 8))
    *first, last = numbers
    if len(first) > 3 or max(first, default=0) > 255 or last >= 256 ** (4 - len(first)):
        return None
    return ".".join(map(str, [*first, *last.to_bytes(4 - len(first))]))


def _ipv6(text: str) -> str | None:
    from ipaddress import IPv6Address

    try:
        return IPv6Address(text.partition("%")[0]).compressed
    except ValueError:
        return None


def _unescape(host: str) -> str:
    """Only what a name may hold: letters, digits, `-`, `.`, `_`, and bytes beyond ASCII."""

    def decode(run: re.Match[str]) -> str:
        return bytes.fromhex(run[0].replace("%", "")).decode(errors="surrogateescape")

    return re.sub(
        r"(?i)(?:%(?:2[de]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|[89a-f][0-9a-f]))+", decode, host
    )


def _ascii_label(label: str) -> str:
    if not label.isascii() and len(label) < 256:
        label = ".".join(map(_punycode, _as_browsers_map(label).split(".")))
    return re.sub(r"[^!-~]", _percent, label).lower()


def _as_browsers_map(label: str) -> str:
    """By UTS 46, under which `ß` stays. Python's own codec knows only the rules of 2003."""
    import idna

    try:
        return idna.uts46_remap(label, std3_rules=False)
    except idna.IDNAError:
        return label.lower()


def _punycode(label: str) -> str:
    is_international = not label.isascii() and label.replace("\u200c", "").isprintable()
    return "xn--" + label.encode("punycode").decode() if is_international else label


def _percent(found: re.Match[str]) -> str:
    escaped = "\udc80" <= found[0] <= "\udcff"
    data = found[0].encode(errors="surrogateescape" if escaped else "surrogatepass")
    return "".join(f"%{byte:02x}" for byte in data)


def second_level(host: str) -> str:
    """The last two labels. An IP address stays whole."""
    cut = host.rfind(".", 0, host.rfind("."))
    return host if cut < 0 or is_address(host) else host[cut + 1 :]


def registrable_domain(host: str) -> str:
    """The label before the public suffix, with that suffix. Other hosts stay as they are."""
    return host if is_address(host) else suffixes.registrable_domain(host) or host


def row_rule(name: str) -> Callable[[str], str]:
    """The function from host to row for one of HOST_RULES."""
    rules: tuple[Callable[[str], str], ...] = (str, second_level, registrable_domain)
    return rules[HOST_RULES.index(name)]
