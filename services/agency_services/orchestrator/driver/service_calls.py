"""The commands that need no executor: checks, new plans and the cache."""

import asyncio
from contextlib import suppress

from agency import payloads
from agency.errors import Unavailable
from agency.v1 import run_pb2
from agency.v1.executor_pb2 import Result
from agency.v1.values_pb2 import Meta, Value
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver import planner_client, result_validation, verifier_client
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.placement import Placement
from agency_services.orchestrator.driver.output_cache import PLANS, OutputCache
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns
from agency_services.orchestrator.journal.records import Records
from agency_services.orchestrator.v1.events_pb2 import Output

_LARGE_AT_ONCE = 4
_CALLS_AT_ONCE = 64


class ServiceCalls:
    def __init__(
        self,
        runs: OwnedRuns,
        dependencies: Dependencies,
        placement: Placement,
        background: Background,
    ) -> None:
        self._runs, self._dependencies, self._placement = runs, dependencies, placement
        self._spawn = background.spawn
        self._cache, self._plans = OutputCache(runs.journal), Records(runs.journal, PLANS)
        self.large = asyncio.Semaphore(_LARGE_AT_ONCE)  # bounds the memory that large values take
        self._lookups, self._checks = (asyncio.Semaphore(_CALLS_AT_ONCE) for _ in range(2))

    def enqueue(self, run: LiveRun, task: TaskState) -> None:
        node = task.node
        if node.effects and run.state.started.facts.dry_run:
            self._spawn(self._make_up(run, task), run)
        elif node.cache and OutputCache.may_answer(run.state, task):
            self._spawn(self._look_up(run, task), run)
        else:
            self._placement.enqueue(run, task)

    def carry_out(self, run: LiveRun, command: signals.Command) -> None:
        match command:
            case signals.Verify(task, number):
                self._spawn(self._verify(run, task, number), run)
            case signals.VerifyRun():
                self._spawn(self._verify_run(run), run)
            case signals.Replan(task):
                self._spawn(self._replan(run, task), run)
            case signals.Remember(task):
                self._spawn(self._remember(run, task), run, linger=True)

    def came_to_rest(self, run: LiveRun) -> None:
        if run.state.started.plan_key and run.state.status == run_pb2.RUN_STATE_DONE:
            self._spawn(self._remember_plan(run), run, linger=True)

    async def validate(
        self, run: LiveRun, task: TaskState, number: int, result: Result
    ) -> signals.Finished:
        """A result is never given up for an outage of the workspace."""
        workspace = self._dependencies.workspace_of(run.state)
        while (signal := result_validation.take_small(task, number, result)) is None:
            with suppress(Unavailable):
                async with self.large:
                    return await result_validation.take_large(task, number, result, workspace)
        return signal

    async def _make_up(self, run: LiveRun, task: TaskState) -> None:
        from agency._contracts.example_values import example

        value = Value(json=payloads.dumps(example(task.node.output_schema)))
        output = Output(value=value, meta=Meta(notes=["Made up for a dry run."]))
        self._runs.feed(run, signals.Substituted(task.id, output))

    async def _look_up(self, run: LiveRun, task: TaskState) -> None:
        with suppress(Unavailable):
            async with self._lookups:
                result = await self._cache.find(run.state, task)
            taken = result and await self.validate(run, task, 0, result)
            if taken and isinstance(taken.outcome, Output) and not taken.misfit:
                self._runs.feed(run, signals.Substituted(task.id, taken.outcome))
                return
        self._placement.enqueue(run, task)
        self._runs.wake()

    async def _remember(self, run: LiveRun, task: TaskState) -> None:
        with suppress(Unavailable):
            await self._cache.keep(run.state, task)

    async def _remember_plan(self, run: LiveRun) -> None:
        started, plan = run.state.started, run.state.graph.program.plan
        with suppress(Unavailable):
            await self._plans.put(
                started.facts.submitter, started.plan_key, plan.SerializeToString()
            )

    async def _verify(self, run: LiveRun, task: TaskState, number: int) -> None:
        async with self._checks:
            if task.phase is Phase.VERIFYING and task.attempts == number and not run.dropped:
                self._runs.feed(
                    run, await verifier_client.verify_output(self._dependencies, run.state, task)
                )

    async def _verify_run(self, run: LiveRun) -> None:
        self._runs.feed(run, await verifier_client.verify_run(self._dependencies, run.state))

    async def _replan(self, run: LiveRun, task: TaskState) -> None:
        if task.phase is Phase.REPLANNING:
            self._runs.feed(run, await planner_client.replan(self._dependencies, run.state, task))
