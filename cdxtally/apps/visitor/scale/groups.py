"""Reading a Kafka topic as one of a group, and noticing what would otherwise be lost in silence."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from cdxtally import messages
from cdxtally.apps.visitor.scale.kafka import PATIENCE, PROBE, Settings, client_settings, explained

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


class Offsets:
    """Messages finish in any order, but a partition's offset may pass only finished ones."""

    def __init__(self) -> None:
        self._taken: defaultdict[int, dict[int, bool]] = defaultdict(dict)  # offset: finished

    def take(self, partition: int, offset: int) -> None:
        self._taken[partition][offset] = False

    def holds(self, partition: int, offset: int) -> bool:
        return offset in self._taken[partition]

    def finish(self, partition: int, offset: int) -> int | None:
        """The offset to commit, if it has moved."""
        if not self.holds(partition, offset):
            return None
        taken = self._taken[partition]
        taken[offset] = True
        passed = None
        while taken and taken[oldest := next(iter(taken))]:
            del taken[oldest]
            passed = oldest + 1
        return passed

    def forget(self, partition: int) -> None:
        self._taken.pop(partition, None)


class GroupMember:
    """One member of a consumer group. Only what `finish` was told of is ever committed.

    `on_expiry` hears of the number of messages that Kafka deleted before the group read them.
    """

    def __init__(
        self, settings: Settings, topic: str, group: str, on_expiry: Callable[[int], None]
    ) -> None:
        self._settings, self._offsets, self._on_expiry = settings, Offsets(), on_expiry
        self._topic = topic
        self._active_at: float | None = None  # None until the group has shared out the partitions
        self._expected: dict[int, int] = {}  # the next offset of each partition that is ours
        self._had_error = False
        self._down_since: float | None = None
        self.expired = 0
        tunable = {
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": "1000",
            "max.poll.interval.ms": "900000",  # a worker with its hands full does not poll
        }
        fixed: dict[str, Any] = {
            "enable.auto.commit": "true",
            "enable.auto.offset.store": "false",
            "enable.partition.eof": "true",  # or a partition that expired whole would say nothing
            "error_cb": self._on_error,
        }
        with explained(settings):
            self._consumer = Consumer(client_settings({**tunable, **settings, **fixed}))
            self._consumer.list_topics(timeout=PATIENCE)
            self._consumer.subscribe([topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def close(self) -> None:
        with suppress(KafkaException):  # what is not committed now is done again
            self._consumer.close()

    def is_drained(self, idle: float | None) -> bool:
        """Whether no message has come for so long because there is none. An outage is an error."""
        since = self._active_at or self._down_since
        if idle is None or since is None or time.monotonic() - since < idle:
            return False
        with explained(self._settings):
            self._consumer.list_topics(self._topic, timeout=PATIENCE)
            self._on_recovery()
            ends = {number: self._watermarks(number)[1] for number in self._expected}
        is_read = all(self._expected[number] >= end for number, end in ends.items())
        return is_read and self._active_at is not None

    def take(self, most: int, seconds: float) -> list[Message]:
        """Each message is noted before the next poll, in which its partition may be revoked."""
        taken: list[Message] = []
        expired_before = self.expired
        with explained(self._settings):
            while len(taken) < most:
                if (raw := self._consumer.poll(0 if taken else seconds)) is None:
                    break
                position, error = (raw.partition(), raw.offset()), raw.error()
                if not error:
                    self._reach(*position)
                    self._expected[raw.partition()] += 1
                    self._offsets.take(*position)
                    key, value = raw.key() or b"", raw.value() or b""
                    taken.append(Message(raw.topic(), *position, key, value))
                elif error.code() == KafkaError._PARTITION_EOF:
                    self._reach(*position)
                elif error.fatal() or error.code() in _LASTING_ERRORS:
                    raise KafkaException(error)
                else:
                    messages.warn(f"Kafka: {error.str()}", once=error.name())
        if self.expired > expired_before:
            self._on_expiry(self.expired - expired_before)
        if self._had_error and not taken:
            self._look_for_outage()
        return taken

    def holds(self, message: Message) -> bool:
        return self._offsets.holds(message.partition, message.offset)

    def finish(self, message: Message) -> None:
        if self._active_at is not None:
            self._active_at = time.monotonic()
        self._pass(message.partition, message.offset)

    def _pass(self, partition: int, offset: int) -> None:
        if moved := self._offsets.finish(partition, offset):
            with suppress(KafkaException):  # the partition has just gone to another member
                position = TopicPartition(self._topic, partition, moved)
                self._consumer.store_offsets(offsets=[position])

    def _reach(self, partition: int, offset: int) -> None:
        """The client jumps over deleted messages in silence. Other gaps, which are no loss, lie
        above the oldest offset that the broker still has.
        """
        expected = self._expected.get(partition, offset)
        if offset > expected and (oldest := min(offset, self._watermarks(partition)[0])) > expected:
            self.expired += oldest - expected
            self._offsets.take(partition, oldest - 1)
            self._pass(partition, oldest - 1)
        self._expected[partition] = offset

    def _watermarks(self, partition: int) -> tuple[int, int]:
        asked = TopicPartition(self._topic, partition)
        if not (found := self._consumer.get_watermark_offsets(asked, timeout=PATIENCE)):
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        return found[0], found[1]

    def _look_for_outage(self) -> None:
        """The client also reports an error when a broker merely closes an idle connection."""
        try:
            self._consumer.list_topics(self._topic, timeout=PROBE)
        except KafkaException:
            if self._down_since is None:
                self._down_since = time.monotonic()
                brokers = self._settings["bootstrap.servers"]
                messages.warn(f"{brokers}: Kafka does not answer; waiting for it")
        else:
            self._on_recovery()

    def _on_recovery(self) -> None:
        if self._down_since is not None:
            messages.note("Kafka answers again")
        self._had_error, self._down_since = False, None

    def _on_error(self, _: KafkaError) -> None:
        self._had_error = True

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for found in consumer.committed(partitions, timeout=PATIENCE) if partitions else []:
            self._expected[found.partition] = max(found.offset, 0)  # negative if there is none
        self._active_at = time.monotonic()

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._active_at = None
        for partition in partitions:
            self._offsets.forget(partition.partition)
            self._expected.pop(partition.partition, None)
