"""Arguments of the form `[LABEL=]FILE`."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cdxtally.errors import UsageError
from cdxtally.names import STDIN, is_url, shown
from cdxtally.summary.description import read_description, without_descriptions


class LabelledInput(NamedTuple):
    label: str  # what outputs call it
    name: str  # a path, a URL or `-`


def parse_archive(word: str) -> LabelledInput:
    """An existing path wins, since names such as `crawl=2024/a.summary` do occur."""
    if is_url(word):  # a password or a signature must not end up in a published table
        return LabelledInput(shown(word), word)
    splits = [
        LabelledInput(word[:at], word[at + 1 :])
        for at in range(1, len(word) - 1)
        if word[at] == "="
    ]
    if not splits or os.path.lexists(word):
        return LabelledInput(word, word)
    # A label may hold `=` too, so it ends at the first one that is followed by an input.
    return next((split for split in splits if _is_input(split.name)), splits[0])


def _is_input(name: str) -> bool:
    return name == STDIN or is_url(name) or os.path.lexists(name)


def parse_archives(words: Iterable[str]) -> list[LabelledInput]:
    """Archives that every output can tell apart. Descriptions that a glob names are skipped."""
    archives = list(map(parse_archive, without_descriptions(words)))
    labels = [archive.label for archive in archives]
    for label in labels:
        if labels.count(label) > 1:
            raise UsageError(f"'{label}' is named twice; give each archive its own LABEL=FILE")
        if " AND " in label and set(label.split(" AND ")) <= set(labels):
            raise UsageError(f"'{label}' is also the name of a region; choose another LABEL=FILE")
    if [archive.name for archive in archives].count(STDIN) > 1:
        raise UsageError("standard input is named twice; save one archive to a file")
    return archives


def names_for_people(archives: Sequence[LabelledInput]) -> list[str]:
    """The labels, with the described name for a file that was given none, if all still differ."""
    names = []
    for label, name in archives:
        described = read_description(name) if label == name else None
        names.append(described.name if described else label)
    return names if len(set(names)) == len(names) else [archive.label for archive in archives]
