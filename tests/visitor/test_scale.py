"""The stages on librdkafka's mock cluster and moto's S3 server."""

import json
import threading
import uuid
from concurrent.futures import Future
from contextlib import closing, nullcontext
from types import SimpleNamespace

import pytest
import requests
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.apps.visitor.extract import extract
from cdxtally.apps.visitor.scale import backlog, groups, kafka, stages
from cdxtally.apps.visitor.scale.config import STAGES, Services, topic_names
from cdxtally.apps.visitor.scale.store import ObjectStore
from cdxtally.errors import CdxtallyError, UsageError
from tests.servers import process, s3_server, serve, wait_until
from tests.support import free_port, run
from tests.visitor.web import SearchServer, in_turn, observation, page, reply

PARTITIONS = 4  # of every topic on the mock cluster


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server:
        yield server


class Cluster:
    def __init__(self, s3, folder):
        # The mock cluster lives as long as this client.
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics(timeout=60).brokers.values()
        self.address = f"{broker.host}:{broker.port}"
        for stage in STAGES:
            self.producer.list_topics(stage, timeout=60)
        self.s3, self.bucket = s3.client, uuid.uuid4().hex
        self.s3.create_bucket(Bucket=self.bucket)
        config = folder / "kafka.properties"
        config.write_text(
            "# quick to miss a member\nsession.timeout.ms = 6000\nheartbeat.interval.ms=300\n"
        )
        self.env = {
            **s3.env,
            "GLOBAL_KAFKA_BOOTSTRAP_SERVERS": self.address,
            "VISITOR_KAFKA_CONFIG": str(config),
            "VISITOR_S3_ENDPOINT": s3.url,
            "VISITOR_S3_KEY": "testing",
            "VISITOR_S3_SECRET": "testing",
            "VISITOR_S3_REGION_NAME": "us-east-1",
            "VISITOR_S3_BUCKET_NAME": self.bucket,
            "VISITOR_DOI_SAMPLE_TOPIC": "sample",
            **{f"VISITOR_{stage.upper()}_TOPIC": stage for stage in STAGES[1:]},
        }

    def run(self, *words, **options):
        return run("doi-visit", *words, env=self.env, **options)

    def worker(self, *words, **options):
        return process("doi-visit", *words, "--kafka", env=self.env, **options)

    def paths(self, stage):
        listed = self.s3.list_objects_v2(Bucket=self.bucket, Prefix=f"visitor/{stage}/")
        return [entry["Key"] for entry in listed.get("Contents", [])]

    def read(self, path):
        return json.load(self.s3.get_object(Bucket=self.bucket, Key=path)["Body"])

    def store(self, path, body):
        self.s3.put_object(Bucket=self.bucket, Key=path, Body=body)

    def inspect(self, topic, group="tests"):
        """A topic's messages, and how many of them a group has committed."""
        with Consumer({"bootstrap.servers": self.address, "group.id": group}) as consumer:
            partitions = [TopicPartition(topic, number, 0) for number in range(PARTITIONS)]
            total = sum(consumer.get_watermark_offsets(one, 60)[1] for one in partitions)
            committed = sum(max(one.offset, 0) for one in consumer.committed(partitions, 60))
        return SimpleNamespace(total=total, committed=committed)

    def first_message(self, topic):
        with Consumer({"bootstrap.servers": self.address, "group.id": "tests"}) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in range(PARTITIONS)])
            return consumer.poll(60)


@pytest.fixture
def cluster(s3, tmp_path):
    return Cluster(s3, tmp_path)


