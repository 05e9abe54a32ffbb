"""Objects behind s3:// URLs. Credentials, region and endpoint are boto3's usual settings."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cdxtally.errors import InputError, require
from cdxtally.names import shown
from cdxtally.net import replies
from cdxtally.net.http import USER_AGENT
from cdxtally.net.replies import CHUNK
from cdxtally.net.retries import HttpError, PassingError, Retries


def download(name: str) -> Iterator[bytes]:
    size, tag = _describe(name)
    return _chunks(name, tag, 0, size)


def range_reader(name: str) -> tuple[int, Callable[[int, int], bytes]]:
    """An object's size, and a function from (offset, length) to those bytes."""
    size, tag = _describe(name)
    return size, lambda offset, length: b"".join(_chunks(name, tag, offset, offset + length))


def _describe(name: str) -> tuple[int, str]:
    with _explained(name):
        head = _client(os.getpid()).head_object(**_location(name))
    return head["ContentLength"], head["ETag"]


def _chunks(name: str, tag: str, position: int, end: int) -> Iterator[bytes]:
    """boto3 repeats a request that fails, but does not resume a body that breaks off."""
    retries = Retries()
    while position < end:
        span = f"{position}-{end - 1}"
        with _explained(name):
            reply = _client(os.getpid()).get_object(
                **_location(name), Range=f"bytes={span}", IfMatch=tag
            )
        try:
            if not reply.get("ContentRange", "").startswith(f"bytes {span}/"):
                raise InputError(f"{name}: the store sent the wrong part; download the file first")
            for chunk in _body(name, reply["Body"]):
                position += len(chunk)
                retries.progressed()
                yield chunk
            if position < end:
                raise replies.passing(name, replies.BROKEN_OFF)
        except PassingError as error:
            retries.failed(error)
        finally:
            reply["Body"].close()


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
def _client(process: int) -> Any:
    """One for each process, since a forked worker must not share its parent's connections."""
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(
        user_agent_extra=USER_AGENT,
        retries={"mode": "standard"},
        max_pool_connections=32,
        signature_version=UNSIGNED if os.environ.get("CDXTALLY_S3_ANONYMOUS") else None,
    )
    return require("boto3", "s3").session.Session().client("s3", config=config)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    require("boto3", "s3")
    from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

    try:
        yield
    except NoCredentialsError:
        raise InputError(
            f"{name}: no AWS credentials were found; set AWS_PROFILE, or for a public bucket "
            "CDXTALLY_S3_ANONYMOUS=1"
        ) from None
    except ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        problem = {
            403: "access is denied; check the credentials and the key",
            404: "no such object; check the bucket and the key",
            412: "it changed while it was read; run again",
        }.get(status, f"the store answered {status}; check the AWS settings, or try again later")
        raise HttpError(f"{name}: {problem}", status) from None
    except (BotoCoreError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name}: {cause}; check the URL and the AWS settings") from None
