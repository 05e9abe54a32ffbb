"""The folder of --out-dir: the report, the search page, and a subfolder with the search's data."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files

from cdxtally.errors import UsageError
from cdxtally.execution.sorting import Sorter
from cdxtally.io import guard
from cdxtally.io.outputs import open_text_output, writing
from cdxtally.report import limits
from cdxtally.report.display import page
from cdxtally.report.display.panels import PageDocument
from cdxtally.report.document import COMMON_TERMS
from cdxtally.report.findings import Findings
from cdxtally.report.loading import under
from cdxtally.report.search.records import keyed, records
from cdxtally.report.search.tree import Tree, write_tree
from cdxtally.report.sections import media
from cdxtally.report.sizes import KINDS
from cdxtally.summary.host_rules import FULL

_REPORT, _SEARCH, _SCRIPT = "index.html", "search.html", "search.js"
_OUR_MARK = b'<meta name="generator" content="cdxtally '
_DATA = re.compile(r"domains-[0-9a-f]{12}|\.domains-[0-9a-f]{12}\.tmp")


@contextmanager
def drafting_site(folder: str) -> Iterator[str]:
    """A place for the search's data. What `folder` holds stays as it is if the block fails."""
    if folder in ("", "-") or (os.path.exists(folder) and not os.path.isdir(folder)):
        raise UsageError(
            f"'{folder}' is not a folder; give --out-dir a folder, or use -o for a file"
        )
    for name in (_REPORT, _SEARCH):
        guard.plan_output(path := os.path.join(folder, name))
        with suppress(FileNotFoundError), open(path, "rb") as file:
            if _OUR_MARK not in file.read(1024):
                raise UsageError(f"{path} is not an earlier report; choose another --out-dir")
    is_new = not os.path.exists(folder)
    draft = os.path.join(folder, f".domains-{os.urandom(6).hex()}.tmp")
    os.makedirs(draft)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new and not os.listdir(folder):
            os.rmdir(folder)


def write_site(draft: str, report: PageDocument, findings: Findings, sorter: Sorter) -> None:
    """The data is named by its content, so no browser's cache can mix two reports."""
    folder = os.path.dirname(draft)
    script = files(__package__).joinpath("templates", _SCRIPT).read_bytes()
    with writing(path := os.path.join(draft, _SCRIPT), path, "x") as file:
        file.write(script)
    for archive in findings.uncut:
        for batch in under(archive.sorter.columns(), findings.scope.tlds):
            sorter.add(keyed(batch))
    rules = [archive.survey.rule or FULL for archive in findings.uncut]
    tree = write_tree(draft, records(sorter.columns(), rules))
    data = f"domains-{hashlib.sha256(tree.digest.encode() + script).hexdigest()[:12]}"
    shutil.rmtree(os.path.join(folder, data), ignore_errors=True)
    os.rename(draft, os.path.join(folder, data))

    report = report._replace(search=_SEARCH)
    search = report._replace(
        title="Search the domains",
        subtitle=f"{report.title}. {report.subtitle}",
        sections=(),
        limits=list(limits.of_rows(findings)),
        terms=COMMON_TERMS,
    )
    template = page.templates(__package__).get_template(_SEARCH)
    pages = {
        _SEARCH: template.render(page=search, data=data, settings=_settings(findings, tree)),
        _REPORT: page.render(report),
    }
    for name, text in pages.items():
        with open_text_output(os.path.join(folder, name)) as out:
            out.write(text)
    for name in os.listdir(folder):
        if name != data and _DATA.fullmatch(name):
            shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def _settings(findings: Findings, tree: Tree) -> dict[str, object]:
    """All that search.js needs to know beforehand."""
    titles = media.names(any(profile.has_revisits for profile in findings.profiles))
    archives = [
        {
            "label": profile.label,
            "isPartial": profile.is_partial,
            "hasHiddenUnsized": profile.hidden_unsized,
        }
        for profile in findings.profiles
    ]
    dates = {"from": findings.scope.start, "up to": findings.scope.end}
    tlds = [tld.name for tld in findings.profiles[0].top_tlds if tld.name.isalnum()]
    return {
        "root": tree.root,
        "levels": tree.levels,
        "kinds": [titles.get(kind, "All types") for kind in KINDS],
        "archives": archives,
        "endings": findings.scope.tlds,
        "tlds": tlds[:3],
        "dates": "".join(f" {word} {date[:4]}" for word, date in dates.items() if date),
    }
