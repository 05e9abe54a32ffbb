"""The HTML templates. Everything that goes into them is escaped."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from cdxtally.apps.changes import urls
from cdxtally.names import is_http

# Nothing may run or be fetched, even if some text should slip through as markup.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

# One of these in a page's text would turn our own words around.
_DIRECTION_CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cdxtally.apps.changes"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["policy"] = POLICY
    environment.tests["web_address"] = is_http
    environment.filters.update(
        host=urls.host, number="{:,}".format, counted=_counted, isolated=_isolated, day=_day
    )
    return environment


def render(template: str, /, **values: object) -> str:
    page = _environment().get_template(template).render(values)
    for control in _DIRECTION_CONTROLS:
        page = page.replace(control, "")
    return page


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _day(label: str) -> str:
    return re.sub(r"^(\d{4}-\d\d-\d\d) \d\d:\d\d:\d\d$", r"\1", label)


def _isolated(sentence: str) -> Markup:
    """So that a quotation that runs right to left leaves the words around it in their order."""
    return Markup(re.sub("“([^”]*)”", r"“<bdi>\1</bdi>”", str(escape(sentence))))
