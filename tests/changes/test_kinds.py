"""Kinds of false alarm and of miss that real page histories showed, with their near relatives.

The pairs are model-labelled. `[a|b]` is `a` before and `b` after.
"""

import re

import pytest

from tests.changes.pages import compared, verdict

PROSE = "<p>The office studies how rising seas affect coastal towns, and shares what it finds.</p>"
TOKENS = (
    "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjE2NTEwNzk5OTl9.dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk",
    "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjE2NTk5OTAwMDB9.Zq8x0PLm3Rt_aa71VbN4kQw9sD2fGh6JcY5uE-oIiTzA",
)
TOKEN, SHORT_TOKEN = "[{}|{}]".format(*TOKENS), f"[{TOKENS[0][-30:]}|{TOKENS[1][-30:]}]"


def cloaked(address, key):
    digits = bytes([key, *(byte ^ key for byte in address.encode())]).hex()
    return (
        f"<a href='/cdn-cgi/l/email-protection#{digits}'>"
        f"<span data-cfemail={digits}>(email protected)</span></a>"
    )


def card(name, date="", wrap="<div><img src=/{0}.jpg><h3><a href=/{0}>{1}</a></h3>{2}</div>"):
    return wrap.format(name, f"Ce que {name} nous apprend", f"<p>{date}</p><p>Sur {name}.</p>")


def cards(*dates, **options):
    first, old, new, last = map(
        lambda name, date: card(name, date, **options), ("a", "loire", "rhin", "z"), dates
    )
    return f"<div>{first}[{old}|{new}]{last}</div>"


DATES = "3 mai 2022", "27 avr. 2022", "28 avr. 2022", "2 janv. 2022"
TABLE = "<table><tr><th>Use<th>Allowed<th>Banned<tr><td>Lead{}</table>".format

