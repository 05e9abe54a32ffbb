"""What happens to a page as a whole, and to the files around it."""

import pytest

from cdxtally.apps.changes.comparing.compare import compare
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.model import Version
from cdxtally.apps.changes.rules import RuleBook
from tests.changes.archives import article, events, export_files, exports, scan, write_zip
from tests.changes.pages import URL, page

PAGE = Version(page().encode(), URL)
STYLE = Version(b"p {}", f"{URL}.css", media_type="text/css")
GONE, MOVED = Version(b"<p>No", URL, 404), Version(b"<p>See", URL, 301, redirect="/new")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (GONE, GONE._replace(status=410), "demoted by error-page: error 404 became error 410"),
        (GONE, GONE._replace(body=b"<p>None"), "demoted by error-page: still error 404"),
        (MOVED, MOVED._replace(body=b"<p>Go"), "demoted by error-page: still a redirect"),
        (STYLE, STYLE._replace(status=404), "demoted by asset: a page became error 404"),
        (PAGE._replace(robots="noindex"), PAGE, "removed “noindex”"),
        (PAGE, PAGE._replace(body=PAGE.body + b"<!-- FILE ARCHIVED ON -->"), "demoted by archive"),
        (Version(b"<!-- a -->Ten"), Version(b"<!-- a -->Two"), "“Ten” became “Two”"),
    ],
)
def test_reasons(old, new, reason):
    assert judge(compare(old, new, RuleBook()).changes).reasons[0].startswith(reason)


def test_what_comes_and_goes_without_being_a_page_of_the_site(tmp_path):
    stays = {"/": article("home")}
    old = {**stays, "/oops": "<title>Page not found</title>", "http://cdn.example/a": article("a")}
    rows = scan(tmp_path, *exports(tmp_path, old, stays))
    assert [(row["event"], row["filters"]) for row in rows] == [
        ("removed", "error-page"),
        ("removed", "asset"),
    ]


def test_a_missing_style_sheet_is_not_worth_reading(tmp_path):
    files = export_files(9, {"/s.css": "b {}"})
    index = {name: body for name, body in files.items() if name.endswith(".xml")}
    paths = *exports(tmp_path, {"/s.css": "p {}"}), write_zip(tmp_path / "b.zip", index)
    (row,) = rows = scan(tmp_path, *paths)
    assert events(rows) == {"/s.css": "unreadable"} and row["filters"] == "asset"
