"""The parts of URLs that give terms, and when two URLs are the same.

A *tail* is what follows a URL's host. Functions here take many at once, one a line.
"""

import re
from collections.abc import Container, Iterator

from cdxtally.apps.corpus.chunks import slices
from cdxtally.urls import hosts

Lines = tuple[list[bytes], list[bytes]]  # hosts, and their tails

_SLICE = 32 << 10
_PARTS = {
    "fragment": re.compile(rb"#.*"),
    "query": re.compile(rb"^([^?#\n]*)\?[^#\n]*", re.MULTILINE),
    "path": re.compile(rb"^[^?#\n]+", re.MULTILINE),
}
# Campaign tags, click ids, and session ids.
_NAMES = (
    rb"(?:(?:utm|pk|mtm|piwik|matomo|hsa|vero|oly)_\w+|[a-z]{1,6}clk?id|"
    rb"[gw]braid|gclsrc|gad_\w+|srsltid|igshi?d?|mc_[ce]id|mkt_tok|_ga|_gl|_hs(?:enc|mi)|"
    rb"__hs\w+|_openstat|wt\.\w+|wt_\w+|xtor|s_cid|cmpid|trk|spm|ref_src|"
    rb"\w{0,12}sess(?:ion)?_?id\w*|sid|cfid|cftoken|oscsid|zenid)"
)
_TRACKING = re.compile(rb"([?&;#])(?i:" + _NAMES + rb"=[^&;?#\n]*(?:&(?:amp;)?|;)?)+")
# The same in a URL that is itself a parameter's value.
_ESCAPED_TRACKING = re.compile(rb"%(?i:(?:3F|26)" + _NAMES + rb"%3D(?:(?!%26)[^&;#\n])*)")
_DANGLING = re.compile(rb"[?&;](?<![?&;].)[?&;]*(?=[?#]|$)", re.MULTILINE)
_KEPT = re.compile(rb"([^ \n]*) (.*)\n")


def chosen_parts(tails: bytes, parts: Container[str]) -> bytes:
    for name, part in _PARTS.items():
        if name not in parts:
            tails = part.sub(rb"\1" if part.groups else b"", tails)
    return tails


def without_tracking(tails: bytes) -> bytes:
    return _DANGLING.sub(b"", _TRACKING.sub(rb"\1", _ESCAPED_TRACKING.sub(b"", tails)))


def as_keys(lines: Lines, parts: Container[str], drops_tracking: bool) -> set[bytes]:
    """One line for each different URL. The scheme, the port and `www` make no difference."""
    names, tails = lines
    text = b"\n".join(tails).replace(b"\r", b"")
    text = text if "fragment" in parts else _PARTS["fragment"].sub(b"", text)
    text = without_tracking(text) if drops_tracking else text
    bare = {name: hosts.without_www(name.decode().lower()).encode() for name in set(names)}
    pairs = zip(names, text.split(b"\n"), strict=True)
    return {b"%b /%b" % (bare[name], tail.removeprefix(b"/")) for name, tail in pairs}


def from_keys(keys: bytes) -> Iterator[Lines]:
    for text in slices(keys, _SLICE):
        names, tails = zip(*_KEPT.findall(text), strict=True)
        yield list(names), list(tails)
