"""A web page's bytes as text, in the encoding that a browser would choose.

The order is that of the HTML standard: a byte-order mark, the Content-Type header, the page's
own declaration. Labels mean what the Encoding standard says, so `ISO-8859-1` is Windows-1252.
"""

import codecs
import re

import webencodings

from cdxtally.io.lines import wide_encoding

WESTERN = "cp1252"
# Windows-1252 as browsers define it: its five unused bytes are control characters.
WESTERN_LETTERS = "".join(bytes([b]).decode(WESTERN, "ignore") or chr(b) for b in range(256))

# The standard asks for a kilobyte, but browsers start again when they meet a later `meta`.
_SEARCHED = 64 << 10
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_META_OR_NOT_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|title|textarea)\b.*?(?:</\1|\Z)"
    r"""|<meta[\s/](?P<attributes>(?:"[^"<]*"|'[^'<]*'|[^<>])*+)""",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/=]+)(?:\s*=\s*("[^"]*"|'[^']*'|\S*))?""")
_XML_DECLARATION = re.compile(r"""\s*<\?xml\s[^<>]*?encoding\s*=\s*["']([\w.:-]+)""")
# Python's codecs of these names lack letters that browsers know.
_LARGER = {"gbk": "gb18030", "shift_jis": "cp932", "iso-2022-jp": "iso2022_jp_ext"}


def decode_html(body: bytes, content_type: str = "") -> str:
    """Never fails. A page that declares nothing is UTF-8 if it can be, or else Windows-1252."""
    encoding = declared_encoding(body, content_type) or ("utf-8" if _is_utf8(body) else WESTERN)
    if encoding == WESTERN:
        return codecs.charmap_decode(body, "strict", WESTERN_LETTERS)[0]
    return body.decode(encoding, "replace").removeprefix("\ufeff")


def declared_encoding(body: bytes, content_type: str = "") -> str | None:
    """The name of a Python codec. Labels that browsers do not know are passed over."""
    if body.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if wide := wide_encoding(body):
        return wide
    if (found := _CHARSET.search(content_type)) and (encoding := _codec(found[1])):
        return encoding
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type and "html" not in media_type and "xml" not in media_type:
        return None  # plain text or JSON may quote a `meta` tag
    for label in _labels_in(body[:_SEARCHED].decode("latin-1")):
        if encoding := _codec(label):
            # What could be read as ASCII is not UTF-16, whatever it says.
            return "utf-8" if encoding.startswith("utf-16") else encoding
    return None


def _labels_in(start: str) -> list[str]:
    labels = []
    for tag in _META_OR_NOT_MARKUP.finditer(start):
        pairs = reversed(_ATTRIBUTE.findall(tag["attributes"] or ""))  # the first of a name wins
        attributes = {name.lower(): value.strip("\"'/ ") for name, value in pairs}
        if "charset" in attributes:
            labels.append(attributes["charset"])
        elif attributes.get("http-equiv", "").lower() == "content-type":
            labels += _CHARSET.findall(attributes.get("content", ""))
    declaration = _XML_DECLARATION.match(start)
    return [*labels, declaration[1]] if declaration else labels


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    # Browsers show nothing of a page in a `replacement` encoding. Its ASCII is still of use.
    if encoding is None or encoding.name == "replacement":
        return None
    if encoding.name == "x-user-defined":
        return WESTERN
    return _LARGER.get(encoding.name) or codecs.lookup(encoding.codec_info.name).name


def _is_utf8(body: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(body)  # it may be cut off inside a letter
    except UnicodeDecodeError:
        return False
    return True
