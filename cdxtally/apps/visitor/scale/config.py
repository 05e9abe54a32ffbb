"""Where Kafka and S3 are."""

import os
from typing import NamedTuple

from cdxtally.errors import InputError, UsageError
from cdxtally.io.lines import read_lines

STAGES = ("sample", "observation", "extraction", "analysis")


class Services(NamedTuple):
    bootstrap_servers: str | None = None
    kafka_config: str | None = None  # a file of librdkafka's settings
    bucket: str | None = None
    s3_endpoint: str | None = None


def variable(name: str) -> str | None:
    """Compose passes a variable that is not set as an empty one."""
    return os.environ.get(name, "").strip() or None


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


def kafka_settings(services: Services) -> dict[str, str]:
    settings = read_properties(services.kafka_config) if services.kafka_config else {}
    if services.bootstrap_servers:
        settings["bootstrap.servers"] = services.bootstrap_servers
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
