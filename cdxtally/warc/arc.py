"""The line before an ARC record, of version 1 or 2, as the WARC head that says the same."""

import re

from cdxtally.warc.heads import timestamp

FILE_START = b"filedesc://"
LONGEST_LINE = 64 << 10

# URLs and types hold spaces at times, so the address and the date anchor the line.
_LINE = re.compile(
    rb"([!-~][^\n]*?) ([0-9.]{7,15}(?= [0-9]{4})|[^ \n]*+(?= [0-9]{12})) ([0-9]{4,20}) "
    rb"(?:([^\n]*) )?([0-9]{1,18}) *\r?\n"
)
# Version 2 has a status, a checksum, a location, an offset and a file name after the type.
_VERSION_2 = re.compile(rb" (?:[0-9]{3}|-) \S+ \S+ (?:[0-9]+|-) \S+\Z")


def warc_head(line: bytes) -> bytes | None:
    """None if the line starts no record."""
    from hashlib import sha1
    from uuid import UUID

    if len(line) > LONGEST_LINE or not (found := _LINE.fullmatch(line)):
        return None
    url, address, date, media_type, length = found.groups(b"")
    media_type = _VERSION_2.sub(b"", media_type)
    kind, subject = b"response", b"WARC-Target-URI: " + url
    if url.startswith(FILE_START):
        kind, subject = b"warcinfo", b"WARC-Filename: " + url.removeprefix(FILE_START)
    elif url[:6].lower().startswith((b"http:", b"https:")):
        media_type = b"application/http;msgtype=response"
    if digits := timestamp(date[:14].decode()).encode():
        date = re.sub(rb"(....)(..)(..)(..)(..)(..)", rb"\1-\2-\3T\4:\5:\6Z", digits)
    identity = UUID(bytes=sha1(line, usedforsecurity=False).digest()[:16], version=5)
    return (
        b"WARC/1.0\r\nWARC-Type: %s\r\nWARC-Record-ID: <%s>\r\n%s\r\nWARC-IP-Address: %s\r\n"
        b"WARC-Date: %s\r\nContent-Type: %s\r\nContent-Length: %s\r\n\r\n"
    ) % (kind, identity.urn.encode(), subject, address, date, media_type, length)
