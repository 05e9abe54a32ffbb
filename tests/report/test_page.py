"""The command cdx-report, and its page in a real browser."""

import sys

import pytest

from tests.report.making import LONG_NAMES, Page, many_archives
from tests.support import ROOT, run

ONE = [
    "captures-per-year",
    "bytes-per-year",
    "media-mix",
    "media-per-year",
    "mean-sizes",
    "mean-size-per-year",
    "https",
    "domains-per-year",
    "top-domains",
    "top-tlds",
]
SEVERAL = ["upset", "overlap-per-year", "pairs"]
URLS = ["url-upset", "url-overlap-per-year", "digest-overlap-per-year"]
SIDE_BY_SIDE = ["captures-by-archive", "domains-by-archive", "media-by-archive"]
ROW = '{} {{"2020": {{"n_html": 1, "n_https": 1, "n_total": 1, "s_html": 9, "s_total": 9}}}}\n'

# Each piece of text that leaves its panel or the screen, lies on another, or must be scrolled to.
FAULTS = """() => {
    const faults = [], width = document.documentElement.clientWidth;
    if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
    for (const figure of document.querySelectorAll("figure, .headlines li")) {
        const frame = figure.getBoundingClientRect(), lines = new Map();
        const texts = document.createTreeWalker(figure, NodeFilter.SHOW_TEXT);
        const range = document.createRange();
        while (texts.nextNode()) {
            const node = texts.currentNode;
            range.selectNodeContents(node);
            for (const {left, right, top} of node.data.trim() ? range.getClientRects() : []) {
                const at = Math.round(top / 6), line = lines.get(at) ?? [];
                const meets = it => it.node !== node && left < it.right - 1 && it.left < right - 1;
                if (left < frame.left || right > frame.right || line.some(meets))
                    faults.push(`${figure.id}: ${node.data}`);
                lines.set(at, [...line, {node, left, right}]);
            }
        }
    }
    return faults;
}"""
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
A4 = 703  # pixels inside the margins


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name in ("national.cdx", "crawl.cdxj", "wayback.cdx"):
        index = ROOT / "examples/indexes" / name
        run("cdx-summarize", index, "-o", folder / f"{index.stem}.summary")
        run("cdx-sketch", index, "-o", folder / f"{index.stem}.sketch")
    return folder


@pytest.fixture
def visit(chromium_browser):
    """Opens a file, and afterwards checks that it neither complained nor fetched anything."""
    noise = []
    with chromium_browser.new_context() as context:

        def opened(path):
            page = context.new_page()
            page.set_default_timeout(120_000)
            page.on("console", lambda message: noise.append(message.text))
            page.on("pageerror", noise.append)
            page.on("request", lambda sent: sent.url == path.as_uri() or noise.append(sent.url))
            page.goto(path.as_uri())
            return page

        yield opened
    assert noise == []


def charts(page):
    return page.eval_on_selector_all("figure:has(x-fill, .t7)", "all => all.map(each => each.id)")


def test_three_archives_in_a_browser(examples, tmp_path, visit):
    names = [
        f"{n}.{kind}" for kind in ("summary", "sketch") for n in ("national", "crawl", "wayback")
    ]
    assert run("cdx-report", *names, "-o", tmp_path / "r.html", cwd=examples).stdout == b""
    page = visit(tmp_path / "r.html")

    assert page.title() == "How national compares with crawl and wayback"
    assert charts(page) == SEVERAL + URLS + SIDE_BY_SIDE + ONE
    for figure in page.locator("figure").all():
        assert figure.locator(".reading").inner_text().endswith(".")
        assert figure.locator("a[download]").is_visible()
    assert page.locator("#overlap strong").all_inner_texts() == ["52", "62%", "4", "20", "24"]
    assert page.locator("#top-gaps td").first.inner_text() == "craft-market.test"
    assert page.evaluate(FAULTS) == []
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    assert len(ids) == len(set(ids))
    headers = " ".join(page.locator("th").all_text_contents())
    assert "_" not in headers
    assert page.locator("#pairs tbody tr").first.locator("td").all_text_contents() == [
        *("national", "crawl", "32", "39", "24", "51.1%", "75.0%", "61.5%")
    ]
    assert page.locator("#url-upset th").all_text_contents() == ["Held by", "URLs"]

    with page.expect_download() as started:
        page.click("#pairs a[download]")
    assert started.value.suggested_filename == "pairs.csv"
    assert started.value.path().read_text().splitlines()[:2] == [
        "\ufeffa,b,domains_a,domains_b,shared,jaccard,a_in_b,b_in_a",
        "national,crawl,32,39,24,0.5106,0.75,0.6154",
    ]

    assert page.locator("table:visible").count() == 2
    page.click("#pairs summary")
    assert page.locator("table:visible").count() == 3
    page.emulate_media(media="print")
    assert page.locator("table:visible").count() == page.locator("figure").count() == 21
    assert not page.locator("#pairs a[download]").is_visible()


