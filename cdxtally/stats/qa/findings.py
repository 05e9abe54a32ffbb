"""What is wrong with a host, if anything. docs/qa.md gives the reasons for the thresholds."""

import re
from functools import lru_cache
from typing import NamedTuple

from cdxtally.native.columns import Column, Mask, either, negated, take
from cdxtally.native.groups import Memo
from cdxtally.native.stretches import outweighs
from cdxtally.native.texts import ends_with, fields, starts_with
from cdxtally.report.display.units import counted
from cdxtally.stats.lines import NO_DIGEST
from cdxtally.stats.qa import traps
from cdxtally.stats.qa.fates import HELD, OLD, Fate, fate_of_status, status_in_words, weights
from cdxtally.stats.qa.hosts import Host, UrlCounts, details_of
from cdxtally.stats.qa.sink import DIGEST_SIZE
from cdxtally.urls.hosts import url_host, without_www

FINDINGS = ("blocked", "failing", "moved", "lost", "same_page", "trap", "shrunk")

BEFORE_PATTERN = " match "  # in a trap's evidence
FEWEST_SAME = 10  # URLs with one payload
_FEWEST = 5  # URLs in trouble
_FEWEST_OLD = 10  # for a host to shrink
_NEARLY_ALL = 0.9

# The SHA-1 of nothing, which a crawler gives a revisit that the server called unchanged.
_EMPTY = b"3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"[-DIGEST_SIZE:]
_FILE_ENDINGS = (
    b".gif .png .jpg .jpeg .webp .svg .ico .js .css .json .woff .woff2 .mp3 .mp4 "
    b".pdf .epub .zip .gz .exe .dmg"
).split()
_TROUBLES = {Fate.REFUSED: "blocked", Fate.FAILED: "failing", Fate.REDIRECT: "moved"}


class Finding(NamedTuple):
    name: str
    evidence: str
    example_url: str
    affected: int = 0  # the URLs that it is about, beside those that are lost


def may_need_a_look(starts: Mask, fates: bytes) -> Mask:
    """A first sifting of many hosts at once. It keeps all that `needs_a_look` would."""
    troubled = outweighs(starts, fates, weights(*_TROUBLES), weights(*HELD, Fate.OTHER), 0)
    halved = outweighs(starts, fates, weights(*OLD), weights(*HELD, *HELD), 0)
    large = outweighs(starts, fates, weights(*HELD, Fate.HELD_AGAIN), weights(), traps.FEWEST - 1)
    return either(either(troubled, halved), large)


def needs_a_look(counts: UrlCounts) -> bool:
    """Whether `finding_for` can find anything but `same_page`."""
    captures = counts.held + counts.by_fate[Fate.HELD_AGAIN]
    return captures >= traps.FEWEST or _has_lost_much(counts) or _trouble(counts) is not None


def finding_for(host: Host) -> Finding | None:
    return (
        _errors(host)
        or _robots_alone(host)
        or _moved(host)
        or _lost(host)
        or _same_page(host)
        or _trap(host)
        or _shrunk(host)
    )


def _is_lost(counts: UrlCounts) -> bool:
    """A few embedded files come and go with the pages that use them."""
    return not counts.held and bool(counts.by_fate[Fate.LOST_PAGE] or counts.lost >= _FEWEST)


def _has_lost_much(counts: UrlCounts) -> bool:
    if held := counts.held:
        return counts.old >= max(_FEWEST_OLD, 2 * held + 1)
    return _is_lost(counts)


@lru_cache(1024)
def _trouble(counts: UrlCounts) -> Fate | None:
    """The fate of most URLs, if that is a bad one and no chance."""
    answered = counts.answered
    for fate in _TROUBLES:
        if 2 * (count := counts.by_fate[fate]) > answered:
            is_shut = not counts.held and counts.home == fate
            return fate if count >= _FEWEST or is_shut or _has_lost_much(counts) else None
    return None


def _errors(host: Host) -> Finding | None:
    if (fate := _trouble(host.counts)) not in (Fate.REFUSED, Fate.FAILED):
        return None
    count = host.counts.by_fate[fate]
    status, most = host.commonest(details_of, fate)
    text = f"{_share(count, host)} {'refused' if fate is Fate.REFUSED else 'failed'}"
    if most:
        text += (
            f", {'all' if most == count else f'{most:,}'} with {status_in_words(status.decode())}"
        )
    return Finding(
        _TROUBLES[fate], text, host.example(fate, detail=status if most else None), count
    )


def _robots_alone(host: Host) -> Finding | None:
    """An index does not say why a crawler stopped, but robots.txt's own answer may."""
    counts = host.counts
    if counts.answered or not counts.by_fate[Fate.ROBOTS] or not _is_lost(counts):
        return None
    answer, _ = host.commonest(_without_redirects, Fate.ROBOTS)
    status, _, digest = answer.decode().partition(",")
    example = host.example(Fate.ROBOTS)
    fate = fate_of_status(status)
    if fate in (Fate.REFUSED, Fate.FAILED) and status not in ("404", "410"):
        text = f"only robots.txt was asked for, and it gave {status_in_words(status)}"
        return Finding(_TROUBLES[fate], text, example)
    before, _ = host.commonest(details_of, Fate.OLD_ROBOTS)
    is_known = bool(before) and digest != NO_DIGEST.decode()
    if not answer or fate is not Fate.IGNORED or (is_known and before.endswith(digest.encode())):
        return None
    text = "only robots.txt was fetched" + (", and it has changed" if is_known else "")
    return Finding("blocked", text, example)


