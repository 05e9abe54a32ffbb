"""The HTML templates. Everything that goes into them is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from cdxtally.apps.changes import urls
from cdxtally.names import is_http

# Nothing may run or be fetched, even if some text should slip through as markup.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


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
    environment.filters["host"] = urls.host
    return environment


def render(template: str, /, **values: object) -> str:
    return _environment().get_template(template).render(values)
