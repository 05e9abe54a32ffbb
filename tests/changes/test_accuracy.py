"""Model-labelled edits, each tried in every layout, and the pairs that EDGI's analysts labelled."""

import pytest

from tests.changes.pages import LAYOUTS, PARTS, edited, page, verdict
from tests.support import real_files

MORE = "<!--more-->"

# Each is the text to replace, and its replacement.
IMPORTANT = {
    "a count": ("412 rivers", "212 rivers"),
    "a decimal point": ("1.5 mg/L", "15 mg/L"),
    "a sign": ("is 1.5", "is -1.5"),
    "a telephone number": ("555-0143", "555-0199"),
    "a unit": ("mg/L", "g/L"),
    "a magnitude": ("million", "billion"),
    "a time limit": ("24 hours", "72 hours"),
    "a date in prose": ("April 14, 2017", "March 14, 2017"),
    "a date under its label": ("May 1, 2017", "June 1, 2017"),
    "comments as a fact": ("1,200 comments", "200 comments"),
    "visitors as a fact": ("4,000 visitors", "9,000 visitors"),
    "a table cell": ("<td>7</td>", "<td>1</td>"),
    "cells that swap": ("<td>120</td><td>7</td>", "<td>7</td><td>120</td>"),
    "a cell with paragraphs": ("<p>95</p>", "<p>59</p>"),
    "a table row": ("<tr><td>Alder</td><td>120</td><td>7</td></tr>", ""),
    "a negation": ("will increase", "will not increase"),
    "a hedge": ("will increase", "may increase"),
    "a duty": ("must report", "should report"),
    "an opposite": ("increase", "decrease"),
    "a look-alike substance": ("nitrate", "nitrite"),
    "an adjective": ("independent ", ""),
    "a key term": ("climate change", "weather extremes"),
    "a sentence": ("Operators must report a spill within 24 hours.", ""),
    "a one-word item": ("<li>Benzene</li>", ""),
    "a new item": ("<li>Benzene</li>", "<li>Benzene</li><li>Boron</li>"),
    "a heading": ("Taking part", "Closed consultations"),
    "the headline": ("<h1>River Monitoring", "<h1>Stream Studies"),
    "the title": ("<title>River Monitoring", "<title>Stream Studies"),
    "a listed link": ('<li><a href="/maps">Flood maps</a></li>', ""),
    "a link unlinked": ('<a href="/files/plan.pdf">draft plan</a>', "draft plan"),
    "a link's target": ("/files/plan.pdf", "/files/summary.pdf"),
    "a link's id": ("id=17", "id=18"),
    "a link sent to an archive": ("/files/plan.pdf", "//archive.agency.example/files/plan.pdf"),
    "an image removed": ('<img src="/img/stations-map.png" alt="Map of stations" width="600">', ""),
    "an image replaced": ("stations-map.png", "fewer-stations.png"),
    "a paragraph hidden": ("<p>Warmer", '<p style="display:none">Warmer'),
    "a paragraph commented out": ("<li>Arsenic</li>", "<!--<li>Arsenic</li>-->"),
    "a new paragraph": (MORE, "<p>The program ends when its funding runs out.</p>"),
    "all the content": (PARTS["content"], "<h1>River Monitoring</h1><p>Being updated.</p>"),
    "a soft error": (PARTS["content"], "<h1>Page Not Found</h1><p>Try the search.</p>"),
    "a refresh": ("</title>", '</title><meta http-equiv="Refresh" content="0; URL=/">'),
    "a key term out of the menu": ('<li><a href="/climate">Climate Change</a></li>', ""),
    "an archive notice": ("<body>", "<body><div>This site is no longer being updated.</div>"),
}