def test_a_killed_worker_loses_and_doubles_nothing(cluster, web, tmp_path):
    def hold_the_victim(number):
        def respond(request):
            if "victim" in request.headers["User-Agent"] and len(victims_visits) >= 3:
                held.set()
                request.stall()
                return
            if "victim" in request.headers["User-Agent"]:
                victims_visits.append(number)
            else:
                held.wait(120)  # or the survivor might do it all, if it joins first
            reply(page(f"10.555{number % 2}/{number - number % 3}"))(request)

        return respond

    held, victims_visits = threading.Event(), []
    for number in range(40):
        web.register(f"10.555{number % 2}/{number}", hold_the_victim(number), 2 + number % 3)
    cluster.run("sample", "file", "--kafka", stdin=web.dois())

    observe = ["observe", "--no-browser", "--timeout", 600, *web.flags]
    with (
        cluster.worker(*observe, "--mailto", "victim@example.org") as victim,
        cluster.worker(*observe),
        cluster.worker("extract"),
    ):
        assert held.wait(120)
        wait_until(lambda: len(cluster.paths("observation")) >= 3)
        assert cluster.inspect("sample", "observation").committed < 40
        victim.kill()
        wait_until(lambda: len(cluster.paths("extraction")) == 40)
        wait_until(lambda: cluster.inspect("sample", "observation").committed == 40)

    at_scale = cluster.run("aggregate", "--kafka").stdout
    local = tmp_path / "local"
    run("doi-visit", "run", "--out-dir", local, "--no-browser", *web.flags, stdin=web.dois())
    assert at_scale == (local / "aggregate.json").read_bytes()

    announced = cluster.first_message("analysis")
    assert announced.value() == b"visitor/analysis/" + announced.key()
    assert cluster.read(announced.value().decode()) == json.loads(at_scale)
    artifact = (local / "content-heuristics.json").read_bytes()
    assert cluster.run("artifact", "--kafka").stdout == artifact
    port = free_port()
    with cluster.worker("serve", "--port", port, port=port):
        assert requests.get(f"http://127.0.0.1:{port}/artifact", timeout=60).content == artifact


def test_bad_messages_are_set_aside_and_repeats_change_nothing(cluster):
    good = observation("10.5555/a", ["http://a.test/", page("10.5555/a")])
    cluster.store("visitor/observation/good", json.dumps(good))
    cluster.store("visitor/observation/damaged", "{")
    for _ in range(2):
        assert "announced 2 records" in cluster.run("requeue", "observation").err
    for value in (b"\xff junk", None, b"visitor/observation/absent", b"visitor/sample/good"):
        cluster.producer.produce("observation", value)
    cluster.producer.flush()

    done = cluster.run("extract", "--kafka", "--idle-exit", 1)
    assert done.err.count("set aside") == 6
    reports = [cluster.read(path) for path in cluster.paths("rejected")]
    assert sum("not whole JSON" in report["reason"] for report in reports) == 2
    assert cluster.paths("extraction") == ["visitor/extraction/good"]
    assert cluster.inspect("observation", "extraction").committed == 8

    cluster.producer.produce("extraction", b"junk")
    cluster.producer.flush()
    with serve(server := SearchServer()) as url:
        done = cluster.run("index", "--kafka", "--url", url, "--idle-exit", 0.1)
    assert "set aside" in done.err and "handled 3 messages" in done.err
    assert cluster.inspect("extraction", "index").committed == 3
    assert [document["doi"] for document in server.documents.values()] == ["10.5555/a"]


def observed(cluster):
    found = map(cluster.read, cluster.paths("observation"))
    return {one["sample-input"]["doi"]: one["http-outcome"] for one in found}


def test_a_rate_limited_doi_is_visited_later(cluster, web):
    refusal = reply("", 429, {"Retry-After": 1})
    web.register("10.1/once", in_turn(refusal, reply(page())))
    web.register("10.1/always", reply("", 429, {"Retry-After": 86400}), host=3)
    web.register("10.1/fine", page(), host=4)
    cluster.run("sample", "file", "--kafka", stdin=web.dois())
    words = ["observe", "--no-browser", "--max-wait", 0.5, *web.flags]
    with cluster.worker(*words):
        wait_until(lambda: len(cluster.paths("observation")) == 2)
    assert observed(cluster) == {"10.1/once": "ok", "10.1/fine": "ok"}
    assert [hit.host for hit in web.hits].count("127.0.0.3") == 1

    # The killed worker has left the other in the topic. One that is to exit settles it.
    done = cluster.run(*words, "--kafka", "--idle-exit", 0.1)
    assert "a last try at 1 message" in done.err and "visited 1 DOIs: 1 rate-limited" in done.err
    assert observed(cluster)["10.1/always"] == "rate-limited"
    assert cluster.inspect("sample", "observation").committed == 3


