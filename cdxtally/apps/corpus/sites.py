"""A host's domain, and the label that gives terms: `bbc.co.uk` and `bbc`."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdxtally.apps.corpus import columns
from cdxtally.apps.corpus.columns import Texts, numbers_of
from cdxtally.apps.corpus.words import WORD_BYTES
from cdxtally.urls import hosts, suffixes

_WWW = r"^www[0-9]*\.([^.]+\.)"  # as in hosts.without_www
_UNUSUAL = r"xn--|:|[0-9]$"  # perhaps an international name or an address


def site_of(ascii_host: bytes) -> tuple[bytes, bytes]:
    """The domain, and the label as words between spaces."""
    host = hosts.without_www(ascii_host.decode().lower())
    if hosts.is_address(host):
        return host.encode(), b""
    labels = host.split(".")
    domain_start, label_place = _places(host)
    return ".".join(labels[domain_start:]).encode(), _label_words(labels[label_place].encode())


def subdomain_of(ascii_host: bytes, domain: bytes) -> bytes:
    """The labels before the domain, as words between spaces."""
    return b" ".join(map(_label_words, ascii_host.lower().removesuffix(domain).split(b".")))


def _label_words(label: bytes) -> bytes:
    if label.startswith(b"xn--"):
        with suppress(UnicodeError):
            label = label[4:].decode("punycode").encode()
    return label.translate(WORD_BYTES)


def sites_of(ascii_hosts: Texts) -> tuple[Texts, Texts]:
    """`site_of` for a whole column. Python sees only the unusual hosts."""
    names = pc.ascii_lower(ascii_hosts.view(pa.string())).view(pa.binary())
    domains, labels = _plain_sites(pc.replace_substring_regex(names, _WWW, rb"\1"))
    is_unusual = pc.match_substring_regex(names, _UNUSUAL)
    if sites := list(map(site_of, names.filter(is_unusual).to_pylist())):
        their_domains, their_labels = zip(*sites, strict=True)
        domains = pc.replace_with_mask(domains, is_unusual, pa.array(their_domains, pa.binary()))
        labels = pc.replace_with_mask(labels, is_unusual, pa.array(their_labels, pa.binary()))
    return domains, labels


def _places(host: str) -> tuple[int, int]:
    """Which of a host's labels starts its domain, and which gives terms."""
    dots = host.count(".")
    if dots > 1:  # a shorter host is its own domain, whatever the list says
        registered, suffix = suffixes.split_domain(host)
        if registered and suffix:
            place = dots - suffix.count(".") - 1
            return place, place
    return 0, max(0, dots - 1)


def _plain_sites(names: Texts) -> tuple[Texts, Texts]:
    lists = pc.split_pattern(names, b".")
    labels, starts = lists.flatten(), numbers_of(lists.offsets)[:-1]
    # Labels that no rule names are all alike to the suffix list, so hosts have few shapes.
    masked = pc.if_else(pc.is_in(labels, _labels_in_rules()), labels, b"_")
    shapes = columns.joined(masked, starts, b".").dictionary_encode()
    places = np.array([_places(shape.decode()) for shape in shapes.dictionary.to_pylist()])
    domain_starts, label_places = places[numbers_of(shapes.indices)].T + starts
    # Cut at both kinds of start, the labels fall by turns into subdomains and domains.
    parts = columns.joined(labels, np.column_stack([starts, domain_starts]).ravel(), b".")
    words = pc.replace_substring(labels.take(label_places), b"-", b" ")
    return parts.take(np.arange(1, len(parts), 2)), pc.replace_substring(words, b"_", b" ")


@cache
def _labels_in_rules() -> Any:
    labels = ".".join(suffixes.splitter().tlds).replace("!", "").split(".")
    return pa.array(set(labels), pa.binary())
