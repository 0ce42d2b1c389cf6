"""Objects in a local folder, and users' own files that are read in place."""

import asyncio
import errno
import json
import os
import shutil
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache

from agency import _system
from agency._client.workspace import CHUNK_BYTES, damaged
from agency._contracts.references import File
from agency.errors import NotFound, Outdated
from agency_services.workspace.store import Stored

_LINK = ".link"
_MOST_VERIFIED = 10_000


class FolderStore:
    """An object is the file `KEY`, or `KEY.link`, which names a user's file and how it looked."""

    def __init__(self, root: Path) -> None:
        self._root, self._spool = root / "objects", root / "spool"
        self._spool.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.spool: Path | None = self._spool
        self._verified = LRUCache[str, list[int]](_MOST_VERIFIED)

    async def put(self, key: str, source: Path, *, copy: bool = False) -> None:
        """With `copy`, the source may change afterwards."""

        def fill(staged: Path) -> None:
            try:
                if not copy:
                    staged.hardlink_to(source.resolve())
                    return
            except OSError as error:
                if error.errno == errno.ENOENT:
                    raise
            shutil.copyfile(source, staged)

        path = self._root / key
        if await self._is_whole(key):
            os.utime(path)
        else:
            await asyncio.to_thread(self._install, key, fill)
        self._verified[key] = _stamp(path)

    async def _is_whole(self, key: str) -> bool:
        """An object is hashed when this process first reads it, and after any change to it."""
        try:
            stamp = _stamp(path := self._root / key)
        except FileNotFoundError:
            return False
        if self._verified.get(key) != stamp and not await asyncio.to_thread(holds_its_hash, path):
            return False
        self._verified[key] = stamp
        return True

    async def link(self, key: str, source: Path) -> None:
        record = json.dumps({"path": str(source), "stamp": _stamp(source)})
        await asyncio.to_thread(self._install, key + _LINK, lambda path: path.write_text(record))

    def _install(self, name: str, fill: Callable[[Path], object]) -> None:
        staged, target = self._spool / uuid.uuid4().hex, self._root / name
        new_folders = [] if target.parent.exists() else [self._root, self._root.parent]
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            fill(staged)
            os.utime(staged)
            _system.sync(staged)
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)
        for folder in [target.parent, *new_folders]:
            _system.sync(folder)

    async def locate(self, key: str) -> Path:
        if await self._is_whole(key):
            return self._root / key
        try:
            record = json.loads((self._root / (key + _LINK)).read_bytes())
        except FileNotFoundError:
            if (self._root / key).exists():
                raise damaged(f"sha256:{key.partition('/')[2]}") from None
            raise NotFound(key) from None
        path = Path(record["path"])
        with suppress(OSError):
            if _stamp(path) == record["stamp"]:
                return path
            if key.endswith((await asyncio.to_thread(File.from_path, path)).sha256):
                await self.link(key, path)
                return path
        raise Outdated(
            f"{path} has {'changed' if path.exists() else 'gone'} since the run started. "
            "Put the original back, or start a new run on the current file with `agency rerun`."
        )

    async def read(self, key: str) -> AsyncIterator[bytes]:
        with (await self.locate(key)).open("rb") as content:
            while chunk := content.read(CHUNK_BYTES):
                yield chunk

    async def list(self) -> AsyncIterator[Stored]:
        for path in self._root.glob("*/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                yield Stored(f"{path.parent.name}/{path.name}", status.st_size, status.st_mtime)

    async def delete(self, key: str, stored_before: float) -> bool:
        with suppress(FileNotFoundError):
            if (path := self._root / key).stat().st_mtime < stored_before:
                path.unlink()
                return True
        return False


def holds_its_hash(path: Path) -> bool:
    """What lies beside an object has a suffix, and is not named for its own content."""
    return bool(path.suffix) or File.from_path(path).sha256 == path.name


def _stamp(path: Path) -> list[int]:
    """The change time is included because, unlike the modification time, it cannot be set back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
