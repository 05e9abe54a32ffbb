"""What each verb of doi-visit does, on files or with --kafka. Libraries are imported late."""

import os
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from cdxtally import messages
from cdxtally.apps.visitor import batches
from cdxtally.apps.visitor.aggregate import read_aggregate, render
from cdxtally.apps.visitor.artifact import content_heuristics, domain_list
from cdxtally.apps.visitor.cli import flags
from cdxtally.apps.visitor.doi_lists import SampleReader
from cdxtally.apps.visitor.records import JsonRecord, checked_sample, encode, new_id, read_records
from cdxtally.apps.visitor.scale.config import kafka_settings, topic_names
from cdxtally.apps.visitor.settings import AGGREGATE_FILE
from cdxtally.apps.visitor.tallying import PathCounts
from cdxtally.errors import CdxtallyError, UsageError
from cdxtally.io.outputs import open_output
from cdxtally.names import STDIN, shown

DEFAULT_PORT = 8080
_MESSAGES_PER_VISIT = 4  # taken ahead from Kafka, since many wait for the same host
_LATER_VISITS = 6  # with --kafka, of a DOI whose visit came at a bad moment
_RECHECK_S3 = 30.0


def sample_registry(args: Namespace) -> None:
    from cdxtally.apps.visitor.registries import Crossref, DataCite, Groups
    from cdxtally.apps.visitor.sampling import sample_count, sample_round

    registry = (Crossref if args.registry == "crossref" else DataCite)(args.api, args.mailto)

    def samples() -> Iterator[JsonRecord]:
        while True:
            groups: Groups = dict.fromkeys(args.only) if args.only else registry.groups()
            if not groups:
                raise CdxtallyError(f"{shown(args.api)}: nobody with DOIs is listed; check --api")
            if args.count:
                yield from sample_count(registry, groups, args.count)
                return
            yield from sample_round(registry, groups)
            if not args.kafka:
                return

    with registry.client:
        messages.note(f"sampled {_send_samples(args, samples())} DOIs")


def sample_file(args: Namespace) -> None:
    reader = SampleReader(args.source, args.strict)
    _send_samples(args, reader.read(args.files or [STDIN]))
    messages.note(reader.tally())


def _send_samples(args: Namespace, samples: Iterable[JsonRecord]) -> int:
    if _on_kafka(args, keeps=["files"]):
        from cdxtally.apps.visitor.scale.stages import Outlet

        return Outlet(flags.services(args), "sample").publish_all(samples)
    return _write_lines(args.output, map(encode, samples))


def observe(args: Namespace) -> None:
    from cdxtally.apps.visitor.observer import observation_line, open_observer

    settings = flags.visit_settings(args)
    if _on_kafka(args):
        from cdxtally.apps.visitor.scale.stages import Outlet, transform

        def visit(sample: JsonRecord, may_wait: bool) -> bytes | None:
            observation = observer.observe(checked_sample(sample), may_wait)
            return observation_line(observation) if observation else None

        outlet = Outlet(flags.services(args), "observation")
        with open_observer(settings) as observer:
            transform(
                flags.services(args),
                "sample",
                outlet,
                visit,
                _MESSAGES_PER_VISIT * settings.jobs,
                args.idle_exit,
                [settings.max_wait * 2**number for number in range(_LATER_VISITS)],
            )
    else:
        reader = SampleReader(strict=args.strict, unique=False)
        with open_observer(settings) as observer:
            observations = observer.observe_all(reader.read(args.files or [STDIN]))
            _write_lines(args.output, map(observation_line, observations))
        if reader.rejected:
            messages.warn(f"{reader.rejected} lines were rejected")
    messages.note(observer.tally())


def extract(args: Namespace) -> None:
    from cdxtally.apps.visitor.extract import extract

    if _on_kafka(args):
        from cdxtally.apps.visitor.scale.stages import Outlet, transform
        from cdxtally.apps.visitor.scale.store import WIDTH

        outlet = Outlet(flags.services(args), "extraction")
        transform(
            flags.services(args),
            "observation",
            outlet,
            lambda record, _: encode(extract(record)),
            WIDTH,
            args.idle_exit,
        )
        return
    with open_output(args.output) as output:
        observations = batches.read_batches(args.files or [STDIN])
        count = batches.extract_batches(observations, output, args.jobs)
    messages.note(f"extracted {count} observations")


def aggregate(args: Namespace) -> None:
    if _on_kafka(args, keeps=["output"]):
        _aggregate_stored(args)
        return
    with open_output(args.output) as output:
        result = render(
            batches.tally_batches(batches.read_batches(args.files or [STDIN]), args.jobs)
        )
        output.write(encode(result))
    messages.note(f"counted {result['samples']} extractions")


