"""Runs cdx-summarize --update in this process, in a folder of its own."""

from pathlib import Path

import cdx_summarize
from tests.samples import LEGEND, Sample, parsed


class Nightly:
    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *words, status=0):
        """What it says on standard error. Standard output is kept as `out`."""
        try:
            code = cdx_summarize.main(["--update", "total", *map(str, words)])
        except SystemExit as stop:
            code = stop.code
        self.out, err = self._capfd.readouterr()
        assert code == status, err
        return err

    @staticmethod
    def write(**batches):
        for name, samples in batches.items():
            Path(name).write_text(LEGEND + "".join(map(Sample.cdx11, samples)))

    @property
    def total(self):
        return parsed(Path("total").read_text())

    @staticmethod
    def files():
        return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}
