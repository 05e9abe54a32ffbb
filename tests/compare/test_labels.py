"""Where a LABEL=FILE argument is split."""

import pytest

from cdxtally.compare.labels import parse_archive


@pytest.mark.parametrize(
    "label, name",
    [
        ("ours", "a"),
        ("ours", "year=2024"),
        ("=1+1", "a"),
        ("status=200", "a"),
        ("<img src=x>", "-"),
        ("n=1", "https://example.org/get?file=a"),
        ("ours", "missing=too"),
    ],
)
def test_a_label_ends_before_the_input(tmp_path, monkeypatch, label, name):
    monkeypatch.chdir(tmp_path)
    for file in "a", "year=2024", "2024":
        (tmp_path / file).touch()
    assert parse_archive(f"{label}={name}") == (label, name)