def test_bars_are_as_long_as_their_values(examples, visit):
    run("cdx-report", "national.summary", "-o", "one.html", cwd=examples)
    page = visit(examples / "one.html")

    def lengths(selector, side):
        return [each.bounding_box()[side] for each in page.locator(selector).all()]

    assert page.locator("#captures-per-year .ticks span").first.text_content() == "100"
    [full] = lengths("#captures-per-year .field", "height")
    drawn = [
        100 * height / full for height in lengths("#captures-per-year .columns x-fill", "height")
    ]
    assert drawn == pytest.approx([47, 57, 65, 83, 80, 84, 88, 87], abs=0.2)
    first, second, *_ = lengths("#top-domains .bar x-fill", "width")
    assert second / first == pytest.approx(72 / 82, abs=0.005)


@pytest.mark.parametrize("count", [1, 3, 16])
def test_nothing_is_cut_off_on_a_desk_a_phone_or_paper(tmp_path, visit, count):
    run("cdx-report", *many_archives(tmp_path, count), "-o", tmp_path / "r.html")
    page = visit(tmp_path / "r.html")
    page.evaluate(OPEN_ALL)
    for media, width in (("screen", 1200), ("screen", 390), ("print", A4)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate(FAULTS) == [], width
    for chart in ["upset", "pairs", *SIDE_BY_SIDE] if count > 1 else []:
        text = page.inner_text(f"#{chart} .chart")
        assert all(name in text for name in LONG_NAMES[:count]), chart


def test_outside_text_stays_text(tmp_path, visit):
    hosts = ["<b>bold</b>.test", "=1+1.test", "$x^$.test", "w" * 300 + ".test", "例え.test"]
    labels = ["_<i>ours</i> & co", "@日本語 $a$ \x1b", "</text></svg><h1>" + "long " * 40]
    for position in range(3):
        rows = [f"{position}{host}" for host in hosts] + hosts[position:]
        (tmp_path / str(position)).write_text("".join(map(ROW.format, rows)))
    words = [f"{label}={position}" for position, label in enumerate(labels)]
    options = ["--aggregatehosts", "none", "--title", "<u>title</u>"]
    assert run("cdx-report", *words, *options, "-o", "r.html", cwd=tmp_path).err == ""
    page = visit(tmp_path / "r.html")

    assert page.locator("h1").all_inner_texts() == ["<u>title</u>"]
    assert page.locator("main b, i, u").count() == 0
    assert {hosts[0], hosts[2]} <= set(page.locator("#top-domains .name").all_text_contents())
    assert labels[0] in page.locator("#captures-by-archive .legend span").all_text_contents()
    assert page.evaluate(FAULTS) == []
    tables = Page(tmp_path, *words, *options).downloads
    assert ["'=1+1.test", "1", "9", "'=1+1.test"] in tables["top-domains"]
    assert ["xn--r8jz45g.test", "1", "9", "例え.test"] in tables["top-domains"]
    assert tables["archives"][2][0] == "'@日本語 $a$ \\x1b"
    assert "\x1b" not in run("cdx-report", *words, cwd=tmp_path).out


def test_one_archive_gives_the_same_page_every_time(examples):
    summary = (examples / "national.summary").read_text()
    page = Page(None, stdin=summary)
    assert Page(None, stdin="".join(summary.splitlines(keepends=True)[::-1])).html == page.html
    tables = page.downloads
    assert list(tables) == ONE
    assert tables["captures-per-year"][:2] == [["year", "captures"], ["2017", "47"]]
    assert tables["domains-per-year"][0] == ["year", "domains", "new", "returned", "kept", "lost"]
    assert tables["domains-per-year"][2] == ["2018", "20", "4", "0", "16", "3"]


def test_the_most_archives_stay_small_and_add_up(tmp_path):
    for archive in range(16):
        numbers = [number for number in range(1, 3000) if number * 40503 >> archive & 1]
        years = "".join(f'"{year}": {{"n_total": {year}}}, ' for year in range(1996, 2020, 6))
        rows = (ROW.format(f"d{number}.test").replace("{", "{" + years, 1) for number in numbers)
        (tmp_path / f"{archive:02}").write_text("".join(rows))
    page = Page(None, *sorted(tmp_path.iterdir()))
    assert len(page.html) < 1_500_000
    assert "The CSV has the 1,023 largest groups" in page.text("upset")
    assert "The CSV has only the first 1,000 of 1,499" in page.text("top-gaps")
    regions = page.downloads["upset"][1:]
    assert len(regions) == 1024
    assert sum(int(region[0]) for region in regions) == 2999


@pytest.mark.parametrize(
    ("files", "panels", "caveat"),
    [
        (["empty"], [], "no captures"),
        (["empty", "empty2"], [], "no captures"),
        (
            ["bare"],
            ["captures-per-year", "domains-per-year", "top-domains", "top-tlds"],
            "no sizes",
        ),
        (
            ["empty", "empty2", "bare"],
            [*SEVERAL, "top-gaps", "archives", *SIDE_BY_SIDE],
            "no sizes",
        ),
    ],
)
def test_what_cannot_be_shown_is_left_out(tmp_path, files, panels, caveat):
    for name in files:
        (tmp_path / name).write_text('a.test {"2020": {"n_total": 1}}\n' * (name == "bare"))
    page = Page(tmp_path, *files)
    assert list(page.downloads) == panels
    assert caveat in page.text()
    assert all(caveat in line or "no captures" in line for line in page.err.splitlines())
    assert caveat in run("cdx-report", *files, cwd=tmp_path).err


def test_a_plain_install_prints_the_text_and_names_the_extra_for_the_page(examples):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['jinja2', 'numpy', "
        "'datasketches'])); from cdxtally.commands.report import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "national.summary"]
    text = run(*command, cwd=examples).out
    assert "591 captures, 104 MB, 32 domains" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "national lacks 15 of the 47" in run(*command, "crawl.summary", cwd=examples).out
    assert "'.[report]'" in run(*command, "-o", "r.html", cwd=examples, status=1).err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("nowhere", 1, "nowhere: No such file"),
        (str(ROOT / "examples/indexes/crawl.cdxj"), 1, "run cdx-summarize"),
        ("national.summary -", 1, "<stdin>:1: damaged"),
        ("--tld test crawl.summary crawl.sketch wayback.sketch", 1, "cannot cut a sketch"),
        ("a=national.summary a=crawl.summary", 2, "named twice"),
        ("national.sketch crawl.sketch", 2, "give a summary"),
        ("national.summary national.sketch", 2, "one sketch"),
        (" ".join(f"{n}=crawl.summary" for n in range(17)), 2, "up to 16 archives"),
        ("crawl.summary -o x.csv", 2, "summary2csv"),
        ("crawl.summary -o x.JSON.gz", 2, "cdx-export"),
        ("crawl.summary -o x.pdf", 2, "print it"),
        ("crawl.summary --out-dir national.summary", 2, "not a folder"),
        ("crawl.summary --out-dir site -o x.html", 2, "not allowed with"),
        ("crawl.summary -o crawl.summary", 2, "both an input and an output"),
    ],
)
def test_one_line_errors(examples, words, status, message):
    done = run("cdx-report", *words.split(), stdin="junk\n", cwd=examples, status=status)
    [line] = done.err.splitlines()
    assert message in line
    assert done.out == ""