# Each also names the filter that must explain it, unless that depends on the layout.
NOISE = {
    "today's date": ("Monday, March 6, 2017", "Tuesday, March 7, 2017", "date"),
    "last updated": ("March 2, 2017", "April 11, 2017", "date"),
    "a stamp added": (MORE, "<p>Last reviewed on 04/11/2017</p>", "date"),
    "a script": ("</title>", "</title><script>track(2)</script>", "invisible"),
    "a class": ("<h2>", '<h2 class="big">', "invisible"),
    "emphasis": ("412 rivers", "<b>412</b>   rivers", "invisible"),
    "a hard space": ("24 hours", "24&nbsp;hours", "invisible"),
    "hidden text": (MORE, "<div hidden>Rendered by the blue cluster</div>", "invisible"),
    "alt text": ("Map of stations", "A map of the stations", "invisible"),
    "a paragraph split": ("blooms.", "blooms.</p><p>", "invisible"),
    "an absolute link": ('"/maps"', '"http://agency.example/maps/"', "invisible"),
    "a session in the path": ('"/maps"', '"/maps;jsessionid=A81F00C2"', "session-token"),
    "a session in the query": ("id=17", "id=17&amp;sid=9f8e7d6c5b4a", "session-token"),
    "a campaign": ('"/maps"', '"/maps?utm_source=mail"', "session-token"),
    "a cache buster": ("map.png", "map.png?v=1489000000", "session-token"),
    "a file's size": ("2.1 MB", "2.3 MB", "counter"),
    "a list's order": (
        "<li>Arsenic</li><li>Benzene</li>",
        "<li>Benzene</li><li>Arsenic</li>",
        "reordering",
    ),
    "sentences' order": (
        "Operators must report a spill within 24 hours. The limit for nitrate is 1.5 mg/L.",
        "The limit for nitrate is 1.5 mg/L. Operators must report a spill within 24 hours.",
        "reordering",
    ),
    "a comma": ("each year, and", "each year and", "copy-edit"),
    "capitals": ("Taking part", "Taking Part", "copy-edit"),
    "a thousands mark": ("1,200", "1200", "copy-edit"),
    "a spelling": ("program received", "programme recieved", "copy-edit"),
    "an article": ("Read the <a", "Please read our <a", "copy-edit"),
    "a telephone number's form": ("202-555-0143", "202.555.0143", "contact"),
    "a file's folder": ("/files/plan.pdf", "/sites/default/plan.pdf", "moved-file"),
    "an icon": ("draft plan</a>", 'draft plan</a><img src="/i/pdf-icon.gif">', "decoration"),
    "back to top": (MORE, '<p><a href="#top">Back to top</a></p>', "widget"),
    "a cookie banner": ("</body>", '<div id="cookie-bar">We use cookies.</div></body>', "widget"),
    "the site's name": ("| Water Agency", "| Federal Water Office", "header"),
    "a menu item": ('"/jobs">Careers', '"/work">Work with us', None),
    "a new menu item": (">Home</a></li>", '>Home</a></li><li><a href="/k">Kids</a></li>', None),
    "a side link": ('/n/1">Dam inspection ends early', '/n/3">Climate report is out', None),
    "side text": ("otters and the people who count them", "herons of the northern marshes", None),
    "a footer link": ('"/contact">Contact', '"/ig">Inspector General', None),
    "the footer's address": ("12 Mill Street", "90 Canal Road", None),
    "a site-wide alert": ("<body>", "<body><div>Offices close early on Friday.</div>", None),
}
# Nothing says that this prose is a side box, and in doubt a change is reported.
UNDECIDABLE = {("side text", "no names"), ("side text", "grid classes")}


def teasers(first, tag="li"):
    topics = ("Floods", "Otters", "Bridges", "Coal ash", "Grants", "Ferries", "Reeds")
    return "".join(
        f'<{tag}><a href="/story/{n}">{topics[n]} in focus</a> March {n + 1}, 2016</{tag}>'
        for n in range(first + 2, first - 1, -1)
    )


def slides(*names):
    return "".join(
        f'<div><img src="/p/{name}.jpg"><p>A {name} at dawn, seen from the old mill.</p></div>'
        for name in names
    )


