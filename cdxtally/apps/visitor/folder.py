"""Every stage on a local folder. Only visits are costly, so only they are resumed."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cdxtally import messages
from cdxtally.apps.visitor.aggregate import render
from cdxtally.apps.visitor.artifact import content_heuristics, domain_list
from cdxtally.apps.visitor.batches import extract_and_tally
from cdxtally.apps.visitor.observer import NEEDLESS, http_suffices, observation_line, open_observer
from cdxtally.apps.visitor.outcomes import BY_ROBOTS, PASSING, Outcome
from cdxtally.apps.visitor.records import (
    JsonRecord,
    at_place,
    checked_sample,
    convert_lines,
    encode,
    required,
)
from cdxtally.apps.visitor.settings import AGGREGATE_FILE, VisitSettings
from cdxtally.apps.visitor.tallying import PathCounts
from cdxtally.errors import CdxtallyError
from cdxtally.execution.budget import usable_cores
from cdxtally.io import guard
from cdxtally.io.lines import read_lines
from cdxtally.io.outputs import open_output, writing

_TAIL_CHUNK = 1 << 20


def run_folder(
    samples: Iterable[JsonRecord], folder: Path, settings: VisitSettings, retry_failed: bool = False
) -> JsonRecord:
    """Visit the DOIs that the folder has not seen, write all the results, and give the artifact."""
    wanted = {sample["doi"]: sample for sample in samples}
    journal = folder / "observations.jsonl"
    listed, waiting = str(folder / "samples.jsonl"), dict(wanted)
    with _locked(folder), tempfile.TemporaryFile(dir=folder) as extractions:
        guard.allow_rewriting(listed)
        earlier = _resume(journal, wanted, waiting, settings, retry_failed)
        tally = extract_and_tally(earlier, extractions, usable_cores())
        with open_output(listed) as output:
            output.writelines(map(encode, wanted.values()))
        if visited := len(wanted) - len(waiting):
            messages.note(f"{visited} of {len(wanted)} DOIs were visited before")
        if waiting:
            with closing(_observe(list(waiting.values()), journal, settings)) as fresh:
                tally += extract_and_tally(fresh, extractions, jobs=1)  # no fork beside threads
        return _write_results(folder, extractions, tally)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    if folder.exists() and not folder.is_dir():
        raise CdxtallyError(f"{folder}: this is not a folder; choose another --out-dir")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "wb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CdxtallyError(
                f"{folder}: another run is using this folder; wait, or choose another --out-dir"
            ) from None
        yield


def _resume(
    journal: Path,
    wanted: dict[str, JsonRecord],
    waiting: dict[str, JsonRecord],
    settings: VisitSettings,
    retry_failed: bool,
) -> Iterator[tuple[str, JsonRecord]]:
    """The earlier observations that still hold, with their places. This is the journal's one parse.

    Their DOIs leave `waiting`, and their entries in `wanted` become the earlier samples.
    """
    _drop_unfinished_line(journal)
    outdated = set()
    for number, observation in _journal_entries(journal):
        doi, place = observation["sample-input"]["doi"], f"{journal}:{number}"
        if doi not in wanted:
            continue
        is_stale = partial(_needs_another_visit, observation, settings, retry_failed)
        if doi not in waiting or at_place(place, is_stale):
            outdated.add(number)
        else:
            del waiting[doi]
            wanted[doi] = observation["sample-input"]
            yield place, observation
    if outdated:
        guard.allow_rewriting(str(journal))
        with open_output(str(journal)) as output:
            for number, line in read_lines(str(journal)):
                if number not in outdated:
                    output.write(line.encode(errors="surrogateescape") + b"\n")


def _drop_unfinished_line(journal: Path) -> None:
    """A run that was killed may have written part of an observation."""
    with open(journal, "a+b") as file:
        end = size = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(0, end - _TAIL_CHUNK))
            whole_lines = file.read(end - start).rfind(b"\n") + 1
            end = start + whole_lines
            if whole_lines:
                break
        if end < size:
            file.truncate(end)


def _journal_entries(journal: Path) -> Iterator[tuple[int, JsonRecord]]:
    def checked(observation: JsonRecord) -> JsonRecord:
        sample = checked_sample(required(observation, "sample-input", dict))
        return {**observation, "sample-input": sample}

    for number, line in read_lines(str(journal)):
        for observation in convert_lines(str(journal), [(number, line)], "observation", checked):
            yield number, observation


def _needs_another_visit(
    observation: JsonRecord, settings: VisitSettings, retry_failed: bool
) -> bool:
    resource, http, browser = outcomes = [
        observation.get(f"{part}-outcome") for part in ("resource", "http", "browser")
    ]
    if resource == Outcome.RESOLVER_ERROR or Outcome.RATE_LIMITED in (http, browser):
        return True
    if not settings.robots and (http in BY_ROBOTS or browser in BY_ROBOTS):
        return True
    if settings.allow_private and Outcome.PRIVATE_ADDRESS in (http, browser):
        return True
    untried = settings.browser and browser is None and observation.get("skip") in (None, NEEDLESS)
    if untried and not (settings.browser_fallback and _needs_no_browser(observation)):
        return True
    return retry_failed and any(outcome in PASSING for outcome in outcomes)


def _needs_no_browser(observation: JsonRecord) -> bool:
    return observation.get("skip") == NEEDLESS or http_suffices(observation)


def _observe(
    samples: list[JsonRecord], journal: Path, settings: VisitSettings
) -> Generator[tuple[str, JsonRecord], None, None]:
    with (
        open_observer(settings) as observer,
        writing(str(journal), str(journal), "a") as output,
        messages.progress(len(samples), "DOI") as advance,
    ):
        for observation in observer.observe_all(samples):
            output.write(observation_line(observation))
            output.flush()
            advance(1)
            yield str(journal), observation
    messages.note(observer.tally())


def _write_results(folder: Path, extractions: BinaryIO, tally: PathCounts) -> JsonRecord:
    extractions.seek(0)
    with open_output(str(folder / "extractions.jsonl")) as output:
        shutil.copyfileobj(extractions, output)
    aggregate = render(tally)
    artifact = content_heuristics(aggregate)
    for name, content in {
        AGGREGATE_FILE: encode(aggregate),
        "content-heuristics.json": encode(artifact),
        "domains.txt": domain_list(artifact),
        "recommended-domains.txt": domain_list(artifact, recommended=True),
    }.items():
        with open_output(str(folder / name)) as output:
            output.write(content)
    return artifact
