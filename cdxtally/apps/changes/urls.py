"""Addresses: resolving them, and telling which of them lead to the same thing."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from cdxtally.names import is_http
from cdxtally.urls.hosts import normalize_host, url_host, without_www

# The prefix that Wayback, pywb and Archive-It put before the original address.
_REPLAY_PREFIX = re.compile(
    r"^(?:(?:https?:)?//[^/]+)?(?:/[\w.-]+){0,3}/\d{14}(?:[a-z]{2}_)?/(?=https?:|//|mailto:)"
)
_PATH_SESSION = re.compile(
    r";(?:jsessionid|phpsessid|sid|sessionid)=[^/?#]*|/\((?:[A-Z]\([\w-]+\))+\)", re.IGNORECASE
)
_INDEX_FILE = re.compile(r"/(?:index|default)\.(?:s?html?|php|aspx?|cfm|jsp)$", re.IGNORECASE)
_TRACKING = re.compile(
    r"utm_\w+|fbclid|gclid|mc_[ce]id|_g[al]|_hs\w+|cfid|cftoken|trk\w*|__\w+__.*|itok|nonce|_wpnonce|p_auth"
    r"|\w*sess(?:ion)?_?(?:id|key|token)\w*|\w*[cx]srf\w*|__\w*token|authenticity_token"
    r"|cache_?bust\w*|nocache|_|_afr\w+|_adf\.ctrl-state|x-amz-\w+",
    re.IGNORECASE,
)
# These name a session only when the value looks random: `sid=12` is a story, `session=114` a term.
_MAYBE_SESSION = re.compile(r"sid|sess|session|\w*token|auth|sig|signature", re.IGNORECASE)
_CACHE_BUSTER = re.compile(
    r"v|ver|_?t|_?ts|cb|r|rand|random|rnd|time|timestamp|hash|cache|expires|sfvrsn|h|w|width|height"
    r"|(?:return|redirect)_?(?:url|to|uri)?|destination|ref|referr?er|la",
    re.IGNORECASE,
)
_NAMES_A_DOCUMENT = re.compile(r"id$|key$|doc|file|data|report|name|^[qv]$", re.IGNORECASE)
_DOCUMENT_ID = re.compile(r"(?:doc|document|file|report|dataset)?_?id", re.IGNORECASE)
_NAMES_A_THING = re.compile(
    r"(?:doc|document|file|report|dataset|item|page)?_?(?:id|name)?|url|src|path|year|q", re.I
)
# Where a link stands, who follows it, and in which language or trial.
_NAMES_THE_VISIT = re.compile(
    r"origin|source|campaign|referr?er|entry_?point|placement|variant|experiment|tracking|click"
    r"|locale|context|ref|from|via|hl|gl|lang(?:uage)?|[is]?cm?p(?:id)?|icid|xtor"
)
_SHORT_TOKEN = re.compile(r"(?=.*\d)(?=.*[a-z])\w{6,}|\w{12,}", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?:[0-9a-fA-F-]{8,}|[A-Za-z0-9+/=_]{12,})")
_LABELLED_TOKEN = re.compile(r"[:;][A-Za-z0-9+/]{20,}==?$")  # `kind:page;BASE64`
# Too long for a name: a signature, or a grant that runs out.
_SIGNED = re.compile(r"(?=.*\d)(?:[\da-f]{32,}|(?=.*[a-z])(?=.*[A-Z])[\w+/=~.:-]{24,})")
_WORDY = re.compile(r"(?:^|[-_./ +:])[A-Za-z][a-z]{3,}(?=[-_./ +:]|$)|(?:[A-Z][a-z]{3,}){2}")
_SIGNATURE = re.compile(r"(?:.*[-_])?(?:sig|signature|hmac|jwt|policy|hdnts|token|oh)", re.I)
_WRAPPED = re.compile(r"\?url=((?:https?%3A)?%2F[^&#]+)(?:&(?:[whq]|s?data|reserved)=[^&]*)*$")
_EXPIRY = re.compile(r"1[3-9]\d{8}(?:\d{3})?")  # seconds or milliseconds since 1970
_NAMELESS = 60  # characters. The ids of shared documents are shorter
_SHARE_LINK = re.compile(
    r"facebook\.com/(share|dialog)|(twitter|x)\.com/(intent|share)|linkedin\.com/share"
    r"|pinterest\.com/pin/create|plus\.google\.com/share|reddit\.com/submit|addthis\.com"
    r"|addtoany\.com|^mailto:\?|(wa\.me|whatsapp\.com/send|t\.me/share/url|bsky\.app/intent/\w+)/?\?"
)
_BADGE = re.compile("/badge|shields|captcha")
_FILE_ENDING = re.compile(r"\.([a-z0-9]{1,7})$")
_EDITION = re.compile(
    r"/((?:19|20)\d\d(?!/\d\d/)|v\d\d?(?:\.\d+)*|drafts?|final|withdrawn|superseded)(?=/)"
)
_DOCUMENTS = re.compile(r"pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|csv|tsv|txt|zip|gz|nc|kmz?|kml|shp")
_ASSETS = re.compile(r"css|m?js|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|[ot]tf|eot|axd|rss|atom")


def original(url: str) -> str:
    """The address as it was before an archive rewrote it."""
    return _REPLAY_PREFIX.sub("", url)


def resolve(base: str, reference: str) -> tuple[str, str]:
    """A reference's full address, and its key. Without a base, a relative one stays relative."""
    # A site's pages share most of their links, which then need no more of the base than its start.
    is_rooted = reference.startswith(("/", "http://", "https://"))
    return _resolve(_origin(base) if is_rooted else base, reference)


