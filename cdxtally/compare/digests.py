"""Payload digests: which algorithm made one, and one spelling for each.

Stored sketches hold hashes of these spellings: a change here needs a new version of that format.
"""

import base64
import re
from collections.abc import Collection, Mapping, Sequence

from cdxtally import messages
from cdxtally.captures.capture import MISSING
from cdxtally.errors import CdxtallyError

NO_DIGEST, UNKNOWN = "none", "unknown"
# In bytes. Without a label, a digest is put down to the first algorithm of its size.
_SIZES = {
    "sha1": 20,
    "md5": 16,
    "sha256": 32,
    "sha512": 64,
    "sha224": 28,
    "sha384": 48,
    "sha3256": 32,
    "sha3512": 64,
    "blake2b": 64,
    "blake2s": 32,
    "blake3": 32,
}
ALGORITHMS = (*_SIZES, UNKNOWN, NO_DIGEST)

_USUAL = re.compile(r"(?:sha1:)?([A-Z2-7]{32})")
_LABELLED = re.compile(r"(?:urn:)?([a-z][a-z0-9_-]*):(.*)", re.IGNORECASE | re.DOTALL)
_HEX = re.compile(r"[0-9a-fA-F]+")
_BASE32 = re.compile(r"[A-Za-z2-7]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+")


def canonical_digest(digest: str) -> tuple[str, str]:
    """One of ALGORITHMS, and the digest in ASCII: SHA-1 in base32, and the others in hex."""
    if usual := _USUAL.fullmatch(digest):
        return "sha1", usual[1]
    labelled = _LABELLED.fullmatch(digest)
    text = (labelled[2] if labelled else digest).strip().rstrip("=")
    if text in MISSING:
        return NO_DIGEST, "-"
    candidates: Collection[str] = _SIZES
    if labelled:
        candidates = {labelled[1].lower().replace("-", "").replace("_", "")} & _SIZES.keys()
    # Hex goes first, since 32 letters that are also base32 are almost surely an MD5.
    for decode in (_from_hex, _from_base32, _from_base64):
        value = decode(text)
        for algorithm in candidates:
            if len(value) == _SIZES[algorithm] and (labelled or _is_common(algorithm)):
                spelling = base64.b32encode(value).decode() if algorithm == "sha1" else value.hex()
                return algorithm, spelling
    return UNKNOWN, ascii(digest)[1:-1].replace(" ", "%20")


def _is_common(algorithm: str) -> bool:
    return algorithm in ("sha1", "md5", "sha256", "sha512")


def _from_hex(text: str) -> bytes:
    return bytes.fromhex(text) if len(text) % 2 == 0 and _HEX.fullmatch(text) else b""


def _from_base32(text: str) -> bytes:
    if len(text) > 128 or not _BASE32.fullmatch(text) or len(text) % 8 in (1, 3, 6):
        return b""
    return base64.b32decode(text + "=" * (-len(text) % 8), casefold=True)


def _from_base64(text: str) -> bytes:
    if not _BASE64.fullmatch(text) or len(text) % 4 == 1:
        return b""
    return base64.urlsafe_b64decode(text + "==")


def comparable_algorithms(
    used: Mapping[str | None, Sequence[set[str]]], labels: Sequence[str]
) -> dict[str | None, set[str]]:
    """For each period, the algorithms that every archive with captures in it has used.

    `used` gives each archive's algorithms by period. What must be left out draws a warning, and
    if that leaves nothing to compare, it is an error.
    """
    shared: dict[str | None, set[str]] = {}
    problems: dict[tuple[str, str], list[str]] = {}
    has_compared = False
    for period in sorted(used, key=str):
        held = {label: kinds for label, kinds in zip(labels, used[period], strict=True) if kinds}
        common = set.intersection(*held.values()) - {NO_DIGEST}
        if common:
            shared[period] = common
            has_compared = has_compared or len(held) > 1 or len(labels) == 1
        if len(common) != 1 or any(kinds != common for kinds in held.values()):
            uses = "; ".join(f"{label}: {', '.join(sorted(held[label]))}" for label in held)
            problems.setdefault((uses, ", ".join(sorted(common))), []).append(period or "all years")
    for (uses, counted), periods in problems.items():
        text = (
            f"digests of different algorithms are not comparable ({uses}) in {', '.join(periods)}"
        )
        if not (counted or has_compared):
            raise CdxtallyError(f"{text}; use --by url, or leave out the archive that differs")
        effect = f"only {counted} is counted" if counted else "that is left out"
        messages.warn(f"{text}; {effect}" + (", each on its own" if "," in counted else ""))
    return shared
