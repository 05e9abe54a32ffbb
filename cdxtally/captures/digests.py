"""Payload digests: which algorithm made one, and one spelling for each.

Stored sketches hold hashes of these spellings: a change here needs a new version of that format.
"""

import base64
import re
from collections.abc import Collection

from cdxtally.captures.capture import MISSING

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
    return base64.b64decode(text.replace("-", "+").replace("_", "/") + "==")
