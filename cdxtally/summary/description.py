"""The small file beside a summary that says what it is, since the summary holds only rows."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cdxtally import __version__, messages
from cdxtally.errors import InputError, explain
from cdxtally.io import inputs
from cdxtally.io.outputs import open_text_output
from cdxtally.urls.hosts import HOST_RULES

FORMAT, VERSION = "cdxtally-description", 1
ENDING = ".about.json"

_SIZE_LIMIT = 1 << 20


class Description(NamedTuple):
    """None stands for what is not known, as when summaries without a description were combined."""

    name: str  # the archive's
    host_rule: str | None = None
    monthly: bool | None = None
    include: tuple[str, ...] | None = None  # sorted
    account: Mapping[str, Any] | None = None  # of the index lines, as --stats writes it
    failed_inputs: int = 0  # that --keep-going left out
    suffix_list: str | None = None  # its version
    first_period: str | None = None  # with captures
    last_period: str | None = None
    filters: Mapping[str, Any] | None = None  # by flag, if there were any


def description_path(summary: str) -> str:
    return summary + ENDING


def is_description(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and (
        f'"{FORMAT}"'.encode() in head[:4096]
    )


def without_descriptions(names: Iterable[str]) -> list[str]:
    """Names as a glob gives them, less those of descriptions. Something must be left."""
    given = list(names)
    kept = [name for name in given if not (name.endswith(ENDING) and os.path.isfile(name))]
    return kept or given


def write_description(summary: str, description: Description) -> None:
    """Describe a finished file. Its hash ties the two together."""
    import json

    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": description.name,
        "options": {
            "aggregatehosts": description.host_rule,
            "monthly": description.monthly,
            "include": description.include,
            **({"filters": description.filters} if description.filters else {}),
        },
        "versions": {"cdxtally": __version__, "publicsuffixlist": description.suffix_list},
        "periods": {"first": description.first_period, "last": description.last_period},
        "account": description.account,
        "failed_inputs": description.failed_inputs,
        "summary": {"bytes": os.path.getsize(summary), "sha256": file_sha256(summary)},
    }
    with open_text_output(description_path(summary)) as out:
        print(json.dumps(document, indent=2, ensure_ascii=False), file=out)


def read_description(summary: str) -> Description | None:
    """The description beside a file, if it has one. One that cannot be used draws a warning.

    It reads the whole summary, to see that it is still the one that was described.
    """
    if inputs.file_size(summary) is None:
        return None
    paths = map(description_path, (summary, os.path.realpath(summary)))
    if not (path := next(filter(os.path.isfile, paths), None)):
        return None
    try:
        description, size, sha256 = load(path)
        if size != os.path.getsize(summary) or sha256 != file_sha256(summary):
            raise InputError(f"{summary} has changed since; describe it again, or delete this file")
    except InputError as error:
        messages.warn(f"{path} is not used: {error}", once=path)
        return None
    return description


def load(path: str) -> tuple[Description, int, str]:
    """What a description says, and the size and hash of the summary that it says it of."""
    import json

    try:
        with open(path, "rb") as file:
            document = json.loads(file.read(_SIZE_LIMIT))
        if document["format"] != FORMAT:
            raise ValueError
        if document["version"] > VERSION:
            raise InputError("a newer cdxtally wrote it; upgrade to read it")
        summary = document["summary"]
        return _from_document(document), summary["bytes"], summary["sha256"]
    except OSError as error:
        raise InputError(explain(error)) from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError("it is damaged; describe the summary again, or delete this file") from None


def _from_document(document: Any) -> Description:
    options, periods = document["options"], document["periods"]
    include = _typed(options["include"], list | None)
    if options["aggregatehosts"] not in (None, *HOST_RULES):
        raise ValueError
    return Description(
        _typed(document["name"], str),
        options["aggregatehosts"],
        _typed(options["monthly"], bool | None),
        None if include is None else tuple(sorted(_typed(kind, str) for kind in include)),
        None if document["account"] is None else _counts(document["account"]),
        _typed(document["failed_inputs"], int),
        _typed(document["versions"]["publicsuffixlist"], str | None),
        _typed(periods["first"], str | None),
        _typed(periods["last"], str | None),
        _typed(options.get("filters"), dict | None),
    )


def _counts(counts: Any) -> dict[str, Any]:
    return {
        key: _counts(value) if isinstance(value, dict) else _typed(value, int)
        for key, value in _typed(counts, dict).items()
    }


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value


def file_sha256(path: str) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
