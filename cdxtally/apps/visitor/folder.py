"""Every stage on a local folder. Only visits are costly, so only they are resumed."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cdxtally import messages
from cdxtally.apps.visitor import batches
from cdxtally.apps.visitor.aggregate import render
from cdxtally.apps.visitor.artifact import content_heuristics, domain_list
from cdxtally.apps.visitor.observer import observation_line, open_observer
from cdxtally.apps.visitor.outcomes import PASSING, Outcome
from cdxtally.apps.visitor.records import Record, checked_sample, convert_lines, encode, required
from cdxtally.apps.visitor.settings import AGGREGATE_FILE, VisitSettings
from cdxtally.errors import CdxtallyError
from cdxtally.execution.budget import usable_cores
from cdxtally.io import guard
from cdxtally.io.lines import read_lines
from cdxtally.io.outputs import open_output, writing

_TAIL_CHUNK = 1 << 20


def run_folder(
    samples: Iterable[Record], folder: Path, settings: VisitSettings, retry_failed: bool = False
) -> Record:
    """Visit the DOIs that the folder has not seen, write all the results, and give the artifact."""
    wanted = {sample["doi"]: sample for sample in samples}
    journal = folder / "observations.jsonl"
    with _locked(folder):
        guard.allow_rewriting(str(journal), str(folder / "samples.jsonl"))
        visited = _resume(journal, wanted, settings, retry_failed)
        with open_output(str(folder / "samples.jsonl")) as output:
            output.writelines(map(encode, wanted.values()))
        if visited:
            messages.note(f"{len(visited)} of {len(wanted)} DOIs were visited before")
        if waiting := [sample for doi, sample in wanted.items() if doi not in visited]:
            _observe(waiting, journal, settings)
        return _summarise(journal, set(wanted), folder)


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
    journal: Path, wanted: dict[str, Record], settings: VisitSettings, retry_failed: bool
) -> set[str]:
    """The wanted DOIs that need no visit. Their entries in `wanted` become the earlier samples."""
    _drop_unfinished_line(journal)
    visited: set[str] = set()
    outdated = set()
    for number, _, observation in _journal_entries(journal):
        doi = observation["sample-input"]["doi"]
        if doi not in wanted:
            continue
        if doi in visited or _needs_another_visit(observation, settings, retry_failed):
            outdated.add(number)
        else:
            visited.add(doi)
            wanted[doi] = observation["sample-input"]
    if outdated:
        with open_output(str(journal)) as output:
            for number, line in read_lines(str(journal)):
                if number not in outdated:
                    output.write(line.encode(errors="surrogateescape") + b"\n")
    return visited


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


def _journal_entries(journal: Path) -> Iterator[tuple[int, str, Record]]:
    def checked(observation: Record) -> Record:
        sample = checked_sample(required(observation, "sample-input", dict))
        return {**observation, "sample-input": sample}

    for number, line in read_lines(str(journal)):
        for observation in convert_lines(str(journal), [(number, line)], "observation", checked):
            yield number, line, observation


def _needs_another_visit(observation: Record, settings: VisitSettings, retry_failed: bool) -> bool:
    resource, http, browser = outcomes = [
        observation.get(f"{part}-outcome") for part in ("resource", "http", "browser")
    ]
    if resource == Outcome.RESOLVER_ERROR:
        return True
    if settings.allow_private and Outcome.PRIVATE_ADDRESS in (http, browser):
        return True
    if settings.browser and browser is None and not observation.get("skip"):
        return True
    return retry_failed and any(outcome in PASSING for outcome in outcomes)


def _observe(samples: list[Record], journal: Path, settings: VisitSettings) -> None:
    with (
        open_observer(settings) as observer,
        writing(str(journal), str(journal), "a") as output,
        messages.progress(len(samples), "DOI") as advance,
    ):
        for observation in observer.observe_all(samples):
            output.write(observation_line(observation))
            output.flush()
            advance(1)
    messages.note(observer.tally())


def _summarise(journal: Path, dois: set[str], folder: Path) -> Record:
    wanted = (
        batches.Batch(str(journal), number, line.encode(errors="surrogateescape"))
        for number, line, observation in _journal_entries(journal)
        if observation["sample-input"]["doi"] in dois
    )
    extractions = str(folder / "extractions.jsonl")
    with open_output(extractions) as output:
        batches.extract_batches(wanted, output, usable_cores())
    aggregate = render(batches.tally_batches(batches.read_batches([extractions]), usable_cores()))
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