NOISE = {
    "date": [
        "<p>[27 avr. 2022|3 mai 2022]</p>",
        "<p>Dernière mise à jour : [mercredi 27 avril|mardi 3 mai] 2022 à [14h05|9h30]</p>",
        "<p>Cette page a été modifiée pour la dernière fois le [1er mars|2 août] 2022.</p>",
        "<p>Zuletzt geändert am [3. März|14. Okt.] 2022 von [Anna|Jo]</p>",
        "<p>Publié le 3 mars 2020 - Vérifié le [27 avr.|3 mai] 2022 - Direction des eaux</p>",
        "<p>Diese Seite wurde zuletzt am [3. März|4. Mai] 2022 um [10|11]:00 Uhr bearbeitet.</p>",
        "<p>[27 avr.|3 mai] 2022 · 5 min</p>",
        "<p>Last modified: [1a2b3c4|9f8e7d6]</p>",
        "<pre>5/[2|9]/2022 10:00 AM  [12|14] <a href=/a.txt>a.txt</a><br><a href=/b>b</a></pre>",
        "<p>Version [1.2.3|1.2.4], last updated 2022-01-0[1|2]</p>",
        "<p>Generated on [July, 26 2020|December, 31 2024] using texi2html.</p>",
        "<p>Generated on [1667476801|1739326392] for Tides</p>",
        "<p>Stand: [03.03|14.10].2022</p>",
        "<p>Ultimo aggiornamento: [5 gennaio|7 luglio] 2023</p>",
        "<p>Обновлено [5 января|7 июля] 2023 г.</p>",
        "<p>Ostatnia aktualizacja: [5 stycznia|7 lipca] 2023 r.</p>",
        "<p>最終更新日: 2023年[1月5|7月7]日</p>",
        "<p>Son güncelleme: [5 Ocak|7 Şubat] 2023</p>",
        "<p>Last modified [May 2|June 9], 2022: <a href=//git.example/commit/[1a2b3c4|9f8e7d6]>"
        "[Fix a link (#12) (1a2b3c4)|Move all the guides to another folder (9f8e7d6)]</a></p>",
        "<p>Last updated on [May 2|June 9], 2022 by <a href=/[ann|jo]>[Ann Lee|jo42]</a></p>",
        "<p>Generated on [Mon May 2 2022 10:00:01|Thu Jun 9 2022 11:30:00] for Tides</p>",
        "<pre><a href=../>../</a>\n<a href=a/>a/</a>   [02-May|09-Jun]-2022 [10:00|11:30]   -\n"
        "<a href=b.gz>b.gz</a>   02-May-2022 [10:00  1234|12:00  1301]\n</pre>",
        "<table><tr><td><img src=/icons/a.gif><td><a href=b.gz>b.gz</a>"
        "<td>2022-05-0[2 10:00|9 11:30]<td>1.[2|3]M<td>&nbsp;</table>",
    ],
    "session-token": [
        f"<a href='/a.pdf?Expires=[1|2]&Signature={SHORT_TOKEN}&Key-Pair-Id=[K1|K2]'>Plan</a>",
        f"<a href='/get?id=4&grant={TOKEN}'>Plan</a>",
        f"<img src='/blobs/{TOKEN}/map.png'>",
        f"<img src='//img.example/{TOKEN.replace('.', '')}=w1280'>",
        f"<img src='/resize?url=https://x.example/map.png%3Fjwt%3D{TOKEN}'>",
        "<p>Built from commit [1a2b3c4|9f8e7d6]</p>",
    ],
    "rolling-list": [
        cards(*DATES) + PROSE * 3,
        cards(*DATES, wrap="<a href=/{0}><h3>{1}</h3>{2}</a>"),
        PROSE * 4 + "<h2>Aiheesta lisää</h2>" + cards("", "", "", ""),
    ],
    "news-box": [f"<h2>À la une</h2>{cards('', '', '', '')}"],
    "side-box": [f"<div class=related-posts>{cards('', '', '', '')}</div>"],
    "widget": [
        "[|<div role=dialog><p>Wir verwenden Cookies, um die Nutzung zu messen.</p></div>]",
        f"<div id=cookie-notice><p>{'Ce site dépose des cookies. ' * 30}[|Nous en avons 12.]</div>",
    ],
    "navigation": [
        "[|<h2>Sommaire</h2><ol><li><a href=#a>Marées</a><li><a href=#b>Vents</a></ol>]",
        "[|<p><a href=rivers#a>Tides</a> · <a href=rivers#b>Winds</a></p>]",
    ],
    "invisible": [
        f"<p>Write to [{cloaked('sea@x.example', 7)}|{cloaked('sea@x.example', 99)}].</p>",
        f"<p>Write to [<a href=mailto:s@x.example>s@x.example</a>|{cloaked('s@x.example', 9)}]</p>",
        "<h2>Tides[|<a href=#tides>¶</a>]</h2>",
    ],
    "contact": ["<p>Call [202.555.0143|(202) 555-0143] or sea[ (at) |@]x.example</p>"],
    "copy-edit": [
        "<p>We [accomodate|accommodate] the [goverment|government].</p>",
        "<p>The [colour|color] of the [centre|center] is [organised|organized].</p>",
        "<p>We [do not|don't] sell data.</p>",
        "<h2>[|1. ]Tides</h2>",
        "<h2>6.[10|12].5. Tides</h2>",
        "<p>We test [wells|<a href=/wells>wells</a>] every spring.</p>",
    ],
    "reordering": [
        "<table>[<tr><th>A<th>B<tr><td>1<td>2|<tr><th>B<th>A<tr><td>2<td>1]</table>",
        "<ol>[<li><a href=/a>Ann</a>|]<li><a href=/b>Bo</a>[|<li><a href=/a>Ann</a>]</ol>",
    ],
    "counter": [
        "<p>[120|133] vues</p>",
        "<p>Ils ont trouvé cela utile : [12 sur 20|13 sur 22]</p>",
    ],
    "moved-file": [
        "<a href=/[all|sea].html#tides>Tides</a>",
        "<p>See <a href=http://a.example/[|w/]us>http://a.example/[|w/]us</a>.</p>",
        "<img src=/map-[BxT3k9aQ|Cq81LmZp].webp>",
        "<a href=//[a|b].example/us>Us</a>",
    ],
    "footer": ["<p>Created using Sphinx [5.3|8.1].0</p>", "<p>Generated by Tide-Doc V1.[33|34].1"],
}
IMPORTANT = [
    "<p>Write to [sea|legal]@x.example</p>",
    "<p><a href=mailto:[sea|legal]@x.example>Write to us</a></p>",
    f"<p>Write to [{cloaked('sea@x.example', 7)}|{cloaked('law@x.example', 9)}].</p>",
    "<p>Call 202-555-01[43|99].</p>",
    "<p>Entry is [free|<s>free</s>].</p>",
    "<p>Entry is [free|<span style='text-decoration: line-through'>free</span>].</p>",
    "[<p>Entry is free.</p>|<del><p>Entry is <b>free</b>.</p></del>]",
    *(
        TABLE(f"[<td>{mark}<td>{blank}|<td>{blank}<td>{mark}]")
        for mark, blank in [
            ("X", ""),
            ("•", "&nbsp;"),
            ("✓", "–"),
            ("<img src=/tick.png width=16>", ""),
            ("<i class='fa fa-check'></i>", ""),
            ("<svg aria-label=Yes></svg>", ""),
            ("<input type=checkbox checked>", "<input type=checkbox>"),
        ]
    ),
    TABLE("<td>[✅|❌]<td>"),
    TABLE("<td>[●|○]<td>"),
    TABLE("<td>[Yes<td>No|No<td>Yes]"),
    "<ol>[<li>Shut the valve|]<li>Open the tank[|<li>Shut the valve]</ol>",
    "<ol>[<li><p>Shut the valve</p>|]<li><p>Open the tank</p>[|<li><p>Shut the valve</p>]</ol>",
    "<p>1. [Shut off the main valve|Drain all of the tank].</p>"
    "<p>2. [Drain all of the tank|Shut off the main valve].</p>",
    "<p>1. [Shut the valve|Drain it]. 2. [Drain it|Shut the valve].</p>",
    "<p>Allowed:</p><ul><li>Neem[<li><a href=/l>Lead</a>|]</ul>"
    "<p>Banned:</p><ul>[|<li><a href=/l>Lead</a>]<li>DDT</ul>",
    *(
        f"<p>The report calls it {pair} in most towns.</p>"
        for pair in [
            *("[causal|casual]", "[trial|trail]", "[inter|intra]state", "[a typical|atypical]"),
            *("[fired|hired]", "[persecuted|prosecuted]", "[il|]legal", "PFO[A|S]", "5 [m|M]W"),
            *("[filed|filled]", "[exit|exist]", "[later|latter]", "[Austria|Australia]"),
        ]
    ),
    "<pre>rm -r [/|./]data</pre>",
    "<meta name=[about|ROBOTS] content='NoIndex, follow'>",
    "<p>Date limite :</p><p>[27 avr. 2022|3 mai 2022]</p>",
    "<p>Les inscriptions ferment le [27 avril|3 mai] 2022.</p>",
    "<p>La loi sur les eaux a été modifiée le [27 avril|3 mai] 2022.</p>",
    "<p>Mise à jour du 3 mai 2022 : la plage est [ouverte|fermée]</p>",
    "<p>Mise à jour du 3 mai 2022 : [12|40] cas</p>",
    "<pre><a href=a/>a/</a>  02-May-2022 10:00  -\n<a href=c/>c/</a>  02-May-2022 10:00  -\n"
    "[<a href=b.gz>b.gz</a>  02-May-2022 10:00  12\n|]</pre>",
    f"<div>{card('a', DATES[0])}[{card('b', DATES[1])}|]{card('c', DATES[3])}</div>",
    cards(*DATES).replace("Sur z.", "Sur [12|40] z."),
    "<section id=cookies><h2>Cookies</h2><p>We keep cookies for [30|400] days.</p></section>",
    "<a href=#q1>Is it [safe|legal]?</a><p>Yes.</p><a href=#q2>Why?</a><p>It is tested.</p>",
    "<a href=//docs.example/d/[1Bx7MVs0XRA5nF9dKvB4BZ2gmUU3pt1bs74OgvE2u7ms|"
    "1Zq8x0PLm3Rt5aa71VbN4kQw9sD2fGh6JcY5uE7oI1T]/edit>Minutes</a>",
    "<a href=/news/2022-the-River-Plan-Is-[Adopted|Dropped]/a.pdf?y=[1|2]>A</a>",
    "<p>Le tarif publié le 3 mai 2022 est [gratuit|payant].</p>",
    "<h2>Nächste Sitzung</h2><p>[3. März|4. Mai] 2022</p>",
    "<p>Published May 3, 2022 by [Ann Lee|Jo Ray]</p>",
    "<p>See <a href=http://a.example/[us|law]>http://a.example/[us|law]</a>.</p>",
    "<h2>1. [Shut the main valve of the tank|Drain all the water from the tank]</h2>"
    "<h2>2. [Drain all the water from the tank|Shut the main valve of the tank]</h2>",
    "<p>Add 1[/|-]2 cups.</p>",
    "<p>We can[|'t] help.</p>",
    "<p>Powered by [100|40]% wind.</p>",
]


