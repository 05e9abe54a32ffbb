"""cdxtally: lists the commands by the question that they answer, and runs each as a verb."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from cdxtally.cli.runner import Parser, run
from cdxtally.errors import UsageError


class Tool(NamedTuple):
    verb: str
    command: str
    module: str
    purpose: str


def _core(verb: str, purpose: str) -> Tool:
    return Tool(verb, f"cdx-{verb}", f"cdxtally.commands.{verb}", purpose)


def _script(verb: str, command: str, purpose: str) -> Tool:
    return Tool(verb, command, command.replace("-", "_"), purpose)


def _app(verb: str, purpose: str) -> Tool:
    return Tool(verb, f"cdx-{verb}", f"cdxtally.apps.{verb}.cli", purpose)


QUESTIONS = {
    "What do we hold?": [
        _core("stats", "yearly figures, or by host, status or type"),
        _script("summarize", "cdx-summarize", "a summary by domain, year and media type"),
        _script("outbackcdx", "cdx-summarize-outbackcdx", "the same, from an OutbackCDX server"),
        _script("combine", "combine-summary", "several summaries as one"),
        _script("totals", "host-year-total", "a summary's totals for each domain and year"),
        Tool("csv", "summary2csv", "cdxtally.commands.summary2csv", "a summary as a table"),
    ],
    "Which captures, in which form?": [_core("select", "filter, convert, sort or make an index")],
    "Did this crawl go well?": [_core("qa", "the hosts that need a look")],
    "What do others hold?": [_core("fetch", "indexes from CDX servers and Common Crawl")],
    "How do we compare, and what do we miss?": [
        _script("overlap", "overlap", "what archives hold alone and together"),
        _core("gaps", "the domains or pages that only others hold"),
        _core("sketch", "a small sample of URLs and digests, to share"),
    ],
    "How do I show it?": [
        _core("report", "a report, in the terminal or as a web page"),
        _core("export", "summaries as Parquet, JSON or for Kibana"),
    ],
    "The optional tools": [
        _app("corpus", "the domains, URLs and terms of a crawl"),
        _app("lookup", "find and serve stored records"),
        _app("changes", "which page changes matter"),
        Tool("visit", "doi-visit", "cdxtally.apps.visitor.cli", "do DOIs lead to their pages?"),
    ],
}
_BY_NAME = {name: tool for tools in QUESTIONS.values() for tool in tools for name in tool[:2]}


def make_parser() -> Parser:
    lines = ["Commands for web archives. Each verb is also a command, under the name beside it."]
    for question, tools in QUESTIONS.items():
        lines += ["", question]
        lines += [f"  {tool.verb:<11}{tool.purpose:<46}{tool.command}" for tool in tools]
    parser = Parser("cdxtally", "\n".join(lines), "cdxtally stats indexes/\ncdxtally gaps --help")
    verb = parser.add_argument("verb", nargs="?", metavar="VERB", help="one of those above")
    verb.completer = lambda **_: list(_BY_NAME)  # type: ignore[attr-defined]
    parser.add_rest("words", help="its arguments")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    at = next((at for at, word in enumerate(words) if word not in ("-q", "--quiet")), len(words))
    if tool := _BY_NAME.get("".join(words[at : at + 1])):
        status: int = import_module(tool.module).main(words[:at] + words[at + 1 :])
        return status
    parser = make_parser()

    def list_verbs(args: argparse.Namespace) -> None:
        if args.verb:
            from difflib import get_close_matches

            hint = "".join(f" (try '{name}')" for name in get_close_matches(args.verb, _BY_NAME, 1))
            raise UsageError(f"there is no verb '{args.verb}'{hint}")
        print(parser.format_help(), end="")

    return run(parser, list_verbs, words)


if __name__ == "__main__":
    sys.exit(main())
