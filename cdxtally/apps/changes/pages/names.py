"""What an element's tag, role, id and classes suggest about its job on the page.

These are hints. `layout` checks each against what the element holds.
"""

import re
from enum import IntEnum, auto
from functools import lru_cache


class Hint(IntEnum):
    MAIN = auto()  # the element or role
    MAIN_ID = auto()
    ARTICLE = auto()
    NAVIGATION = auto()  # the element or role
    MENU = auto()
    HEADER = auto()
    FOOTER = auto()
    ASIDE = auto()  # the element or role
    SIDEBAR = auto()
    COLUMN = auto()  # a left or right column, which may well be the content
    CAROUSEL = auto()  # from here to COUNTER, boxes whose content changes by itself
    FEATURE = auto()  # a box that often rotates, but may be an illustration
    FEED = auto()
    NEWS = auto()  # a box of headlines, or else a news article
    WIDGET = auto()
    DIALOG = auto()  # or a name that consent banners have
    RELATED = auto()
    COMMENT = auto()  # by a reader
    COOKIES = auto()  # a banner, or else a policy
    STAMP = auto()
    COUNTER = auto()
    ARCHIVE = auto()
    HIDDEN = auto()
    SELECTED = auto()  # by the user's rules, as noise
    SELECTED_MAIN = auto()


_TAGS = {
    "main": Hint.MAIN,
    "article": Hint.ARTICLE,
    "nav": Hint.NAVIGATION,
    "header": Hint.HEADER,
    "footer": Hint.FOOTER,
    "aside": Hint.ASIDE,
    "marquee": Hint.FEED,
    "dialog": Hint.DIALOG,
}
_ROLES = {
    "main": Hint.MAIN,
    "navigation": Hint.NAVIGATION,
    "menu": Hint.NAVIGATION,
    "menubar": Hint.NAVIGATION,
    "banner": Hint.HEADER,
    "contentinfo": Hint.FOOTER,
    "complementary": Hint.ASIDE,
    "search": Hint.WIDGET,
    "dialog": Hint.DIALOG,
    "alertdialog": Hint.DIALOG,
    "doc-toc": Hint.NAVIGATION,
    "marquee": Hint.FEED,
    "timer": Hint.COUNTER,
}
# Each is matched against one name at a time, split into lower-case words.
_NAMES = {
    Hint.ARCHIVE: r"^wm (ipp|disclaim)|^wb (top |frame top )?banner|^wayback|^donato$|^pywb"
    r"|^pagefreezer|^pf (banner|toolbar)|^archive ?it\b|^ukwa banner",
    Hint.CAROUSEL: r"carousel|slider|slide ?show|\bslides\b|rotat(or|ing)|\b(slick|swiper|nivo)"
    r"|^(cycle|orbit|random)$|\brandom ?(image|img|photo|pic|fact|quote|tip|banner|feature)"
    r"|of ?the ?(day|week)|did ?you ?know|testimonial",
    Hint.FEATURE: r"\b(hero|spotlight|promos?|billboard|showcase|banner)\b"
    r"|\bfeatured\b(?! (image|img|media))",
    Hint.FEED: r"\b(ticker|twitter|tweets?|rss|trending|popular|headlines)\b"
    r"|\bnews ?(feed|box|ticker)"
    r"|\b(social|facebook|instagram) (feed|stream)|\bmost (read|viewed)|\bwhats ?new"
    r"|\b(latest|recent|upcoming) ?(news|posts?|blog|stor|articles|events|press|comments|videos)",
    Hint.NEWS: r"\b(news|latest|recent|blog|events|feed|press releases?|announcements)\b",
    Hint.WIDGET: r"\b(share|sharing|sharethis|addthis|addtoany|helpful|captcha|recaptcha"
    r"|newsletter|subscribe|feedback|disqus|advert\w*|ads?|translate|login|skip|skipnav|countdown"
    r"|sponsored|sign ?up|paywall|upsell|(live ?)?chat (widget|button|launcher)|edit ?section"
    r"|social( (links?|icons?|media|bar|buttons?))?$|search ?(box|form|bar)|usa banner"
    r"|^weather$|mini ?cal(endar)?|calendar (widget|block)"
    r"|weather ?(widget|box)|current (weather|conditions)|page tools|rating (widget|stars)"
    r"|article vot\w+|^(article|post|entry) author$)\b",
    Hint.DIALOG: r"\b(modal|popup|dialog|onetrust|didomi|usercentrics|tarteaucitron\w*)\b"
    r"|\bcmp( (banner|consent|ui|box|overlay)|$)|\w cmp\b"  # `cmp-text` is only a component
    r"|(cookies?|consent|gdpr|rgpd|^cc) ?(banner|bar|notice|notif|consent|law|info|box|message|msg"
    r"|warning|alert|bot|window|manager|container|wrapper|overlay|layer|hinweis)",
    Hint.COOKIES: r"cookie",
    Hint.COMMENT: r"^comment ?(item|body|wrap\w*)?$",
    Hint.RELATED: r"\b(related|recommended|similar|suggested|relacionad\w+|correlati|verwandte?"
    r"|teasers|(read|lire) ?(next|also|aussi)|more (stories|articles|posts|like|from))\b",
    Hint.MENU: r"nav(bar|igation|box|list|links)?\b|menu\b|bread ?crumb|\b(crumbs|pager|pagination"
    r"|toc|table ?of ?contents|toolbar|tag ?cloud)\b",
    Hint.HEADER: r"header\b|masthead|\b(top ?bar|branding|hdr|banner)\b|^(head|top)$",
    Hint.FOOTER: r"footer|\b(foot|ftr|copyright|colophon)\b|^bottom$",
    Hint.SIDEBAR: r"side ?(bar|box|col|column|panel|content)|\bwidget area"
    r"|\b(aside|(left|right) ?rail)\b|^(side|rail|secondary)$",
    Hint.COLUMN: r"\b(left|right) ?(col|column|pane|panel|side|bar|box)\b|^(left|right)$"
    r"|\b(col|column) ?(left|right)\b|\b(related|quick ?links)\b",
    Hint.STAMP: r"\b(last ?(updated?|modified|mod|reviewed)|time ?stamp|clock|cur(rent)? ?(date"
    r"|time)|date ?(stamp|modified|updated)|(page|post|revision|relative) ?date|time ?ago"
    r"|updated)\b",
    Hint.COUNTER: r"\b((hit|view|visitor|visit|comment|like|share|download|follower|subscriber"
    r"|vote|rating|review|reaction|click)s?|repl(y|ies)) ?count(er)?\b|\brating (text|value)"
    r"|^(hits|(page )?views|pageviews|clicks|likes)$",
}
_PATTERNS = {hint: re.compile(pattern) for hint, pattern in _NAMES.items()}
_MAIN_ID = re.compile(
    r"((main|page|primary|body|site) ?)?content( ?(area|main|body|column|well))?"
    r"|main( ?(col|column|body|area))?|primary"
)
# `has-sidebar` describes a layout and `tag-news` a subject. Neither names the element.
_DESCRIPTION = re.compile(
    r"\b(has|no|not|with|without|one|two|under|below|above|after|before)\b"
    r"|\b(card|panel|table|accordion|box|tab|chart|figure|field) (header|footer)\b"
    r"|^(tag|category|topic|term|type|icon|fa|bg|text|pull|float|align|border|margin|padding) "
)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HIDING_CLASS = re.compile(
    r"(?:^|\s)(?:(?:usa-)?sr-only|visually-?hidden|element-(?:invisible|hidden)"
    r"|screen-reader-text|tooltip-?(?:text|content)|offscreen|hidden|hide|material-(?:icons|symbols)[\w-]*|linenos?|printfooter"
    r"|\S*honeypot|\w+_validation_container)(?:\s|$)"
)
# Hidden until clicked, but content all the same.
_FOLDED = re.compile(
    r"accordion|collaps|tab(?!le)|panel|answer|faq|toggle|expand|more|detail|slide", re.IGNORECASE
)

