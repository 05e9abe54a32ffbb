"""The boundary between Python and C. Every function here has a Python twin that defines it."""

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
