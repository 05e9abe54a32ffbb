"""The pages of cdx-stats and cdx-qa in a real browser."""

import pytest

from cdxtally.stats.qa.findings import FINDINGS
from tests.report.conftest import chromium_browser as chromium_browser
from tests.report.test_page import FAULTS, OPEN_ALL
from tests.stats.crawls import as_index, crawl_pair, pages
from tests.stats.test_figures import INDEX
from tests.support import run

MARKUP = "/<img/src=x>{}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    old, new, _ = crawl_pair(1, 30, FINDINGS, 2)
    (folder / "old").write_text(as_index(old))
    (folder / "new").write_text(as_index(new + pages("odd.example", 9, MARKUP, status="403")))
    (folder / "index").write_text(INDEX)
    return folder


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cdx-stats index", ["Records by year", "Seen before", "The size is unknown for"]),
        ("cdx-stats index --by month,host --top 9", ["the 9 rows with most records"]),
        ("cdx-stats index --by none --columns saved_bytes", ["saved by revisits"]),
        ("cdx-qa new --against old", ["15 of 31 hosts need a look", MARKUP.format(0)]),
        ("cdx-qa old", ["none needs a look"]),
    ],
)
def test_a_page_fits_the_screen_and_fetches_nothing(chromium_browser, folder, command, words):
    run(*command.split(), "-o", "page.html", cwd=folder)
    with chromium_browser.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (folder / "page.html").as_uri())
        page.evaluate(OPEN_ALL)
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FAULTS) == []
        text = page.inner_text("body")
    assert [each for each in words if each not in text] == []
    assert requests == [address]
