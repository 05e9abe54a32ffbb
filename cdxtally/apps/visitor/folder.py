"""Every stage on a local folder. Only visits are costly, so only they are resumed."""

import fcntl
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from cdxtally import messages
from cdxtally.apps.visitor.aggregate import render
from cdxtally.apps.visitor.artifact import content_heuristics, domain_list
from cdxtally.apps.visitor.batches import extract_and_tally
from cdxtally.apps.visitor.journal import Journal
from cdxtally.apps.visitor.observer import NEEDLESS, http_suffices, open_observer
from cdxtally.apps.visitor.outcomes import BY_ROBOTS, PASSING, Outcome, is_provisional, outcomes_of
from cdxtally.apps.visitor.records import JsonRecord, at_place, encode
from cdxtally.apps.visitor.settings import AGGREGATE_FILE, VisitSettings
from cdxtally.apps.visitor.tallying import PathCounts
from cdxtally.errors import CdxtallyError
from cdxtally.execution.budget import usable_cores
from cdxtally.io import guard
from cdxtally.io.outputs import open_output


def run_folder(
    samples: Iterable[JsonRecord], folder: Path, settings: VisitSettings, retry_failed: bool = False
) -> JsonRecord:
    """Visit the DOIs that the folder has not seen, write all the results, and give the artifact."""
    wanted = {sample["doi"]: sample for sample in samples}
    listed = str(folder / "samples.jsonl")
    with _locked(folder), tempfile.TemporaryFile(dir=folder) as extractions:
        guard.allow_rewriting(listed)
        journal = Journal(str(folder / "observations.jsonl"))
        while True:
            waiting = dict(wanted)
            earlier = _still_valid(journal, wanted, waiting, settings, retry_failed)
            tally = extract_and_tally(earlier, extractions, usable_cores())
            if not journal.compact():  # only a killed run leaves a DOI in it twice
                break
            extractions.truncate(extractions.seek(0))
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


def _still_valid(
    journal: Journal,
    wanted: dict[str, JsonRecord],
    waiting: dict[str, JsonRecord],
    settings: VisitSettings,
    retry_failed: bool,
) -> Iterator[tuple[str, JsonRecord]]:
    """The earlier observations that need no other visit, with their places.

    Their DOIs leave `waiting`, and their entries in `wanted` become the earlier samples.
    """
    for place, observation in journal.read():
        doi = observation["sample-input"]["doi"]
        with at_place(place):
            if doi not in waiting or _needs_another_visit(observation, settings, retry_failed):
                continue
        del waiting[doi]
        wanted[doi] = observation["sample-input"]
        yield place, observation


def _needs_another_visit(
    observation: JsonRecord, settings: VisitSettings, retry_failed: bool
) -> bool:
    lifted: list[Outcome] = []  # what need not stop a visit now
    if not settings.robots:
        lifted += BY_ROBOTS
    if settings.allow_private:
        lifted.append(Outcome.PRIVATE_ADDRESS)
    if retry_failed:
        lifted += PASSING
    if is_provisional(observation) or any(one in lifted for one in outcomes_of(observation)):
        return True
    skip = observation.get("skip")
    if not settings.browser or observation.get("browser-outcome") or skip not in (None, NEEDLESS):
        return False
    return not (settings.browser_fallback and (skip == NEEDLESS or http_suffices(observation)))


def _observe(
    samples: list[JsonRecord], journal: Journal, settings: VisitSettings
) -> Generator[tuple[str, JsonRecord], None, None]:
    with (
        journal.appending() as append,
        open_observer(settings) as observer,
        messages.progress(len(samples), "DOI") as advance,
    ):
        for observation in observer.observe_all(samples):
            append(observation)
            advance(1)
            yield journal.path, observation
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
