"""Where Kafka and S3 are. Each flag defaults to an environment variable."""

import argparse
import os

from cdxtally.errors import InputError, UsageError
from cdxtally.io.lines import read_lines

STAGES = ("sample", "observation", "extraction", "analysis")


def variable(name: str) -> str | None:
    """Compose passes a variable that is not set as an empty one."""
    return os.environ.get(name, "").strip() or None


def add_services(parser: argparse.ArgumentParser, switch: str | None = None) -> None:
    """The addresses, and with `switch` the flag --kafka that has this help."""
    group = parser.add_argument_group("Kafka and S3")
    if switch:
        group.add_argument("--kafka", action="store_true", help=switch)
    for flag, metavar, name, text in (
        ("--bootstrap-servers", "HOST:PORT", "GLOBAL_KAFKA_BOOTSTRAP_SERVERS", "Kafka's brokers"),
        ("--kafka-config", "FILE", "VISITOR_KAFKA_CONFIG", "librdkafka settings, NAME=VALUE"),
        ("--bucket", "NAME", "VISITOR_S3_BUCKET_NAME", "the bucket for all records"),
        ("--s3-endpoint", "URL", "VISITOR_S3_ENDPOINT", "an S3 server other than Amazon's"),
    ):
        group.add_argument(
            flag, metavar=metavar, default=variable(name), help=f"{text} (default: ${name})"
        )


def topic_names() -> dict[str, str]:
    """Each stage's topic."""
    names = {stage: variable(f"VISITOR_{stage.upper()}_TOPIC") for stage in STAGES}
    other_spelling = variable("VISITOR_DOI_SAMPLE_TOPIC")
    if names["sample"] and other_spelling and names["sample"] != other_spelling:
        raise UsageError("VISITOR_SAMPLE_TOPIC and VISITOR_DOI_SAMPLE_TOPIC differ; set only one")
    names["sample"] = names["sample"] or other_spelling
    topics = {stage: name or f"visitor-{stage}" for stage, name in names.items()}
    if len(set(topics.values())) < len(topics):
        raise UsageError("two of the VISITOR_*_TOPIC variables name one topic; give each its own")
    return topics


def kafka_settings(args: argparse.Namespace) -> dict[str, str]:
    settings = read_properties(args.kafka_config) if args.kafka_config else {}
    if args.bootstrap_servers:
        settings["bootstrap.servers"] = args.bootstrap_servers
    if "bootstrap.servers" not in settings:
        raise UsageError("set GLOBAL_KAFKA_BOOTSTRAP_SERVERS, or give --bootstrap-servers")
    return settings


def read_properties(name: str) -> dict[str, str]:
    settings = {}
    for number, line in read_lines(name):
        if line.startswith("#"):
            continue
        key, equals, value = line.partition("=")
        if not equals:  # the line is not shown, as it may be a password
            raise InputError(f"{name}:{number}: this is no setting; write NAME=VALUE")
        settings[key.strip()] = value.strip()
    return settings
