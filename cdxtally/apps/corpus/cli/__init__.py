"""cdx-corpus: the domains, URLs and terms of a whole crawl."""

import argparse
import re
from collections.abc import Sequence
from fractions import Fraction

from cdxtally.apps.corpus import crawls
from cdxtally.apps.corpus.cli.verbs import DOWNLOADS, extract, normalize, terms
from cdxtally.apps.corpus.options import DEFAULT_PARTS, MEASURES, OCCURRENCES, URL_PARTS
from cdxtally.apps.corpus.selection import SUBSETS, SUCCESSES
from cdxtally.cli import options
from cdxtally.cli.capture_flags import add_include, add_index_arguments, add_input_format
from cdxtally.cli.options import FlagGroup, positive_int
from cdxtally.cli.request_flags import add_crawls_api, add_patience
from cdxtally.cli.runner import Parser, run
from cdxtally.names import STDIN
from cdxtally.sources import services
from cdxtally.urls import patterns

_JOBS = "-j --jobs --workers"
_BY_CORES = "one a core, as far as --memory allows"


def make_parser() -> Parser:
    parser = Parser(
        "cdx-corpus",
        "List the domains and URLs of a crawl, and count the terms in its URLs.",
        "cdx-corpus domains --crawl CC-MAIN-2025-13 --tld lu | cdx-corpus normalize -o lu.txt\n"
        "cdx-corpus urls indexes/ | cdx-corpus terms -o terms.csv",
    )
    _add_extractor(
        parser,
        "domains",
        "List the hosts in Common Crawl's index, or in any capture indexes.\n"
        "Each file's hosts come sorted and once; --unique does that for the whole output.",
    )
    _add_extractor(parser, "urls", "List the URLs in Common Crawl's index, or in any indexes.")
    _add_normalize(parser)
    _add_terms(parser)
    return parser


def _add_extractor(parser: Parser, name: str, description: str) -> None:
    verb = parser.add_verb(
        name,
        description,
        f"cdx-corpus {name} --crawl {crawls.DEFAULT_CRAWL} --limit-files 2 --limit-rows 100\n"
        f"cdx-corpus {name} indexes/ --tld lu --unique -o {name}.txt",
        extract,
    )
    verb.set_defaults(verb=name)
    add_index_arguments(verb)
    add_input_format(verb)
    options.add_output(verb, "the list")
    verb.add_argument("--unique", action="store_true", help="sort the list and remove repeats")
    _add_accounting(verb)
    _add_number(
        verb, _JOBS, None, f"worker processes (default: {DOWNLOADS} for URLs, else {_BY_CORES})"
    )
    options.add_memory(verb)
    _add_resuming(verb)

    taken = verb.add_argument_group("what is listed")
    taken.add_argument(
        "--subset",
        choices=SUBSETS,
        default=SUCCESSES,
        help="pages that were fetched, redirects and errors, robots.txt files, or all of these "
        "(default: %(default)s)",
    )
    taken.add_argument(
        "--tld",
        type=options.flag_type(patterns.endings),
        action="extend",
        default=[],
        help="only hosts that end like this, such as lu or co.uk,ie; may be repeated",
    )
    add_include(verb)
    _add_number(taken, "--limit-files", None, "read only the first N files of the subset")
    _add_number(taken, "--limit-rows", None, "take only the first N selected rows of each file")
    _add_crawl_arguments(verb)


def _add_crawl_arguments(verb: Parser) -> None:
    crawl = verb.add_argument_group("Common Crawl (in place of INDEX)")
    crawl.add_argument(
        "--crawl",
        type=options.crawl_id,
        action="append",
        metavar="ID",
        help=f"such as {crawls.DEFAULT_CRAWL}, or latest; may be repeated",
    )
    crawl.add_argument(
        "--index-url", metavar="URL", help="a cc-index-table.paths.gz, in place of --crawl"
    )
    crawl.add_argument(
        "--base-url",
        metavar="URL",
        help="what the listed paths start from: an http(s) or s3:// URL, or a folder "
        f"(default: {services.COMMONCRAWL_DATA})",
    )
    add_crawls_api(crawl)
    add_patience(verb)


def _add_normalize(parser: Parser) -> None:
    verb = parser.add_verb(
        "normalize",
        "Reduce hosts or URLs to their registered domains, unique and sorted.\n"
        "The rule is that of cdx-summarize --aggregatehosts publicsuffixlist.",
        "cdx-corpus normalize domains.txt normalized-domains.txt",
        normalize,
    )
    verb.set_defaults(verb="normalize")
    _add_list_arguments(verb, "hosts or URLs", "the domains")
    verb.add_argument(
        "--registered-only",
        action="store_true",
        help="drop IP addresses, bare public suffixes and hosts with no known suffix",
    )


