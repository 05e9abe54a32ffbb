"""Ways to hand one input to a parser."""

import tempfile
from functools import cache


def run_check(checks, data):
    """The first byte chooses the check, and the rest is its input."""
    if data:
        list(checks)[data[0] % len(checks)](data[1:])


def seed_inputs(checks):
    for number, seeds in enumerate(checks.values()):
        for seed in seeds:
            yield bytes([number]) + (seed if isinstance(seed, bytes) else seed.encode())


def in_pieces(data, size=7):
    return [data[at : at + size] for at in range(0, len(data), size)]


def as_text(data):
    return data.decode(errors="surrogateescape")


def as_file(data):
    """For a reader that takes only a name. Every call gives the same file."""
    file = _one_file()
    file.seek(0)
    file.truncate(file.write(data))
    return file.name


@cache
def _one_file():
    return tempfile.NamedTemporaryFile(buffering=0)
