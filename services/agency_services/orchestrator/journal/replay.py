"""Runs' states from the journal. The last few are kept, and then need only their newer events."""

import asyncio
from collections.abc import Iterable, Iterator

from google.protobuf.message import DecodeError

from agency.errors import NotFound
from agency_services.orchestrator.core.apply import apply, replay
from agency_services.orchestrator.core.bounded_cache import recent
from agency_services.orchestrator.core.state import RunState
from agency_services.orchestrator.journal.checksums import Damaged, unsealed
from agency_services.orchestrator.journal.protocol import Journal, RunRow
from agency_services.orchestrator.journal.upgrade import read_batch
from agency_services.orchestrator.v1.events_pb2 import Event

_MOST_RUNS = 8
_MOST_TASKS = 20_000


def _task_count(state: RunState) -> int:
    return len(state.tasks)


def stored_events(
    run_id: str, batches: Iterable[tuple[int, bytes]], cursor: int = 0
) -> Iterator[Event]:
    """The events after `cursor`. A changed or a missing batch raises `Damaged`."""
    what = f"Run {run_id}"
    for end, batch in batches:
        try:
            events = read_batch(unsealed(batch, what))
        except DecodeError:
            raise Damaged(what) from None
        if end - len(events) > cursor:
            raise Damaged(what)
        yield from events[len(events) - (end - cursor) :]
        cursor = end


class Replays:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._kept = recent(_MOST_RUNS, _MOST_TASKS, _task_count)
        self._unused: set[object] = set()

    async def events(self, run_id: str, cursor: int = 0) -> Iterator[Event]:
        batches = await self._journal.read(run_id, cursor)
        if not (batches or cursor):
            raise NotFound(f"Run {run_id} has just been removed, as `agency gc` does.")
        return stored_events(run_id, batches, cursor)

    async def take(self, run_id: str) -> RunState:
        """The committed state, for the caller alone."""
        if run_id in self._kept:
            await asyncio.sleep(0)  # those who waited for its last commit read it first
        if state := self._kept.pop(run_id, None):
            events = await self.events(run_id, state.cursor - 1)
            # After a restore, or a removed run with the same id, this is another event.
            if (last := next(events, None)) and last.at_ms == state.updated_at:
                for event in events:
                    apply(state, event)
                return state
        return replay(await self.events(run_id))

    async def read(self, row: RunRow) -> RunState:
        """The committed state. It may change at the caller's next `await`."""
        state = self._kept.get(row.run_id)
        if state is None or (state.cursor, state.updated_at) != (row.cursor, row.updated_at):
            state = await self.take(row.run_id)
        self.keep(state)
        return state

    def keep(self, state: RunState) -> None:
        """All of the state must be committed."""
        run_id = state.started.run_id
        self._unused.discard(run_id)
        self._kept[run_id] = state

    def tidy(self) -> None:
        """Forget those that nobody has used since the last call."""
        for run_id in self._unused:
            self._kept.pop(run_id, None)
        self._unused = set(self._kept)
