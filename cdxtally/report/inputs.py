"""Tells a report's summaries from its sketches, and gives each archive its label."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from cdxtally.captures import contents
from cdxtally.compare.labels import LabelledInput, parse_archive
from cdxtally.errors import InputError, UsageError
from cdxtally.io import inputs
from cdxtally.names import STDIN, shown
from cdxtally.report.display.words import readable
from cdxtally.summary.description import Description, read_description, without_descriptions

MOST_ARCHIVES = 16  # beyond this no chart can be read, and the regions outgrow memory
_ENDINGS = re.compile(r"(?<=.)(?:\.(?:summary|sketch|gz|bz2|xz|zst))+$", re.IGNORECASE)


class Summary(NamedTuple):
    label: str
    name: str  # a path, a URL or `-`
    description: Description | None = None


def sort_inputs(words: Sequence[str]) -> tuple[list[Summary], list[LabelledInput]]:
    """The summaries and the sketches among some `[LABEL=]FILE`, told apart by their content."""
    words = without_descriptions(words)
    summaries: list[str] = []
    sketches: list[str] = []
    names = [parse_archive(word).name for word in words]
    if names.count(STDIN) > 1:
        raise UsageError("standard input is named twice; save one archive to a file")
    for word, name in zip(words, names, strict=True):
        (sketches if _is_sketch(name) else summaries).append(word)
    if not summaries:
        raise UsageError("give a summary as well; for sketches alone there is overlap --by url")
    if len(sketches) == 1:
        raise UsageError("one sketch has nothing to be compared with; give each archive's")
    if max(len(summaries), len(sketches)) > MOST_ARCHIVES:
        raise UsageError(
            f"a report takes up to {MOST_ARCHIVES} archives; "
            "join some with combine-summary, or use overlap --pairs"
        )
    descriptions = [read_description(parse_archive(word).name) for word in summaries]
    archives = _labelled(summaries, [each.name if each else "" for each in descriptions])
    described = [
        Summary(*archive, each) for archive, each in zip(archives, descriptions, strict=True)
    ]
    return described, _matched(_labelled(sketches, [""] * len(sketches)), archives)


def _is_sketch(name: str) -> bool:
    if inputs.file_size(name) is None:  # a pipe can be read only once
        return ".sketch" in os.path.basename(shown(name))
    head = contents.head_of(name)
    if contents.is_index(head) and not (contents.is_sketch(head) or contents.is_summary(head)):
        raise InputError(f"{name}: a capture index; run cdx-summarize on it, and give the summary")
    return contents.is_sketch(head)


def _labelled(words: Sequence[str], described_as: Sequence[str]) -> list[LabelledInput]:
    """A file without a label goes by the first of its names that no other file has."""
    given = list(map(parse_archive, words))
    choices = [
        [described or _stem(word), _stem(word), label] if name == word else [label] * 3
        for word, (label, name), described in zip(words, given, described_as, strict=True)
    ]
    labels = [names[0] for names in choices]
    for rank in (1, 2):
        labels = [
            label if labels.count(label) == 1 else names[rank]
            for label, names in zip(labels, choices, strict=True)
        ]
    labels = list(map(readable, labels))
    for label in labels:
        if labels.count(label) > 1:
            raise UsageError(f"'{label}' is named twice; give each archive its own LABEL=FILE")
    return [
        LabelledInput(label, archive.name) for label, archive in zip(labels, given, strict=True)
    ]


def _matched(
    sketches: list[LabelledInput], summaries: Sequence[LabelledInput]
) -> list[LabelledInput]:
    """Sketches in their summaries' order. `a.sketch` takes the label that `a.summary` was given."""
    order = {summary.label: position for position, summary in enumerate(summaries)}
    taken = {sketch.label for sketch in sketches}
    labels = {_stem(each.name): each.label for each in summaries if each.label not in taken}
    named = [
        LabelledInput(label if label in order else labels.get(label, label), name)
        for label, name in sketches
    ]
    return sorted(named, key=lambda sketch: order.get(sketch.label, len(order)))


def _stem(name: str) -> str:
    if name == STDIN:
        return "this archive"
    return _ENDINGS.sub("", os.path.basename(shown(name))) or shown(name)
