"""Kafka: creating topics, and announcing records."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic

from cdxtally import messages
from cdxtally.errors import CdxtallyError

Settings = dict[str, str]

PATIENCE = 20.0  # seconds for the cluster to answer a question
PROBE = 3.0  # likewise, when it seems to be down
_POLL = 0.05
# By default a broker deletes a message after a week, whether or not it has been read.
_KEEP_ALL = {"retention.ms": "-1", "retention.bytes": "-1"}


def client_settings(settings: Settings) -> dict[str, Any]:
    """librdkafka logs every try to reconnect. We report what fails in the end."""
    silent = logging.Logger("librdkafka")
    silent.addHandler(logging.NullHandler())
    return {"client.id": "doi-visit", "logger": silent, **settings}


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        cause = error.args[0].str() if isinstance(error.args[0], KafkaError) else error
        raise CdxtallyError(
            f"{settings['bootstrap.servers']}: Kafka failed ({cause}); check the brokers, "
            "--kafka-config, and that 'doi-visit topics' has run"
        ) from None


def create_topics(
    settings: Settings, topics: Collection[str], partitions: int, replicas: int | None
) -> None:
    with explained(settings):
        admin = AdminClient(client_settings(settings))
        existing = admin.list_topics(timeout=PATIENCE).topics
        _check_retention(admin, [topic for topic in topics if topic in existing])
        for topic in topics:
            if topic in existing:
                found = len(existing[topic].partitions)
                report = messages.warn if found < partitions else messages.note
                report(f"{topic} exists already, with {found} partitions")
                continue
            copies = replicas or -1  # the broker's default
            wanted = NewTopic(topic, partitions, copies, config=_KEEP_ALL)
            try:
                admin.create_topics([wanted], request_timeout=PATIENCE)[topic].result()
            except KafkaException as error:
                if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
                messages.note(f"{topic} exists already")
            else:
                messages.note(f"{topic} was created, with {partitions} partitions")


def _check_retention(admin: AdminClient, topics: list[str]) -> None:
    """An existing topic's settings are its owner's, so they are reported and not changed."""
    if not topics:
        return
    fix = "so that none is lost, set retention.ms and retention.bytes to -1"
    asked = [ConfigResource(ConfigResource.Type.TOPIC, topic) for topic in topics]
    for topic, answer in admin.describe_configs(asked, request_timeout=PROBE).items():
        try:
            found = answer.result()
        except KafkaException:
            messages.warn(f"{topic.name}: Kafka does not say if its messages expire; {fix}")
            continue
        given = {name: found[name].value for name in _KEEP_ALL if name in found}
        if limits := [f"{name}={value}" for name, value in given.items() if value != "-1"]:
            messages.warn(f"{topic.name} deletes messages ({', '.join(limits)}); {fix}")


class Announcer:
    """Writes to one topic. Threads share it."""

    def __init__(self, settings: Settings, topic: str) -> None:
        self._settings, self._topic = settings, topic
        with explained(settings):
            self._producer = Producer(client_settings({"acks": "all", **settings}))
            found = self._producer.list_topics(topic, timeout=PATIENCE).topics[topic]
            if found.error and found.error.code() != KafkaError.LEADER_NOT_AVAILABLE:
                raise KafkaException(found.error)

    def announce(self, key: str, value: str) -> None:
        """Return once the cluster has the message."""
        reports: list[KafkaError | None] = []
        with explained(self._settings):
            self._producer.produce(
                self._topic, value, key, on_delivery=lambda error, _: reports.append(error)
            )
            while not reports:
                self._producer.poll(_POLL)
            if reports[0]:
                raise KafkaException(reports[0])
