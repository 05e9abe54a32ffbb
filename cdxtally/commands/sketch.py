"""cdx-sketch: capture indexes in, a small file of hashed URLs and digests out."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cdxtally import messages
from cdxtally.captures import contents
from cdxtally.captures.account import Account
from cdxtally.captures.finding import find_indexes
from cdxtally.cli import options
from cdxtally.cli.capture_flags import (
    add_accounting,
    add_include,
    add_index_arguments,
    add_input_format,
    conclude,
    scanning,
)
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.url_flags import add_tld
from cdxtally.compare.sketch_file import read_sketch, write_sketch
from cdxtally.compare.sketches import (
    URL,
    Sketch,
    distinct_urls,
    merge_sketches,
    sketch_indexes,
)
from cdxtally.errors import InputError, UsageError
from cdxtally.execution.workspace import open_workspace
from cdxtally.io import guard, lines
from cdxtally.io.outputs import open_output
from cdxtally.names import STDIN, shown


def make_parser() -> Parser:
    parser = Parser(
        "cdx-sketch",
        "Sample the hashes of an archive's URLs and digests, year by year, for overlap --by.",
        "cdx-sketch --tld lu -o ours.sketch indexes/\n"
        "cdx-sketch --merge -o all.sketch 2023.sketch 2024.sketch",
    )
    add_index_arguments(parser)
    options.add_output(parser, "the sketch")
    parser.add_argument("--merge", action="store_true", help="the inputs are sketches: join them")
    add_tld(parser)
    add_include(parser)
    add_input_format(parser)
    add_accounting(parser)
    options.add_jobs(parser)
    options.add_scheduler(parser)
    options.add_memory(parser)
    return parser


def write(args: argparse.Namespace) -> int:
    if args.output in (None, "-") and os.isatty(1):
        raise UsageError("a sketch is binary; name a file with -o")
    if args.merge and (args.tld or args.include):
        raise UsageError("--tld and --include apply to indexes, so they cannot go with --merge")
    account = Account()
    with open_output(args.output) as out:
        sketch = merge_sketches(stored(args)) if args.merge else from_indexes(args, account)
        write_sketch(out, sketch)
    status = 0 if args.merge else conclude(account)
    report(sketch)
    return status


def from_indexes(args: argparse.Namespace, account: Account) -> Sketch:
    names = find_indexes(args.files, args.files_from, input_format=args.input_format)
    head = b""
    with suppress(InputError):  # the scan will say what is wrong, and may leave it out
        head = contents.head_of(names[0])
    if contents.is_sketch(head):
        raise InputError(f"{names[0]}: a sketch, and not an index; add --merge to join sketches")
    with open_workspace(args.memory, args.tmp_dir) as space, scanning(args, account) as how:
        return sketch_indexes(names, how, space, account)


def stored(args: argparse.Namespace) -> Iterator[Sketch]:
    names = list(args.files)
    if args.files_from:
        names += [line for _, line in lines.read_lines(args.files_from)]
        if not names:
            raise InputError(f"{args.files_from}: the list names no sketch; check what wrote it")
    first = None
    for name in names or [STDIN]:
        guard.allow_rewriting(name)
        sketch = read_sketch(name)
        first = first or (sketch.tlds, sketch.include)
        if first != (sketch.tlds, sketch.include):
            text = "made with another --tld or --include than the first sketch"
            messages.warn(f"{shown(name)}: {text}", once="unlike")
        yield sketch


def report(sketch: Sketch) -> None:
    years = sorted(year for year, kind in sketch.samples if kind == URL)
    if not years:
        messages.warn("the sketch is empty, since no record was counted or none is within --tld")
        return
    urls, is_exact = distinct_urls(sketch)
    about = "" if is_exact else "about "
    span = years[0] if len(years) == 1 else f"{years[0]} to {years[-1]}"
    messages.note(f"{about}{urls:,.0f} distinct URLs in {span}")


def main(argv: Sequence[str] | None = None) -> int:
    return run(make_parser(), write, argv, extra="sketch")
