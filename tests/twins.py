"""Runs the same bytes through C and through Python. The tests and the fuzzer both use it."""

from itertools import chain
from unittest import mock

from cdxtally import messages, native
from cdxtally.captures.account import Account
from cdxtally.captures.capture import Record
from cdxtally.captures.containers import Opened, Opening, open_sections
from cdxtally.captures.formats.parser import LineParser
from cdxtally.captures.judging import Judge, Wants
from cdxtally.captures.reading import PartReader
from cdxtally.captures.rules import OUTCOMES
from cdxtally.captures.splitting import Gatherer
from cdxtally.errors import InputError
from cdxtally.io import lines
from cdxtally.summary import cells
from cdxtally.summary.parsing import Periods
from cdxtally.summary.summary_file import SummaryParser, format_rows
from cdxtally.summary.tally import Options, Tally
from cdxtally.summary.totals_file import TotalsParser
from cdxtally.urls.hosts import HOST_RULES

DEFAULTS = Options()
COLUMNS = (*Record._fields, "line", "host", "url_key", "digest_key")


def in_python():
    return mock.patch.object(native, "load", lambda: None)


def scan(chunks, counting=DEFAULTS, memory=1 << 20):
    """The cells and the account of index text."""
    with Tally(counting._replace(memory=memory, jobs=1)) as tally:
        tally.add_stream("x", chunks)
        return list(chain.from_iterable(tally.cells())), tally.account


def every_field(chunks):
    """All that sinks can learn of each line."""
    account, rows = Account(), []
    judge = Judge(Wants(frozenset(OUTCOMES), all_count=True, others=True))
    reader = PartReader(LineParser(others=True), judge, account, Gatherer(judge))
    try:
        for batch in reader.batches(open_sections(Opened("x", chunks), Opening())):
            columns = [getattr(batch, name) for name in COLUMNS]
            columns += [batch.domains(rule) for rule in HOST_RULES]
            coded = batch.kind.each(), batch.month.each(), batch.outcomes, batch.line_numbers()
            rows += zip(*columns, *coded, strict=True)
    except InputError as error:
        return str(error)
    return rows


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
        with mock.patch.object(messages, "say", lambda text: None):
            found = [parser.parse(block) for block in lines.line_blocks([data])]
    except InputError as error:
        return str(error)
    folded = list(cells.fold(sorted(chain.from_iterable(found))))
    return folded, totals or format_rows(folded, compact=True)


def assert_twins_agree(outcome, *arguments):
    in_c = outcome(*arguments)
    with in_python():
        assert outcome(*arguments) == in_c, arguments
    return in_c
