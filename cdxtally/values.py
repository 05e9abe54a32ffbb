"""Values as people type them. Each function returns the value, or says why not in a ValueError."""

import re

from cdxtally.names import shown

_LONGEST_TIME = 30 * 86400


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError(f"'{text}' is not a whole number")
    return int(text)


def positive_int(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise ValueError(f"'{text}' is not a whole number above 0")
    return int(text)


def byte_size(text: str) -> int:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE)
    size = found and int(float(found[1]) * 1024 ** " KMGT".index((found[2] or " ").upper()))
    if not size:
        raise ValueError(f"'{text}' is not a size such as 256M or 2G")
    return size


def date_digits(text: str) -> str:
    """`2020`, `2020-03`, `2020-03-31` or a timestamp, as the 4 to 14 digits that start one."""
    first, *others = re.split("[-T: ]+", text.strip(" ").removesuffix("Z"))
    # Without its zeros, `2020-1-2` would pass for December, and `10-11-12` for the year 1011.
    digits = first + "".join(part.zfill(2) for part in others if part) if first[3:] else ""
    rest = r"((0[1-9]|1[0-2])((0[1-9]|[12]\d|3[01])(\d\d){0,3})?)?"
    if not re.fullmatch(r"\d{4}" + rest, digits, re.ASCII):
        raise ValueError(f"'{text}' is not a date such as 2020 or 2020-03-31")
    return digits


def seconds(text: str) -> float:
    try:
        if 0 <= (value := float(text)) <= _LONGEST_TIME:
            return value
    except ValueError:
        pass
    raise ValueError(f"'{text}' is not a number of seconds such as 0.5, up to 30 days")


def positive_seconds(text: str) -> float:
    if not (value := seconds(text)):
        raise ValueError("the time must be above 0")
    return value


def web_url(text: str) -> str:
    """An http or https URL, as it was given. The error does not repeat a password."""
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return text
    except ValueError:
        pass
    place = shown(text).rpartition("@")[2]
    raise ValueError(f"'{place}' is not an http:// or https:// URL")


def server_url(text: str) -> str:
    """A `web_url` without its last slash, so that a path can be added."""
    return text if "?" in web_url(text).rstrip("?") else text.rstrip("/")


def files_url(text: str) -> str:
    """A `server_url`, or a place on S3."""
    return text.rstrip("/") if text.startswith("s3://") else server_url(text)


def crawl_id(text: str) -> str:
    """The name of one of Common Crawl's crawls, which becomes part of a URL."""
    if not re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        raise ValueError(f"'{text}' is not a crawl's id such as CC-MAIN-2024-30")
    return text


def separator(text: str) -> str:
    if not text or "\n" in text:
        raise ValueError("a separator must not be empty or a line end")
    return "\t" if text in ("\\t", "tab") else text
