"""A column of hosts gives the same sites as each host alone."""

import pyarrow as pa

from cdxtally.apps.corpus.sites import site_of, sites_of
from cdxtally.urls import suffixes


def test_a_column_agrees_with_single_hosts():
    rules = sorted(suffixes.splitter().tlds)
    endings = [rule.lstrip("!").replace("*", "any") for rule in rules[::5] if rule.isascii()]
    endings += ["ck", "www.ck", "city.kobe.jp", "unknown", "xn--p1ai", "xn--55qx5d.cn", "lu2"]
    starts = ["", "www.", "WWW2.www.", "A-b_c.", "x.blog.", "xn--caf-dma.", "a.b.c.d."]
    names = [(start + ending).encode() for ending in endings for start in starts]
    names += [b"www", b"192.0.2.1", b"www.192.0.2.1", b"2001:db8::a"]
    domains, labels = sites_of(pa.array(names, pa.binary()))
    assert list(zip(domains.to_pylist(), labels.to_pylist(), strict=True)) == [*map(site_of, names)]
