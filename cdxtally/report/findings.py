"""Reads a report's inputs, and gathers the numbers that both of its forms show."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from cdxtally import messages
from cdxtally.captures import contents
from cdxtally.captures.rules import FIRST_YEAR
from cdxtally.compare.labels import Archive, parse_archive
from cdxtally.compare.scope import EVERYTHING, Scope
from cdxtally.errors import InputError, UsageError
from cdxtally.execution import workers
from cdxtally.execution.budget import DEFAULT_MEMORY
from cdxtally.io import inputs
from cdxtally.io.scratch import scratch_folder
from cdxtally.names import STDIN, shown
from cdxtally.report import units
from cdxtally.report.comparison import Comparison, compare
from cdxtally.report.profiles import Job, Profile, read_profile
from cdxtally.report.url_overlap import UrlOverlap, compare_sketches

MOST_ARCHIVES = 16  # beyond this no chart can be read, and the regions outgrow memory
_PARALLEL_FROM = 4 << 20
_ENDINGS = re.compile(r"(?<=.)(?:\.(?:summary|sketch|gz|bz2|xz|zst))+$", re.IGNORECASE)


@dataclass
class Findings:
    profiles: list[Profile]  # the first is ours
    comparison: Comparison | None
    urls: UrlOverlap | None
    host_rule: str
    scope: Scope

    @property
    def labels(self) -> list[str]:
        return [profile.label for profile in self.profiles]

    @property
    def title(self) -> str:
        ours, *others = self.labels
        if not others:
            return f"What {ours} holds"
        named = " and ".join(others) if len(others) < 3 else f"{len(others)} other archives"
        return f"How {ours} compares with {named}"

    @property
    def years(self) -> list[int]:
        return list(self.comparison.years) if self.comparison else self.profiles[0].years

    @property
    def coverage(self) -> str:
        """The years and the part of the web that the numbers are for."""
        under = f" under {_endings(self.scope.tlds)}" if self.scope.tlds else ""
        if not self.years:
            return f"No captures{under}"
        first, last = self.years[0], self.years[-1]
        return f"Captures{under} " + (f"in {first}" if first == last else f"from {first} to {last}")

    @property
    def caveats(self) -> list[str]:
        """What a reader must know before quoting a number."""
        caveats = [f"{each.label}: {text}" for each in self.profiles for text in _caveats(each)]
        for verb, date in (("starts", self.scope.start), ("ends", self.scope.end)):
            if date and len(date) > 4:
                caveats.append(
                    f"The count {verb} with {date[:4]}-{date[4:6]}, "
                    f"but an input that goes by years counts all of {date[:4]}"
                )
        for label, tlds in self.urls.tlds.items() if self.urls else ():
            if tlds != self.scope.tlds:
                caveats.append(f"{label}: its sketch covers only {_endings(tlds)}")
        return caveats

    @property
    def lumped_suffix(self) -> str | None:
        """One of the public suffixes that are counted as a single domain, if there are any."""
        return min((suffix for each in self.profiles for suffix in _lumped(each)), default=None)


def sort_inputs(words: Sequence[str]) -> tuple[list[Archive], list[Archive]]:
    """The summaries and the sketches among some `[LABEL=]FILE`, told apart by their content."""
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
    archives = _labelled(summaries)
    return archives, _matched(_labelled(sketches), archives)


def gather(
    summaries: Sequence[Archive],
    sketches: Sequence[Archive] = (),
    host_rule: str | None = None,
    scope: Scope = EVERYTHING,
    jobs: int = 1,
    memory: int = DEFAULT_MEMORY,
    tmp_dir: str | None = None,
) -> Findings:
    """By default one archive keeps its rows, and several are put under one rule, as in cdx-gaps."""
    several = len(summaries) > 1
    host_rule = host_rule or ("lvl2" if several else "none")
    urls = compare_sketches(sketches, scope) if sketches else None
    size = inputs.total_size(archive.name for archive in summaries)
    jobs = min(jobs, len(summaries)) if size and size > _PARALLEL_FROM else 1
    share = memory // 2 // jobs
    with scratch_folder(tmp_dir) as folder, messages.progress(size) as advance:
        tasks = [
            Job(archive, position if several else None, host_rule, scope, share, folder)
            for position, archive in enumerate(summaries)
        ]
        with workers.open_pool(jobs, advance=advance) as pool:
            results = list(pool.map(read_profile, tasks))
        profiles = [profile for profile, _ in results]
        runs = [run for _, run in results if run]
        comparison = compare(runs, _lumped(profiles[0])) if several else None
    return Findings(profiles, comparison, urls, host_rule, scope)


def _lumped(profile: Profile) -> set[str]:
    """Where no row has three labels, `co.uk` stands for every domain below it."""
    return set() if profile.has_long_hosts else profile.bare_suffixes


def _is_sketch(name: str) -> bool:
    if inputs.file_size(name) is None:  # a pipe can be read only once
        return ".sketch" in os.path.basename(shown(name))
    head, _ = inputs.peek(inputs.read_chunks(name), 4096)
    if contents.is_index(head) and not (contents.is_sketch(head) or contents.is_summary(head)):
        raise InputError(f"{name}: a capture index; run cdx-summarize on it, and give the summary")
    return contents.is_sketch(head)


def _labelled(words: Sequence[str]) -> list[Archive]:
    """A file without a label goes by its name, less folder and ending if that is unambiguous."""
    given = list(map(parse_archive, words))
    short = [
        _stem(word) if archive.name == word else archive.label
        for word, archive in zip(words, given, strict=True)
    ]
    archives = [
        Archive(messages.printable(label if short.count(label) == 1 else full), name)
        for label, (full, name) in zip(short, given, strict=True)
    ]
    labels = [archive.label for archive in archives]
    for label in labels:
        if labels.count(label) > 1:
            raise UsageError(f"'{label}' is named twice; give each archive its own LABEL=FILE")
    return archives


def _matched(sketches: list[Archive], summaries: Sequence[Archive]) -> list[Archive]:
    """Sketches in their summaries' order. `a.sketch` takes the label that `a.summary` was given."""
    order = {summary.label: position for position, summary in enumerate(summaries)}
    taken = {sketch.label for sketch in sketches}
    labels = {_stem(each.name): each.label for each in summaries if each.label not in taken}
    named = [
        Archive(label if label in order else labels.get(label, label), name)
        for label, name in sketches
    ]
    return sorted(named, key=lambda sketch: order.get(sketch.label, len(order)))


def _stem(name: str) -> str:
    if name == STDIN:
        return "this archive"
    return _ENDINGS.sub("", os.path.basename(shown(name))) or shown(name)


def _caveats(profile: Profile) -> list[str]:
    total, caveats = profile.total, []
    if not total["n_total"]:
        caveats.append("there are no captures to report on")
    elif not total["s_total"]:
        caveats.append("its index gave no sizes, so they count as 0")
    if profile.misdated:
        captures = units.counted(profile.misdated, "capture")
        caveats.append(f"left out: {captures} dated before {FIRST_YEAR} or after next year")
    return caveats


def _endings(tlds: Sequence[str]) -> str:
    return ", ".join(f".{tld}" for tld in tlds)
