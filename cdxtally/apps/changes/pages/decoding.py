"""Bytes as text: whether they are HTML, and in which encoding."""

import re

from cdxtally.io.charsets import WESTERN, WESTERN_LETTERS, declared_encoding, decode_html
from cdxtally.io.lines import wide_encoding

_HTML_TAG = re.compile(
    r"<(?:!doctype\s+html|html|head|body|title|meta|main|div|p|h[1-6]|table|ul|ol|a|br|img"
    r"|span|section|article|nav|script|frameset|b|i|font|center|pre)[\s/>]",
    re.IGNORECASE,
)
_OTHER_XML = re.compile(r"(?:<[?!][^>]*>\s*)*<(?:rss|feed|svg|urlset|rdf:|kml)", re.IGNORECASE)

_WESTERN = dict(enumerate(WESTERN_LETTERS[0x80:], 0x80))
_STRAY_BYTES = {0xDC00 + byte: letter for byte, letter in _WESTERN.items()}
_WESTERN_BYTES = {ord(letter): byte for byte, letter in _WESTERN.items()}
_TRAIL = "[\x80-\xbf" + "".join(_WESTERN[byte] for byte in range(0x80, 0xA0)) + "]"
_GARBLED = re.compile(f"[\xc2-\xdf]{_TRAIL}|[\xe0-\xef]{_TRAIL}{{2}}|[\xf0-\xf4]{_TRAIL}{{3}}")
_GARBLE_SIGN = re.compile(f"[ÂÃÐÑ]{_TRAIL}|â[€\x80]")


def is_html(body: bytes, media_type: str = "") -> bool:
    """Servers mislabel files and exports carry no type, so the content has a say."""
    encoding = wide_encoding(body)
    start = body[:8192].decode(encoding or "utf-8", "ignore").lstrip("\ufeff \t\r\n")
    if start.startswith("%PDF") or start.count("\0") > 8 or _OTHER_XML.match(start):
        return False
    media_type = media_type.lower()
    if "html" in media_type:
        return True
    if media_type.startswith(("image/", "text/css", "text/csv")) or "script" in media_type:
        return False
    if start.startswith("<!--"):
        return True
    if start.startswith("<"):
        return bool(_HTML_TAG.search(start))
    return bool(re.search(r"(?im)^\s*<(!doctype html|html)", start[:1024]))


def decode(body: bytes, media_type: str = "") -> str:
    """As a browser reads it, but so that mending a wrong declaration is no change of the text."""
    declared = declared_encoding(body, media_type) or ""
    if declared.startswith(("utf-16", "utf-32", "iso2022")):  # these could pass for UTF-8
        return decode_html(body, media_type)
    try:
        # Other encodings are next to never valid UTF-8, while declarations often lie.
        return _ungarble(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        pass
    if declared not in ("", "utf-8", WESTERN):
        return decode_html(body, media_type)
    if declared != WESTERN and (guessed := _guess_encoding(body)):
        return body.decode(guessed, "replace")
    return mend(body.decode("utf-8-sig", "surrogateescape"))


def mend(text: str) -> str:
    """Read the bytes that were not UTF-8 as Western letters."""
    return text if text.isascii() else text.translate(_STRAY_BYTES)


def _guess_encoding(body: bytes) -> str | None:
    """The encoding of a script other than Latin. Detectors guess badly on a few accents."""
    strays = re.findall("[\udc80-\udcff]+", body[:500_000].decode("utf-8", "surrogateescape"))
    if sum(len(run) > 1 for run in strays) <= max(2, len(strays) // 3):
        return None
    from charset_normalizer import from_bytes

    prose = re.sub(rb"<[^<>]*>", b" ", body[:500_000])
    best = from_bytes(prose, preemptive_behaviour=False).best()
    return best.encoding if best else None


def _ungarble(text: str) -> str:
    """Undo UTF-8 that was read as Western text and saved again, as in `EspaÃ±ol`."""

    def repair(found: re.Match[str]) -> str:
        try:
            return found[0].translate(_WESTERN_BYTES).encode("latin-1").decode()
        except UnicodeError:
            return found[0]

    suspect = any(letter in text for letter in "ÂÃÐÑâ") and _GARBLE_SIGN.search(text)
    return _GARBLED.sub(repair, text) if suspect else text
