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
    block: bytes,
    start: int,
    cells: list[bytes],
    widths: int,  # bit n: a period may have n digits
    keep: int,  # the digits of a period to keep
    tag: bytes,  # appended to each period
    wanted: bytes,  # the positions of the counters to keep
    names: tuple[bytes, ...],
    /,
) -> int:
    """Appends to `cells`, and returns the start of the first line that it declines."""

def parse_totals(
    block: bytes,
    start: int,
    cells: list[bytes],
    widths: int,  # 0: there is no period column
    keep: int,
    tag: bytes,
    wanted: bytes,
    counters: int,
    separator: bytes,
    /,
) -> int: ...

# These three return None to decline the whole batch, such as for a sum beyond 64 bits.
def fold(cells: list[bytes], /) -> list[bytes] | None: ...
def format_summary(
    cells: list[bytes], labels: tuple[bytes, ...], compact: bool, /
) -> bytes | None: ...
def tally_regions(cells: list[bytes], /) -> list[tuple[int, bytes, int, int, int, int]] | None:
    """Each share is: the archives' bits, the period, one archive, hosts, captures, bytes."""
