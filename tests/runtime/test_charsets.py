"""Pages are decoded as browsers decode them."""

import codecs

import pytest
from webencodings.labels import LABELS

from cdxtally.io.charsets import decode_html

RUSSIAN = "Привет"
KOI8 = RUSSIAN.encode("koi8-r")


@pytest.mark.parametrize(
    ("body", "content_type", "ending"),
    [
        (b"\x93caf\xe9\x94 \x80\x81", "text/html; charset=ISO-8859-1", "“café” €\x81"),
        (b"caf\xe9", 'text/html;charset="us-ascii"', "café"),
        (b"caf\xe9 au lait", "text/html", "café au lait"),
        ("café".encode(), "", "café"),
        ("é€".encode()[:-1], "", "é\ufffd"),
        ("é".encode(), "text/html; charset=latin1", "Ã©"),
        (b"<meta charset=utf-8>" + KOI8, "text/html; charset=koi8-r", RUSSIAN),
        (b"<meta charset=koi8-r>" + KOI8, "text/html; charset=rot13", RUSSIAN),
        (b"<meta charset=hex><META CHARSET='KOI8-R'/>" + KOI8, "", RUSSIAN),
        (b'<meta content="text/html; charset=koi8-r" http-equiv=Content-Type>' + KOI8, "", RUSSIAN),
        (b"<!-- <meta charset=utf-8> --><meta charset=koi8-r>" + KOI8, "", RUSSIAN),
        (
            b"<script charset=utf-8>'<meta charset=gbk>'</script><meta charset=koi8-r>" + KOI8,
            "",
            RUSSIAN,
        ),
        (b'<meta name=about content="charset=koi8-r">' + "é".encode(), "", "é"),
        (b" " * 5000 + b"<meta charset=koi8-r>" + KOI8, "", RUSSIAN),
        (b'<?xml version="1.0" encoding="koi8-r"?>' + KOI8, "application/xhtml+xml", RUSSIAN),
        ("<meta charset=koi8-r>é".encode(), "text/plain", "é"),
        ("<meta charset=utf-16>é".encode(), "", "é"),
        ("①髙".encode("cp932"), "text/html; charset=Shift_JIS", "①髙"),
        ("𠀀".encode("gb18030"), "text/html; charset=gb2312", "𠀀"),
    ],
)
def test_the_encoding_is_the_one_a_browser_chooses(body, content_type, ending):
    assert decode_html(body, content_type).endswith(ending)


@pytest.mark.parametrize("body", [codecs.BOM_UTF8 + "<p>é".encode(), "<p>é".encode("utf-16")])
def test_a_byte_order_mark_outranks_the_header_and_is_dropped(body):
    assert decode_html(body, "text/html; charset=koi8-r") == "<p>é"


def test_every_label_decodes_every_byte():
    for label in LABELS:
        body = f"<meta charset={label}>".encode() + bytes(range(256))
        assert decode_html(body).startswith("<meta"), label
