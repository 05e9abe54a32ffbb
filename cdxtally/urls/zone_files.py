"""The sites that a DNS zone file names (RFC 1035, section 5).

Only a record's owner and type matter here. dnspython would parse all of its data too, and stop at
the first record that it cannot, where a registry's zone has millions and must stream.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from cdxtally import messages
from cdxtally.errors import InputError
from cdxtally.urls import suffixes

NumberedLine = tuple[int, str]

_DELEGATING = frozenset({"ns", "ds"})
_SERVING = frozenset({"a", "aaaa", "cname", "dname", "https", "alias", "aname", "mx"})
_OTHER_TYPES = (
    "soa|txt|spf|srv|ptr|caa|rrsig|nsec|nsec3|nsec3param|dnskey|cds|cdnskey|tlsa|sshfp|naptr|svcb"
    r"|hinfo|loc|rp|uri|zonemd|tsig|type\d+"
)
_TYPE = f"(?:{'|'.join(sorted(_DELEGATING | _SERVING))}|{_OTHER_TYPES})"
_TTL_OR_CLASS = r"(?:\d+|(?:\d+[smhdw])+|in)"
_RECORD = re.compile(rf"(\S*?)\s++(?:{_TTL_OR_CLASS}\s++){{0,2}}({_TYPE})\s++(\S+)")
_RARE_RECORD = re.compile(rf"(\S*?)\s++(?:{_TTL_OR_CLASS}\s++){{1,2}}([a-z][a-z0-9-]*)\s++(\S+)")
# Not a table's row that happens to hold "A" or "NS": the data must fit the type.
_SURE_RECORD = re.compile(
    rf"\$(?:origin|ttl)\s|[^\s;,|]*\s+(?:{_TTL_OR_CLASS}\s+)?in\s+(?:\d+\s+)?{_TYPE}\s"
    rf"|[^\s;,|]+\s+(?:{_TTL_OR_CLASS}\s+)?(?:(?:ns|soa|cname)\s+[\w-]+\.|a\s+\d+\.\d+\.\d+\.\d)"
)
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|\\.|;.*')
_SERVER_LIMIT = 10_000


def is_zone(sample: Sequence[str]) -> bool:
    lines = [line.lower().strip('"') for line in sample if not line.lstrip().startswith((";", "#"))]
    sure = [line for line in lines if _SURE_RECORD.match(line)]
    return any(line[0] == "$" or "soa" in line.split() for line in sure) or (
        2 * len(sure) > sum(bool(line[:1].strip()) for line in lines)
    )


def zone_names(place: str, lines: Iterable[NumberedLine]) -> Iterator[tuple[int, str]]:
    """The delegated domains, and the hosts that serve something. Name servers are left out."""
    servers: set[str] = set()
    apex, previous = None, None
    is_registry = False
    for number, owner, kind, target in _records(place, lines):
        if kind == "soa":
            apex, is_registry = owner, _is_suffix(owner)
        elif kind == "ns":
            is_registry = is_registry or apex is None
            if len(servers) < _SERVER_LIMIT:
                servers.add(target)
        if owner == previous or owner.startswith("_"):
            continue
        if kind in _SERVING:
            # Below a registry's domains, an address can only be that of a name server.
            below = is_registry and suffixes.registrable_domain(owner) not in (owner, None)
            if below or owner in servers:
                continue
        elif kind not in _DELEGATING:
            continue
        previous = owner
        if not _is_suffix(owner):
            yield number, owner


def _is_suffix(name: str) -> bool:
    return "." not in name or suffixes.is_shared_row(name)


def _records(place: str, lines: Iterable[NumberedLine]) -> Iterator[tuple[int, str, str, str]]:
    """Each record's line, its owner, its type, and its first datum as a name."""
    origin: str | None = None
    owner = ""

    def absolute(name: str) -> str:
        if name.endswith(".") or origin is None:
            return name.removesuffix(".")
        return origin if name == "@" else f"{name}.{origin}".removesuffix(".")

    for number, line in _entries(place, lines):
        if line.startswith("$"):
            directive, value, *_ = *line.split(), ""
            if directive == "$origin":
                origin = absolute(value)
                if not owner:  # it names the zone, should the file have no SOA record
                    yield number, origin, "soa", ""
            elif directive != "$ttl":
                messages.warn(f"{place}:{number}: {directive.upper()} is not followed; skipped")
            continue
        record = _RECORD.match(line) or _RECORD.match(line.lstrip()) or _RARE_RECORD.match(line)
        if not record:
            text = (
                f"{place}:{number}: no record in {messages.excerpt(line)}; such lines are skipped"
            )
            messages.warn(text, once=f"records of {place}")
            continue
        name, kind, target = record.groups()
        if name and "." not in name and origin is None:
            raise InputError(
                f"{place}:{number}: '{name}' is relative to a zone that the file does not name; "
                "put a line such as '$ORIGIN lu.' at its top"
            )
        owner = absolute(name) if name else owner
        if kind == "soa" and origin is None:
            origin = owner
        yield number, owner, kind, absolute(target)


def _entries(place: str, lines: Iterable[NumberedLine]) -> Iterator[NumberedLine]:
    """Each entry's first line in lower case, without comments. Brackets let it run on."""
    depth = opened = 0
    for number, line in lines:
        if line.startswith('"') and not depth:  # a spreadsheet took the whole line for one cell
            line = line.strip('"').replace('""', '"')
        if ";" in line or '"' in line:
            line = _STRING_OR_COMMENT.sub(lambda found: "" if found[0][0] == ";" else "x", line)
        if not depth and line.strip(" \t\x1a") and not line.startswith("#"):
            opened = number
            yield number, line.lower()
        depth = max(0, depth + line.count("(") - line.count(")"))
    if depth:
        raise InputError(f"{place}:{opened}: a bracket is never closed; mend the zone file")