def sides(body, language="en", title="Coasts"):
    html = f"<html lang={language}><head><title>{title}</title></head><body>{body}</body></html>"
    return [re.sub(r"(?s)\[(.*?)\|(.*?)\]", side, html) for side in (r"\1", r"\2")]


def layouts(piece):
    content = f"<h1>Coasts</h1>{PROSE}{piece}<p>That is all.</p>"
    return f"<nav><a href=/>Home</a></nav><main>{content}</main>", content


@pytest.mark.parametrize(("name", "piece"), [(n, p) for n in NOISE for p in NOISE[n]])
def test_noise(name, piece):
    for body in layouts(piece):
        found = verdict(*sides(body))
        assert not found.significant and name in found.filters, found


@pytest.mark.parametrize("piece", IMPORTANT)
def test_important(piece):
    for body in layouts(piece):
        assert (found := verdict(*sides(body))).significant, found


@pytest.mark.parametrize(
    ("language", "text", "significant"),
    [
        ("fr-CA", "Publié il y a [3 jours|2 semaines]", False),
        ("de", "vor [3 Tagen|1 Monat]", False),
        ("is", "[3. janúar|9. ágúst] 2022", False),
        ("fr", "Le [gouvernment|gouvernement] protège la côte.", False),
        ("fr", "Ce [poisson|poison] est interdit.", True),
        ("fi", "Tämä [tuuli|tuli] on vaarallinen.", True),
    ],
)
def test_the_pages_language_is_used(language, text, significant):
    pair = sides(layouts(f"<p>{text}</p>")[0], language)
    assert verdict(*pair).significant is significant


