"""A site that was built again, or put in a new template, around the same text."""

import pytest

from tests.changes.pages import PARTS, edited, page, verdict

OLD_STYLES = "wrap inner story lead body-text meta tools crumbs"
NEW_STYLES = "shell frame piece standfirst prose facts actions trail"
TRIMMINGS = """<img src="/img/desk.jpg" alt="The river desk" width="600"><div>Listen</div>
    <figure><figcaption>Our boat on the Alder, seen from the bridge</figcaption></figure>"""


def styled(styles, content=PARTS["content"]):
    return page(content=f'<div class="{styles}">{content}</div>')


def redesigned(styles=NEW_STYLES):
    return styled(styles, edited(PARTS["content"], "</h1>", "</h1>" + TRIMMINGS))


def test_the_trimmings_of_a_new_template_are_noise():
    found = verdict(styled(OLD_STYLES), redesigned())
    assert (found.significant, found.filters) == (False, ["template"])


def test_the_same_trimmings_count_in_the_old_template():
    assert verdict(styled(OLD_STYLES), redesigned(OLD_STYLES)).significant


def test_class_names_that_a_build_makes_up_are_no_new_template():
    old, new = (" ".join(f"css-{letter * n}" for n in range(1, 30)) for letter in "ab")
    assert verdict(styled(old), redesigned(new)).significant


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("must report", "may report"),
        ("412 rivers", "120 rivers"),
        (" Results are reviewed by independent laboratories.", ""),
        ("<li>Benzene</li>", ""),
        ('<li><a href="/files/results.csv">All results</a></li>', ""),
        (
            "<!--more-->",
            "<p>Sampling on the lower river stops for good when the grant runs out.</p>",
        ),
    ],
)
def test_an_edit_of_the_text_shows_through_a_new_template(old, new):
    assert verdict(styled(OLD_STYLES), edited(redesigned(), old, new)).significant


def test_the_release_in_the_title_is_the_sites_wherever_it_stands():
    def release(number, title):
        line = f"<p>Unpack gauge-{number} and run its installer.</p>"
        return page(title=title, content=PARTS["content"] + line)

    old = release("1.2.0", "Gauge 1.2.0")
    assert not verdict(old, release("1.3.0", "Gauge 1.3.0")).significant
    assert verdict(old, release("1.3.0", "Gauge 1.2.0")).significant


def test_a_title_may_take_up_the_headline():
    old = page(title="Water Agency")
    assert not verdict(old, page(title="River Monitoring - Water Agency")).significant
    assert verdict(old, page(title="Closed for good - Water Agency")).significant


@pytest.mark.parametrize(("link", "significant"), [("/theme", False), ("/report.pdf", True)])
def test_only_a_document_counts_after_the_small_print(link, significant):
    content = PARTS["content"] + "<p>This page is licensed under CC BY 4.0.</p>"
    more = f'<p><a href="{link}">Harbour colours</a></p>'
    assert verdict(page(content=content), page(content=content + more)).significant == significant


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Warmer summers", "Outlook: Warmer summers"),
        ("algal blooms.", 'algal blooms. [photo id="alder"]'),
        (" so that towns can", " so that the towns, each year, can"),
    ],
)
def test_a_new_template_may_add_a_label_or_repeat_words(old, new):
    assert not verdict(styled(OLD_STYLES), edited(redesigned(), old, new)).significant


def test_a_short_page_in_a_new_template_is_judged_whole():
    old = styled(OLD_STYLES, "<h1>Ferry</h1><p>It sails daily.</p>")
    new = styled(NEW_STYLES, "<h1>Ferry</h1><div>Listen</div><p>It sails daily.</p>")
    assert not verdict(old, new).significant
    assert verdict(old, edited(new, "daily", "weekly")).significant
