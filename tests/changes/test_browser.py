"""The pages in a real browser: hostile archives run nothing and fetch nothing."""

from html import escape

from playwright.sync_api import sync_playwright

from tests.changes.archives import article, exports, scan
from tests.servers import serve
from tests.support import chromium

TITLE = "=1+1</title><script>document.title = 'ran'</script>"


def hostile(trap, word):
    return f"""<html><head><title>{escape(TITLE)}</title><base href="{trap}/">
        <link rel="stylesheet" href="a.css"><script src="a.js"></script></head>
        <body onload="fetch('b')" background="c.png"><p>The wells are {word}.
        &lt;img src="{trap}/d.png"&gt; <img src="{word}.png" alt="&quot;><img src={trap}/e>"
        onerror="fetch('f')"> <a href="{word}&quot;><script>fetch('g')</script>">more</a></p>
        <iframe src="{word}.html"></iframe></body></html>"""


def test_pages_show_archived_text_as_text(tmp_path):
    asked = []
    with serve(lambda request: asked.append(request.route) or request.reply()) as trap:
        versions = ({"/<b>": hostile(trap, word)} for word in ("safe", "dry"))
        (row,) = scan(tmp_path, *exports(tmp_path, *versions))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium())
            # Without the policy, to show that the escaping alone is enough.
            page = browser.new_context(bypass_csp=True).new_page()
            page.goto((tmp_path / "out/index.html").as_uri())
            assert page.inner_text("a.name") == TITLE
            page.click("a.name")
            page.wait_for_url("**/diffs/*")
            assert page.title() == TITLE
            assert (page.inner_text(".old del"), page.inner_text(".new ins")) == ("safe", "dry")
            assert page.locator("script, img, iframe, link, base").count() == 0
            browser.close()
    assert not asked
    assert row["title"] == f"'{TITLE}"


def test_a_phone_shows_whole_words_and_returns_to_its_place(tmp_path):
    versions = (
        {f"/{n}": article(f"p{n}", f"Environmental laboratories: {n + step}") for n in range(30)}
        for step in (0, 100)
    )
    scan(tmp_path, *exports(tmp_path, *versions))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.goto((tmp_path / "out/index.html").as_uri())
        assert page.locator(".what").first.bounding_box()["width"] > 340
        page.locator("a.name").nth(20).click()
        page.get_by_role("link", name="Next").click()
        page.get_by_text("22 of 30").wait_for()
        assert page.locator(".live .new").bounding_box()["width"] > 340
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        title = page.inner_text("h1")
        page.click(".up")
        assert page.inner_text(":target .name") == title
        assert 0 < page.locator(":target").bounding_box()["y"] < 700
        browser.close()