def test_a_nameless_cookie_banner_in_any_language():
    banner = (
        "<div><p>Käytämme evästeitä [|ja 12 kumppania ]sivustolla.</p><button>OK</button></div>"
    )
    assert verdict(*sides(f"<div><h1>Coasts</h1>{PROSE * 3}</div>{banner}")).filters == ["widget"]
    assert verdict(*sides(f"<h1>Evästeet</h1>{PROSE}{banner}", title="Evästeet")).significant


def test_a_sites_version_in_every_title_is_noise():
    for body in (f"<h1>Tide tables</h1>{PROSE}", PROSE):
        pair = sides(body, title="Tide Tables — Manual ([2.2|3.1])")
        assert verdict(*pair).filters == ["header"]


def test_the_sites_name_may_go_to_the_other_end_of_the_title():
    pair = sides(f"<h1>Tide tables</h1>{PROSE}", title="[Docs: |]Tide tables[| — Harbour Office]")
    assert verdict(*pair).filters == ["header"]


def test_a_heading_is_not_taken_for_its_entry_in_a_new_menu():
    body = f"[|<nav><li>Coasts<li>Rivers</nav>]<main><h1>Coasts</h1>{PROSE}</main>"
    assert verdict(*sides(body)).filters == ["navigation"]


@pytest.mark.parametrize(
    "top",
    [
        "<nav>[<img src=/logo.svg>|]<a href=/>Home</a></nav><main>",
        "<main><p><a href=/>Home</a> » [Topics|Our work] » Coasts</p>",
    ],
)
def test_a_logo_and_breadcrumbs_are_navigation(top):
    assert verdict(*sides(f"{top}<h1>Coasts</h1>{PROSE}")).filters == ["navigation"]


def test_a_moved_mark_names_its_columns():
    (change,) = compared(*sides(TABLE("[<td>X<td>|<td><td>X]"))).changes
    assert change.summary == "“X” moved from “Allowed” to “Banned” in the row “Lead”"


def test_a_few_words_that_change_a_rule_outrank_many_that_add_nothing():
    def priority(piece):
        return verdict(*sides(layouts(piece)[0])).priority

    added = priority("[|<p>Visitors often enjoy a walk along the old sea wall in the evening.</p>]")
    assert priority("<p>Owners [must|may] report a spill at once.</p>") > added
    assert priority("<p>The fine for a spill is $[500|50] a day.</p>") > added
    assert added > priority("<p>A [big|large] wall shelters the town.</p>")
