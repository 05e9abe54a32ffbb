"""Coverage-guided fuzzing of the scanner and the parsers. fuzz/run builds and starts it.

The first byte of an input picks the target. Any exception but a one-line error, any difference
between C and Python, and any hang is a finding.
"""

import gzip
import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cdxtally", "mime_counter"]):
    import cdxtally

    cdxtally.__path__.insert(0, sys.argv.pop(1))  # the instrumented extension
    from cdxtally import native
    from cdxtally.captures.formats import arrays, repair  # noqa: F401 (otherwise loaded late, unwatched)
    from cdxtally.errors import InputError
    from cdxtally.io import inputs
    from tests import twins
    from tests.captures.test_native import COUNTINGS, ODD_LINES
    from tests.samples import Sample


def try_input(data: bytes) -> None:
    target, data = (data or b"\0")[0] % 8, data[1:]
    if target < 3:
        twins.assert_twins_agree(twins.index_outcome, [data], COUNTINGS[target])
    elif target == 3:
        twins.assert_twins_agree(twins.index_outcome, with_member_ends(data))
    elif target == 4:
        try:
            chunks = list(inputs.unpack("x", [data]))
        except InputError:
            return
        twins.index_outcome(chunks)
    else:
        twins.assert_twins_agree(twins.stage_outcome, data, 4 if target == 5 else 6, target == 7)


def with_member_ends(data: bytes) -> list[bytes]:
    return [chunk for piece in data.split(b"~") for chunk in (piece, b"")]


def write_seeds(folder: Path) -> None:
    sample = Sample()
    rows = [["urlkey", "timestamp", "statuscode"], [sample.key, sample.date, 200], [], ["key"]]
    lines = [sample.cdx7(), sample.cdx11(), sample.cdxj(), sample.reply(), *ODD_LINES]
    seeds = [bytes([target]) + line.encode() for line in lines for target in range(4)]
    seeds += [
        b"\0" + "".join(lines).encode(),
        b"\0" + json.dumps(rows).encode(),
        b"\4" + gzip.compress(sample.cdx7().encode()) * 2,
        b"\5" + b'a.lu {"202001": {"n_html": 1, "s_total": 2}, "2021": {"n_css": 3}}\n' * 2,
        b"\6" + b'a.lu {"2020": {"n_html": 1, "s_total": 2}}\n' * 3,
        b"\7" + b"a.lu 2020 1 2\n" * 3,
        b"\7" + b'host;year\n"a.lu";2020\nb.lu;2021\n',
    ]
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    assert native.load(), "the extension did not load"
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
