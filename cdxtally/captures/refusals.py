"""Tells from its first bytes what a file is, when it is not a capture index."""

import re

_NO_FORMAT = "leave out --input-format"
_SHARDS = "give the .gz shards that it points to"
_BLOCK = rb'\{(?: ?"(?:offset|length|digest|filename)": ?[^,]*,?){2,4}\}'

# Refused at sight: they are huge, or hold lines that would pass for captures.
_CERTAIN = (
    (rb"WARC/[01]\.", f"a WARC file; give it as it was written, and {_NO_FORMAT}"),
    (
        rb"filedesc://[^\n]*\n[12] [01] ",
        f"an ARC file; give it as it was written, and {_NO_FORMAT}",
    ),
    (rb'!meta [^\n]*"cdxj-gzip', f"a block index; {_SHARDS}"),
    (
        rb"[^\t\n]+ \d+\t[^\t\n]+\t\d+\t\d+(?:\t\d+)?\r?(?:\n|\Z)",
        f"a ZipNum block index; {_SHARDS}",
    ),
    (rb"(?s).{257}ustar[\0 ]", "a tar archive; unpack it and give the folder"),
    (rb"\x1f\x8b", "gzip data; leave out --nogz, or unpack it if it has over three layers"),
    (rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x1f\x9d", "packed in an unknown way; unpack it"),
    (
        rb"[^\t\n]+:\d+\t(?:malformed|bad_date|no_host)\t",
        "a list of rejects; cut -f3- gives its lines",
    ),
    (rb"SQLite format 3\0", "a database; give the indexes that it was built from"),
)
# Asked only when no line of the file was a record.
_LIKELY = (
    (rb'[^\n{]*\{\s*"\d{4,6}"\s*:', "a summary; combine-summary and host-year-total read those"),
    (rb"\S+ \d{4,6}(?: \d+ \d+)?\r?\n", "a totals file; overlap reads those"),
    (rb"(?i)\s*<(?:!doctype|html|\?xml|head|body|h1)", "a web page or error page; fetch it again"),
    (rb'\s*\{\s*"(?:message|error)"|[^\n]*Exception', "a server's error message; fetch it again"),
    (rb"[^\t\n ]+\t[^\n ]+\n", f"a ZipNum location list; {_SHARDS}"),
    (rb"(?:https?://\S+\s+)+", "a list of URLs; give a list of indexes with --files-from"),
    (
        rb"\S+ \d{14} \S+ \S+ (?:\d{3}|-)\s",
        "columns of no known layout; add --input-format cdxNbams",
    ),
    (rb"\s*\[\s*\[", "a JSON array with no header row; fetch the reply again"),
    (rb'\{"[^\n]*"warc-', "a listing of WARC headers; give the WARC itself"),
    (
        rb"\d{4}-\S+Z +-?\d+ ",
        "a crawl log; it needs Heritrix's columns, and no other --input-format",
    ),
    (rb"[^\0]*\0", "binary data; check the file"),
    (rb".?CDX\W", "text that does not fit its legend, which needs b and N or a; check the file"),
)


def certainly_other(head: bytes) -> str | None:
    """What the file is and what to do, if that is plain before any line is parsed."""
    start = head[:4096].removeprefix(b"\xef\xbb\xbf")
    if b'"offset"' in start[:1024] and re.match(rb"\S+ \d+ " + _BLOCK + rb"\r?\n", start):
        return f"a block index; {_SHARDS}" if b'"filename"' not in start else None
    return next((what for pattern, what in _CERTAIN if re.match(pattern, start)), None)


def likely_other(head: bytes) -> str | None:
    start = head[:4096].removeprefix(b"\xef\xbb\xbf")
    return next((what for pattern, what in _LIKELY if re.match(pattern, start)), None)


def refusal(place: str, what: str | None) -> str:
    what = what or "text in which no line is a record; check the file, or --input-format"
    return f"{place}: not a capture index but {what}"
