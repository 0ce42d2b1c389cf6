"""A model for the planner and the verifier, whose calls are attempts without an agent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agency._agents.context import Context
from agency._models.calling import budget as budgets
from agency._models.calling.caller import ModelCaller
from agency._models.calling.choice import choose
from agency._models.model import Model
from agency._rpc.connection import Connection
from agency.errors import AgencyError
from agency.settings import Settings
from agency.v1.executor_pb2 import Attempt
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Usage

_SERVICES = {"judge": "verifier"}


def model_for(
    name: str,
    attempt: Attempt,
    settings: Settings,
    registry: Connection | None,
    *,
    budget: Usage | None = None,
    mesh: Connection | None = None,
) -> Model | None:
    """The model of the "planner" or the "judge" for one call, or None if it has none.

    Afterwards, `model.meta` and `model.logs` hold what it used and said. `budget` counts before a
    run exists; within one, the run's does, through `mesh` or else `attempt.mesh_address`. Without
    a registry no quota applies. With `model.dry_run`, every answer is made up.
    """
    if (choice := choose(settings, name, run=attempt.run)) is None:
        return None
    ctx = Context(attempt, AgentSpec(name=name, uses_model=True), _Host(settings, registry))
    kept: budgets.Budget | None = None
    if attempt.id and attempt.run.budgeted:
        kept = _RemoteBudget(attempt, mesh)
    elif budget is not None and (budget.tokens or budget.cost):
        kept = budgets.OwnBudget(budget)
    caller = ModelCaller(
        ctx, choice, kept, service=_SERVICES.get(name, name), queued=bool(registry)
    )
    return Model(ctx, choice, caller)


class _Host:
    """A service's call has no clock to stop and no workspace."""

    def __init__(self, settings: Settings, registry: Connection | None) -> None:
        self.loop, self.settings, self._registry = asyncio.get_running_loop(), settings, registry

    def mesh(self) -> Connection:
        raise AgencyError("Only an agent's model can use tools.")

    def registry(self) -> Connection:
        assert self._registry
        return self._registry

    def pause(self, waits_for: str) -> None:
        pass

    def resume(self) -> None:
        pass

    def has_room_to_wait(self) -> bool:
        return False

    def free_slot(self, stop_clock: bool) -> None:
        pass

    async def take_slot(self) -> None:
        pass


class _RemoteBudget:
    def __init__(self, attempt: Attempt, mesh: Connection | None) -> None:
        self._attempt, self._mesh = attempt, mesh

    async def reserve(self, call_id: str, most: Usage) -> None:
        async with self._connected() as mesh:
            await budgets.reserve(mesh, self._attempt, call_id, most)

    async def settle(self, call_id: str, used: Usage) -> None:
        async with self._connected() as mesh:
            await budgets.settle(mesh, self._attempt, call_id, used)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        mesh = self._mesh or Connection(self._attempt.mesh_address)
        try:
            yield mesh.with_token(self._attempt.token)
        finally:
            if self._mesh is None:
                await mesh.close()
