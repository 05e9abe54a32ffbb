"""A file holds what its name promises."""

import pytest

from tests.support import ROOT, run

INDEX = ROOT / "examples/crawls/march.cdx"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cdx-select", "a.tsv"),
        ("cdx-select", "a.JSON"),
        ("cdx-select", "a.warc.gz"),
        ("cdx-stats", "a.xlsx"),
        ("cdx-qa", "a.pdf"),
    ],
)
def test_the_ending_of_another_format_is_refused(command, name, tmp_path):
    assert ".csv" in run(command, INDEX, "-o", tmp_path / name, status=2).err
    assert not list(tmp_path.iterdir())


def test_a_named_format_goes_before_the_ending(tmp_path):
    run("cdx-select", INDEX, "--format", "jsonl", "-o", tmp_path / "a.json")
    assert (tmp_path / "a.json").read_text().startswith('{"key": ')
