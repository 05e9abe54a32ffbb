"""What each verb of cdx-lookup does."""

import json
import os
from argparse import Namespace

from cdxtally import messages
from cdxtally.apps.lookup import answers, jsontext, lists
from cdxtally.apps.lookup.search import BadQuery
from cdxtally.apps.lookup.storage.store import Store
from cdxtally.cli import serving
from cdxtally.cli.runner import INPUTS_LEFT_OUT
from cdxtally.errors import CdxtallyError, UsageError
from cdxtally.execution.workspace import open_workspace
from cdxtally.io.outputs import open_text_output
from cdxtally.names import STDIN, is_url


def build(args: Namespace) -> None:
    from cdxtally.apps.lookup.storage import building
    from cdxtally.captures.containers import Opening
    from cdxtally.captures.finding import find_indexes
    from cdxtally.captures.scan import ScanOptions

    prefix = args.warc_prefix
    names = find_indexes(args.files, args.files_from, input_format=args.input_format)
    addition = building.Addition(args.crawl, names, prefix)
    opening = Opening(args.input_format, tmp_dir=args.tmp_dir)
    options = ScanOptions(opening, strict=args.strict, jobs=args.jobs)
    with open_workspace(args.memory, args.tmp_dir) as space:
        outcome = building.build(args.store, addition, options, space)
    outcome.account.warn()
    if prefix and not is_url(prefix) and not os.path.exists(prefix):
        messages.warn(f"{prefix}: nothing is there yet, and get will need it; check --warc-prefix")
    if outcome.skipped:
        messages.note(f"files skipped, as the crawl holds them already: {outcome.skipped:,}")
    if outcome.account.read or not outcome.skipped:
        messages.note(outcome.account.tally())
    if (repeats := outcome.account.counted - outcome.added) > 0:
        messages.note(f"captures left out, as the crawl holds each only once: {repeats:,}")
    messages.note(f"{outcome.added:,} captures added; crawl {args.crawl} has {outcome.total:,}")


def remove(args: Namespace) -> None:
    from cdxtally.apps.lookup.storage import building

    captures = building.remove(args.store, args.crawl)
    messages.note(f"removed crawl {args.crawl}, with {captures:,} captures")


def crawls(args: Namespace) -> None:
    with open_text_output(None) as out:
        print(json.dumps(answers.crawls(Store(args.store).snapshot())), file=out)


def serve(args: Namespace) -> None:
    from cdxtally.apps.lookup.server import create_app

    serving.serve(
        create_app(args.store, args.query_seconds),
        args.host,
        args.port,
        threads=32,  # a client that reads a long reply slowly holds one
        connection_limit=500,
        max_request_body_size=64 << 10,
        outbuf_high_watermark=512 << 10,
        log_socket_errors=False,
    )


def upgrade(args: Namespace) -> None:
    from cdxtally.apps.lookup.storage import building

    with open_workspace(args.memory, args.tmp_dir) as space:
        count = building.upgrade(args.store, space)
    messages.note(f"{messages.some(count, 'segment')} brought up to date")


def query(args: Namespace) -> int:
    """A bad line of a batch gets an error for its answer, so that lines and answers stay paired."""
    if args.cursor and _is_batch(args.domains):
        raise UsageError("a --cursor belongs to one DOMAIN")
    snapshot = Store(args.store).snapshot()
    status = 0
    with open_text_output(args.output) as out:
        for line, text in lists.entries(args.domains or [STDIN]):
            question = answers.DomainQuestion(text, args.crawl, args.max_results, args.cursor)
            try:
                answer = answers.query_domain(snapshot, question, args.full)
            except BadQuery as error:
                if not line:
                    raise UsageError(str(error)) from error
                if not args.keep_going:
                    raise CdxtallyError(f"{line}{error}, or add --keep-going") from error
                messages.say(f"left out: {line}{error}")
                answer, status = answers.error(400, str(error)), INPUTS_LEFT_OUT
            if "warning" in answer:
                messages.warn(answer["warning"], once="crawl")
            if "truncated" in answer:
                messages.warn(f"{line}{text}: truncated; go on with --cursor and the cursor given")
            if "hint" in answer:
                messages.warn(f"{line}{text}: nothing found; {answer['hint']}")
            members = jsontext.Members(answer.items())
            out.writelines(jsontext.pieces(members, 2 if args.pretty else None))
            print(file=out, flush=not args.output)  # the asker may be waiting for it
    return status


def get(args: Namespace) -> int:
    from cdxtally.apps.lookup.pages import getting
    from cdxtally.apps.lookup.pages.fetching import RecordFetcher
    from cdxtally.net import remote
    from cdxtally.net.http import Client

    as_warc = args.record or _is_batch(args.urls)
    if args.decode and as_warc:
        raise UsageError("--decode is for one URL's payload; records are written as they are")
    snapshot = Store(args.store).snapshot()
    names = snapshot.crawls_named(args.crawl)
    if args.crawl and not names:
        raise CdxtallyError(f"{args.store}: {snapshot.no_such_crawl(args.crawl)}")
    batch = getting.read_wanted(args.urls or [STDIN], args.at)
    with Client(credentials=remote.CREDENTIALS) as client:
        getter = getting.Getter(
            RecordFetcher(snapshot, client, args.warc_prefix), names, args.follow
        )
        if not as_warc:
            getting.write_payload(getter.get(next(batch)), args.output, args.decode)
            return 0
        results = getter.get_many(batch, args.jobs)
        failed = getting.write_warc(results, args.output, args.keep_going, _is_batch(args.urls))
    return INPUTS_LEFT_OUT if failed else 0


def _is_batch(arguments: list[str]) -> bool:
    return len(arguments) != 1 or arguments == [STDIN]