def _without_redirects(lines: Column) -> Column:
    details = details_of(lines)
    return take(details, negated(starts_with(details, [b"3"])))


def _moved(host: Host) -> Finding | None:
    counts = host.counts
    if _trouble(counts) is not Fate.REDIRECT:
        return None
    count = counts.by_fate[Fate.REDIRECT]
    found, most = host.commonest(lambda lines: _targets(lines, host.name), Fate.REDIRECT)
    target = found.decode()
    is_elsewhere = target not in ("", host.name)
    # Sites redirect within themselves all day, and a lone front page often only to https.
    is_usual = count < _FEWEST or (target and count < _NEARLY_ALL * counts.answered)
    if is_usual and not is_elsewhere and not _has_lost_much(counts):
        return None
    if not _has_lost_much(counts) and 2 * _files_among(host, Fate.REDIRECT) > count:
        return None  # downloads that are sent on to where they are stored
    text = f"{_share(count, host)} redirect{'s' * (count == 1)}"
    if target:
        some = "" if most == count else f", {most:,} of them"
        text += f"{some} to {target}" if is_elsewhere else f"{some} within the host"
    return Finding("moved", text, host.example(Fate.REDIRECT), count)


def _files_among(host: Host, fate: Fate) -> int:
    paths = (fields(fields(lines, b" ", 0, 1), b"?", 0, 1) for lines in host.lines(fate))
    return sum(ends_with(some, _FILE_ENDINGS).count(1) for some in paths)


def _targets(lines: Column, own: str) -> Column:
    """The host that each redirect leads to. It is empty where the index does not say."""

    def host_of(start: bytes) -> bytes:
        if start in (b"", b"-"):
            return b""
        text = start.decode()
        found = url_host(text) if re.match(r"(?i)(https?:)?//", text) else None
        return (without_www(found) if found else own).encode()

    return Memo(host_of).texts(fields(details_of(lines), b"/", 0, 3))


def _lost(host: Host) -> Finding | None:
    counts = host.counts
    if not _is_lost(counts):
        return None
    now = f"none of {counts.answered:,} answers is a capture" if counts.answered else "no record"
    if not counts.answered and counts.by_fate[Fate.ROBOTS]:
        now = "only robots.txt"
    return Finding(
        "lost", f"{counted(counts.old, 'URL')} before, and now {now}", _lost_example(host)
    )


def _same_page(host: Host) -> Finding | None:
    if host.counts.held < FEWEST_SAME:
        return None
    digest, count = host.commonest(details_of, Fate.PAGE, Fate.REVISIT)
    if count < FEWEST_SAME or 2 * count <= host.counts.held or digest == NO_DIGEST:
        return None
    if not (example := host.example(Fate.PAGE, detail=digest)):
        # Revisits alone have no type, and may be those of a tracking pixel.
        example = host.example(Fate.REVISIT, detail=digest)
        if digest == _EMPTY or _revisits_files(host, digest, count):
            return None
    what = "an empty page" if digest == _EMPTY else "one and the same page"
    return Finding(
        "same_page", f"{count:,} of {host.counts.held:,} URLs give {what}", example, count
    )


def _revisits_files(host: Host, digest: bytes, count: int) -> bool:
    by_fate = host.counts.by_fate
    return (
        2 * (by_fate[Fate.OLD_FILE] + by_fate[Fate.LOST_FILE]) > host.counts.old
        or 2 * _files_among(host, Fate.REVISIT) > count
        or bool(host.example(Fate.FILE, detail=digest))
    )


def _trap(host: Host) -> Finding | None:
    if not (trap := traps.find_trap(host)):
        return None
    return Finding(
        "trap", f"{trap.sort}: {trap.urls:,} URLs{BEFORE_PATTERN}{trap.pattern}", trap.example
    )


def _shrunk(host: Host) -> Finding | None:
    counts = host.counts
    if not _has_lost_much(counts):
        return None
    text = f"{counted(counts.held, 'URL')}, down from {counts.old:,}"
    troubles = {"refused": Fate.REFUSED, "failed": Fate.FAILED, "redirected": Fate.REDIRECT}
    for word, fate in troubles.items():
        text += f"; {counts.by_fate[fate]:,} {word}" if counts.by_fate[fate] else ""
    return Finding("shrunk", text, _lost_example(host))


def _lost_example(host: Host) -> str:
    return host.example(Fate.LOST_PAGE if host.counts.by_fate[Fate.LOST_PAGE] else Fate.LOST_FILE)


def _share(count: int, host: Host) -> str:
    return f"{count:,} of {counted(host.counts.answered, 'URL')}"
