"""The public Python names. Import them from `cdxtally`."""

from cdxtally.captures.account import Account as Account
from cdxtally.captures.capture import Capture as Capture
from cdxtally.captures.filters import Filters as Filters
from cdxtally.captures.iterating import Counted as Counted
from cdxtally.captures.iterating import counted_captures as counted_captures
from cdxtally.captures.iterating import read_captures as read_captures
from cdxtally.errors import CdxtallyError as CdxtallyError
from cdxtally.errors import InputError as InputError
from cdxtally.select.tables import read_table as read_table
from cdxtally.summary.regions import Region as Region
from cdxtally.summary.regions import find_overlap as find_overlap
from cdxtally.summary.rows import Row as Row
from cdxtally.summary.rows import read_summary as read_summary
from cdxtally.summary.rows import write_summary as write_summary
from cdxtally.summary.tally import Options as Options
from cdxtally.summary.tally import Tally as Tally
from cdxtally.summary.tally import summarize as summarize
from cdxtally.urls import keys
from cdxtally.urls.surt import surt as surt
from mime_counter import MimeCounter as MimeCounter


def url_key(url: str, key: str = "-") -> str:
    """What cdxtally compares URLs by: `https://www.Example.lu/a/` gives `example.lu/a`.

    `key` is a capture's own, for an index whose URLs are missing or damaged.
    """
    return keys.url_key(key, url)
