"""The planner as a gRPC servicer."""

import asyncio
import time
from typing import TYPE_CHECKING

from agency.access import Caller
from agency.rpc import Connection
from agency.v1.plan_pb2 import Plan
from agency.v1.planner_pb2 import (
    CreatePlanRequest,
    CreatePlanResponse,
    ParseGoalRequest,
    ParseGoalResponse,
)
from agency.v1.registry_pb2 import ListReplicasRequest, ListReplicasResponse
from agency.v1.values_pb2 import Meta

if TYPE_CHECKING:
    from agency_services.planner.index import Index


class Planner:
    def __init__(self, registry: Connection) -> None:
        self._registry = registry
        self._indexed: tuple[tuple[bytes, ...], Index] | None = None

    async def CreatePlan(self, request: CreatePlanRequest, caller: Caller) -> CreatePlanResponse:
        started, registry = time.perf_counter(), self._registry
        live = await registry.call(
            registry.registry.ListReplicas, ListReplicasRequest(), patience=5
        )
        # Off the event loop, which an embedded mesh shares with every other service.
        plan = await asyncio.to_thread(self._plan, request, live)
        return CreatePlanResponse(
            plan=plan, meta=Meta(duration_ms=(time.perf_counter() - started) * 1000)
        )

    async def ParseGoal(self, request: ParseGoalRequest, caller: Caller) -> ParseGoalResponse:
        from agency_services.planner.goals import read_goal

        return ParseGoalResponse(goal=(await asyncio.to_thread(read_goal, request.goal)).goal)

    def _plan(self, request: CreatePlanRequest, live: ListReplicasResponse) -> Plan:
        # Imported here, since a mesh that only runs plan files never plans.
        from agency_services.planner.index import Index
        from agency_services.planner.planning import plan_goal

        # The last spec of a capability is preferred, so draining replicas go first.
        replicas = sorted(live.replicas, key=lambda replica: (not replica.draining, replica.id))
        specs = [spec for replica in replicas for spec in replica.agents]
        key = tuple(dict.fromkeys(spec.SerializeToString(deterministic=True) for spec in specs))
        if (indexed := self._indexed) is None or indexed[0] != key:
            indexed = self._indexed = key, Index(specs)
        return plan_goal(request.goal, indexed[1], request.inputs, request.parameters)
