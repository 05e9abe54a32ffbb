"""What happened to a page as a whole: it became an error or a redirect, or came back."""

import re
from typing import NamedTuple

from cdxtally.apps.changes import urls
from cdxtally.apps.changes.comparing.scoring import demote
from cdxtally.apps.changes.model import Action, Change, Event, Filter, Page, PageRegion, Version

# Many servers send their error pages with status 200.
_ERROR_TITLE = re.compile(
    r"(?:^|[|:–—-]\s*)(?:(?:oops|sorry)\W+)?(?:(?:error\s)?(?:40[134]|410|50[0234])(?:\s(?:error\b|-|not|"
    r"forbidden|page|service|bad|internal).*)?|(?:(?:requested\s|the\s|this\s)?(?:page|file|document"
    r"|content|resource)\s)?(?:was\s|is\s)?(?:not\sfound|(?:cannot|can't|could\snot)\sbe\sfound"
    r"|no\slonger\s(?:available|exists)|does\snot\sexist)|page\s(?:not\savailable|unavailable|removed)"
    r"|access\sdenied|forbidden|(?:internal\s)?server\serror|service\s(?:temporarily\s)?unavailable"
    r"|(?:site\s)?(?:under|down\sfor)\smaintenance|request\s(?:rejected|blocked)|just\sa\smoment"
    r"|attention\srequired|p[áa]gina\s(?:no|não|non)\s(?:encontrada|trovata)"
    r"|page\s(?:introuvable|non\strouvée)|(?:seite|pagina)\s(?:nicht\sgefunden|niet\sgevonden)"
    r"|страница\sне\sнайдена|error)\W*(?:$|[|:–—(-])",
    re.IGNORECASE,
)
_NOTICE_LIMIT = 1500  # characters of main text; a page with more is still there to be read
_ROBOTS_BAN = re.compile(r"\b(?:noindex|noarchive|(?<!preview:)(?<!preview: )none)\b")
_BANNED_FROM = {"noindex": "search engines", "noarchive": "caches and archives"}
_GONE = (404, 410)


class State(NamedTuple):
    """What a visitor met at the URL. With neither field set, that is the page itself."""

    error: str = ""
    redirect: str = ""

    def __str__(self) -> str:
        return self.error or (f"a redirect to {self.redirect}" if self.redirect else "a page")


def state_of(version: Version, page: Page | None) -> State:
    if version.status >= 400:
        return State(error=f"error {version.status}")
    if version.status >= 300:
        return State(redirect=urls.resolve(version.url, version.redirect)[0] or "no address")
    if page is None:
        return State()
    size = sum(len(block.text) for block in page.blocks if block.region == PageRegion.MAIN)
    if size > _NOTICE_LIMIT:
        return State()
    if page.refresh:
        return State(redirect=page.refresh)
    for name in (page.headline, page.title):
        if _ERROR_TITLE.search(name[:300].replace("’", "'")):
            return State(error=f"an error page, “{name}”")
    return State()


def state_change(old: State, new: State, new_version: Version) -> tuple[Event, Change] | None:
    """The change between two states, of which at least one is not the page itself."""
    summary = f"{old} became {new}"
    if old.error and new.error:
        if old.error == new.error:
            return None
        return "error", page_change("replaced", summary, 0.0, Filter.ERROR_PAGE)
    if new.error:
        # A server that is down or turns the crawler away may be fine tomorrow.
        is_lasting = new_version.status in _GONE or new_version.status < 400
        weight = 0.6 if old.redirect else 0.95 if is_lasting else 0.75
        return "error", page_change("removed", summary, weight)
    if not new.redirect:
        return "recovered", page_change("added", summary, 0.7)
    if urls.resolve("", old.redirect)[1] == urls.resolve("", new.redirect)[1]:
        return None
    source, target = urls.page_key(new_version.url), urls.page_key(new.redirect)
    if target.endswith("/"):
        summary += ", a home page"
    is_far = target.endswith("/") or source.partition("/")[0] != target.partition("/")[0]
    weight = 0.55 if old != State() else 0.92 if is_far else 0.8
    return "redirect", page_change("replaced", summary, weight)


def robots_changes(old: str, new: str) -> list[Change]:
    """A page that asks to be left out of search engines and archives is being withdrawn."""
    before, after = (
        {"noindex" if word == "none" else word for word in _ROBOTS_BAN.findall(text.lower())}
        for text in (old, new)
    )
    changes = []
    for ban in sorted(after - before):
        summary = f"added “{ban}”: the page asks to be left out of {_BANNED_FROM[ban]}"
        changes.append(Change("page", "added", "", ban, summary, weight=0.8))
    for ban in sorted(before - after):
        summary = f"removed “{ban}”: the page is open to {_BANNED_FROM[ban]}"
        changes.append(Change("page", "removed", ban, "", summary, weight=0.52))
    return changes


def page_change(action: Action, summary: str, weight: float, name: Filter | None = None) -> Change:
    change = Change("page", action, "", "", summary, weight=weight)
    if name:
        demote(change, name)
    return change