# Each is a piece of the main content, before and after.
NOISE_IN_CONTENT = {
    "views": ("<p>Views: 99</p>", "<p>Views: 100</p>", "counter"),
    "a byline": (
        "<p>By Press Office | 1,203 views | 4 comments</p>",
        "<p>By Press Office | 1,377 views | 5 comments</p>",
        "counter",
    ),
    "a visitor number": (
        "You are visitor number 004512",
        "You are visitor number 004630",
        "counter",
    ),
    "viewed so often": ("It has been viewed 45 times.", "It has been viewed 51 times.", "counter"),
    "a named counter": ('<span id="hitCount">8</span>', '<span id="hitCount">9</span>', "counter"),
    "render time": ("Generated in 0.031 seconds", "Generated in 0.27 seconds", "counter"),
    "a relative date": ("<p>Posted 3 days ago</p>", "<p>Posted 2 weeks ago</p>", "date"),
    "a clock": ("<p>2017-03-06 09:15:02 UTC</p>", "<p>2017-03-07 11:00:40 UTC</p>", "date"),
    "a server's stamp": (
        "<p>Last Modified: Tuesday, 24-Jan-2017 14:03:11 EST</p>",
        "<p>Last Modified: Friday, 03-Feb-2017 09:41:50 EST</p>",
        "date",
    ),
    "a stamp in Spanish": (
        "<p>Última actualización: 3 de marzo de 2017</p>",
        "<p>Última actualización: 9 de abril de 2017</p>",
        "date",
    ),
    "a citation": (
        "Cite as: Rivers. Accessed May 2, 2017.",
        "Cite as: Rivers. Accessed May 9, 2017.",
        "date",
    ),
    "a copyright year": ("<p>Maps © 2016 Agency</p>", "<p>Maps © 2017 Agency</p>", "date"),
    "a column of stamps": (
        "<table><tr><th>Set</th><th>Updated</th></tr><tr><td>Wells</td><td>5/2/17</td></tr></table>",
        "<table><tr><th>Set</th><th>Updated</th></tr><tr><td>Wells</td><td>5/9/17</td></tr></table>",
        "date",
    ),
    "a labelled count": ("<dt>Views</dt><dd>17</dd>", "<dt>Views</dt><dd>21</dd>", "counter"),
    "a request id": ("<p>Request ID: 7f3a9c</p>", "<p>Request ID: 11be02</p>", "session-token"),
    "a carousel": (
        f'<div class="flexslider">{slides("heron", "barge")}</div>',
        f'<div class="flexslider">{slides("weir", "heron")}</div>',
        "carousel",
    ),
    "a picture of the day": (
        f"<div><h3>Photo of the Day</h3>{slides('heron')}</div>",
        f"<div><h3>Photo of the Day</h3>{slides('weir')}</div>",
        "carousel",
    ),
    "a named news box": (
        f'<ul class="view-news">{teasers(0)}</ul>',
        f'<ul class="view-news">{teasers(2)}</ul>',
        "news-box",
    ),
    "a headed news box": (
        f"<h3>Latest Resources</h3><ul>{teasers(0)}</ul>",
        f"<h3>Latest Resources</h3><ul>{teasers(4)}</ul>",
        "news-box",
    ),
    "a nameless list of news": (
        f"<div>{teasers(0, 'p')}</div>",
        f"<div>{teasers(1, 'p')}</div>",
        "rolling-list",
    ),
    "a share link": (
        '<a href="https://twitter.com/share?text=a">Send</a>',
        '<a href="https://twitter.com/share?text=b">Send</a>',
        "widget",
    ),
}
IMPORTANT_IN_CONTENT = {
    "a revision as a fact": (
        "<p>The standard was revised in May 2015 and applies to all.</p>",
        "<p>The standard was revised in May 2008 and applies to all.</p>",
    ),
    "a figure beside a stamp": (
        "<p>Wells affected: 40 (last updated May 2, 2017)</p>",
        "<p>Wells affected: 12 (last updated May 9, 2017)</p>",
    ),
    "a bare target year": ("<p>2025</p>", "<p>2040</p>"),
    "a bare figure": ('<div class="stat">87%</div>', '<div class="stat">61%</div>'),
    "a date in a table": (
        "<table><tr><td>Phase one</td><td>2018-01-01</td></tr></table>",
        "<table><tr><td>Phase one</td><td>2020-01-01</td></tr></table>",
    ),
    "visitors in a table": (
        "<table><tr><td>Visitors</td><td>4,000</td></tr></table>",
        "<table><tr><td>Visitors</td><td>900</td></tr></table>",
    ),
    "a hotline": ("<p>Spill hotline: 800-555-0100</p>", "<p>Spill hotline: 800-555-0177</p>"),
    "a folded answer": (
        '<div class="accordion-content" hidden>Boil the water first.</div>',
        '<div class="accordion-content" hidden>The water is safe.</div>',
    ),
    "a slide that nothing replaced": (
        f'<div class="slideshow">{slides("heron", "barge")}</div>',
        f'<div class="slideshow">{slides("heron")}</div>',
    ),
    "a dated report withdrawn": (
        f"<ul>{teasers(0)}{teasers(3)}</ul>",
        f"<ul>{teasers(0)}{teasers(3)}</ul>".replace(
            '<a href="/story/3">Coal ash in focus</a>', ""
        ),
    ),
    "findings under a news-like heading": (
        "<h2>Latest findings</h2><p>Half of the wells fail the test.</p>",
        "<h2>Latest findings</h2><p>Few of the wells fail the test.</p>",
    ),
    "a card's footer": (
        '<div class="card">Wells<div class="card-footer"><a href="/w.csv">Get</a></div></div>',
        '<div class="card">Wells<div class="card-footer"></div></div>',
    ),
    "a section named like a widget": (
        '<div id="consent-decree"><p>The company pays $4 million.</p></div>',
        '<div id="consent-decree"><p>The company pays $1 million.</p></div>',
    ),
    "an edit in a featured box": (
        '<div class="hero"><p>We protect 90 lakes. <a href="/lakes">See how</a></p></div>',
        '<div class="hero"><p>We protect 30 lakes. <a href="/lakes">See how</a></p></div>',
    ),
    "an embedded map": ('<iframe src="https://maps.example/rivers"></iframe>', ""),
    "roles that swap": (
        "<p>States overrule the agency.</p>",
        "<p>The agency overrules states.</p>",
    ),
}


