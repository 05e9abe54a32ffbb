"""Records in S3, one object each, at `visitor/<stage>/<id>`."""

from collections.abc import Iterator
from contextlib import contextmanager

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from cdxtally.apps.visitor.records import BadRecord
from cdxtally.apps.visitor.scale.config import Services, variable
from cdxtally.errors import CdxtallyError, UsageError
from cdxtally.net.http import USER_AGENT
from cdxtally.net.retries import PassingError, Retries, persist

WIDTH = 32  # requests at once


def path_of(stage: str, record_id: str) -> str:
    return f"visitor/{stage}/{record_id}"


class ObjectStore:
    """Threads share it."""

    def __init__(self, services: Services) -> None:
        if not services.bucket:
            raise UsageError("set VISITOR_S3_BUCKET_NAME, or give --bucket")
        self._bucket = services.bucket
        config = Config(
            user_agent_extra=USER_AGENT, retries={"mode": "standard"}, max_pool_connections=WIDTH
        )
        with self._explained(""):
            self._client = boto3.session.Session().client(
                "s3",
                config=config,
                endpoint_url=services.s3_endpoint,
                region_name=variable("VISITOR_S3_REGION_NAME"),
                aws_access_key_id=variable("VISITOR_S3_KEY"),
                aws_secret_access_key=variable("VISITOR_S3_SECRET"),
            )
            # With a wrong bucket, every message would look like one whose object is missing.
            self._client.list_objects_v2(Bucket=self._bucket, Prefix="visitor/", MaxKeys=1)

    def place(self, path: str) -> str:
        return f"s3://{self._bucket}/{path}"

    def read(self, path: str) -> bytes:
        with self._explained(path):
            try:
                reply = self._client.get_object(Bucket=self._bucket, Key=path)
            except self._client.exceptions.NoSuchKey:
                raise BadRecord("there is no such object; check the bucket") from None
            data: bytes = reply["Body"].read()
            return data

    def has(self, path: str) -> bool:
        with self._explained(path):
            try:
                self._client.head_object(Bucket=self._bucket, Key=path)
            except ClientError as error:
                if _status(error) == 404:
                    return False
                raise
            return True

    def create(self, path: str, data: bytes) -> None:
        """The first writer wins, so a record never changes under the stage that reads it."""
        persist(lambda: self._put(path, data), Retries().failed)

    def _put(self, path: str, data: bytes) -> None:
        with self._explained(path):
            try:
                self._client.put_object(
                    Bucket=self._bucket,
                    Key=path,
                    Body=data,
                    ContentType="application/json",
                    IfNoneMatch="*",
                )
            except ClientError as error:
                if _status(error) == 409:  # another write is under way, and may yet fail
                    cause = "another write of the object is in the way"
                    message = f"{self.place(path)}: {cause}; run again"
                    raise PassingError(message, 409, cause) from None
                if _status(error) != 412 or not self.has(path):
                    raise

    def paths(self, stage: str) -> Iterator[str]:
        """A stage's objects, oldest id first."""
        start = path_of(stage, "")
        with self._explained(start):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=start):
                keys = (entry["Key"] for entry in page.get("Contents", []))
                yield from (key for key in keys if key != start)  # consoles store folders too

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code") or _status(error)
            fix = {
                403: "check VISITOR_S3_KEY and VISITOR_S3_SECRET",
                404: "create the bucket, or check VISITOR_S3_BUCKET_NAME",
            }.get(_status(error), "check the VISITOR_S3 settings, or try again later")
            raise CdxtallyError(f"{self.place(path)}: the store answered {code}; {fix}") from None
        except (BotoCoreError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise CdxtallyError(
                f"{self.place(path)}: {cause}; check the VISITOR_S3 settings"
            ) from None


def _status(error: ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))
