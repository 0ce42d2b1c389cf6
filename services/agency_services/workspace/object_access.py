"""Which of its submitter's objects an attempt may read."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

from agency import _system
from agency._rpc.connection import Connection
from agency.errors import NotAllowed, NotFound, Outdated
from agency.v1.task_pb2 import ListInputObjectsRequest
from agency_services.shared.authentication import Caller
from agency_services.shared.lookup_cache import LookupCache
from agency_services.workspace.store import ObjectStore

_MARK_DIGITS = 32


class Reach:
    """The orchestrator knows a task's inputs. What a task stored has an empty mark beside it."""

    def __init__(self, store: ObjectStore, orchestrator: Callable[[], Connection]) -> None:
        self._store, self._orchestrator = store, orchestrator
        self._inputs = LookupCache(self._ask)

    async def stored(self, caller: Caller, key: str) -> None:
        with _system.temporary_path(self._store.spool) as empty:
            await self._store.put(_mark(caller, key), empty)

    async def check(self, caller: Caller, object: str, key: str) -> None:
        if object in await self._named(caller, nested=False):
            return
        with suppress(NotFound):
            await self._store.locate(_mark(caller, key))
            return
        if object in await self._named(caller, nested=True):
            return
        # A sub-task may have given it a moment ago.
        if object not in (await self._inputs.fresh((caller.attempt_id, True)) or ()):
            raise NotAllowed(
                "That object is not among this task's inputs, and the task did not store it. "
                "Declare it as an input or a key."
            )

    async def _named(self, caller: Caller, nested: bool) -> frozenset[str]:
        if (objects := await self._inputs.get((caller.attempt_id, nested))) is None:
            raise NotAllowed("This attempt is over, so it reads nothing more. Stop working on it.")
        return objects

    async def _ask(self, question: tuple[str, bool]) -> frozenset[str] | None:
        mesh = self._orchestrator()
        request = ListInputObjectsRequest(attempt_id=question[0], nested=question[1])
        try:
            return frozenset((await mesh.call(mesh.tasks.ListInputObjects, request)).objects)
        except (Outdated, NotFound):
            return None


def is_mark(key: str) -> bool:
    return len(key.partition(".")[2]) == _MARK_DIGITS


def _mark(caller: Caller, key: str) -> str:
    """It is swept with its object."""
    return f"{key}.{hashlib.sha256(caller.task.encode()).hexdigest()[:_MARK_DIGITS]}"
