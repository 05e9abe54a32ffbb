"""What a batch is made of: the arguments, with the lines of standard input for each `-`."""

from collections.abc import Iterable, Iterator

from cdxtally.io import lines
from cdxtally.names import STDIN, shown


def entries(arguments: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each entry after the start of a message about it: `<stdin>:3: `, or nothing."""
    for argument in arguments:
        if argument != STDIN:
            yield "", argument
            continue
        for number, line in lines.read_lines(argument):
            if (entry := _unquoted(line)) and not entry.startswith("#"):
                yield f"{shown(argument)}:{number}: ", entry


def _unquoted(line: str) -> str:
    """A spreadsheet quotes a cell that holds a comma or a quote."""
    if len(line) > 1 and line[0] == line[-1] == '"':
        return line[1:-1].replace('""', '"').strip()
    return line
