"""The one public suffix list: that of the publicsuffixlist package, with private suffixes.

tldextract is given the same file, so both libraries put a host under the same domain.
"""

import os
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tldextract import TLDExtract


def list_path() -> str:
    """Found without importing the package, which a default run does not need."""
    from importlib.util import find_spec

    spec = find_spec("publicsuffixlist")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'publicsuffixlist'")
    return os.path.join(os.path.dirname(spec.origin), "public_suffix_list.dat")


def list_version() -> str:
    from importlib.metadata import version

    return version("publicsuffixlist")


def registrable_domain(host: str) -> str | None:
    """None for a bare suffix, and for a top-level domain that the list does not know."""
    domain: str | None = _matcher().privatesuffix(host)
    return domain


def split_domain(host: str) -> tuple[str, str]:
    """A normalised host's label before its public suffix, and that suffix, by tldextract.

    A bare suffix has no label, and an unknown top-level domain has no suffix.
    """
    labels = host.split(".")
    listed = _listed_labels()
    # Labels that no rule names are all alike to the list, so one answer serves many hosts.
    length = _suffix_length(".".join([label if label in listed else "_" for label in labels]))
    cut = len(labels) - length
    return labels[cut - 1] if cut else "", ".".join(labels[cut:])


@lru_cache(maxsize=4096)
def _suffix_length(host: str) -> int:
    suffix = splitter().extract_str(host).suffix
    return suffix.count(".") + 1 if suffix else 0


@cache
def _listed_labels() -> frozenset[str]:
    rules = (rule if rule.isascii() else _punycode(rule) for rule in splitter().tlds)
    return frozenset(".".join(rules).replace("!", "").split("."))


@cache
def splitter() -> "TLDExtract":
    """Left alone, tldextract downloads a list, caches it, and skips the private suffixes."""
    from pathlib import Path

    from tldextract import TLDExtract

    path = Path(list_path())
    # publicsuffixlist takes the rule `*.a.b` to make `a.b` a suffix too. tldextract must be told.
    wildcard_roots = re.findall(r"\n\*\.(\S+)", path.read_text(encoding="utf-8"))
    extractor = TLDExtract(
        cache_dir=None,
        suffix_list_urls=[path.absolute().as_uri()],
        fallback_to_snapshot=False,
        include_psl_private_domains=True,
        extra_suffixes=wildcard_roots,
    )
    extractor("")  # loads the list now, so that forked workers share it
    return extractor


def is_shared_row(row: str) -> bool:
    """Whether a row of two labels, such as `co.uk`, is a suffix that many owners share."""
    rules = _short_rules_in_punycode() if "xn--" in row else _short_rules()
    if row in rules:
        return True
    return "*" + row[row.find(".") :] in rules and "!" + row not in rules


def shared_row_warning(row: str) -> str:
    return (
        f"{row} is a public suffix, so many sites share that row; "
        "--aggregatehosts publicsuffixlist keeps them apart"
    )


@cache
def _matcher() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_unknown=False)


@cache
def _short_rules() -> frozenset[str]:
    """This takes a fraction of the time that the full matcher needs to load."""
    with open(list_path(), encoding="utf-8") as file:
        rules = re.findall(r"\n([^\s./]++\.[^\s.]++)(?=\s)", file.read())
    return frozenset(rules)


@cache
def _short_rules_in_punycode() -> frozenset[str]:
    """Encoding them takes a sixth of a short run, and few runs meet such a row."""
    return frozenset(map(_punycode, _short_rules()))


def rule_endings() -> set[str]:
    """The last two labels of every rule that has two or more."""
    with open(list_path(), encoding="utf-8") as file:
        rules = re.findall(r"\n!?([^\s./]++(?:\.[^\s.]++)++)", file.read())
    return {_punycode(".".join(rule.split(".")[-2:])) for rule in rules}


def _punycode(rule: str) -> str:
    return ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode()
        for label in rule.split(".")
    )
