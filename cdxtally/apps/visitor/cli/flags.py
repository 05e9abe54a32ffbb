"""The flags that several verbs share."""

import argparse
import re

from cdxtally.apps.visitor.scale.config import Services, variable
from cdxtally.apps.visitor.settings import VisitSettings
from cdxtally.cli.options import (
    FlagGroup,
    add_allow_private,
    add_connections,
    byte_size,
    positive_int,
    positive_seconds,
    seconds,
    web_url,
    whole_number,
)
from cdxtally.cli.serving import port_number
from cdxtally.errors import UsageError

_DEFAULTS = VisitSettings()
_CHROME_PORT = 9222


def mail_address(text: str) -> str:
    if not re.fullmatch(r"[!-~]+@[!-~]+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not an e-mail address in ASCII")
    return text.removeprefix("mailto:")


def port_variable(name: str, default: int) -> int:
    try:
        return port_number(variable(name) or str(default))
    except argparse.ArgumentTypeError as error:
        raise UsageError(f"{name}: {error}") from None


def add_inputs(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help=f"{what} (default: standard input)"
    )


def add_strict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strict", action="store_true", help="fail on a line with no DOI, instead of warning"
    )


def add_mailto(parser: FlagGroup) -> None:
    parser.add_argument(
        "--mailto",
        type=mail_address,
        default=variable("VISITOR_MAILTO"),
        metavar="ADDRESS",
        help="your contact address, sent with every request (default: $VISITOR_MAILTO)",
    )


def add_idle_exit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--idle-exit",
        type=positive_seconds,
        metavar="SECONDS",
        help="with --kafka: stop after this long without a message (default: never)",
    )


def add_services(parser: argparse.ArgumentParser, switch: str | None = None) -> None:
    """The addresses, and with `switch` the flag --kafka that has this help."""
    group = parser.add_argument_group("Kafka and S3")
    if switch:
        group.add_argument("--kafka", action="store_true", help=switch)
    for flag, metavar, name, text in (
        ("--bootstrap-servers", "HOST:PORT", "GLOBAL_KAFKA_BOOTSTRAP_SERVERS", "Kafka's brokers"),
        ("--kafka-config", "FILE", "VISITOR_KAFKA_CONFIG", "librdkafka settings, NAME=VALUE"),
        ("--bucket", "NAME", "VISITOR_S3_BUCKET_NAME", "the bucket for all records"),
        ("--s3-endpoint", "URL", "VISITOR_S3_ENDPOINT", "an S3 server other than Amazon's"),
    ):
        group.add_argument(
            flag, metavar=metavar, default=variable(name), help=f"{text} (default: ${name})"
        )


def services(args: argparse.Namespace) -> Services:
    return Services(args.bootstrap_servers, args.kafka_config, args.bucket, args.s3_endpoint)


def add_visiting(parser: argparse.ArgumentParser) -> None:
    add_allow_private(parser)
    visits = parser.add_argument_group("visits")
    visits.add_argument(
        "--resolver",
        type=web_url,
        default=variable("VISITOR_RESOLVER") or _DEFAULTS.resolver,
        metavar="URL",
        help=f"the handle server (default: $VISITOR_RESOLVER or {_DEFAULTS.resolver})",
    )
    add_mailto(visits)
    add_connections(visits, _DEFAULTS.jobs, "visits under way")
    visits.add_argument(
        "--timeout",
        type=positive_seconds,
        default=_DEFAULTS.timeout,
        metavar="SECONDS",
        help="the time for one HTTP request, and for the browser to arrive (default: %(default)g)",
    )
    visits.add_argument(
        "--max-body",
        type=byte_size,
        default=_DEFAULTS.max_body,
        metavar="SIZE",
        help=f"how much of a page is read (default: {_DEFAULTS.max_body >> 20}M)",
    )
    _add_politeness(parser.add_argument_group("politeness"))
    _add_browser(parser.add_argument_group("browser"))


def _add_politeness(group: FlagGroup) -> None:
    group.add_argument(
        "--delay",
        type=seconds,
        default=_DEFAULTS.delay,
        metavar="SECONDS",
        help="the least pause after each request to a host (default: %(default)s)",
    )
    group.add_argument(
        "--retries",
        type=whole_number,
        default=_DEFAULTS.retries,
        metavar="N",
        help="further tries, each after a pause, when a host answers 429 or 503 "
        "(default: %(default)s)",
    )
    group.add_argument(
        "--max-wait",
        type=positive_seconds,
        default=_DEFAULTS.max_wait,
        metavar="SECONDS",
        help="pass over a host whose Retry-After or Crawl-delay is longer (default: %(default)g)",
    )
    group.add_argument(
        "--ignore-robots",
        action="store_true",
        help="do not read robots.txt, and so obey neither its rules nor its Crawl-delay",
    )


def _add_browser(group: FlagGroup) -> None:
    when = group.add_mutually_exclusive_group()
    when.add_argument("--no-browser", action="store_true", help="make the HTTP trace only")
    when.add_argument(
        "--browser-fallback",
        action="store_true",
        help="use the browser only for DOIs whose round trip by HTTP fails",
    )
    group.add_argument(
        "--chromium",
        default=variable("VISITOR_CHROMIUM"),
        metavar="PROGRAM",
        help="the browser to start (default: $VISITOR_CHROMIUM, a running one at "
        "$VISITOR_CHROME_HOST and $VISITOR_CHROME_PORT, or Chromium on PATH)",
    )
    group.add_argument(
        "--tabs",
        type=positive_int,
        default=_DEFAULTS.tabs,
        metavar="N",
        help="pages open at once (default: %(default)s)",
    )
    group.add_argument(
        "--settle",
        type=seconds,
        default=_DEFAULTS.settle,
        metavar="SECONDS",
        help="how long a page's scripts get to name a DOI or to redirect (default: %(default)g)",
    )
    group.add_argument(
        "--no-sandbox",
        action="store_true",
        help="start Chromium without its sandbox, where a container does not allow one",
    )


def visit_settings(args: argparse.Namespace) -> VisitSettings:
    chrome = None
    if not args.chromium and (host := variable("VISITOR_CHROME_HOST")):
        chrome = host, port_variable("VISITOR_CHROME_PORT", _CHROME_PORT)
    return VisitSettings(
        resolver=args.resolver,
        mailto=args.mailto,
        allow_private=args.allow_private,
        jobs=args.jobs,
        delay=args.delay,
        timeout=args.timeout,
        max_body=args.max_body,
        robots=not args.ignore_robots,
        retries=args.retries,
        max_wait=args.max_wait,
        browser=not args.no_browser,
        browser_fallback=args.browser_fallback,
        tabs=args.tabs,
        settle=args.settle,
        chromium=args.chromium,
        chrome=chrome,
        sandbox=not args.no_sandbox,
    )
