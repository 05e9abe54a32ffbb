"""Coverage-guided fuzzing of the readers of WARC and ARC files and crawl logs.

With atheris and cdxtally[dev] installed, from the top folder:

    mkdir -p build/fuzz/warc
    PYTHONPATH=. python fuzz/fuzz_warc.py build/fuzz/warc -max_total_time=600 -timeout=20
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["cdxtally"]):
    from cdxtally.captures.formats import post_keys  # noqa: F401 (otherwise loaded unwatched)
    from tests.warc import fuzzing

if __name__ == "__main__":
    for number, seed in enumerate(fuzzing.seeds()):
        Path(sys.argv[1], f"seed{number}").write_bytes(seed)
    atheris.Setup(sys.argv, fuzzing.check)
    atheris.Fuzz()