def _add_terms(parser: Parser) -> None:
    verb = parser.add_verb(
        "terms",
        "Count the terms in URLs, and write them as CSV with their top domains.",
        "cdx-corpus terms urls.txt --rank-by domains --show-words --split-case --drop-tracking\n"
        "cdx-corpus terms urls.txt term-frequency.csv --workers 12 --memory 16G",
        terms,
    )
    verb.set_defaults(verb="terms")
    _add_list_arguments(verb, "URLs", "the CSV")
    _add_resuming(verb)

    result = verb.add_argument_group("what is counted")
    result.add_argument(
        "--rank-by",
        choices=MEASURES,
        default=OCCURRENCES,
        help="what a term's frequency counts: its occurrences, or the different URLs or domains "
        "that have it (default: %(default)s)",
    )
    result.add_argument(
        "--parts",
        type=_parts,
        action="extend",
        metavar="LIST",
        help=f"the parts of a URL that give terms, of {', '.join(URL_PARTS)} "
        f"(default: {','.join(part for part in URL_PARTS if part in DEFAULT_PARTS)})",
    )
    for flag, text in (
        ("--show-words", "write each stem as its commonest word: university, not universiti"),
        ("--split-case", "take ClimateChange as two words"),
        ("--drop-tracking", "drop campaign tags, click and session ids, and random tokens"),
    ):
        result.add_argument(flag, action="store_true", help=text)
    result.add_argument(
        "--percentage",
        type=_share,
        default="0.8",
        metavar="SHARE",
        help="write the top terms that make up this share of all frequencies; "
        "1 writes every term (default: %(default)s)",
    )
    _add_number(result, "--min-term-length", 3, "drop words and stems that are shorter")
    _add_number(result, "--max-domains", 1000, "list at most this many domains for a term")
    _add_number(result, "--sample-rate", 1, "take lines 1, N+1, 2N+1...; counts are not scaled")
    result.add_argument(
        "--language",
        default="english",
        metavar="NAME",
        help="of the Snowball stemmer and the stop list, or none (default: %(default)s)",
    )
    result.add_argument(
        "--stopwords",
        action="append",
        default=[],
        metavar="FILE",
        help="also drop the words in this file; may be repeated",
    )
    result.add_argument(
        "--no-default-stopwords",
        dest="default_stopwords",
        action="store_false",
        help="do not use the stop lists that come with cdxtally",
    )

    tuning = verb.add_argument_group("tuning (never changes the result)")
    _add_number(
        tuning,
        "--flush-threshold",
        None,
        "about how many words a worker counts in one table; also sends all counts to disk "
        "(default: from --memory)",
    )
    _add_number(tuning, "--batch-size", 250_000, "the most terms that are ranked in one batch")
    _add_number(
        tuning, "--stage1-workers", None, "processes that merge and rank (default: as --workers)"
    )


def _add_list_arguments(verb: Parser, given: str, written: str) -> None:
    verb.add_argument(
        "input",
        nargs="?",
        default=STDIN,
        metavar="IN",
        help=f"{given}, one a line (default: standard input)",
    )
    verb.add_argument("out", nargs="?", metavar="OUT", help="the same as --output")
    options.add_output(verb, written)
    _add_accounting(verb)
    verb.add_argument("--rejects", metavar="FILE", help="keep each rejected line, with its place")
    _add_number(verb, _JOBS, None, f"worker processes (default: {_BY_CORES})")
    options.add_scheduler(verb)
    options.add_memory(verb)
    _add_number(verb, "--total-lines", None, "about how many lines IN has, for the progress bar")


def _add_accounting(verb: Parser) -> None:
    verb.add_argument("--stats", metavar="FILE", help="write what became of the lines, as JSON")
    verb.add_argument("--strict", action="store_true", help="fail if any line is rejected")


def _add_resuming(verb: Parser) -> None:
    verb.add_argument(
        "--resume", action="store_true", help="carry on from where the same command was stopped"
    )
    verb.add_argument("--keep-temp", action="store_true", help="leave the temporary files in place")


def _add_number(group: FlagGroup, flags: str, default: int | None, text: str) -> None:
    text += f" (default: {default})" if default else ""
    group.add_argument(*flags.split(), type=positive_int, default=default, metavar="N", help=text)


def _parts(text: str) -> list[str]:
    parts = [part.strip().lower() for part in text.split(",")]
    if unknown := [part for part in parts if part not in URL_PARTS]:
        raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(URL_PARTS)}")
    return parts


def _share(text: str) -> Fraction:
    """Exact, so that 0.8 of 10 occurrences is 8."""
    if found := re.fullmatch(r"(\d+\.?\d*|\.\d+)(%?)", text, re.ASCII):
        share = Fraction(found[1]) / (100 if found[2] else 1)
        if 0 < share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"'{text}' is not a share such as 0.8 or 80%")


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), argv=argv, extra="corpus")
