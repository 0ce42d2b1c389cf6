"""The planner as a gRPC servicer."""

import asyncio

from agency._rpc.connection import Connection
from agency.settings import Settings
from agency.v1.planner_pb2 import (
    CreatePlanRequest,
    CreatePlanResponse,
    ParseGoalRequest,
    ParseGoalResponse,
)
from agency_services.planner.matching.index_cache import IndexCache
from agency_services.shared.authentication import Caller


class Planner:
    """Its modules load with the first goal, since a mesh that only runs plan files never plans."""

    def __init__(self, registry: Connection, settings: Settings) -> None:
        self._registry, self._settings, self._roster = registry, settings, IndexCache(registry)

    async def CreatePlan(self, request: CreatePlanRequest, caller: Caller) -> CreatePlanResponse:
        from agency_services.planner.planner_choice import create_plan
        from agency_services.shared.service_model import model_for

        budget = request.budget
        model = model_for("planner", request.attempt, self._settings, self._registry, budget=budget)
        return await create_plan(request, await self._roster.index(), model)

    async def ParseGoal(self, request: ParseGoalRequest, caller: Caller) -> ParseGoalResponse:
        from agency_services.planner.language.goals import read_goal

        return ParseGoalResponse(goal=(await asyncio.to_thread(read_goal, request.goal)).goal)
