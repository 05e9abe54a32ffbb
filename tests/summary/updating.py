"""Runs cdx-summarize --update in this process, in a folder of its own."""

from pathlib import Path

from tests.samples import LEGEND, Sample, parsed


class Nightly:
    def __init__(self, command):
        self._command = command

    def __call__(self, *words, status=0):
        """What it says on standard error. Standard output is kept as `out`."""
        done = self._command("summarize --update total", *words, status=status)
        self.out = done.out
        return done.err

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
