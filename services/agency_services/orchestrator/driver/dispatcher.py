"""Joins the driver's parts, and hands each of the scheduler's commands to the right one."""

import asyncio
import math
import os
from contextlib import ExitStack

from agency.v1.executor_pb2 import Pause, Result
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver import retention
from agency_services.orchestrator.driver.alerts import Alerts
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.executors.links import Link
from agency_services.orchestrator.driver.executors.placed_attempts import PlacedAttempts
from agency_services.orchestrator.driver.executors.placement import Placement
from agency_services.orchestrator.driver.executors.results import ResultCollector
from agency_services.orchestrator.driver.executors.sender import AttemptSender
from agency_services.orchestrator.driver.owned_runs import LiveRun, OwnedRuns
from agency_services.orchestrator.driver.service_calls import ServiceCalls
from agency_services.orchestrator.driver.takeover import adopt_for_ever
from agency_services.orchestrator.driver.timers import Timers
from agency_services.orchestrator.driver.upkeep import tick_for_ever
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.shared.slots import SlotReleaser


class Dispatcher:
    def __init__(self, journal: Journal, dependencies: Dependencies) -> None:
        self.dependencies, self._loop = dependencies, asyncio.get_running_loop()
        self.placing = True
        self._background, self._closing = Background(), ExitStack()
        settings, background = dependencies.settings, self._background
        settings.require("webhook")
        patience = math.inf if dependencies.standing else 2
        self.runs = runs = OwnedRuns(journal, self, patience, settings.admission.tasks)
        slots = SlotReleaser(lambda: dependencies.registry)
        self._closing.callback(slots.close)
        self.placed = placed = PlacedAttempts(runs, slots)
        self.fleet = fleet = Fleet(dependencies.registry, self)
        self.placement = Placement(fleet)
        self.calls = calls = ServiceCalls(runs, dependencies, self.placement, background)
        self._alerts = Alerts(str(settings.webhook) if settings.webhook else None, background)
        self._sender = AttemptSender(fleet, placed, dependencies, background, calls.large)
        self._results = ResultCollector(runs, placed, calls, self._alerts, background)
        self._timers = Timers(runs)

    async def start(self) -> None:
        spawn, standing = self._background.spawn, self.dependencies.standing
        spawn(self.fleet.follow())
        spawn(tick_for_ever(self.runs, self.fleet, self.placement, self._results, standing))
        if not standing:
            spawn(self._timers.take_back_for_ever(lambda: self.placing))
            return
        address, otlp = os.environ.get("AGENCY_METRICS"), os.environ.get("OTEL_METRICS_EXPORTER")
        if address or otlp == "otlp":
            from agency_services.orchestrator.driver.metrics import Metrics

            metrics = Metrics(address, otlp == "otlp")
            self.runs.observer = metrics.record
            self._closing.callback(metrics.close)
            spawn(
                metrics.sample_for_ever(self.fleet, self.placement, self.placed, self.runs.journal)
            )
        spawn(self._take_over())
        spawn(retention.collect_for_ever(self.runs.journal, self.dependencies))

    async def _take_over(self) -> None:
        await self.fleet.loaded.wait()
        await adopt_for_ever(self.runs, lambda: self.placing)

    def stop_placing(self) -> None:
        """Results are still taken, but no attempt or run starts."""
        self.placing = False
        for link in self.fleet.links:
            link.hurry()

    def enqueue(self, run: LiveRun, task: TaskState) -> None:
        self.calls.enqueue(run, task)

    def before_commit(self) -> None:
        for run, task, replica in self.placement.matches() if self.placing else ():
            self.runs.feed(run, signals.Placed(task.id, replica.placement))
            if task.phase is Phase.RUNNING:
                self.placed.add(run, task, replica)
        self._results.before_commit()

    def after_commit(self) -> None:
        self._results.after_commit()

    def carry_out(self, run: LiveRun, command: signals.Command) -> None:
        match command:
            case signals.Dispatch(task, number, rejoin):
                self._sender.dispatch(run, task, number, rejoin)
            case signals.Stop(task, number):
                self._sender.stop(run, task, number)
            case signals.FreeSlot(task, number):
                self._sender.free_slot(run, task, number)
            case signals.SetTimer(at_ms):
                self._timers.set_timer(run, at_ms)
            case signals.WakeAt(task, at_ms):
                self._timers.wake_at(run, task, at_ms)
            case signals.AwaitAgent(task):
                self.placement.await_agent(run, task)
                self._loop.call_soon(self.link_changed)
            case _:
                self.calls.carry_out(run, command)

    def came_to_rest(self, run: LiveRun) -> None:
        self.calls.came_to_rest(run)
        self._alerts.came_to_rest(run)

    def dropped(self, run: LiveRun) -> None:
        """An attempt that is still running reports its effect through `TaskService`."""
        self.placed.forget(run)
        self._timers.forget(run)
        if not (self.dependencies.standing or run.fenced):
            self._timers.take_back_when_due(run)

    def result(self, link: Link, result: Result) -> None:
        self._results.result(link, result)

    def paused(self, link: Link, pause: Pause) -> None:
        self._results.paused(link, pause)

    def link_changed(self) -> None:
        for run, task in self.placement.served_again():
            self.runs.feed(run, signals.AgentFound(task.id))
        self.runs.wake()

    async def close(self) -> None:
        await self.runs.flush(patience=2)
        await self._background.close()
        await self.runs.close()
        await self.fleet.close()
        self._closing.close()
