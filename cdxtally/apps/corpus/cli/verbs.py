"""What each verb of cdx-corpus does."""

import argparse
import os

from cdxtally.apps.corpus import crawls
from cdxtally.apps.corpus.budget import default_jobs, lean_imports
from cdxtally.apps.corpus.options import (
    DEFAULT_PARTS,
    Counting,
    Job,
    ListInput,
    TermsTable,
    TermsTuning,
)
from cdxtally.apps.corpus.selection import ValueSelection
from cdxtally.captures.finding import find_indexes
from cdxtally.cli.request_flags import patience_from
from cdxtally.errors import UsageError
from cdxtally.io import guard
from cdxtally.names import STDIN, is_url
from cdxtally.sources import services
from cdxtally.urls import suffixes

DOWNLOADS = 4


def extract(args: argparse.Namespace) -> None:
    from cdxtally.apps.corpus.extract import write_values

    selection = ValueSelection(
        wants_urls=args.verb == "urls",
        subset=args.subset,
        tlds=tuple(sorted(set(args.tld))),
        limit_rows=args.limit_rows,
        include=frozenset(args.include),
    )
    is_crawl = bool(args.crawl or args.index_url or args.base_url)
    names = _crawl_files(args) if is_crawl else _given_files(args)
    names = crawls.in_subset(names, selection)[: args.limit_files]
    args.jobs = args.jobs or (DOWNLOADS if any(map(is_url, names)) else default_jobs(args.memory))
    credentials = services.CREDENTIALS if is_crawl else None
    access = crawls.Access(patience_from(args).shared_by(min(args.jobs, len(names))), credentials)
    write_values(_job(args), names, selection, args.unique, access, args.input_format)


def _given_files(args: argparse.Namespace) -> list[str]:
    if not args.files and not args.files_from and os.isatty(0):
        raise UsageError(f"name some index files, or a crawl with --crawl {crawls.DEFAULT_CRAWL}")
    return find_indexes(args.files, args.files_from, input_format=args.input_format)


def _crawl_files(args: argparse.Namespace) -> list[str]:
    if args.files or args.files_from:
        raise UsageError("give either index files, or --crawl, --index-url and --base-url")
    if args.index_url and args.crawl:
        raise UsageError("give either --crawl or --index-url")
    wanted = crawls.Crawls(args.crawl or [], args.index_url, args.base_url, args.api)
    return crawls.files_of(wanted, patience_from(args))


def normalize(args: argparse.Namespace) -> None:
    _settle(args)
    with lean_imports(with_arrow=False):
        from cdxtally.apps.corpus.normalize import write_domains

        suffixes.splitter()
    write_domains(_job(args), _list_input(args), args.registered_only)


def terms(args: argparse.Namespace) -> None:
    _settle(args)
    if args.resume and args.rejects:
        raise UsageError("--rejects needs every line to be read, so leave out --resume")
    if args.input == STDIN and STDIN in args.stopwords:
        raise UsageError("IN and --stopwords cannot both be standard input")
    with lean_imports():
        from cdxtally.apps.corpus.terms import write_terms
        from cdxtally.apps.corpus.words import load_vocabulary

        suffixes.splitter()
    vocabulary = load_vocabulary(
        args.language, args.min_term_length, args.stopwords, args.default_stopwords
    )
    write_terms(
        _job(args),
        _list_input(args),
        vocabulary._replace(splits_case=args.split_case, drops_tokens=args.drop_tracking),
        Counting(
            args.rank_by, frozenset(args.parts or DEFAULT_PARTS), args.show_words, args.sample_rate
        ),
        TermsTable(args.percentage, args.max_domains),
        TermsTuning(args.flush_threshold, args.batch_size, args.stage1_workers or args.jobs),
    )


def _job(args: argparse.Namespace) -> Job:
    return Job(**{name: getattr(args, name) for name in Job._fields if name in args})


def _list_input(args: argparse.Namespace) -> ListInput:
    return ListInput(args.input, args.rejects, args.scheduler, args.total_lines)


def _settle(args: argparse.Namespace) -> None:
    if args.out and args.output:
        raise UsageError("give either OUT or --output")
    if args.out:
        guard.plan_output(args.out)
    args.output = args.output or args.out
    args.jobs = args.jobs or default_jobs(args.memory)
    if args.tmp_dir:
        os.makedirs(args.tmp_dir, exist_ok=True)
