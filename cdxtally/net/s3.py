"""Objects behind s3:// URLs. Credentials, region and endpoint are boto3's usual settings."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

from cdxtally.errors import InputError, require
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import PASSING_STATUSES, USER_AGENT, Client
from cdxtally.net.replies import CHUNK
from cdxtally.net.retries import HttpError, PassingError, Retries, whole_number_from


def download(name: str, client: Client) -> Iterator[bytes]:
    """`client` gives the pace, the timeout and the number of tries. boto3 makes the requests."""
    size, tag = _describe(name, client)
    return _chunks(name, client, tag, 0, size)


def range_reader(name: str, client: Client) -> tuple[int, Callable[[int, int], bytes]]:
    """An object's size, and a function from (offset, length) to those bytes."""
    size, tag = _describe(name, client)

    def read(offset: int, length: int) -> bytes:
        return b"".join(_chunks(name, client, tag, offset, offset + length))

    return size, read


def _describe(name: str, client: Client) -> tuple[int, str]:
    head = client.persist(lambda: _request(name, client, "head_object"))
    return head["ContentLength"], head["ETag"]


def _request(name: str, client: Client, operation: str, **options: str) -> Any:
    client.rate.wait()
    with _explained(name):
        store = _store(os.getpid(), client.timeout)
        reply = getattr(store, operation)(**_location(name), **options)
    client.answered = True
    return reply


def _chunks(name: str, client: Client, tag: str, position: int, end: int) -> Iterator[bytes]:
    """A body that breaks off is resumed."""
    retries = Retries(client.retries)
    while position < end:
        span = f"{position}-{end - 1}"
        try:
            reply = _request(name, client, "get_object", Range=f"bytes={span}", IfMatch=tag)
            with closing(reply["Body"]) as body:
                if not reply.get("ContentRange", "").startswith(f"bytes {span}/"):
                    raise InputError(
                        f"{name}: the store sent the wrong part; download the file first"
                    )
                for chunk in _body(name, body):
                    position += len(chunk)
                    retries.progressed()
                    yield chunk
            if position < end:
                raise replies.passing(name, replies.BROKEN_OFF)
        except PassingError as error:
            client.back_off(retries, error)


def _body(name: str, body: Any) -> Iterator[bytes]:
    from botocore.exceptions import BotoCoreError

    try:
        yield from body.iter_chunks(CHUNK)
    except (BotoCoreError, *replies.FAILURES) as error:
        raise replies.failure(name, error) from None


def _location(name: str) -> dict[str, str]:
    bucket, _, key = name[len("s3://") :].partition("/")
    if not bucket or not key or "@" in bucket:
        raise InputError(f"{shown(name)}: this names no object; write s3://BUCKET/KEY")
    return {"Bucket": bucket, "Key": key}


@cache
def _store(process: int, timeout: float) -> Any:
    """One for each process, since a forked worker must not share its parent's connections."""
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(
        user_agent_extra=USER_AGENT,
        # We do the trying again, unless boto3 is told to do some of its own.
        retries={
            "mode": "standard",
            "total_max_attempts": whole_number_from("AWS_MAX_ATTEMPTS", 1),
        },
        connect_timeout=timeout,
        read_timeout=timeout,
        max_pool_connections=32,
        signature_version=UNSIGNED if os.environ.get("CDXTALLY_S3_ANONYMOUS") else None,
    )
    return require("boto3", "s3").session.Session().client("s3", config=config)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    require("boto3", "s3")
    from botocore import exceptions

    try:
        yield
    except exceptions.NoCredentialsError:
        raise InputError(
            f"{name}: no AWS credentials were found; set AWS_PROFILE, or for a public bucket "
            "CDXTALLY_S3_ANONYMOUS=1"
        ) from None
    except exceptions.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if status in PASSING_STATUSES or error.response["Error"].get("Code") == "RequestTimeout":
            cause = f"the store answered {status}"
            raise PassingError(f"{name}: {cause}; try again later", status, cause) from None
        problem = {
            403: "access is denied; check the credentials and the key",
            404: "no such object; check the bucket and the key",
            412: "it changed while it was read; run again",
        }.get(status, f"the store answered {status}; check the AWS settings")
        raise HttpError(f"{name}: {problem}", status) from None
    except exceptions.SSLError:
        raise InputError(f"{name}: {replies.BAD_TLS}; check AWS_CA_BUNDLE") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        raise replies.failure(name, error) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name}: {cause}; check the URL and the AWS settings") from None
