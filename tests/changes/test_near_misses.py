"""Model-labelled pairs that lie close to a filter's edge. `[a|b]` is `a` before and `b` after."""

import re

import pytest

from tests.changes.pages import verdict

PROSE = "<p>The office studies how rising seas affect coastal towns, and shares what it finds.</p>"
TITLE = "<h1>Coasts</h1>"

IMPORTANT_IN_MAIN = [
    "<p>As of March [3|4], 2020, there are [45|80] cases.</p>",
    "<p>Effective date: June 1, [2018|2020]</p>",
    "<h2>Public hearing</h2><p>[June 1|July 9], 2018, 10:00 am</p>",
    "<p>Open [9|11]:00 am to [5|2]:00 pm</p>",
    "<p>The tool has [500|50] downloads a day from schools.</p>",
    "<p>The zone ([5|9] km) is closed.</p>",
    "<p>Small grants ($[50|10]k) are open.</p>",
    "<p>The alarm took [30|90] seconds to sound.</p>",
    "<p>Federal support: [80|20] percent</p>",
    "<p>Session: [114|115]th Congress</p>",
    "<p>In the survey [300|30] people found lead in their taps.</p>",
    "<p>Help for pregnant [people|women].</p>",
    "<p>Help for LGBT[Q|] youth.</p>",
    "<p>The rule [is|was] in force.</p>",
    "<p>The law require[s|d] testing.</p>",
    "<p>We will contra[c|s]t the programs.</p>",
    "<p>Now in Phase II[|I].</p>",
    "<p>Tier 1: [lead|zinc]</p><p>Tier 2: [zinc|lead]</p>",
    "<h2>Banned</h2><ul><li>DDT[<li>Aldrin|]</ul><h2>Allowed</h2><ul><li>Neem[|<li>Aldrin]</ul>",
    "<p><a href='[a.pdf|#]'>Report</a></p>",
    "<ul class='related-links'>[<li><a href=/a>Viewer</a>|]<li><a href=/b>Tides</a></ul>",
    "<h2>Tools</h2><ul class='menu'>[<li><a href=/a>Viewer</a>|]<li><a href=/b>Tides</a></ul>",
    "[<p><a href=/report>Learn more</a></p>|]",
    "<meta http-equiv=refresh content='300; url=/live'><p>The river is at [4|9] feet.</p>",
    "[<form><label>Find a site</label><input name=q></form>|]",
    "[|<div class='usa-alert'>Applications are suspended.</div>]",
    "<a href='#t2'>Limits</a><div id=t2 style='display:none'>The limit is [5|9].</div>",
    "<article><footer>[<p>Source: satellite data, 1993 to 2016.</p>|]</footer></article>",
    "<article><p>Reefs</p><aside>They shelter [40|12] kinds of fish.</aside></article>",
    "[<div class='right'><img src=c.png><p>Caption</p></div>|]",
    "<aside>[<img src=c.png>|]</aside>",
    "[<div class='banner'><img src=/glacier.jpg></div>|]",
    "[<img src=/clear-skies-chart.png>|]",
    "[<img src=/harbor-seal.jpg>|]",
    "[<picture><img srcset='a.jpg 1x' alt=Chart></picture>|]",
    "<p>An increase [of|to] 5 percent is expected.</p>",
    "<p>Total: <span class=counter>[412|380]</span> sites cleaned up</p>",
    "<div><span class=counter>[1,200|900]</span><span>wells tested</span></div>",
    "<p class=updated>The limit is now [15|25] ppb.</p>",
    "<p><b>Comments due</b><br>[March 3|April 9], 2017</p>",
    "<ul><li>Applications close<ul><li>[March 3|April 9], 2017</ul></ul>",
    "<p>The standard was last revised in [2008|2015].</p>",
    "<p>The limit was last updated on [March 3|May 1], 2015, when it was tightened.</p>",
    "<a href='/get.pdf?id=[10000001|10000002]'>Report</a>",
    "<a href=/data/[v1|v2]/air.csv>Air data</a>",
    "<img src=/[2016|2017]/chart.png>",
    "<section id=cost-sharing><h2>Costs</h2><p>States pay [20|50] percent.</p></section>",
    "<div id=climate-feedback><p>Ice loss [amplifies|reduces] warming.</p></div>",
    "<div class=carousel><p>Lead is [un|]safe in water.</p><p>Test the taps.</p></div>",
    "<table><tr><td><h2>Tides</h2><td>It is [safe|rising].</table>",
    f"<table><tr><td>{'Sea. ' * 200}<td>It is [safe|rising].</table>",
]
NOISE_IN_MAIN = [
    "<p>As of March [3|4], 2020, there are 45 cases.</p>",
    "<div class='weather'>[54°F Cloudy|61°F Sunny]</div>",
    "<p>193,[000|412] datasets found</p>",
    "<ul><li><a href=/a>Ocean ([120|124])</a><li><a href=/b>Air ([33|35])</a></ul>",
    "<p>This page has had 12,[345|400] visitors since January 1, 2000.</p>",
    "<p>Page views this month: [345|399]</p>",
    "<p>Updated: [1|2]/3/17 by webteam</p>",
    "<p>This page was updated on [Jan. 5|Feb. 9], 2017.</p>",
    "<p>Site Updated: [Jan 5|Feb 9], 2017</p>",
    "<p>Content last reviewed [January|March] 2017</p>",
    "<p>Updated <time>[5 min|2 hrs] ago</time></p>",
    "[<p>© Water Agency. All rights reserved.</p>|]",
    "<blockquote class='twitter-tweet'>[Big day!|Other news today]</blockquote>",
    "<img src='/captcha.php?x=[1|2]'><p>Math question [3|1] + [4|9] =</p>",
    "<img src='[/styles/large|//cdn.example/medium]/a.jpg?itok=[1|2]'>",
    "<img src=/a/map-[3f2a9c81d0|77be01aa42].png>",
    "<img src=/a/map[.png|_0.jpg]>",
    "[<ul><li>Lead<li>Zinc</ul>|<table><tr><td>Lead<td>Zinc</table>]",
    "<p><a href=a.pdf>Plan[| (PDF)]</a></p>",
    "<p>See <a href=//x.example>X</a> [|<a href=/exit>Exit</a>] for more.</p>",
    "<a href=/a>[Read|Learn] more</a>",
    "<p>The enviro[|n]ment matters.</p>",
    "<p>We [recieve teh|receive the] data.</p>",
    "<p>Send it to [to|] us.</p>",
    "<p>Air [&amp;|and] Water</p>",
    "<p>The rule took effect on [Jan.|January] 5, 2017 for all.</p>",
    "<p>We have [3|three] labs.</p>",
    "<div class='quote-of-the-day'>[Be kind.|Walk far today.]</div>",
    "<div class='hero'><img src=[a|b].jpg></div>",
    "<p><a href=/p[1|2]>Previous: [Otters|Herons]</a></p>",
    "<div class='latest-news'><a href=/[1|2]>[Dam opens|Bridge shuts]</a></div>",
    "<article><p>Reefs</p><aside>[Tip: save water|Fun fact: otters hold hands]</aside></article>",
    "<p>Last update: [20170103|20170204]</p>",
    "<p>Last updated by the web team on [January 3|February 4], 2017</p>",
    "<p>This dataset was last updated on [January 3|February 4], 2017.</p>",
    "<p>Page generated at 2017-01-0[3|4] 10:00:00 in 0.[12|31] seconds</p>",
    "<table><tr><th>Publisher<td>Us<tr><th>Metadata Updated Date<td>[1|2]/3/2017</table>",
    "<p>Today is [Tuesday|Wednesday].</p>",
    "<p>[12|13] people are viewing this page</p>",
    "<p>[12|13] users online now</p>",
    "<p>Page visits: [12|13]</p>",
    "<div id=counter>00[12|13]</div>",
    "<p>Visitors to date <span class=counter>[12|13]</span></p>",
    "<div class=feedback><p>Tell us what you [think|make] of this page.</p></div>",
    "<a href='/x?sid=[abc123|def456]&_t=148[4|5]000000'>Maps</a>",
    "<div><h3>Latest News</h3><ul><li>[Dam opens|Bridge shuts]<li>Fish return</ul></div>",
]
IMPORTANT_BODIES = [
    "<p>[hello|goodbye] world</p>",
    "<ul><li><a href=a>Alpha</a>[<li><a href=b>Beta</a>|]</ul>",
    f"{TITLE}<ul><li><a href=a>Alpha</a>[<li><a href=b>Beta</a>|]</ul>",
    f"<div><b>Tools</b><br><a href=a>Alpha</a>[<br><a href=b>Beta</a>|]</div>{PROSE}",
    f"[<img src=chart.png>|]<div>{TITLE}{PROSE}</div>",
    f"{TITLE}{PROSE}<p>The copyright fee is $[35|65].</p>",
    f"{TITLE}{PROSE}<p>FOIA requests are answered in [20|90] days.</p>",
    f"<div class='news-release'><h2>Signed</h2>{PROSE}<p>It covers [40|4] plants.</p></div>",
    f"<div class='page-header'>{TITLE}<p>We [fight|study] sea rise.</p></div>{PROSE}",
    f"<header>{TITLE}<p>{'We watch the sea. ' * 8}It [ebbs|rises].</header><main>{PROSE}</main>",
    f"<div class=sidebar>{PROSE * 9}<p>We [fight|study] sea rise.</div><p>Thank you.",
    f"<div id=content>{TITLE}{PROSE}<p>It is [safe|rising].</div><div>{PROSE * 2}</div>",
    f"<div>{PROSE}<p>It is [safe|rising].</div><div>{PROSE * 4}</div>",
]
NOISE_BODIES = [
    f"<nav>[<p><a href=/c>Climate</a>|]<p><a href=/>Home</a></nav><main>{PROSE}<a href=/c>C</a>",
    f"<a href=/>Home</a> &gt; <a href=/[a|b]>[Topics|Our work]</a> &gt; Coasts{TITLE}{PROSE}",
    f"<main>{PROSE}</main><footer>[<a href=/a>Blog</a>|] <a href=/b>Jobs</a></footer>",
    f"[|<div class='alert'>Offices are closed today.</div>]<main>{PROSE}</main>",
    f"<article>{TITLE}{PROSE}<aside><h2>Latest resources</h2><a href=/[1|2]><img src=[1|2].jpg></a>"
    "<p>[A video about ice sheets|A graphic on carbon]</p></aside></article>",
]


def in_main(piece):
    return f"<nav><a href=/>Home</a></nav><main>{TITLE}{PROSE}{piece}<p>End.</p>{PROSE}</main>"


def judged(body):
    html = f"<html><head><title>Coasts</title></head><body>{body}</body></html>"
    return verdict(*(re.sub(r"\[(.*?)\|(.*?)\]", side, html) for side in (r"\1", r"\2")))


@pytest.mark.parametrize("body", [*map(in_main, IMPORTANT_IN_MAIN), *IMPORTANT_BODIES])
def test_important(body):
    assert judged(body).significant


@pytest.mark.parametrize("body", [*map(in_main, NOISE_IN_MAIN), *NOISE_BODIES])
def test_noise(body):
    assert 0 < judged(body).priority < 0.5