def test_a_message_that_waits_is_left_to_the_member_that_gets_its_partition(monkeypatch):
    def work(_, may_wait):
        tries.append(may_wait)
        held.clear()

    message = groups.Message("t", 0, 0, b"a", b"visitor/sample/a")
    tries, held, polls = [], {message}, iter([[message]])
    member = SimpleNamespace(
        take=lambda *_: next(polls, []), holds=held.__contains__, is_drained=lambda _: not held
    )
    monkeypatch.setattr(stages, "_joined", lambda *_: nullcontext(member))
    store = SimpleNamespace(has=lambda _: False, read=lambda _: '{"doi": ""}', place=str)
    outlet = SimpleNamespace(stage="observation", store=store)
    stages.transform(Services(), "sample", outlet, work, 1, 0.1, [0.01, 0.01])
    assert tries == [True]


def test_a_message_waits_for_each_pause_and_no_more(monkeypatch):
    monkeypatch.setattr(backlog, "time", SimpleNamespace(monotonic=lambda: now))
    waiting, message, tries = backlog.Backlog([10, 20]), groups.Message("t", 0, 0, b"", b""), []
    for now in range(100):
        if not now or waiting.take(5):
            tries.append(now)
            if waiting.may_wait(message):
                waiting.put_off(message)
    assert tries == [0, 10, 30]


def test_a_record_of_a_later_release_stays_in_the_queue(cluster):
    cluster.store("visitor/observation/new", json.dumps({"sample-input": {}, "version": 3}))
    cluster.producer.produce("observation", b"visitor/observation/new")
    cluster.producer.flush()
    assert "upgrade cdxtally" in cluster.run("extract", "--kafka", status=1).err
    assert cluster.inspect("observation", "extraction").committed == 0


def test_an_aggregate_is_published_whenever_it_has_changed(cluster, tmp_path):
    def counts():
        return [cluster.read(path)["samples"] for path in cluster.paths("analysis")]

    assert "there is no aggregate" in cluster.run("artifact", "--kafka", status=1).err
    output = tmp_path / "aggregate.json"
    with cluster.worker("aggregate", "--every", 0.05, "-o", output):
        wait_until(output.exists)
        cluster.store("visitor/extraction/a", json.dumps(extract(observation("10.1/a"))))
        wait_until(lambda: json.loads(output.read_text())["samples"] == 1)
    assert counts() == [0, 1]


def test_a_wrong_bucket_is_one_line(cluster):
    done = cluster.run("extract", "--kafka", "--bucket", "no-such-bucket", status=1)
    assert "VISITOR_S3_BUCKET_NAME" in done.err


def test_existing_topics_are_left_alone(cluster):
    assert cluster.run("topics").err.count("exists already, with 4 partitions") == 4


def test_topics_are_to_keep_their_messages(monkeypatch, capsys):
    """The mock cluster does not answer these requests, so the client is a stand-in."""

    def answered(result):
        done = Future()
        (done.set_exception if isinstance(result, Exception) else done.set_result)(result)
        return done

    def create_topics(topics, **_):
        created.extend((topic.topic, topic.num_partitions, topic.config) for topic in topics)
        return {topic.topic: answered(refusals.get(topic.topic)) for topic in topics}

    def describe_configs(resources, **_):
        return {
            one: answered({"retention.ms": SimpleNamespace(value=kept[one.name])})
            for one in resources
        }

    refusals = {
        "raced": KafkaException(KafkaError(KafkaError.TOPIC_ALREADY_EXISTS)),
        "forbidden": KafkaException(KafkaError(KafkaError.TOPIC_AUTHORIZATION_FAILED)),
    }
    created, kept = [], {"week": "604800000", "ever": "-1"}
    listing = SimpleNamespace(topics=dict.fromkeys(kept, SimpleNamespace(partitions=range(100))))
    admin = SimpleNamespace(
        list_topics=lambda **_: listing,
        create_topics=create_topics,
        describe_configs=describe_configs,
    )
    monkeypatch.setattr(kafka, "AdminClient", lambda _: admin)
    kafka.create_topics({}, [*kept, "new"], 100, None)
    assert created == [("new", 100, {"retention.ms": "-1", "retention.bytes": "-1"})]
    (warning,) = (line for line in capsys.readouterr().err.splitlines() if "warning" in line)
    assert "week deletes messages" in warning

    with pytest.raises(CdxtallyError, match="authorization failed"):
        kafka.create_topics({"bootstrap.servers": "brokers"}, refusals, 100, None)
    assert capsys.readouterr().err.endswith(": raced exists already\n")


