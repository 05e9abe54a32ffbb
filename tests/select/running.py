"""Runs the commands in this process, which takes a tenth of the time of starting one."""

from cdxtally import Options, summarize
from cdxtally.commands.select import main

READ_BACK = ("cdxj", "cdx", "csv", "jsonl", "parquet")


def selected(folder, *words, form="cdxj", status=0):
    """The path of the output."""
    output = folder / f"selected.{form}"
    assert main(["-q", *map(str, words), "-o", str(output)]) == status
    return output


def lines_from(folder, text, *words, form="cdxj"):
    (index := folder / "index").write_bytes(text.encode(errors="surrogateescape"))
    return selected(folder, index, *words, form=form).read_text().split("\n")[:-1]


def summary_of(index, folder, include=()):
    options = Options(host_rule="none", monthly=True, include=frozenset(include), jobs=1)
    summarize([index], folder / "summary", options)
    return (folder / "summary").read_text()
