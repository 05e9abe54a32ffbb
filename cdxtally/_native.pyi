"""The boundary between Python and C. Every function here has a Python twin that defines it."""

from collections.abc import Callable

class Scanner:
    """Counts index lines into cells, asking Python once for each distinct answer."""

    def __new__(
        cls,
        groups: int,
        first_bytes: bytes,  # for each byte: may a line that C takes start with it?
        # (the URL's start, type, status) -> the outcome, then the groups that it counts in
        ask_verdict: Callable[[bytes, bytes, bytes | None], bytes],
        # (the key up to its first slash, None), and after a None, (that, the URL's authority)
        ask_row: Callable[[bytes, bytes | None], bytes | None],
        ask_period: Callable[[bytes], bytes | None],  # YYYYMM
        /,
    ) -> Scanner: ...
    def configure(
        self,
        delimiter: int,
        layouts: list[tuple[bytes, *tuple[int, ...]]],  # the shapes, then each field's column
        members: list[tuple[bytes, int]],  # JSON names, each with its field
        /,
    ) -> None:
        """The fields are key, date, URL, type, status and size."""

    def scan(self, block: memoryview, start: int, /) -> tuple[int, int, int]:
        """The number of lines taken, and where the line that it declined starts and ends."""

    def memory(self) -> int: ...
    def drain(self) -> tuple[list[bytes], tuple[int, ...], int]:
        """The cells, the lines by outcome, and the unknown sizes. It then starts afresh."""

def parse_summary(
    block: bytes | memoryview,
    start: int,
    cells: list[bytes],
    widths: int,  # bit n: a period may have n digits
    keep: int,  # the digits of a period to keep
    tag: bytes,  # appended to each period
    wanted: bytes,  # the positions of the counters to keep
    names: tuple[bytes, ...],
    /,
) -> tuple[int, int]:
    """Appends to `cells`. Returns the start of the first line declined, and the lines taken."""

def parse_totals(
    block: bytes | memoryview,
    start: int,
    cells: list[bytes],
    widths: int,  # 0: there is no period column
    keep: int,
    tag: bytes,
    wanted: bytes,
    counters: int,
    separator: bytes,
    /,
) -> tuple[int, int]: ...
def drop_zeros(cells: list[bytes], counters: int, /) -> list[bytes]: ...
def sift_hosts(cells: list[bytes], watched: frozenset[bytes], /) -> list[list[bytes]]:
    """The odd hosts, the long ones, the watched ones, and the watched endings of long ones."""

# These return None to decline the whole batch, such as for a sum beyond 64 bits.
def fold(cells: list[bytes], /) -> list[bytes] | None: ...
def format_summary(
    cells: list[bytes], labels: tuple[bytes, ...], compact: bool, /
) -> bytes | None: ...
def collapse(cells: list[bytes], /) -> list[bytes] | None: ...
def relabel_cells(
    cells: list[bytes],
    rows: dict[bytes, bytes],
    under: tuple[bytes, ...],
    cut: bool,
    periods: dict[bytes, bytes],
    /,
) -> list[bytes] | None: ...
def cell_columns(
    cells: list[bytes], width: int, /
) -> tuple[list[bytes], list[bytes], bytes] | None:
    """The hosts, the periods, and columns of 64-bit words: both ids, then the counters."""

def join_cells(
    cells: list[bytes], archives: int, width: int, by_period: bool, /
) -> tuple[list[bytes], list[bytes], list[bytes], bytes] | None:
    """The hosts, the periods, the sets of holders as a flag for each archive, and columns.

    Those are the ids of period and holders, then each archive's last period and counters.
    """

def render_columns(
    pieces: tuple[bytes, ...], columns: tuple[object, ...], /
) -> list[bytes] | None: ...
def sum_columns(columns: tuple[object, ...], keys: int, /) -> bytes | None:
    """64-bit words for each group: its keys, its number of rows, its sums."""

def where_zero(values: memoryview, tests: memoryview, /) -> bytes:
    """64-bit words: each value whose test is 0, and 0 for the others."""
