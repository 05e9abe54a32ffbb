"""The flags that choose among captures."""

import argparse
from typing import Any

from cdxtally.captures import filters
from cdxtally.captures.filters import Filters
from cdxtally.cli.options import add_dates, check_dates, flag_type
from cdxtally.cli.url_flags import add_tld
from cdxtally.errors import UsageError
from cdxtally.names import STDIN
from cdxtally.urls.matching import match_pattern

_NAMES = ("tld", "start", "end", "status", "mime", "hosts_from", "exclude_hosts", "no_robots")


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "filters", "A record must fit every flag, and any one of a flag's values."
    )
    add_tld(group)
    group.add_argument(
        "--match",
        dest="patterns",  # the `match` of url_flags holds prefixes for a server
        type=flag_type(match_pattern),
        action="append",
        metavar="PATTERN",
        help="take only a domain ('*.bnl.lu'), a host (bnl.lu), a path ('bnl.lu/en/*') "
        "or one URL; may be repeated",
    )
    add_dates(group)
    for flag, reader, text in (
        ("--status", filters.statuses, "statuses, such as 2xx,404"),
        ("--mime", filters.media_types, "types or categories, such as 'image/*,pdf'"),
    ):
        group.add_argument(
            flag,
            type=flag_type(reader),
            action="extend",
            metavar="LIST",
            help=f"take only these {text}",
        )
    for flag, verb in (("--hosts-from", "take only"), ("--exclude-hosts", "leave out")):
        group.add_argument(
            flag, action="append", metavar="FILE", help=f"{verb} hosts at or below those listed"
        )
    group.add_argument("--no-robots", action="store_true", help="leave out /robots.txt")


def filters_from(args: argparse.Namespace) -> Filters:
    """From whichever of the flags a command has. It is kept, since a list may be a pipe."""
    given = vars(args)
    if "filters" not in given:
        check_dates(given.get("start"), given.get("end"))
        _check_standard_input(given)
        chosen = {name: given[name] for name in _NAMES if given.get(name)}
        args.filters = Filters.of(match=given.get("patterns") or (), **chosen)
    known: Filters = args.filters
    return known


def _check_standard_input(given: dict[str, Any]) -> None:
    """Whatever read it second would find it empty."""
    lists = [*(given.get("hosts_from") or ()), *(given.get("exclude_hosts") or ())]
    others = [*(given.get("files") or ()), *filter(None, [given.get("files_from")])]
    if "files" in given and not others:
        others = [STDIN]
    if STDIN in lists and [*lists, *others].count(STDIN) > 1:
        raise UsageError("standard input can be read only once; put the list of hosts in a file")
