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
_DIRECTION_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")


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
    return _DIRECTION_CONTROLS.sub("", _environment().get_template(template).render(values))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _day(label: str) -> str:
    return re.sub(r"^(\d{4}-\d\d-\d\d) \d\d:\d\d:\d\d$", r"\1", label)


def _isolated(sentence: str) -> Markup:
    """So that a quotation that runs right to left leaves the words around it in their order."""
    return Markup(re.sub("“([^”]*)”", r"“<bdi>\1</bdi>”", str(escape(sentence))))