def test_expired_messages_are_reported_once(cluster):
    for _ in range(12):  # the mock cluster keeps 5 MB of each partition
        cluster.producer.produce("observation", b"x" * 900_000, partition=0)
        cluster.producer.flush()
    done = cluster.run("extract", "--kafka", "--idle-exit", 0.1, status=1)
    read = len(cluster.paths("rejected"))
    assert 0 < read < 12
    assert f"deleted {12 - read} messages unread by 'extraction' in all" in done.err
    assert "doi-visit requeue observation" in done.err
    assert cluster.inspect("observation", "extraction").committed == 12


def test_an_outage_is_no_empty_queue(cluster, monkeypatch, capsys):
    settings = {"bootstrap.servers": cluster.address, "session.timeout.ms": "3000"}
    member = groups.GroupMember(
        settings | {"heartbeat.interval.ms": "300"}, "sample", "g", pytest.fail
    )
    with closing(member):
        wait_until(lambda: member.take(1, 0.1) or member.is_drained(0.1))
        monkeypatch.setattr(groups, "PATIENCE", 0.5)
        monkeypatch.setattr(groups, "PROBE", 0.5)
        del cluster.producer  # and with it the brokers
        wait_until(lambda: member.take(1, 0.1) or "does not answer" in capsys.readouterr().err)
        assert not member.is_drained(None)
        with pytest.raises(CdxtallyError, match="Kafka failed"):
            member.is_drained(0.1)


@pytest.fixture
def scripted_member(monkeypatch):
    """The mock cluster cannot be told to fail, so this client's answers can be replaced."""

    class Scripted(Consumer):
        def __init__(self, settings):
            super().__init__({**settings, "test.mock.num.brokers": 1})
            self.report = settings["error_cb"]
            clients.append(self)

        def subscribe(self, *_, **__):
            pass

    clients = []
    monkeypatch.setattr(groups, "Consumer", Scripted)
    with closing(groups.GroupMember({"bootstrap.servers": ""}, "t", "g", pytest.fail)) as member:
        yield member, clients[0]


def event(code, offset=0):
    error = KafkaError(code)
    return SimpleNamespace(partition=lambda: 0, offset=lambda: offset, error=lambda: error)


@pytest.mark.parametrize(
    "events",
    [
        [event(KafkaError.TOPIC_AUTHORIZATION_FAILED)],
        # Whether the offsets in between have expired is not known.
        [event(KafkaError._PARTITION_EOF), event(KafkaError._PARTITION_EOF, 5)],
    ],
)
def test_only_a_lasting_error_ends_a_worker(scripted_member, capsys, events):
    member, client = scripted_member
    left = iter([event(KafkaError.NOT_COORDINATOR), None, *events])
    client.poll = lambda _: next(left)
    client.get_watermark_offsets = lambda *_, **__: None
    assert member.take(1, 0) == [] and "Not coordinator" in capsys.readouterr().err
    with pytest.raises(CdxtallyError, match="Kafka failed"):
        member.take(1, 0)


def test_the_end_of_an_outage_is_reported(scripted_member, capsys):
    def down(*_, **__):
        raise KafkaException(KafkaError(KafkaError._TRANSPORT))

    member, client = scripted_member
    client.report(KafkaError(KafkaError._TRANSPORT))
    for client.list_topics, said in ((down, "does not answer"), (lambda *_, **__: None, "again")):
        assert member.take(1, 0) == [] and said in capsys.readouterr().err