def with_piece(layout, piece):
    return edited(page(layout), MORE, piece)


@pytest.mark.parametrize("name", IMPORTANT)
def test_an_important_edit_is_significant(name):
    for layout in LAYOUTS:
        found = verdict(page(layout), edited(page(layout), *IMPORTANT[name]))
        assert found.significant, (layout, found)


@pytest.mark.parametrize("name", NOISE)
def test_noise_is_demoted_and_says_by_what(name):
    old, new, expected = NOISE[name]
    for layout in LAYOUTS:
        if (name, layout) in UNDECIDABLE:
            continue
        found = verdict(page(layout), edited(page(layout), old, new))
        assert 0 < found.priority < 0.5, (layout, found)
        assert found.reasons[0].startswith(f"demoted by {expected or ''}"), (layout, found)


@pytest.mark.parametrize("name", NOISE_IN_CONTENT)
def test_noise_inside_the_content_is_demoted(name):
    old, new, expected = NOISE_IN_CONTENT[name]
    for layout in LAYOUTS:
        found = verdict(with_piece(layout, old), with_piece(layout, new))
        assert not found.significant and expected in found.filters, (layout, found)


@pytest.mark.parametrize("name", IMPORTANT_IN_CONTENT)
def test_what_only_looks_like_noise_is_significant(name):
    old, new = IMPORTANT_IN_CONTENT[name]
    for layout in LAYOUTS:
        found = verdict(with_piece(layout, old), with_piece(layout, new))
        assert found.significant, (layout, found)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_noise_neither_adds_up_nor_hides_an_edit(layout):
    old = with_piece(layout, "".join(f"<div>{case[0]}</div>" for case in NOISE_IN_CONTENT.values()))
    new = with_piece(layout, "".join(f"<div>{case[1]}</div>" for case in NOISE_IN_CONTENT.values()))
    for name, (before, after, _) in NOISE.items():
        if (name, layout) not in UNDECIDABLE:
            new = new.replace(before, after)
    assert not (found := verdict(old, new)).significant, found
    found = verdict(old, edited(new, "<td>7</td>", "<td>8</td>"))
    assert found.significant and found.reasons[0] == "“120 | 7” became “120 | 8”"


@pytest.mark.parametrize(
    ("name", "significant"),
    [
        ("falsepos-footer", False),
        ("falsepos-num-views", False),
        ("truepos-dataset-removal", True),
        ("truepos-major-changes", True),
    ],
)
def test_pairs_labelled_by_edgi(name, significant):
    old, new = ((real_files() / f"changes/{name}-{side}.html").read_bytes() for side in "ab")
    assert verdict(old, new, url="").significant is significant
    assert verdict(new, old, url="").significant is significant
