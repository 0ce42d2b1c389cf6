"""Where objects are kept."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple, Protocol


class Stored(NamedTuple):
    key: str
    size: int
    stored_at: float


class ObjectStore(Protocol):
    """Keys are `SCOPE/SHA256`. A missing one raises `NotFound`, and an outage `Unavailable`."""

    spool: Path | None
    """Where uploads are gathered before `put`; None for the system's temporary folder."""

    async def put(self, key: str, source: Path) -> None:
        """Durably store a file that nobody will change. Storing again renews `stored_at`."""

    def read(self, key: str) -> AsyncIterator[bytes]:
        """The content, in pieces of about `CHUNK_BYTES`."""

    async def locate(self, key: str) -> Path | None:
        """Check that the object is there, and give its path if it is on this disk."""

    def list(self) -> AsyncIterator[Stored]: ...

    async def delete(self, key: str, stored_before: float) -> bool:
        """Remove a listed object, unless it has been stored again since that time."""
