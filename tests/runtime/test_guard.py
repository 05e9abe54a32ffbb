"""No output destroys an input, and no input may change while it is read."""

import os
import tempfile
import threading
from pathlib import Path

import pytest

import cdxtally
from cdxtally.errors import InputError, UsageError
from cdxtally.io import guard, inputs
from cdxtally.io.compression import zstd_module
from cdxtally.io.outputs import open_output, remove_drafts
from tests.support import shell

LINE = "lu,a)/ 20200101000000 http://a.lu/ text/html 200 X 1\n"
ROW = 'a.lu {"2020": {"n_html": 1, "s_html": 1, "n_total": 1, "s_total": 1}}\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("d")
    for name, text in {"i": LINE, "d/x.cdx": LINE, "s": ROW, "list": "i\n"}.items():
        Path(name).write_text(text)
    os.symlink("i", "link")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "script",
    [
        "summary2csv s -o s",
        "host-year-total -o s < s",
        "host-year-total /dev/fd/3 -o s 3< s",
        "host-year-total s >> s",
        "host-year-total s -o /dev/fd/3 3>> s",
        "cdx-summarize i -o link",
        "cdx-summarize --keep-going d --rejects d/x.cdx",
        "cdx-summarize --files-from list --stats list",
        "cdx-summarize --stats i < i",
        "cdx-summarize --update i i",
        "overlap --by url d i -o d/x.cdx",
    ],
)
def test_a_command_keeps_its_input(script):
    before = contents()
    assert "both an input and an output" in shell(script, status=2).err
    assert contents() == before


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="there is no /dev/shm")
def test_a_file_under_dev_is_a_file():
    with tempfile.NamedTemporaryFile("w+", dir="/dev/shm") as file:
        Path(file.name).write_text(LINE)
        shell(f"cdx-summarize {file.name} -o {file.name}", status=2)
        assert Path(file.name).read_text() == LINE


@pytest.mark.parametrize("flags", ["--stats o --rejects ./o", "--update o --stats o"])
def test_two_outputs_need_two_names(flags):
    assert "two outputs" in shell(f"cdx-summarize i {flags}", status=2).err


def test_what_loses_nothing_is_allowed():
    shell(
        """set -e
        combine-summary s s -o s
        cp s d/last; cdx-summarize d -o d/last --stats /dev/null --rejects /dev/null
        cp s all; combine-summary s all > all"""
    )
    assert shell("host-year-total all d/last").out == "a.lu 2020 3 3\n"


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_library_keeps_its_input(jobs):
    before, options = contents(), cdxtally.Options(jobs=jobs)
    with pytest.raises(UsageError):
        cdxtally.summarize(["i", "d"], "d/x.cdx", options)
    with pytest.raises(UsageError):
        cdxtally.summarize(["i"], "o", options._replace(rejects="o"))
    with pytest.raises(UsageError), cdxtally.Tally(options._replace(rejects="link")) as tally:
        tally.add_indexes(["d/x.cdx", "i"])
    assert contents() == before


def test_a_program_may_rewrite_what_it_has_read():
    with cdxtally.Tally(cdxtally.Options(rejects="rejects")):
        cdxtally.write_summary(cdxtally.read_summary("s", "s"), "s")
    assert [row.host for row in cdxtally.read_summary("s")] == ["a.lu"]
    cdxtally.summarize(["i"], "s")
    seen = []
    with open_output("i"):
        reader = threading.Thread(target=lambda: seen.extend(inputs.read_chunks("i")))
        reader.start()
        reader.join()
    assert seen == [LINE.encode()]


def test_an_output_is_refused_after_its_input_was_planned():
    with guard.one_run():
        inputs.take_stamp("i")
        with pytest.raises(UsageError, match="it is read as i"), open_output("link"):
            pass
        os.rename("i", "other")  # like a new file that is given a deleted one's inode
        with open_output("other"):
            pass


def rewrite_in_place():
    Path("i").write_text(LINE.upper())
    os.utime("i", ns=(0, 0))


CHANGES = {
    "was replaced": lambda: os.replace("d/x.cdx", "i"),
    "shrank": lambda: os.truncate("i", 10),
    "grew": lambda: Path("i").write_text(2 * LINE),
    "changed": rewrite_in_place,
}


@pytest.mark.parametrize("what", CHANGES)
def test_a_change_fails_every_reader(what):
    stamp, chunks = inputs.take_stamp("i"), inputs.stored_chunks("i")
    next(chunks)
    message = f"i: the file {what} while it was read"
    with pytest.raises(InputError, match=message), inputs.open_seekable("i"):
        CHANGES[what]()
    for finish in (
        lambda: list(chunks),
        lambda: next(inputs.stored_chunks("i", 0, 5, stamp=stamp)),
        lambda: inputs.open_seekable("i", stamp),
        lambda: inputs.check_stamp("i", stamp),
    ):
        with pytest.raises(InputError, match=message):
            finish()


def test_a_file_that_is_moved_away_is_read_whole():
    chunks = inputs.stored_chunks("i")
    first = next(chunks)
    os.rename("i", "done")
    assert first + b"".join(chunks) == LINE.encode()


def test_zstd_with_the_widest_window():
    zstd = zstd_module()
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    Path("long").write_bytes(packer.compress(LINE.encode()) + packer.flush())
    assert b"".join(inputs.read_chunks("long")) == LINE.encode()


@pytest.mark.parametrize("stem", ["out[1]", "x" * 250, "é" * 120])
def test_drafts_are_found_by_their_output_alone(stem):
    with open_output(stem + "a"):
        others = set(os.listdir())
        with pytest.raises(FileNotFoundError), open_output(stem + "b"):
            assert set(os.listdir()) > others
            remove_drafts(stem + "b")
            assert set(os.listdir()) == others
