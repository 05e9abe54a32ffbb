import json
import random
import time
from collections import Counter
from itertools import pairwise

import pytest

from cdxtally.apps.visitor.registries import Crossref, DataCite, stated_interval
from tests.servers import serve
from tests.support import real_files, run
from tests.visitor.web import records

FAST = {"x-rate-limit-limit": 1000, "x-rate-limit-interval": "1s"}


class Api:
    """Both registries at once. `sizes` has each member's or prefix's number of DOIs."""

    def __init__(self, sizes, headers=FAST, statuses=None, last_page=5000):
        self.sizes, self.headers, self.statuses = sizes, headers, statuses or {}
        self.last_page = last_page  # DataCite repeats it for any later one
        self.requests, self.times = [], []

    def __call__(self, request):
        self.requests.append(request.query | {"route": request.route})
        self.times.append(time.monotonic())
        if status := self.statuses.get(len(self.requests)):
            request.reply(status=status, headers={"Retry-After": 1})
        else:
            answer = getattr(self, request.route.strip("/"))(request.query)
            request.reply(json.dumps(answer), headers=self.headers)

    def members(self, query):
        listed = list(self.sizes.items())[int(query["offset"]) :][:2]
        items = [{"id": n, "counts": {"total-dois": size}} for n, size in listed]
        return {"message": {"items": items, "total-results": len(self.sizes)}}

    def works(self, query):
        assert int(query["sample"]) <= 100
        dois = self._dois(int(query["filter"].removeprefix("member:")), query["sample"])
        return {"message": {"items": [{"DOI": doi} for doi in dois]}}

    def prefixes(self, query):
        ordered = sorted(self.sizes, reverse=query.get("sort") == "-name")
        listed = ordered[2 * min(int(query["page[number]"]), self.last_page) - 2 :][:2]
        meta = {"total": len(ordered), "totalPages": min(-(-len(ordered) // 2), self.last_page)}
        return {"data": [{"id": f"10.{n}"} for n in listed], "meta": meta}

    def dois(self, query):
        assert query["random"] == query["disable-facets"] == "true"
        dois = self._dois(int(query["prefix"].removeprefix("10.")), query["page[size]"])
        return {"data": [{"id": doi} for doi in dois]}

    def _dois(self, group, count):
        size = 50 if self.sizes[group] is None else self.sizes[group]
        chosen = random.Random(len(self.requests)).sample(range(size), min(size, int(count)))
        return [f"10.{group}/X{n}" for n in chosen]


def sample(api, registry, *flags, status=0):
    with serve(api) as url:
        done = run("doi-visit", "sample", registry, "--api", url, *flags, status=status)
    done.samples = records(done.stdout)
    done.shares = Counter(one["doi"].partition("/")[0] for one in done.samples)
    assert len({one["doi"] for one in done.samples}) == len(done.samples)
    return done


def test_a_round_takes_some_of_every_member():
    api = Api({1: 10_000, 2: 3000, 3: 40, 4: None, 5: 0})
    done = sample(api, "crossref", "--mailto", "me@example.org")
    assert done.shares == {"10.1": 100, "10.2": 30, "10.3": 10, "10.4": 10}
    assert {one["source"] for one in done.samples} == {"crossref-api"}
    assert {request["mailto"] for request in api.requests} == {"me@example.org"}


@pytest.mark.parametrize("registry", ["crossref", "datacite"])
def test_a_count_is_met_and_spread(registry):
    done = sample(Api(dict.fromkeys(range(1, 8), 10_000)), registry, "--count", 5)
    assert list(done.shares.values()) == [1] * 5
    done = sample(Api({1: 10_000, 2: 2, 3: 0, 4: 10_000}), registry, "--count", 300)
    assert (done.shares.total(), done.shares["10.2"]) == (300, 2)
    assert done.samples[0]["source"] == f"{registry}-api"


def test_a_registry_with_too_few_dois():
    done = sample(Api({1: 3, 2: 4}), "datacite", "--count", 100, "--prefix", "10.1")
    assert done.shares == {"10.1": 3}
    assert "only 3 of the 100" in done.err


@pytest.mark.parametrize(("total", "sampled"), [(4, 4), (7, 7), (9, 8)])
def test_prefixes_past_datacites_last_page(total, sampled):
    done = sample(Api(dict.fromkeys(range(total), 1), last_page=2), "datacite")
    assert len(done.shares) == sampled
    assert (f"only {sampled} of its {total} prefixes" in done.err) == (sampled < total)


def test_rate_headers_and_retry_after_are_obeyed():
    headers = {"x-rate-limit-limit": 5, "x-rate-limit-interval": "2s"}
    api = Api({1: 9, 2: 9}, headers, statuses={2: 429})
    assert sample(api, "crossref", "--count", 2).shares.total() == 2
    gaps = [later - earlier for earlier, later in pairwise(api.times)]
    assert min(gaps) >= 0.4 and gaps[1] >= 1


@pytest.mark.parametrize(
    ("limit", "period", "interval"),
    [("5", "1s", 0.2), ("600", "5m", 0.5), ("0", "1s", None), ("5", "often", None)],
)
def test_stated_interval(limit, period, interval):
    headers = {"x-rate-limit-limit": limit, "x-rate-limit-interval": period}
    assert stated_interval(headers) == interval


def test_one_failing_member_is_left_out_but_not_all():
    done = sample(Api({1: 9, 2: 9}, statuses={2: 400}), "crossref")
    assert len(done.shares) == 1 and "left out" in done.err
    sample(Api({1: 9, 2: 9}, statuses={2: 400, 3: 400}), "crossref", status=1)


def test_an_outage_ends_the_round():
    api = Api(dict.fromkeys(range(8), 9), statuses=dict.fromkeys(range(6, 99), 400))
    assert len(sample(api, "crossref", status=1).shares) == 1
    assert len(api.requests) == 4 + 1 + 5  # the members, one success, and the failures


def test_a_registry_with_no_dois_fails():
    assert "nobody with DOIs" in sample(Api({1: 0}), "crossref", status=1).err


def test_another_service_is_named_as_such():
    assert "check --api" in sample(lambda request: request.reply("[]"), "datacite", status=1).err


def test_real_replies():
    files = {
        "/members": "crossref-members.json",
        "/works": "crossref-works-sample.json",
        "/prefixes": "datacite-client-prefixes.json",
        "/dois": "datacite-dois.json",
    }
    bodies = {route: (real_files() / "doi" / name).read_bytes() for route, name in files.items()}
    with serve(lambda request: request.reply(bodies[request.route], headers=FAST)) as url:
        crossref, datacite = Crossref(url, None), DataCite(url, None)
        assert 5339 in crossref.groups().values()
        assert crossref.random_dois("1", 2)[0] == "10.3917/mult.095.0001"
        assert "10.34918" in datacite.groups()
        assert datacite.random_dois("10.5281", 5)[0] == "10.5281/zenodo.3596961"
