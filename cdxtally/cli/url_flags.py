"""The flags that name a part of the web."""

from cdxtally.cli.options import FlagGroup, flag_type
from cdxtally.urls import patterns


def add_tld(parser: FlagGroup) -> None:
    """--tld, as `args.tld`: a list of endings for `is_under`, perhaps with repeats."""
    parser.add_argument(
        "--tld",
        type=flag_type(patterns.endings),
        action="extend",
        default=[],
        metavar="TLD",
        help="take only hosts under this ending, such as lu, co.uk or example.lu; "
        "repeat it, or use commas",
    )


def add_match(parser: FlagGroup) -> None:
    """--match, as `args.match`: None, or a list for `patterns.disjoint`."""
    parser.add_argument(
        "--match",
        type=flag_type(patterns.key_prefixes),
        action="append",
        metavar="PATTERN",
        help="take only a domain ('*.lu'), a host ('bnl.lu') or a path ('bnl.lu/en/*'); "
        "may be repeated",
    )
