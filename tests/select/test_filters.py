"""The shared filters, through the engine."""

import json
import pickle

import pytest

from cdxtally import Filters, Options, Tally
from tests.support import run

# Each line's size is a power of two, so a sum says which were counted.
RECORDS = {
    "home": "lu,a)/ 20190101000000 http://www.a.lu/ text/html 200",
    "folder": "lu,a)/docs 20191231235959 http://a.lu/docs/ text/html;charset=x 200",
    "pdf": "a.lu/docs/1.pdf 20200101000000 https://a.lu/Docs/1.pdf Application/PDF 206",
    "sibling": "lu,a)/docs2?a=1&b=2 20200315 http://a.lu/docs2?b=2&a=1 image/png 200",
    "robots": "lu,a)/robots.txt 20200601000000 http://a.lu/robots.txt text/plain 200",
    "deep": "lu,a,sub)/x/robots.txt 20210101000000 http://sub.a.lu/x/robots.txt unk 200",
    "port": "lu,a:8080)/docs/2 20210101000000 http://a.lu:8080/docs/2 image/gif 200",
    "longer": "lu,aa)/ 20210101000000 http://aa.lu/ text/html 200",
    "address": "1,0,0,10)/ 20210101000000 http://10.0.0.1/ text/html 200",
}
ALL = " ".join(RECORDS)


def kept(filters):
    lines = "".join(f"{line} D {1 << n}\n" for n, line in enumerate(RECORDS.values()))
    with Tally(Options(filters=pickle.loads(pickle.dumps(filters)))) as tally:
        tally.add_stream("index", [lines.encode()])
        total = sum(int(cell.split()[-1]) for batch in tally.cells() for cell in batch)
    names = [name for n, name in enumerate(RECORDS) if total >> n & 1]
    assert tally.account.outcomes["filter"] == len(RECORDS) - len(names)
    return " ".join(names)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ALL),
        ({"match": "*"}, ALL),
        ({"tld": "https://www.a.lu/x"}, "home folder pdf sibling robots deep port"),
        ({"match": "*.A.lu"}, "home folder pdf sibling robots deep port"),
        ({"match": "www.a.lu"}, "home folder pdf sibling robots port"),
        ({"match": "a.lu/docs/*"}, "folder pdf"),
        ({"match": "https://www.a.lu/Docs*"}, "folder pdf sibling"),
        ({"match": "a.lu:8080/*"}, "port"),
        ({"match": "a.lu/docs2?*"}, "sibling"),
        ({"match": ["http://a.lu", "a.lu/docs2?a=1&b=2", "10.0.0.1/*"]}, "home sibling address"),
        ({"start": 2019, "end": 2019}, "home folder"),
        ({"start": "2020-03-15T12", "end": "2020-06-01"}, "sibling robots"),
        ({"status": [206, "4xx"]}, "pdf"),
        ({"status": "20X"}, ALL),
        ({"mime": "image/*,pdf"}, "pdf sibling port"),
        ({"mime": "text/html", "end": "2020"}, "home folder"),
        ({"mime": "-"}, "deep"),
        ({"no_robots": True}, ALL.replace(" robots", "")),
    ],
)
def test_what_a_filter_keeps(given, expected):
    assert kept(Filters.of(**given)) == expected


def test_lists_of_hosts(tmp_path):
    (both := tmp_path / "both").write_text("www.a.lu\nhttp://10.0.0.1/\n")
    (sub := tmp_path / "sub").write_text("sub.a.lu\n")
    (empty := tmp_path / "empty").write_text("")
    chosen = Filters.of(hosts_from=both, exclude_hosts=[sub])
    assert kept(chosen) == "home folder pdf sibling robots port address"
    assert kept(Filters.of(hosts_from=empty)) == ""
    assert kept(Filters.of(exclude_hosts=empty)) == ALL


def test_a_list_on_standard_input(tmp_path):
    (index := tmp_path / "index").write_text("".join(f"{line} D 1\n" for line in RECORDS.values()))
    command = ["cdx-select", "--format", "urls", "--hosts-from", "-"]
    assert run(*command, index, stdin="aa.lu\n").out == "http://aa.lu/\n"
    assert "only once" in run(*command, stdin="aa.lu\n", status=2).err


def test_a_description_is_the_same_for_any_spelling(tmp_path):
    (one := tmp_path / "one").write_text("b.lu\nwww.a.lu\na.lu\n")
    (two := tmp_path / "two").write_text("# mine\nhttps://A.lu/\nb.lu\n")
    first = Filters.of(tld="lu,.be", match="http://www.a.lu/D/*", start="2020-03", hosts_from=one)
    second = Filters.of(tld=["be", "lu"], match="a.lu/d/*", start=202003, hosts_from=two)
    digest = "ad4d41e5091b1b0882c60273e9811781ec05b0976c965a4cbc013688e69c4acf"
    assert first == second
    assert json.loads(json.dumps(first.description())) == {
        "tld": ["be", "lu"],
        "match": ["a.lu/d/*"],
        "from": "202003",
        "hosts-from": {"hosts": 2, "sha256": digest},
    }
    assert not Filters.of() and Filters.of().description() == {}


@pytest.mark.parametrize(
    "given",
    [
        {"status": "2"},
        {"status": "ok"},
        {"mime": "pfd"},
        {"mime": "pdf,"},
        {"match": "*.a.lu/docs/*"},
        {"match": "*.pdf/x"},
        {"match": "a.lu/*/x"},
        {"match": "docs"},
        {"start": 2021, "end": 2020},
    ],
)
def test_a_mistake_is_refused(given):
    with pytest.raises(ValueError, match=r"not|neither|later"):
        Filters.of(**given)
