"""How visits are made. The defaults here are those of the command line."""

from typing import NamedTuple

from cdxtally import __version__

MOST_REDIRECTS = 20  # as in browsers
AGGREGATE_FILE = "aggregate.json"  # in the folder of a run


class VisitSettings(NamedTuple):
    resolver: str = "https://doi.org"
    mailto: str | None = None
    allow_private: bool = False
    jobs: int = 64  # visits under way
    delay: float = 0.25  # seconds between a host's reply and the next request to it
    timeout: float = 30.0  # seconds for one HTTP request, or for one browser visit
    max_body: int = 4 << 20
    robots: bool = True  # obey robots.txt
    retries: int = 2  # of a trace that a busy host refused
    max_wait: float = 300.0  # seconds; a host that asks for a longer pause is not waited for
    browser: bool = True
    browser_fallback: bool = False  # only for DOIs whose round trip by HTTP fails
    tabs: int = 4
    settle: float = 5.0  # seconds that a page's scripts get
    chromium: str | None = None  # a program to start; by default the one on PATH
    chrome: tuple[str, int] | None = None  # or the debugging address of a running one
    sandbox: bool = True


def user_agent(mailto: str | None) -> str:
    contact = f"; mailto:{mailto}" if mailto else ""
    return f"cdxtally/{__version__} (doi-visit{contact})"
