"""The stages on Kafka and S3.

A message's key is a record's id, and its value the record's path. A worker stores its result,
announces it, and only then lets the offset pass. A worker that dies leaves messages that are
read again; they find their result stored, and only announce it. So a message may come twice,
but there is one object for each id, and aggregates count objects.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from functools import partial
from typing import TypeVar

from cdxtally import messages
from cdxtally.apps.visitor.aggregate import parse_aggregate
from cdxtally.apps.visitor.records import VERSION, BadRecord, JsonRecord, at_place, decode, encode
from cdxtally.apps.visitor.scale.backlog import Backlog
from cdxtally.apps.visitor.scale.config import Services, kafka_settings, topic_names
from cdxtally.apps.visitor.scale.groups import GroupMember, Message
from cdxtally.apps.visitor.scale.kafka import Announcer
from cdxtally.apps.visitor.scale.store import WIDTH, ObjectStore, path_of
from cdxtally.apps.visitor.tallying import PathCounts, facts_of, tally_of
from cdxtally.errors import CdxtallyError
from cdxtally.net import threads

Value = TypeVar("Value")
# From a record, and whether it may still be put off, to its result, or to None to put it off.
Work = Callable[[JsonRecord, bool], bytes | None]

_POLL = 0.2
_BATCH = 500
_LONGEST_PATH = 900  # S3 takes 1024 bytes, and the next stage's name may be longer
_KEPT_BYTES = 4096  # of a message that is set aside


class Outlet:
    """Where one stage's records go."""

    def __init__(self, services: Services, stage: str) -> None:
        settings, topic = kafka_settings(services), topic_names()[stage]
        self.stage, self.store = stage, ObjectStore(services)
        self._announcer = Announcer(settings, topic)

    def publish(self, record_id: str, data: bytes) -> None:
        self.store.create(path_of(self.stage, record_id), data)
        self.announce(record_id)

    def publish_all(self, records: Iterable[JsonRecord]) -> int:
        done = threads.each(lambda one: self.publish(one["id"], encode(one)), records, WIDTH)
        return sum(1 for _ in done)

    def announce(self, record_id: str) -> None:
        self._announcer.announce(record_id, path_of(self.stage, record_id))

    def announce_stored(self) -> int:
        start = path_of(self.stage, "")
        ids = (path.removeprefix(start) for path in self.store.paths(self.stage))
        return sum(1 for _ in threads.each(self.announce, ids, WIDTH))


def transform(
    services: Services,
    source: str,
    outlet: Outlet,
    work: Work,
    width: int,
    idle_exit: float | None,
    pauses: Sequence[float] = (),
) -> None:
    """Run as one of the group that turns the records of `source` into those of the outlet.

    Work that is put off is done again after each of `pauses`.
    """
    handle, backlog, handled = partial(_handle, source, outlet, work), Backlog(pauses), 0
    pending: dict[Future[bool], Message] = {}

    def begin(message: Message) -> None:
        if member.holds(message):
            pending[threads.start(handle, message, backlog.may_wait(message))] = message
        else:  # its partition has gone to another member
            backlog.forget(message)

    with _joined(services, source, outlet.stage) as member:
        while True:
            for message in backlog.take(width - len(pending)):
                begin(message)
            if not pending and not backlog.is_hurried and member.is_drained(idle_exit):
                if not backlog:
                    break
                messages.note(f"waiting for a last try at {messages.some(len(backlog), 'message')}")
                backlog.hurry()
            for message in member.take(width - len(pending), 0 if pending else _POLL):
                if message not in backlog:  # it comes again when the group is reshuffled
                    begin(message)
            for future in wait(pending, _POLL, FIRST_COMPLETED).done:
                message = pending.pop(future)
                if future.result():
                    backlog.forget(message)
                    member.finish(message)
                    handled += 1
                else:
                    backlog.put_off(message)
        messages.note(f"handled {handled} messages")