@lru_cache(maxsize=16)
def _origin(url: str) -> str:
    return follow(url, "/") if url else ""


@lru_cache(maxsize=4096)
def _resolve(base: str, reference: str) -> tuple[str, str]:
    url = original(reference.strip())
    if url[:11].lower().startswith(("javascript:", "#")) or not url:
        return "", ""
    if url.startswith("data:"):
        return f"{url[:30]}... ({len(url)} characters)", f"data:{len(url)}{url[-40:]}"
    if "/cdn-cgi/l/email-protection" in url:
        url = "mailto:" + uncloaked(url.partition("#")[2])
    url = follow(base, url)
    # A redirector or a resizer of images stands for the address that it is given.
    inner = _WRAPPED.search(url) if "%2F" in url and not is_share_link(url) else None
    return url, _key(follow(url, unquote(inner[1])) if inner else url, loose=True)


def uncloaked(digits: str) -> str:
    """An e-mail address that Cloudflare hid. The first byte is a key, and new with each visit."""
    try:
        key, *rest = bytes.fromhex(digits)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in rest).decode(errors="replace")


def follow(base: str, reference: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        return reference


def page_key(url: str) -> str:
    """What the captures of one page share, whatever their scheme, `www` or session."""
    return _key(url, loose=False)


def _key(url: str, loose: bool) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    if parts.scheme not in ("http", "https", ""):
        return url.lower()
    path = _PATH_SESSION.sub("", unquote(parts.path, errors="backslashreplace"))
    path = _INDEX_FILE.sub("", path).rstrip("/")
    if loose and len(path) > 32:
        path = _unsigned(path)
    key = _site(parts.netloc) + (path or "/")
    if parts.query:
        fields = parse_qsl(parts.query, keep_blank_values=True, errors="backslashreplace")
        if loose:
            fields = _unsigned_fields(fields)
        kept = sorted(pair for pair in fields if not _is_token(*pair, path if loose else None))
        if kept:
            key += "?" + "&".join(f"{name}={value}" for name, value in kept)
    if parts.fragment.startswith(("/", "!")):  # a route of a single-page application
        key += "#" + parts.fragment
    return key.lower() if loose else key


def is_opaque(text: str) -> bool:
    """A long run of letters and digits that no person chose."""
    return bool(_SIGNED.fullmatch(text)) and len(_WORDY.findall(text)) <= len(text) // 45


def is_signed_anew(old: str, new: str) -> bool:
    """Whether two addresses differ in a time and a signature, and in no word."""
    before, after = (re.split(r"[/?&=~,;]", unquote(url)) for url in (old, new))
    if len(before) != len(after):
        return False
    differing = [piece for piece, other in zip(after, before, strict=True) if piece != other]
    tokens = [piece for piece in differing if not _EXPIRY.fullmatch(piece)]
    is_random = all(len(piece) >= 16 and not _WORDY.search(piece) for piece in tokens)
    return is_random and 0 < len(tokens) < len(differing)


def _unsigned(path: str) -> str:
    """Without tokens. A short one is the thing's name, unless a file's name follows it."""
    *folders, name = path.split("/")
    shortest = 24 if _ending(name) else _NAMELESS
    folders = ["*" if len(part) >= shortest and is_opaque(part) else part for part in folders]
    is_token = len(name) >= _NAMELESS and not _ending(name) and is_opaque(name)
    return "/".join([*folders, "*" if is_token else name])


def _unsigned_fields(fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A signature comes with times, keys and regions, which change along with it."""
    if any(_SIGNATURE.fullmatch(name) and len(value) >= 20 for name, value in fields):
        fields = [(k, v) for k, v in fields if _NAMES_A_THING.fullmatch(k) or is_http(v)]
    return [
        (name, _key(value, loose=True) if is_http(value) and len(value) < 2000 else value)
        for name, value in fields
        if not is_opaque(value) or (_NAMES_A_DOCUMENT.search(name) and len(value) < _NAMELESS)
    ]


def _is_token(name: str, value: str, link_path: str | None) -> bool:
    """Links are judged more loosely than captures, where a wrong guess merges two pages."""
    if _TRACKING.fullmatch(name) or (_MAYBE_SESSION.fullmatch(name) and _RANDOM.fullmatch(value)):
        return True
    if link_path is None:
        return False
    if _MAYBE_SESSION.fullmatch(name) and _SHORT_TOKEN.fullmatch(value):
        return True
    if _DOCUMENT_ID.fullmatch(name):
        return False
    if _LABELLED_TOKEN.search(value):
        return True
    if _ending(link_path) and (is_asset(link_path) or is_document(link_path)):
        return not value or bool(_CACHE_BUSTER.fullmatch(name) or _RANDOM.fullmatch(value))
    if _NAMES_A_DOCUMENT.search(name):
        return name.endswith("id") and len(value) > 20 and value[:15].isdigit()
    if _CACHE_BUSTER.fullmatch(name):
        return len(value) > 5
    return len(value) >= 16 and bool(_RANDOM.search(value)) and not _WORDY.search(value)


def asks_for_another(old_key: str, new_key: str) -> bool:
    """Whether a query lost or changed a field that picks the thing, and not only its look."""
    before, after = (set(re.split("[&;]", key.partition("?")[2])) for key in (old_key, new_key))
    names = {field.partition("=")[0] for field in before - after if field}
    if is_asset(old_key):
        return any(map(_NAMES_A_THING.fullmatch, names))
    return not all(map(_NAMES_THE_VISIT.fullmatch, names))


def same_target(old: str, new: str) -> bool:
    """Whether two addresses agree. One stays relative when the page's own is unknown."""
    short, long = sorted((resolve("", url)[1] for url in (old, new)), key=len)
    if short == long or is_http(old) == is_http(new):
        return short == long
    if short.startswith("/"):
        return short == "/" + long.partition("/")[2]
    return bool(short) and long.endswith("/" + short.lstrip("./"))


def host(url: str) -> str:
    """Without `www`, and empty for a relative address."""
    return without_www(url_host(url) or "") if is_http(url) else ""


@lru_cache(maxsize=256)
def _site(authority: str) -> str:
    port = re.search(r":(?!(?:80|443)$)\d+$", authority)
    return without_www(normalize_host(authority) or "") + (port[0] if port else "")


def file_name(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2]


def _ending(url: str) -> str:
    found = _FILE_ENDING.search(file_name(url).lower())
    return found[1] if found else ""


def is_document(url: str) -> bool:
    return bool(_DOCUMENTS.fullmatch(_ending(url)))


def is_asset(url: str, media_type: str = "") -> bool:
    """A file that pages use, and that nobody reads on its own."""
    if re.search(r"^(image|font)/|css|script|rss|atom", media_type.lower()):
        return True
    name = file_name(url)
    return bool(_ASSETS.fullmatch(_ending(url))) or name in ("robots.txt", "sitemap.xml")


def is_share_link(url: str) -> bool:
    return bool(_SHARE_LINK.search(url))


def is_badge(url: str) -> bool:
    """A picture that a program draws anew for each build or visit."""
    return bool(_BADGE.search(url))


def editions_in(url: str) -> list[str]:
    """Folders named after a year, a version or a standing. Not upload folders, with a month."""
    return _EDITION.findall(url)


def is_within(url: str, site: str) -> bool:
    """Whether a URL is on `site`: a domain with its subdomains, perhaps followed by a path."""
    domain, _, folder = page_key(site if is_http(site) else f"http://{site}").partition("/")
    own_domain, _, path = page_key(url).partition("/")
    if ":" not in domain:
        own_domain = re.sub(r":\d+$", "", own_domain)
    is_on_domain = f".{own_domain}".endswith("." + domain.lstrip("*."))
    return is_on_domain and f"{path.partition('?')[0]}/".startswith(f"{folder}/".lstrip("/"))
