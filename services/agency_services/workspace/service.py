"""`WorkspaceService`."""

import hashlib
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

from agency import _system
from agency._contracts import limits
from agency.errors import NotAllowed, NotFound, Refused
from agency.v1 import workspace_pb2 as api
from agency.v1.values_pb2 import Reference
from agency_services.shared.authentication import Caller
from agency_services.workspace.folder import FolderStore
from agency_services.workspace.object_access import Reach, is_mark
from agency_services.workspace.store import ObjectStore

_OBJECT = re.compile(r"sha256:([0-9a-f]{64})")


def _key(submitter: str, object: str) -> str:
    """Each submitter has a scope of their own, so knowing a hash reveals nobody else's object."""
    if not (found := _OBJECT.fullmatch(object)):
        raise Refused("That is no object id. Give `sha256:` and 64 hex digits.")
    return f"{hashlib.sha256(submitter.encode()).hexdigest()[:16]}/{found[1]}"


@contextmanager
def _naming(object: str) -> Iterator[None]:
    try:
        yield
    except NotFound:
        raise NotFound(
            f"The workspace has no object {object}: it expired or was never stored. "
            "Store it again, or start a new run."
        ) from None


class WorkspaceService:
    """Without a `reach`, as in a mesh that no other process joins, attempts are not held to one."""

    def __init__(self, store: ObjectStore, reach: Reach | None = None) -> None:
        self._store, self._reach = store, reach

    async def _readable(self, caller: Caller, submitter: str, object: str) -> str:
        key = _key(caller.reading_for(submitter), object)
        if self._reach and caller.attempt_id:
            await self._reach.check(caller, object, key)
        return key

    async def _stored(self, caller: Caller, key: str) -> None:
        if self._reach and caller.attempt_id:
            await self._reach.stored(caller, key)

    async def PutObject(
        self, requests: AsyncIterator[api.PutObjectRequest], caller: Caller
    ) -> api.PutObjectResponse:
        reference, submitter, digest = Reference(), None, hashlib.sha256()
        with _system.temporary_path(self._store.spool) as path, path.open("wb") as content:
            async for request in requests:
                if submitter is None:
                    reference, submitter = request.reference, caller.acting_for(request.submitter)
                digest.update(chunk := request.chunk)
                content.write(chunk)
                if max(content.tell(), reference.size) > limits.UPLOAD_BYTES:
                    raise Refused("The file is past the limit of 20 GB for one upload. Split it.")
            object = f"sha256:{digest.hexdigest()}"
            if reference.object not in ("", object):
                raise Refused(f"{reference.name} changed while it was being stored. Try again.")
            reference.object, reference.size = object, content.tell()
            content.close()
            await self._store.put(key := _key(submitter or caller.name, object), path)
        await self._stored(caller, key)
        return api.PutObjectResponse(reference=reference)

    async def PutLocalFile(
        self, request: api.PutLocalFileRequest, caller: Caller
    ) -> api.PutLocalFileResponse:
        if not caller.hosts_mesh or not isinstance(self._store, FolderStore):
            raise NotAllowed("Only the process that hosts the mesh may name a path. Upload it.")
        key = _key(caller.acting_for(request.submitter), request.reference.object)
        path = Path(request.path)
        try:
            if path.stat().st_size != request.reference.size:
                raise Refused(f"{path} changed while it was being stored. Finish writing it first.")
            if request.in_place:
                await self._store.link(key, path)
            else:
                await self._store.put(key, path, copy=not request.disposable)
        except OSError as error:
            raise Refused(
                f"Cannot store {path}: {error.strerror}. Check it and the disk."
            ) from None
        await self._stored(caller, key)
        return api.PutLocalFileResponse()

    async def GetObject(
        self, request: api.GetObjectRequest, caller: Caller
    ) -> AsyncIterator[api.GetObjectResponse]:
        key = await self._readable(caller, request.submitter, request.object)
        with _naming(request.object):
            async for chunk in self._store.read(key):
                yield api.GetObjectResponse(chunk=chunk)

    async def LocateObject(
        self, request: api.LocateObjectRequest, caller: Caller
    ) -> api.LocateObjectResponse:
        key = await self._readable(caller, request.submitter, request.object)
        with _naming(request.object):
            path = await self._store.locate(key)
        return api.LocateObjectResponse(path=str(path) if path and caller.hosts_mesh else "")

    async def SweepObjects(
        self, requests: AsyncIterator[api.SweepObjectsRequest], caller: Caller
    ) -> api.SweepObjectsResponse:
        began = time.time()
        keep: set[str] = set()
        grace_ms = None
        async for request in requests:
            keep.update(_key(request.submitter, object) for object in request.keep)
            grace_ms = request.grace_ms if request.last else None
        if grace_ms is None:
            raise Refused("The list of objects to keep was cut short, so nothing was removed.")
        swept, cutoff = api.SweepObjectsResponse(), began - grace_ms / 1000
        async for stored in self._store.list():
            loose = stored.key.partition(".")[0] not in keep and stored.stored_at < cutoff
            if loose and await self._store.delete(stored.key, cutoff):
                swept.objects += not is_mark(stored.key)
                swept.bytes += stored.size
        return swept