Attributes = dict[str, str | None]


def hints(tag: str, attributes: Attributes) -> frozenset[Hint]:
    get = attributes.get
    found = _named(tag, get("role"), get("id"), get("class"))
    if "aria-label" in attributes and "cookie" in (get("aria-label") or "").lower():
        found |= {Hint.COOKIES}
    if get("aria-roledescription") == "carousel":
        found |= {Hint.CAROUSEL}
    if Hint.HIDDEN in found or "style" in attributes or "hidden" in attributes:
        return found | {Hint.HIDDEN} if _is_hidden(attributes) else found - {Hint.HIDDEN}
    return found


@lru_cache(maxsize=4096)
def _named(tag: str, role: str | None, id_: str | None, classes: str | None) -> frozenset[Hint]:
    found = {hint for hint in (_TAGS.get(tag), _ROLES.get(role or "")) if hint}
    for name in f"{id_ or ''} {classes or ''}"[:1000].split():
        found.update(_hints_of_name(name))
    if id_ and _MAIN_ID.fullmatch(_spelled_out(id_)):
        found.add(Hint.MAIN_ID)
    if id_ in ("siteNotice", "centralNotice"):  # MediaWiki's, on every page
        found.add(Hint.NAVIGATION)
    if id_ == "counter":  # as a class, it is more often a statistic on show
        found.add(Hint.COUNTER)
    if classes and _HIDING_CLASS.search(classes):
        found.add(Hint.HIDDEN)
    return frozenset(found)


@lru_cache(maxsize=8192)
def _hints_of_name(name: str) -> tuple[Hint, ...]:
    words = _spelled_out(name)
    if _DESCRIPTION.search(words):
        return ()
    return tuple(hint for hint, pattern in _PATTERNS.items() if pattern.search(words))


def _spelled_out(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def _is_hidden(attributes: Attributes) -> bool:
    style, classes = attributes.get("style"), attributes.get("class")
    if not (
        "hidden" in attributes
        or (style and _HIDING_STYLE.search(style))
        or (classes and _HIDING_CLASS.search(classes))
    ):
        return False
    if "aria-labelledby" in attributes or attributes.get("hidden") == "until-found":
        return False
    if classes and re.search(r"(?:sm|md|lg|xl|desktop|tablet):", classes):  # on small screens only
        return False
    return not _FOLDED.search(f"{classes} {attributes.get('id')} {attributes.get('role')}")
