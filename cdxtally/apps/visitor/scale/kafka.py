"""Kafka: creating topics, announcing records, and reading as one of a group."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from cdxtally import messages
from cdxtally.errors import CdxtallyError

Settings = dict[str, str]

_PATIENCE = 20.0  # seconds for the cluster to answer a question
_POLL = 0.05
_LASTING_ERRORS = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
)


class Message(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes
    value: bytes


def _client_settings(settings: Settings) -> dict[str, Any]:
    """librdkafka logs every try to reconnect. We report what fails in the end."""
    silent = logging.Logger("librdkafka")
    silent.addHandler(logging.NullHandler())
    return {"client.id": "doi-visit", "logger": silent, **settings}


@contextmanager
def _explained(settings: Settings) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        cause = error.args[0].str() if isinstance(error.args[0], KafkaError) else error
        raise CdxtallyError(
            f"{settings['bootstrap.servers']}: Kafka failed ({cause}); check the brokers, "
            "--kafka-config, and that 'doi-visit topics' has run"
        ) from None


def create_topics(
    settings: Settings, topics: Iterable[str], partitions: int, replicas: int | None
) -> None:
    with _explained(settings):
        admin = AdminClient(_client_settings(settings))
        existing = admin.list_topics(timeout=_PATIENCE).topics
        for topic in topics:
            if topic in existing:
                found = len(existing[topic].partitions)
                report = messages.warn if found < partitions else messages.note
                report(f"{topic} exists already, with {found} partitions")
                continue
            wanted = NewTopic(topic, partitions, replicas or -1)  # -1: the broker's default
            try:
                admin.create_topics([wanted], request_timeout=_PATIENCE)[topic].result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
            messages.note(f"{topic} was created, with {partitions} partitions")


class Announcer:
    """Writes to one topic. Threads share it."""

    def __init__(self, settings: Settings, topic: str) -> None:
        self._settings, self._topic = settings, topic
        with _explained(settings):
            self._producer = Producer(_client_settings({"acks": "all", **settings}))
            found = self._producer.list_topics(topic, timeout=_PATIENCE).topics[topic]
            if found.error and found.error.code() != KafkaError.LEADER_NOT_AVAILABLE:
                raise KafkaException(found.error)

    def announce(self, key: str, value: str) -> None:
        """Return once the cluster has the message."""
        reports: list[KafkaError | None] = []
        with _explained(self._settings):
            self._producer.produce(
                self._topic, value, key, on_delivery=lambda error, _: reports.append(error)
            )
            while not reports:
                self._producer.poll(_POLL)
            if reports[0]:
                raise KafkaException(reports[0])


class Offsets:
    """Messages finish in any order, but a partition's offset may pass only finished ones."""

    def __init__(self) -> None:
        self._taken: defaultdict[int, dict[int, bool]] = defaultdict(dict)  # offset: finished

    def take(self, partition: int, offset: int) -> None:
        self._taken[partition][offset] = False

    def finish(self, partition: int, offset: int) -> int | None:
        """The offset to commit, if it has moved."""
        taken = self._taken[partition]
        if offset not in taken:
            return None
        taken[offset] = True
        passed = None
        while taken and taken[oldest := next(iter(taken))]:
            del taken[oldest]
            passed = oldest + 1
        return passed

    def forget(self, partition: int) -> None:
        self._taken.pop(partition, None)


class Member:
    """One member of a consumer group. Only what `finish` was told of is ever committed."""

    def __init__(self, settings: Settings, topic: str, group: str) -> None:
        self._settings, self._offsets = settings, Offsets()
        self._active_at: float | None = None  # None until the group has shared out the partitions
        tunable = {
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": "1000",
            "max.poll.interval.ms": "900000",  # a worker with its hands full does not poll
        }
        fixed = {"enable.auto.commit": "true", "enable.auto.offset.store": "false"}
        with _explained(settings):
            self._consumer = Consumer(_client_settings({**tunable, **settings, **fixed}))
            self._consumer.list_topics(timeout=_PATIENCE)
            self._consumer.subscribe([topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def close(self) -> None:
        with suppress(KafkaException):  # what is not committed now is done again
            self._consumer.close()

    def idle_for(self, seconds: float) -> bool:
        return self._active_at is not None and time.monotonic() - self._active_at >= seconds

    def take(self, most: int, seconds: float) -> list[Message]:
        """Each message is noted before the next poll, in which its partition may be revoked."""
        taken: list[Message] = []
        with _explained(self._settings):
            while len(taken) < most:
                if (raw := self._consumer.poll(0 if taken else seconds)) is None:
                    break
                if error := raw.error():
                    if error.fatal() or error.code() in _LASTING_ERRORS:
                        raise KafkaException(error)
                    messages.warn(f"Kafka: {error.str()}", once=error.name())
                    continue
                position = raw.partition(), raw.offset()
                self._offsets.take(*position)
                taken.append(Message(raw.topic(), *position, raw.key() or b"", raw.value() or b""))
        return taken

    def finish(self, message: Message) -> None:
        if self._active_at is not None:
            self._active_at = time.monotonic()
        if offset := self._offsets.finish(message.partition, message.offset):
            with suppress(KafkaException):  # the partition has just gone to another member
                position = TopicPartition(message.topic, message.partition, offset)
                self._consumer.store_offsets(offsets=[position])

    def _on_assign(self, _: Consumer, __: list[TopicPartition]) -> None:
        self._active_at = time.monotonic()

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._active_at = None
        for partition in partitions:
            self._offsets.forget(partition.partition)
