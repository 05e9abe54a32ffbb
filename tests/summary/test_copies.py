"""`Tally.add_copy` is a released method, though no command calls it."""

from cdxtally import Tally


def test_a_copy_is_counted_under_its_inputs_name(tmp_path):
    (path := tmp_path / "copy").write_text(
        "lu,a)/ 20200101000000 http://a.lu/ text/html 200 - 9\njunk\n"
    )
    with Tally() as tally:
        tally.add_copy("batch.cdx", str(path))
    assert tally.account.counted == 1
    assert [reject.place for reject in tally.account.first_rejects] == ["batch.cdx"]
