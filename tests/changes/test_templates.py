"""The pairs of templates.txt, each in a government page, a blog post and a page of bare HTML."""

import re
from pathlib import Path

import pytest

from tests.changes.pages import verdict

PROSE = (
    "<p>The office studies how rising seas affect coastal towns, and shares what it finds with "
    "the councils along the shore every spring.</p>"
)
TIDES, WINDS = f"{PROSE}<h2 id=a>Tides</h2>{PROSE * 2}", f"<h2 id=b>Winds</h2>{PROSE}"
TEMPLATES = (
    "<header><a href=/>Gov</a></header><main id=content><div class=column-two-thirds>"
    f"<h1>Coasts</h1><div>{TIDES}{WINDS}PIECE</div></div></main><footer>Privacy</footer>",
    "<div id=page><div class=site-header><a href=/>Blog</a></div><article class='post hentry'>"
    f"<h1>Coasts</h1>PIECE<div class=entry-content>{TIDES}{WINDS}</div></article>"
    "<div class=site-footer>© 2020 Us</div></div>",
    f"<h1>Coasts</h1>{TIDES}PIECE{PROSE}{WINDS}<hr><a href=/>Home</a>",
)
LINES = Path(__file__).with_name("templates.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if not line.startswith("#")])
def test_a_pair_is_judged_alike_in_every_template(line):
    label, language, piece = line.replace("\\n", "\n").split(" ", 2)
    inside, after = ("", piece[1:]) if piece.startswith("^") else (piece, "")
    for template in TEMPLATES:
        body = template.replace("PIECE", inside) + after
        html = f"<html lang='{language}'><meta charset=utf-8><title>Coasts</title><body>{body}"
        found = verdict(*(re.sub("(?s)«(.*?)¦(.*?)»", side, html) for side in (r"\1", r"\2")))
        assert found.priority > 0, "the versions must differ"
        assert found.significant == (label == "important"), (template[:20], found)
