"""What the orchestrator needs of its database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from agency.errors import Unavailable

FORMAT = 2
"""The version of the events that this code writes. It reads this one and every earlier one."""


Statement = tuple[str, Sequence[Sequence[object]]]
"""SQL, and the values for each time that it runs."""


class DiskFull(Unavailable):
    """Unlike other outages it does not pass by itself, so callers are told and do not wait."""


class Header(NamedTuple):
    """What never changes about a run. `sources` and `agents` have a name on each line."""

    submitter: str
    fingerprint: bytes
    trace_id: str
    goal: str
    sources: str = ""
    agents: str = ""


class RunStatus(NamedTuple):
    state: int
    error: bytes
    owned: bool
    wake_at: int | None = None  # when a run without an owner must be looked at again


@dataclass(slots=True)
class Append:
    """One run's part of a commit.

    `cursor` counts the run's events including these. The first append has a `header`. `status` is
    given when it changes. `objects` are the workspace objects that the events name, and `expiries`
    replaces the times after which the run no longer needs some of them.
    """

    run_id: str
    epoch: int
    cursor: int
    events: bytes
    at_ms: int
    header: Header | None = None
    status: RunStatus | None = None
    objects: Collection[str] = ()
    expiries: dict[str, int] | None = None


class RunRow(NamedTuple):
    """`owner` is the address of a live owner; `orphaned` says that the run's owner has died."""

    number: int
    run_id: str
    submitter: str
    fingerprint: bytes
    trace_id: str
    goal: str
    sources: str
    agents: str
    state: int
    error: bytes
    format: int
    cursor: int
    created_at: int
    updated_at: int
    owner: str | None
    orphaned: bool


class Journal(Protocol):
    """Calls raise `Unavailable` while the database is down."""

    async def incarnation(self) -> str:
        """Names this copy of the journal. A restored backup has another name than the original."""

    async def append(self, batch: Sequence[Append]) -> set[str]:
        """Commit durably, all at once. Gives the runs refused for a stale epoch or a taken id.

        Repeating a batch whose outcome is unknown is safe, and gives the same answer.
        """

    async def claim(self, run_id: str) -> int | None:
        """Take a run that no other live process owns, and give the new epoch."""

    async def read(self, run_id: str, cursor: int = 0) -> list[tuple[int, bytes]]:
        """Each serialized `EventBatch` that ends after `cursor`, with the cursor at its end."""

    async def find(self, prefix: str, submitter: str | None = None) -> list[RunRow]:
        """Up to two runs whose ids start with `prefix`."""

    async def page(
        self, submitter: str | None, state: int, search: str, before: int, limit: int
    ) -> list[RunRow]:
        """Runs numbered below `before` (0 for all), newest first."""

    async def orphans(self) -> list[str]:
        """The runs whose owner has died or whose `wake_at` has come, in a format that it reads."""

    async def query(self, sql: str, *values: object) -> Sequence[Sequence[Any]]:
        """Rows of the tables in `schema.py`. The SQL has `?` for values, and suits both."""

    async def execute(self, *statements: Statement) -> None:
        """Commit such SQL durably, all at once."""

    async def close(self) -> None:
        """Give up every run."""


def page_clauses(
    holds: str, submitter: str | None, state: int, search: str, before: int, limit: int
) -> tuple[str, list[object]]:
    """The SQL and values for a page of runs. `holds` tests the text `{}` for `search`."""
    searched = "goal || ' ' || run_id || ' ' || sources || ' ' || agents"
    filters = {
        "submitter = ?": submitter,
        "state = ?": state,
        holds.format(searched): search,
        "number < ?": before,
    }
    used = {clause: value for clause, value in filters.items() if value}
    where = " AND ".join(used) or "true"
    return f"WHERE {where} ORDER BY number DESC LIMIT ?", [*used.values(), limit]