def _handle(source: str, outlet: Outlet, work: Work, message: Message, may_wait: bool) -> bool:
    """Whether the message is done with."""
    try:
        record_id = _announced_id(message, source)
        if outlet.store.has(path_of(outlet.stage, record_id)):
            outlet.announce(record_id)
            return True
        path = path_of(source, record_id)
        if not (data := _converted(outlet.store, path, source, lambda one: work(one, may_wait))):
            return False
        outlet.publish(record_id, data)
    except BadRecord as error:
        _set_aside(outlet.store, message, error)
    return True


def drain(
    services: Services,
    group: str,
    convert: Callable[[JsonRecord], Value],
    deliver: Callable[[list[Value]], object],
    idle_exit: float | None,
) -> None:
    """Run as one of a group that takes extractions elsewhere, a batch at a time."""
    store = ObjectStore(services)

    def fetch(message: Message) -> Value | None:
        try:
            path = path_of("extraction", _announced_id(message, "extraction"))
            return _converted(store, path, "extraction", convert)
        except BadRecord as error:
            _set_aside(store, message, error)
            return None

    handled = 0
    with _joined(services, "extraction", group) as member:
        while not member.is_drained(idle_exit):
            batch = member.take(_BATCH, _POLL)
            if values := [value for value in threads.each(fetch, batch, WIDTH) if value]:
                deliver(values)
            for message in batch:
                member.finish(message)
            handled += len(batch)
        messages.note(f"handled {handled} messages")


def tally_stored(store: ObjectStore) -> PathCounts:
    read = partial(_converted, store, kind="extraction", convert=facts_of)
    return tally_of({facts: 1} for facts in threads.each(read, store.paths("extraction"), WIDTH))


def newest_aggregate(store: ObjectStore) -> str | None:
    return max(store.paths("analysis"), default=None)


def stored_aggregate(store: ObjectStore, path: str | None) -> PathCounts:
    if not path:
        place = store.place(path_of("analysis", ""))
        raise CdxtallyError(f"{place}: there is no aggregate; run 'doi-visit aggregate --kafka'")
    with at_place(store.place(path)):
        return parse_aggregate(store.read(path))


@contextmanager
def _joined(services: Services, stage: str, group: str) -> Iterator[GroupMember]:
    """A reader of a stage's topic. If messages expired unread, the work is not done at the end."""
    topic, fix = topic_names()[stage], f"run 'doi-visit requeue {stage}'"

    def lost(count: int) -> str:
        return f"{topic}: Kafka deleted {messages.some(count, 'message')} unread by '{group}'"

    def report(count: int) -> None:
        messages.warn(f"{lost(count)}; {fix}")

    with closing(GroupMember(kafka_settings(services), topic, group, report)) as member:
        yield member
    if member.expired:
        raise CdxtallyError(f"{lost(member.expired)} in all; {fix}, and then this again")


def _converted(
    store: ObjectStore, path: str, kind: str, convert: Callable[[JsonRecord], Value]
) -> Value:
    with at_place(store.place(path)):
        return convert(decode(store.read(path), kind))


def _announced_id(message: Message, stage: str) -> str:
    path, start = message.value.decode(errors="surrogateescape"), path_of(stage, "")
    sound = path.startswith(start) and path != start and path.isprintable()
    if not sound or len(message.value) > _LONGEST_PATH:
        raise BadRecord(f"{messages.excerpt(message.value)} is not a path under {start}")
    return path.removeprefix(start)


def _set_aside(store: ObjectStore, message: Message, error: BadRecord) -> None:
    report = {
        "version": VERSION,
        **message._asdict(),
        "key": message.key[:_KEPT_BYTES].decode(errors="backslashreplace"),
        "value": message.value[:_KEPT_BYTES].decode(errors="backslashreplace"),
        "reason": str(error),
    }
    path = path_of("rejected", f"{message.topic}-{message.partition}-{message.offset}")
    store.create(path, encode(report))
    messages.warn(f"a message was set aside as {store.place(path)}: {error}")
