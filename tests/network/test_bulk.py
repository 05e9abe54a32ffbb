import json
from contextlib import nullcontext

import pytest

from cdxtally.errors import CdxtallyError
from cdxtally.net import bulk
from tests.servers import serve

MAPPING = {"properties": {"n": {"type": "long"}}}
DOCUMENTS = [(f"id{n}", {"n": n}) for n in range(30)]


class Search:
    """`verdicts` maps an id to the statuses that it gets, in turn, before it is stored."""

    def __init__(self, verdicts=None, largest=10**9):
        self.verdicts, self.largest = verdicts or {}, largest
        self.mappings, self.stored, self.sent = {}, {}, []

    def __call__(self, request):
        if request.command == "PUT" and request.route in self.mappings:
            request.reply('{"error": {"type": "resource_already_exists_exception"}}', 400)
        elif request.command == "HEAD":
            request.reply("", 404)
        elif request.route != request.route.lower():
            request.reply('{"error": {"type": "invalid_index_name_exception"}}', 400)
        elif request.command == "PUT":
            self.mappings[request.route] = json.loads(request.body)["mappings"]
            request.reply("{}")
        elif len(request.body) > self.largest:
            request.reply("", 413)
        else:
            lines = list(map(json.loads, request.body.splitlines()))
            items = list(map(self._store, lines[::2], lines[1::2]))
            request.reply(json.dumps({"items": items}))

    def _store(self, action, fields):
        key = action["index"]["_id"]
        self.sent.append(key)
        if self.verdicts.get(key):
            error = {"type": "some_exception", "reason": "because"}
            return {"index": {"status": self.verdicts[key].pop(), "error": error}}
        self.stored[key] = fields
        return {"index": {"status": 201}}


def load(search, documents=DOCUMENTS, index="hosts"):
    with serve(search) as url:
        return bulk.load(url, index, MAPPING, documents)


def test_loading_twice_stores_once(monkeypatch):
    monkeypatch.setattr(bulk, "BATCH_DOCUMENTS", 7)
    search = Search()
    assert load(search) == load(search) == 30
    assert (search.mappings, search.stored) == ({"/hosts": MAPPING}, dict(DOCUMENTS))


def test_only_items_that_met_a_429_are_sent_again():
    search = Search({"id3": [429, 429], "id9": [429]})
    load(search)
    assert search.sent[30:] == ["id3", "id9", "id3"]
    assert search.stored == dict(DOCUMENTS)


@pytest.mark.parametrize("statuses, tries", [([400], 1), ([429] * 99, 7)])
def test_an_item_that_is_not_stored_fails_the_load(statuses, tries):
    search = Search({"id3": statuses})
    with pytest.raises(CdxtallyError, match="some_exception: because"):
        load(search)
    assert search.sent.count("id3") <= tries


def test_a_batch_that_is_too_large_is_split():
    search = Search(largest=300)
    load(search)
    assert search.stored == dict(DOCUMENTS)
    with pytest.raises(CdxtallyError, match="too large"):
        load(Search(largest=10))


def test_long_ids_stay_distinct_and_fit():
    search = Search()
    load(search, [("é" * 300 + end, {}) for end in "ab"])
    assert [len(key) for key in search.stored] == [64, 64]


@pytest.mark.parametrize("exists", [True, False])
def test_an_account_that_may_not_create_the_index(exists):
    def respond(request):
        statuses = {"PUT": 403, "HEAD": 200 if exists else 404}
        if request.command in statuses:
            request.reply("Forbidden", statuses[request.command])
        else:
            search(request)

    search = Search()
    with nullcontext() if exists else pytest.raises(CdxtallyError, match=r"created \(status 403"):
        load(respond)
    assert search.stored == (dict(DOCUMENTS) if exists else {})


def test_an_index_that_cannot_be_created():
    with pytest.raises(CdxtallyError, match="invalid_index_name_exception"):
        load(Search(), index="Upper")


@pytest.mark.parametrize("body", ["<html>", "[]", '{"errors": false, "items": []}'])
def test_a_reply_must_account_for_every_document(body):
    with pytest.raises(CdxtallyError, match="every document"):
        load(lambda request: request.reply(body))