def test_a_message_that_kafka_has_not_taken_is_an_error(cluster):
    announcer = kafka.Announcer(
        {"bootstrap.servers": cluster.address, "message.timeout.ms": "300"}, "sample"
    )
    del cluster.producer  # and with it the brokers
    with pytest.raises(CdxtallyError, match="timed out"):
        announcer.announce("a", "visitor/sample/a")


def test_a_missing_topic_is_noticed_before_any_work(monkeypatch):
    topic = SimpleNamespace(error=KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
    client = SimpleNamespace(list_topics=lambda name, **_: SimpleNamespace(topics={name: topic}))
    monkeypatch.setattr(kafka, "Producer", lambda _: client)
    with pytest.raises(CdxtallyError, match=r"Unknown topic.*'doi-visit topics' has run"):
        kafka.Announcer({"bootstrap.servers": "brokers"}, "sample")


@pytest.mark.parametrize("statuses", [[409, 409, 200], [409, 412]])
def test_a_write_that_meets_another_is_tried_again(s3, monkeypatch, statuses):
    def respond(request):
        if request.command == "PUT":
            status = left.pop(0)
            code = {409: "ConditionalRequestConflict", 412: "PreconditionFailed"}.get(status)
            request.reply(f"<Error><Code>{code}</Code></Error>" if code else "", status)
        else:  # the other writer's object is there only at the end
            request.reply("<ListBucketResult/>", 404 if request.command == "HEAD" and left else 200)

    left = list(statuses)
    for name, setting in s3.env.items():
        monkeypatch.setenv(name, setting)
    monkeypatch.setattr("cdxtally.net.retries.FIRST_WAIT", 0.01)
    with serve(respond) as url:
        ObjectStore(Services(bucket="bucket", s3_endpoint=url)).create("visitor/sample/a", b"{}")
    assert not left


@pytest.mark.parametrize(
    ("method", "status", "message"),
    [("HEAD", 403, "check VISITOR_S3_KEY"), ("PUT", 412, "answered 412"), ("PUT", 501, "501")],
)
def test_a_refusal_of_the_store_is_no_success(s3, monkeypatch, method, status, message):
    def respond(request):
        usual = 404 if request.command == "HEAD" else 200
        request.reply("<ListBucketResult/>", status if request.command == method else usual)

    for name, setting in s3.env.items():
        monkeypatch.setenv(name, setting)
    with serve(respond) as url, pytest.raises(CdxtallyError, match=message):
        store = ObjectStore(Services(bucket="bucket", s3_endpoint=url))
        store.has("visitor/sample/a")
        store.create("visitor/sample/a", b"{}")


def test_an_endpoint_that_is_no_url_is_one_line(cluster):
    done = cluster.run("artifact", "--kafka", "--s3-endpoint", "127.0.0.1", status=1)
    assert "check the VISITOR_S3 settings" in done.err and done.err.count("\n") == 1


def test_both_spellings_of_the_sample_topic(monkeypatch):
    monkeypatch.setenv("VISITOR_SAMPLE_TOPIC", "one")
    assert topic_names()["sample"] == "one"
    monkeypatch.setenv("VISITOR_DOI_SAMPLE_TOPIC", "other")
    with pytest.raises(UsageError, match="differ"):
        topic_names()
    monkeypatch.setenv("VISITOR_SAMPLE_TOPIC", "")
    assert topic_names()["sample"] == "other"


@given(st.permutations([0, 1, 2, 5, 6, 9]))
def test_an_offset_never_passes_unfinished_work(order):
    offsets, unfinished, committed = groups.Offsets(), set(order), 0
    for offset in sorted(order):
        offsets.take(0, offset)
    for offset in order:
        unfinished.remove(offset)
        committed = offsets.finish(0, offset) or committed
        assert unfinished == set() or committed <= min(unfinished)
    assert committed == 10
    offsets.take(0, 10)
    offsets.forget(0)  # the partition has gone to another member
    assert offsets.finish(0, 10) is None
