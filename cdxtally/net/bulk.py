"""The one loader for Elasticsearch and OpenSearch.

    stored = load(url, "hosts", {"properties": {...}}, ((row.id, row.fields) for row in rows))

Ids are fixed, so loading again overwrites and never doubles. Credentials come from the URL,
from netrc, or from CDXTALLY_BULK_USER and _PASSWORD, _API_KEY or _TOKEN.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cdxtally.errors import CdxtallyError
from cdxtally.messages import excerpt
from cdxtally.names import shown
from cdxtally.net.retries import HttpError, PassingError, Retries

if TYPE_CHECKING:
    from cdxtally.net.http import Client

Document = tuple[str, Mapping[str, Any]]  # its id and its fields

BATCH_BYTES = 5 << 20  # small hosted clusters refuse requests above 10 MB
BATCH_DOCUMENTS = 5000
_ID_BYTES = 512


def encode(index: str, document: Document) -> bytes:
    """A document's two lines of a bulk request. An id that is too long becomes its hash."""
    key, fields = document
    if len(raw := key.encode(errors="backslashreplace")) > _ID_BYTES:
        key = hashlib.sha256(raw).hexdigest()
    action = {"index": {"_index": index, "_id": key}}
    return f"{json.dumps(action)}\n{json.dumps(fields)}\n".encode()


def load(url: str, index: str, mapping: Mapping[str, Any], documents: Iterable[Document]) -> int:
    """Create the index unless it exists, store every document or fail, and return their number."""
    from cdxtally.net.http import Client

    stored = 0
    with Client(credentials="CDXTALLY_BULK", timeout=120) as client:
        _create_index(client, url.rstrip("/"), index, mapping)
        for batch in _batches(encode(index, document) for document in documents):
            _store(client, url.rstrip("/"), batch)
            stored += len(batch)
    return stored


def _create_index(client: "Client", url: str, index: str, mapping: Mapping[str, Any]) -> None:
    address = f"{url}/{quote(index, safe='')}"
    response = client.request("PUT", address, [400, 403], json={"mappings": mapping})
    if response.ok or "resource_already_exists_exception" in response.text:
        return
    # An alias, or an account that may write to the index but not create it.
    if client.request("HEAD", address, [400, 403, 404]).ok:
        return
    try:
        reason = _reason(response.json()["error"])
    except (ValueError, LookupError, TypeError):
        reason = f"status {response.status_code}"
    raise CdxtallyError(
        f"{shown(address)}: the index cannot be created ({reason}); "
        "check its name and the credentials"
    )


def _batches(entries: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for entry in entries:
        if batch and (size + len(entry) > BATCH_BYTES or len(batch) == BATCH_DOCUMENTS):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += len(entry)
    if batch:
        yield batch


def _store(client: "Client", url: str, batch: list[bytes]) -> None:
    """Failed items arrive inside a 200. Those that met a 429 are sent again."""
    retries = Retries(client.retries)
    while True:
        busy, reason = [], ""
        for entry, (status, error) in zip(batch, _post(client, url, batch), strict=True):
            if status == 429:
                busy.append(entry)
                reason = _reason(error)
            elif status not in (200, 201):
                key = json.loads(entry.partition(b"\n")[0])["index"]["_id"]
                raise CdxtallyError(
                    f"{shown(url)}: the document {excerpt(key)} was refused ({_reason(error)}); "
                    "fix that or choose a new index, then load again"
                )
        if not busy:
            return
        if len(busy) < len(batch):
            retries.progressed()
        batch = busy
        cause = f"the server has no room for {len(busy)} documents"
        message = f"{shown(url)}: {cause} ({reason}); check its load and its disk, then load again"
        retries.failed(PassingError(message, 429, cause))


def _post(client: "Client", url: str, batch: list[bytes]) -> list[tuple[int, Any]]:
    """Each document's status and error."""
    headers = {"Content-Type": "application/x-ndjson"}
    response = client.request("POST", f"{url}/_bulk", [413], data=b"".join(batch), headers=headers)
    if response.status_code == 413:
        if not (half := len(batch) // 2):
            raise HttpError(
                f"{shown(url)}: one document is too large for the server; "
                "raise its http.max_content_length",
                413,
            )
        return _post(client, url, batch[:half]) + _post(client, url, batch[half:])
    try:
        items = [item["index"] for item in response.json()["items"]]
        if len(items) == len(batch):
            return [(item["status"], item.get("error")) for item in items]
    except (ValueError, LookupError, TypeError):
        pass
    raise CdxtallyError(
        f"{shown(url)}: the reply does not account for every document; "
        "check that this is Elasticsearch or OpenSearch"
    )


def _reason(error: Any) -> str:
    if isinstance(error, dict):
        error = f"{error.get('type')}: {error.get('reason')}"
    return excerpt(str(error), 240)
