"""The kernels that may decline some input. The others have their types at their `@kernel` twins."""

from collections.abc import Sequence

# These give what they make of the plain rows, and a mask of the rows that they leave to Python.
def plain_hosts(keys: Sequence[bytes], /) -> tuple[Sequence[bytes], bytes]: ...
def plain_url_keys(
    keys: Sequence[bytes], urls: Sequence[bytes], /
) -> tuple[Sequence[bytes], bytes]: ...
def plain_digests(digests: Sequence[bytes], /) -> tuple[Sequence[bytes], bytes]: ...
def plain_surts(urls: Sequence[bytes], /) -> tuple[Sequence[bytes], bytes]: ...
def plain_store_rows(
    urls: Sequence[bytes],
    facts: tuple[Sequence[bytes], ...],  # the seven fields that follow the URL in a row
    notes: bytes,
    suffix_depths: dict[bytes, int],
    /,
) -> tuple[Sequence[bytes], bytes]: ...
def parse_summary(
    block: bytes | memoryview,
    start: int,
    widths: int,  # bit n: a period may have n digits
    keep: int,  # the digits of a period to keep
    tag: bytes,  # appended to each period
    wanted: bytes,  # the positions of the counters to keep
    names: tuple[bytes, ...],
    /,
) -> tuple[Sequence[bytes], int, int]:
    """The cells, the start of the first line that it declines, and the number of lines taken."""

def parse_totals(
    block: bytes | memoryview,
    start: int,
    widths: int,  # 0: there is no period column
    keep: int,
    tag: bytes,
    wanted: bytes,
    counters: int,
    separator: bytes,
    /,
) -> tuple[Sequence[bytes], int, int]: ...

# These return None to leave the whole batch to Python, such as for a sum beyond 64 bits.
# Where they give numbers, those are 64-bit words, one column after the other.
def fold(cells: Sequence[bytes], /) -> Sequence[bytes] | None: ...
def collapse(cells: Sequence[bytes], /) -> Sequence[bytes] | None: ...
def format_summary(
    cells: Sequence[bytes], labels: tuple[bytes, ...], compact: bool, /
) -> tuple[bytes, int] | None: ...
def counter_columns(cells: Sequence[bytes], width: int, /) -> bytes | None: ...
def join_cells(
    cells: Sequence[bytes], starts: bytes, archives: int, width: int, /
) -> tuple[Sequence[bytes], bytes] | None: ...
def decimals(numbers: Sequence[int], /) -> Sequence[bytes] | None: ...
def where_zero(values: Sequence[int], tests: Sequence[int], /) -> bytes | None: ...
def sum_columns(columns: tuple[Sequence[int], ...], keys: int, /) -> bytes | None:
    """Group by group instead: its keys, its number of rows, its sums."""