def _aggregate_stored(args: Namespace) -> None:
    from cdxtally.apps.visitor.scale.stages import Outlet, tally_stored

    outlet, previous = Outlet(flags.services(args), "analysis"), None
    while True:
        result = render(tally_stored(outlet.store))
        if result != previous:
            outlet.publish(new_id(), encode(result))
            _write_lines(args.output, [encode(result)])
            messages.note(f"counted {result['samples']} extractions")
        if not args.every:
            return
        previous = result
        time.sleep(args.every)


def artifact(args: Namespace) -> None:
    if _on_kafka(args, keeps=["output"]):
        from cdxtally.apps.visitor.scale.stages import newest_aggregate, stored_aggregate
        from cdxtally.apps.visitor.scale.store import ObjectStore

        store = ObjectStore(flags.services(args))
        tally = stored_aggregate(store, newest_aggregate(store))
    else:
        tally = sum(
            (read_aggregate(_aggregate_in(name)) for name in args.files or [STDIN]), PathCounts()
        )
    result = content_heuristics(render(tally))
    if args.format == "json":
        _write_lines(args.output, [encode(result)])
    else:
        _write_lines(args.output, [domain_list(result, args.format == "recommended-domains")])


def run(args: Namespace) -> None:
    from cdxtally.apps.visitor.folder import run_folder

    reader = SampleReader(strict=args.strict)
    samples = list(reader.read(args.files or [STDIN]))
    messages.note(reader.tally())
    result = run_folder(samples, Path(args.out_dir), flags.visit_settings(args), args.retry_failed)
    domains, recommended = len(result["all-domains"]), len(result["recommended-domains"])
    unknown, broken = len(result["inconclusive-domains"]), len(result["broken-domains"])
    messages.note(
        f"{domains} domains, {recommended} recommended, {unknown} inconclusive, "
        f"{broken} with broken pages; the results are in {args.out_dir}"
    )


def index(args: Namespace) -> None:
    from cdxtally.apps.visitor import search

    load = partial(search.load, args.url, args.index)
    if _on_kafka(args):
        from cdxtally.apps.visitor.scale.stages import drain

        drain(flags.services(args), "index", search.document, load, args.idle_exit)
    else:
        count = load(read_records(args.files or [STDIN], "extraction", search.document))
        messages.note(f"loaded {count} extractions into {args.index}")


def serve(args: Namespace) -> None:
    from cdxtally.apps.visitor import api
    from cdxtally.cli import serving

    if args.kafka == bool(args.path):
        raise UsageError("give either a PATH or --kafka")
    port = flags.port_variable("VISITOR_PORT", DEFAULT_PORT) if args.port is None else args.port
    if args.kafka:
        from cdxtally.apps.visitor.scale.stages import newest_aggregate, stored_aggregate
        from cdxtally.apps.visitor.scale.store import ObjectStore

        store = ObjectStore(flags.services(args))
        newest, read = partial(newest_aggregate, store), partial(stored_aggregate, store)
        source = api.ResultSource(newest, read, _RECHECK_S3)
    else:
        source = api.file_source(_aggregate_in(args.path))
    serving.serve(api.create_app(source), args.host, port)


def topics(args: Namespace) -> None:
    from cdxtally.apps.visitor.scale.kafka import create_topics

    create_topics(
        kafka_settings(flags.services(args)), topic_names().values(), args.partitions, args.replicas
    )


def requeue(args: Namespace) -> None:
    from cdxtally.apps.visitor.scale.stages import Outlet

    messages.note(f"announced {Outlet(flags.services(args), args.stage).announce_stored()} records")


def _on_kafka(args: Namespace, keeps: Iterable[str] = ()) -> bool:
    """Whether --kafka is on. What has no meaning then, or only then, is a usage error."""
    if args.kafka:
        refused = {"files": "a FILE", "output": "--output"}
    else:
        refused = {"idle_exit": "--idle-exit", "every": "--every"}
    for name, label in refused.items():
        if name not in keeps and getattr(args, name, None):
            raise UsageError(f"{label} {'cannot go with' if args.kafka else 'needs'} --kafka")
    return bool(args.kafka)


def _aggregate_in(path: str) -> str:
    return os.path.join(path, AGGREGATE_FILE) if os.path.isdir(path) else path


def _write_lines(path: str | None, lines: Iterable[bytes]) -> int:
    """Each line leaves at once, so that the next stage in a pipe has work."""
    count = 0
    with open_output(path) as output:
        for line in lines:
            output.write(line)
            if path in (None, STDIN):
                output.flush()
            count += 1
    return count
