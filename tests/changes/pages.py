"""One invented agency page, in the kinds of markup that government sites have used."""

from cdxtally.apps.changes.comparing.compare import compare
from cdxtally.apps.changes.comparing.scoring import judge
from cdxtally.apps.changes.model import Version
from cdxtally.apps.changes.rules import RuleBook

URL = "https://www.agency.example/water/rivers"

PARTS = {
    "title": "River Monitoring | Water Agency",
    "head": "",
    "top": '<a href="/"><img src="/logo.png" alt="Water Agency"></a> Monday, March 6, 2017',
    "menu": """<ul><li><a href="/">Home</a></li><li><a href="/about">About Us</a></li>
        <li><a href="/jobs">Careers</a></li><li><a href="/press">Newsroom</a></li>
        <li><a href="/climate">Climate Change</a></li></ul>""",
    "content": """<h1>River Monitoring</h1>
        <p>The agency samples 412 rivers each year, and publishes what it finds so that towns can
        plan their water supply. Results are reviewed by independent laboratories.</p>
        <p>Warmer summers caused by climate change will increase the number of algal blooms.
        Operators must report a spill within 24 hours. The limit for nitrate is 1.5 mg/L.</p>
        <img src="/img/stations-map.png" alt="Map of stations" width="600">
        <h2>Taking part</h2>
        <p>Comments on the draft plan are due by April 14, 2017. Last year the program received
        1,200 comments and the field center had 4,000 visitors. It cost $12 million.</p>
        <p>Read the <a href="/files/plan.pdf">draft plan</a> (PDF, 2.1 MB) before you write.</p>
        <dl><dt>Application deadline</dt><dd>May 1, 2017</dd></dl>
        <table><tr><th>River</th><th>Samples</th><th>Failed</th></tr>
        <tr><td>Alder</td><td>120</td><td>7</td></tr>
        <tr><td><p>Birch</p></td><td><p>95</p></td><td><p>3</p></td></tr></table>
        <h2>Substances</h2><ul><li>Arsenic</li><li>Benzene</li><li>Cadmium</li></ul>
        <h2>Downloads</h2>
        <ul><li><a href="/get?id=17">Station list</a></li>
        <li><a href="/files/results.csv">All results</a></li>
        <li><a href="/maps">Flood maps</a></li></ul>
        <!--more-->
        <p>Questions: 202-555-0143, rivers@agency.example</p>
        <p>Page last updated: March 2, 2017</p>""",
    "side": """<h3>Around the agency</h3>
        <ul><li><a href="/n/1">Dam inspection ends early</a></li>
        <li><a href="/n/2">New boats join the fleet</a></li></ul>
        <p>Our visitor center has a new exhibit on otters and the people who count them.</p>""",
    "bottom": """<a href="/privacy">Privacy Policy</a> | <a href="/foia">FOIA</a> |
        <a href="/contact">Contact</a><br>Water Agency, 12 Mill Street""",
}

_BODIES = {
    "landmarks": """<header>{top}</header><nav>{menu}</nav><main>{content}</main>
        <aside>{side}</aside><footer>{bottom}</footer>""",
    "all inside main": """<header>{top}</header><main><div class="grid-row has-sidebar">
        <div class="usa-sidenav">{menu}</div><article class="usa-prose">{content}</article>
        <div class="region-sidebar-second">{side}</div></div></main><footer>{bottom}</footer>""",
    "landmarks without main": """<header>{top}</header><nav>{menu}</nav><div>{content}</div>
        <aside>{side}</aside><footer>{bottom}</footer>""",
    "ids": """<div id="wrapper"><div id="header">{top}</div><div id="topnav">{menu}</div>
        <div id="content">{content}</div><div id="sidebar">{side}</div>
        <div id="footer">{bottom}</div></div>""",
    "side box inside content": """<div class="masthead">{top}</div><div class="menu">{menu}</div>
        <div id="content"><div class="col-8">{content}</div><div class="rightCol">{side}</div></div>
        <div class="footerDiv">{bottom}</div>""",
    "misleading wrappers": """<div class="page header-fixed"><div class="hdr">{top}</div>
        <div class="content-sidebar-wrap nav-open"><div class="leftnav">{menu}</div>
        <div class="right-col news">{content}</div><div class="sidebar">{side}</div></div>
        <div class="ftr">{bottom}</div></div>""",
    "web form": """<form id="aspnetForm"><input type="hidden" name="__VIEWSTATE" value="dDw1">
        <div id="ctl00_TopHeader">{top}</div><div id="ctl00_LeftNavBar">{menu}</div>
        <div id="ctl00_PlaceHolder1">{content}</div><div id="ctl00_RightPane">{side}</div>
        <div id="ctl00_PageFooter">{bottom}</div></form>""",
    "tables": """<table><tr><td colspan="3">{top}</td></tr>
        <tr><td width="150">{menu}</td><td><font face="Arial">{content}</font></td>
        <td width="180">{side}</td></tr><tr><td colspan="3">{bottom}</td></tr></table>""",
    "grid classes": """<div class="container"><div class="row">{top}</div><div class="row">
        <div class="col-md-2">{menu}</div><div class="col-md-7">{content}</div>
        <div class="col-md-3">{side}</div></div><div class="row">{bottom}</div></div>""",
    "no names": """<div><div>{top}</div><div>{menu}</div><div>{content}</div><div>{side}</div>
        <div>{bottom}</div></div>""",
}
LAYOUTS = list(_BODIES)


def page(layout="landmarks", **parts):
    frame = "<!DOCTYPE html><html><head><title>{title}</title>{head}</head><body>"
    return (frame + _BODIES[layout] + "</body></html>").format(**{**PARTS, **parts})


def edited(html, old, new):
    assert old in html
    return html.replace(old, new)


def compared(old, new, url=URL, book=None):
    versions = (
        Version(html.encode() if isinstance(html, str) else html, url) for html in (old, new)
    )
    return compare(*versions, book or RuleBook())


def verdict(old, new, **options):
    return judge(compared(old, new, **options).changes)
