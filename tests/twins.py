"""Runs the same bytes through C and through Python. The tests and the fuzzer both use it."""

from itertools import chain
from unittest import mock

from cdxtally import messages, native
from cdxtally.captures.account import Account
from cdxtally.captures.containers import Opening, text_section
from cdxtally.captures.reader import IndexReader
from cdxtally.captures.scanner import Counting, Scanner
from cdxtally.errors import InputError
from cdxtally.io import lines
from cdxtally.summary import cells
from cdxtally.summary.parsing import Periods
from cdxtally.summary.summary_file import SummaryParser, format_rows
from cdxtally.summary.totals_file import TotalsParser

DEFAULTS = Counting()


def in_python():
    return mock.patch.object(native, "load", lambda: None)


def scan(chunks, counting=DEFAULTS, memory=1 << 20):
    """The cells and the account of index text."""
    account = Account()
    reader = IndexReader([text_section("x", chunks, Opening())], account)
    found = chain.from_iterable(Scanner(reader, counting).cells(memory))
    return cells.fold(sorted(found)), account


def index_outcome(chunks, counting=DEFAULTS, memory=1 << 20):
    try:
        found, account = scan(chunks, counting, memory)
    except InputError as error:
        return str(error)
    facts = (account.outcomes, account.size_unknown, account.first_rejects, set(account.warnings))
    return found, facts, format_rows(found, compact=True), format_rows(found, compact=False)


def stage_outcome(data, keep, totals):
    """What a later stage makes of a summary or of totals."""
    periods = Periods(keep)
    parser = TotalsParser("x", periods, data) if totals else SummaryParser("x", periods)
    try:
        with mock.patch.object(messages, "say"):
            found = [parser.parse(block) for block in lines.line_blocks([data])]
    except InputError as error:
        return str(error)
    folded = cells.fold(sorted(chain.from_iterable(found)))
    return folded, totals or format_rows(folded, compact=True)


def assert_twins_agree(outcome, *arguments):
    in_c = outcome(*arguments)
    with in_python():
        assert outcome(*arguments) == in_c, arguments
    return in_c
