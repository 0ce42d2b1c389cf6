"""Objects in a bucket: S3 or anything that speaks it, Google Cloud Storage, or Azure."""

import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from obstore import exceptions
from obstore.store import from_url

from agency import payloads
from agency._client.workspace import CHUNK_BYTES
from agency._contracts import limits
from agency.errors import NotFound, Refused, Unavailable
from agency.redaction import without_secrets
from agency_services.workspace.store import Stored

_KEY = re.compile(r"[0-9a-f]{16}/[0-9a-f]{64}(\.[0-9a-f]{32})?")
_PART_BYTES = 5 * limits.MB
_PARTS_AT_ONCE = 4
_PROBE = "agency-write-check"
# Callers repeat what is `Unavailable`, so this layer only rides out a stray error.
_RETRIES = {"max_retries": 3, "retry_timeout": timedelta(seconds=3)}
_NO_BUCKET = re.compile(r"NoSuchBucket|ContainerNotFound")
_WRONG_REGION = re.compile(
    r"PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraint"
    r"|redirect without LOCATION"
)
_WRONG_ADDRESS = re.compile(r"InvalidBucketName|InvalidCertificate|invalid peer certificate")
_DENIED = re.compile(r"\b40[13] (Unauthorized|Forbidden)")


class Misconfigured(Unavailable):
    """It stops a workspace from starting. Later it is an outage, so that runs wait for the fix."""


class BucketStore:
    spool: Path | None = None

    def __init__(self, url: str, silence_seconds: float = 15) -> None:
        """Credentials and endpoint come from the provider's usual environment variables."""
        self._url = without_secrets(url.partition("?")[0])
        endpoints = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        client = {
            "allow_http": any(os.environ.get(name, "").startswith("http:") for name in endpoints),
            # A large download may take any time, as long as it moves.
            "timeout": timedelta(days=1),
            "read_timeout": timedelta(seconds=silence_seconds),
        }
        options: dict[str, Any] = {"client_options": client, "retry_config": _RETRIES}
        try:
            self._bucket = from_url(url, **options)
        except (exceptions.BaseError, ValueError) as error:
            raise Refused(
                f"Cannot use {self._url} as the object store: {_cause(error)}. "
                "Set AGENCY_STORE_URL to s3://BUCKET/PREFIX, gs://…, az://… or a folder."
            ) from None

    @contextmanager
    def _typed_errors(self, key: str | None = None) -> Iterator[None]:
        """`key` is the object that may be missing."""
        try:
            yield
        except (exceptions.BaseError, OSError) as error:
            absent = isinstance(error, FileNotFoundError | exceptions.NotFoundError)
            denied = exceptions.PermissionDeniedError | exceptions.UnauthenticatedError
            if _NO_BUCKET.search(str(error)):
                raise Misconfigured(
                    f"The bucket of {self._url} does not exist. "
                    "Create it, or correct AGENCY_STORE_URL."
                ) from None
            if _WRONG_REGION.search(str(error)):
                raise Misconfigured(
                    f"The bucket of {self._url} is in another region. Set AWS_REGION to its own."
                ) from None
            if wrong := _WRONG_ADDRESS.search(str(error)):
                raise Misconfigured(
                    f"{self._url} cannot be reached as it is written ({wrong[0]}). Check its name "
                    "and AWS_ENDPOINT_URL, and give a private authority in SSL_CERT_FILE."
                ) from None
            if absent and key:
                raise NotFound(key) from None
            if isinstance(error, denied) or _DENIED.search(str(error)):
                raise Misconfigured(
                    f"{self._url} refuses the workspace's credentials. Check them (for S3, "
                    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY), and that they may list, read, "
                    "write and delete there."
                ) from None
            raise Unavailable(
                f"Cannot use the object store {self._url}: {_cause(error)}. Check that it is up."
            ) from None

    async def check(self) -> None:
        """Raises `Refused` unless the bucket exists and the credentials may use it."""
        try:
            with self._typed_errors():
                await self._bucket.list_with_delimiter_async(_PROBE)
                await self._bucket.put_async(_PROBE, b"")
        except Misconfigured as error:
            raise Refused(str(error)) from None

    async def put(self, key: str, source: Path) -> None:
        with self._typed_errors():
            await self._bucket.put_async(
                key, source, chunk_size=_PART_BYTES, max_concurrency=_PARTS_AT_ONCE
            )

    async def read(self, key: str) -> AsyncIterator[bytes]:
        with self._typed_errors(key):
            found = await self._bucket.get_async(key)
            async for chunk in found.stream(min_chunk_size=CHUNK_BYTES):
                yield bytes(chunk)

    async def locate(self, key: str) -> Path | None:
        with self._typed_errors(key):
            await self._bucket.head_async(key)
        return None

    async def list(self) -> AsyncIterator[Stored]:
        """Whatever else is in the bucket is not ours to list, and so is never swept."""
        with self._typed_errors():
            async for page in self._bucket.list(chunk_size=1000):
                for found in page:
                    if _KEY.fullmatch(found["path"]):
                        stored_at = found["last_modified"].timestamp()
                        yield Stored(found["path"], found["size"], stored_at)

    async def delete(self, key: str, stored_before: float) -> bool:
        try:
            with self._typed_errors(key):
                found = await self._bucket.head_async(key)
                # This time is cut to whole seconds.
                if old := found["last_modified"].timestamp() + 1 <= stored_before:
                    await self._bucket.delete_async(key)
                return old
        except NotFound:
            return False


def _cause(error: Exception) -> str:
    """obstore follows its message with a dump of the error's structure."""
    return payloads.excerpt(without_secrets(str(error).partition("\n")[0]), 300)
