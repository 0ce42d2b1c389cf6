"""A client of the workspace service."""

import asyncio
import hashlib
import io
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from agency import payloads
from agency._contracts import limits
from agency._contracts.references import File
from agency._rpc.connection import Connection
from agency.errors import Outdated, Refused
from agency.v1.values_pb2 import Reference, Value
from agency.v1.workspace_pb2 import (
    GetObjectRequest,
    LocateObjectRequest,
    PutLocalFileRequest,
    PutObjectRequest,
)

CHUNK_BYTES = limits.MB
_PATIENCE = 10


class Workspace:
    """One submitter's objects. `scratch` gives the folder that downloads go to."""

    def __init__(
        self,
        connection: Connection,
        submitter: str = "",
        *,
        scratch: Callable[[], Path] | None = None,
    ) -> None:
        self._mesh, self._submitter, self._scratch = connection, submitter, scratch
        self.in_place = False
        """Whether `fetch` may give an embedded mesh's own file, or the user's, and not a copy."""
        self._read_in_place: set[str] = set()

    async def store(self, *files: File, in_place: bool = False) -> None:
        """Make new files durable. With `in_place`, an embedded mesh reads them where they are."""
        # An attempt's own inputs are stored already. A client's file may be from another mesh.
        new = {
            file.object: file
            for file in files
            if not file._stored
            or (self._scratch is None and (file._path or file._data is not None))
        }
        for file in new.values():
            if file.size > limits.UPLOAD_BYTES:
                raise Refused(f"{file.name} is past the limit of 20 GB for one file. Split it.")
        await asyncio.gather(*(self._store(file, in_place) for file in new.values()))
        for file in files:
            file._stored = True

    async def _store(self, file: File, in_place: bool) -> None:
        mesh, reference = self._mesh, file.reference()
        if file._data is None and mesh.hosted:
            with suppress(OSError):  # the service says what is wrong
                if await asyncio.to_thread(file._changed):
                    raise Refused(
                        f"{file.name} changed after it was made a File. "
                        "Finish writing it first, and give each file a path of its own."
                    )
            local = PutLocalFileRequest(
                reference=reference,
                path=str(file.path),
                in_place=in_place,
                disposable=self._scratch is not None and file.path.is_relative_to(self._scratch()),
                submitter=self._submitter,
            )
            await mesh.call(mesh.workspace.PutLocalFile, local)
            return

        async def pieces() -> AsyncIterator[PutObjectRequest]:
            with file.path.open("rb") if file._data is None else io.BytesIO(file._data) as content:
                first = content.read(CHUNK_BYTES)
                yield PutObjectRequest(reference=reference, submitter=self._submitter, chunk=first)
                while chunk := content.read(CHUNK_BYTES):
                    yield PutObjectRequest(chunk=chunk)

        await mesh.persist(
            lambda: mesh.workspace.PutObject(pieces(), metadata=mesh.metadata()), _PATIENCE
        )

    async def store_json(self, data: bytes, name: str) -> Reference:
        file = File.from_bytes(f"{name}.json", data, summary=summarize(data))
        await self.store(file)
        return file.reference()

    async def fetch(self, *files: File) -> None:
        """Put files on this disk, so that their `path` works."""
        absent = [file for file in files if file._path is None]
        objects = list({file.object: file for file in absent}.values())
        found = await asyncio.gather(*map(self._fetch, objects))
        paths = {file.object: path for file, path in zip(objects, found, strict=True)}
        for file in absent:
            file._path = paths[file.object]

    async def _fetch(self, file: File) -> Path:
        original = await self.locate(file.object) if self._mesh.hosted and file._stored else None
        if original and self.in_place:
            self._read_in_place.add(file.object)
            return original
        assert self._scratch, "only a workspace with a scratch folder fetches"
        path = self._scratch() / file.sha256
        if original:
            await asyncio.to_thread(shutil.copyfile, original, path)
            await self.locate(file.object)
        elif file._data is None:
            await self.save(file.object, path)
        else:
            path.write_bytes(file._data)
        return path

    async def check_unchanged(self) -> None:
        """Raises if a file that was read in place no longer holds what it is named for."""
        for object in self._read_in_place:
            await self.locate(object)

    async def locate(self, object: str) -> Path | None:
        """Raises unless the object is there and unchanged. An embedded mesh gives its path."""
        mesh, request = self._mesh, LocateObjectRequest(object=object, submitter=self._submitter)
        found = await mesh.call(mesh.workspace.LocateObject, request, patience=_PATIENCE)
        return Path(found.path) if found.path else None

    async def read(self, object: str) -> bytes:
        content = io.BytesIO()
        await self._download(object, content)
        return content.getvalue()

    async def save(self, object: str, path: Path) -> None:
        with path.open("wb") as content:
            await self._download(object, content)

    async def _download(self, object: str, content: IO[bytes]) -> None:
        mesh, request = self._mesh, GetObjectRequest(object=object, submitter=self._submitter)

        async def download() -> None:
            content.seek(0)
            digest = hashlib.sha256()
            async for piece in mesh.workspace.GetObject(request, metadata=mesh.metadata()):
                digest.update(chunk := piece.chunk)
                content.write(chunk)
            if object != f"sha256:{digest.hexdigest()}":
                raise damaged(object)

        await mesh.persist(download, _PATIENCE)

    async def resolve(self, value: Value, documents: dict[str, Any] | None = None) -> bytes:
        """A value's whole JSON. `documents` keeps parsed documents between calls."""
        documents = {} if documents is None else documents
        match value.WhichOneof("form"):
            case "list":
                items = [await self.resolve(item, documents) for item in value.list.items]
                return payloads.join_array(items)
            case "stored" if not value.stored.path:
                return await self.read(value.stored.document.object)
            case "stored":
                object = value.stored.document.object
                if object not in documents:
                    documents[object] = asyncio.ensure_future(self._parse(object))
                try:
                    document = await asyncio.shield(documents[object])
                except Exception:
                    documents.pop(object, None)
                    raise
                return payloads.dumps(payloads.select(document, value.stored.path))
        return value.json or b"null"

    async def _parse(self, object: str) -> Any:
        return payloads.loads(await self.read(object))


def damaged(object: str) -> Outdated:
    return Outdated(
        f"The stored object {object} is damaged. Storing it again mends it, as a new run with "
        "--no-cache does. `agency doctor` looks for more damage."
    )


def summarize(data: bytes) -> str:
    start = data[:200].decode(errors="ignore")
    return start if len(data) <= 200 else f"{len(data):,} bytes of JSON: {start}…"
