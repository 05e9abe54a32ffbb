"""A store's table of contents. Replacing this one file is what changes a store."""

import json
import os
import re
from dataclasses import asdict, dataclass, field

from cdxtally.errors import CdxtallyError
from cdxtally.io.outputs import open_text_output

FORMAT, VERSION = "cdx-lookup store", 2
CATALOG, RULES, LOCK = "catalog.json", "suffixes.dat", "lock"
SEGMENT_NAME = re.compile(r"[0-9a-f]{16}\.sqlite")
KEYS_NAME = re.compile(r"[0-9a-f]{16}\.keys(\.tmp)?")


@dataclass
class Crawl:
    warc_prefix: str | None = None
    segments: dict[str, int] = field(default_factory=dict)  # file: captures, oldest first
    loaded: list[str] = field(default_factory=list)  # the SHA-256 of each index file's content
    # Since version 2: whether any row has notes, and the file that each id in a note stands for.
    noted: bool = False
    sources: dict[str, str] = field(default_factory=dict)

    @property
    def captures(self) -> int:
        return sum(self.segments.values())

    def source_of(self, note: str) -> str | None:
        """A WARC file, a package, or `outer.wacz!inner.wacz`."""
        key, mark, inner = note.partition("!")
        return self.sources[key] + mark + inner if key in self.sources else None


Catalog = dict[str, Crawl]


def exists(store: str) -> bool:
    return os.path.exists(os.path.join(store, CATALOG))


def read_catalog(store: str) -> Catalog:
    if not exists(store):
        raise CdxtallyError(f"{store}: no store is here; make one with cdx-lookup build")
    path = os.path.join(store, CATALOG)
    try:
        with open(path, encoding="utf-8-sig") as file:
            content = json.load(file)
        if content["format"] != FORMAT:
            raise ValueError(content["format"])
        if content["version"] > VERSION:
            raise CdxtallyError(
                f"{store}: the store has version {content['version']}, and this cdxtally reads "
                f"version {VERSION}; upgrade cdxtally"
            )
        return {name: _checked(Crawl(**crawl)) for name, crawl in content["crawls"].items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CdxtallyError(
            f"{path}: the file is damaged, or is not a store's catalog; "
            "restore it, or build the store again in a new folder"
        ) from error


def _checked(crawl: Crawl) -> Crawl:
    sound = (
        isinstance(crawl.warc_prefix, str | None)
        and isinstance(crawl.loaded, list)
        and all(isinstance(source, str) for source in crawl.sources.values())
        and all(map(SEGMENT_NAME.fullmatch, crawl.segments))
        and crawl.captures >= 0
    )
    if not sound:
        raise ValueError(crawl)
    return crawl


def write_catalog(store: str, catalog: Catalog) -> None:
    """A store with no notes stays at version 1, so that release 1.0 can still open it."""
    crawls = {name: asdict(catalog[name]) for name in sorted(catalog)}
    version = VERSION if any(crawl.noted for crawl in catalog.values()) else 1
    if version == 1:
        for crawl in crawls.values():
            del crawl["noted"], crawl["sources"]
    with open_text_output(os.path.join(store, CATALOG)) as file:
        json.dump({"format": FORMAT, "version": version, "crawls": crawls}, file, indent=2)
        file.write("\n")


def read_rules(store: str) -> str:
    """The suffix rules that the store's rows were filed by."""
    with open(os.path.join(store, RULES), encoding="ascii", errors="replace") as file:
        return file.read()
