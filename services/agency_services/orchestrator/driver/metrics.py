"""The mesh's metrics, through OpenTelemetry. It is loaded only when they are asked for."""

import asyncio
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource

from agency._client.runs import word
from agency._rpc.span_export import otlp_exporter
from agency.errors import Refused, Unavailable
from agency.extras import needs
from agency.v1 import run_pb2
from agency.v1.values_pb2 import ErrorCode, Meta
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.executors.placed_attempts import PlacedAttempts
from agency_services.orchestrator.driver.executors.placement import Placement
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.v1.events_pb2 import Event

_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600]
_SAMPLE_SECONDS = 2
_GAUGES = {
    "agency.queue.depth": "Ready tasks that wait for an executor.",
    "agency.tasks.running": "Attempts that are running.",
    "agency.tasks.stuck": "Attempts that run far past their agent's usual time.",
    "agency.replicas": "Executor replicas that take work.",
    "agency.runs.blocked": "Runs in the whole mesh that wait for a person.",
    "agency.runs.blocked.oldest_seconds": "How long the oldest of them has waited.",
}
_OUTCOMES = {"task_done": "done", "task_failed": "failed", "task_skipped": "skipped"}


class Metrics:
    def __init__(self, address: str | None, otlp: bool) -> None:
        """`address` is where to serve them to Prometheus."""
        self._server: Any = None
        readers = [self._serve(address)] if address else []
        if otlp:
            readers.append(PeriodicExportingMetricReader(otlp_exporter("metric")))
        name = f"{os.environ.get('OTEL_SERVICE_NAME', 'agency')}-orchestrator"
        self._provider = MeterProvider(
            readers, Resource.create({"service.name": name}), shutdown_on_exit=False
        )
        meter = self._provider.get_meter("agency")
        counter = meter.create_counter
        histogram = partial(meter.create_histogram, explicit_bucket_boundaries_advisory=_SECONDS)
        self._wait = histogram("agency.queue.wait", "s", "From being ready to being placed.")
        self._duration = histogram("agency.task.duration", "s", "How long a done task's agent ran.")
        self._tasks = counter("agency.tasks", description="Ended tasks and items.")
        self._setbacks = counter("agency.attempts.failed", description="Failed or rejected tries.")
        self._retries = counter("agency.task.retries", description="Attempts after the first.")
        self._guards = counter("agency.guard.trips", description="Tasks that a guard stopped.")
        self._blocked = counter("agency.tasks.blocked", description="Requests that were opened.")
        self._runs = counter("agency.runs", description="Ended runs.")
        self._tokens = counter("agency.model.tokens", description="Tokens to and from models.")
        self._cost = counter("agency.model.cost_usd", description="Their price.")
        # Readers call back on their own threads, so they get samples and never the live state.
        self._sampled: dict[str, list[Observation]] = {}
        for gauge, description in _GAUGES.items():
            meter.create_observable_gauge(gauge, [partial(self._read, gauge)], "", description)

    def _serve(self, address: str) -> MetricReader:
        with needs("cluster"):
            from opentelemetry.exporter.prometheus import PrometheusMetricReader
            from prometheus_client import start_http_server
        host, _, port = address.rpartition(":")
        try:
            self._server, _ = start_http_server(int(port), host.strip("[]") or "127.0.0.1")
        except (OSError, ValueError, OverflowError):
            raise Refused(f"Cannot serve metrics on {address}. Check AGENCY_METRICS.") from None
        return PrometheusMetricReader()

    def _read(self, gauge: str, options: CallbackOptions) -> Iterable[Observation]:
        return self._sampled.get(gauge, ())

    def record(self, state: RunState, events: Sequence[Event]) -> None:
        for event in events:
            if event.HasField("overhead"):
                self._spent(event.overhead, "planner or judge")
            if event.HasField("run_ended"):
                self._runs.add(1, {"state": word(run_pb2.RunState, event.run_ended.state)})
            elif (task := state.tasks.get(event.task_id)) and not (
                task.node.each and not task.parent
            ):
                self._record_task(task, event)
            elif event.HasField("request_opened"):
                self._opened(event)

    def _record_task(self, task: TaskState, event: Event) -> None:
        spec, kind = task.node.spec, event.WhichOneof("kind") or ""
        who = {"role": spec.role, "agent": spec.name}
        match kind:
            case "attempt_started":
                self._wait.record(max(0, event.at_ms - task.ready_at) / 1000, {"role": spec.role})
                self._retries.add(int(task.attempts > 1), who)
            case "attempt_failed":
                failed = event.attempt_failed
                self._setbacks.add(1, who | {"cause": word(ErrorCode, failed.error.code)})
                self._spent(failed.meta, spec.name)
            case "steps_recorded":
                self._spent(event.steps_recorded.used, spec.name)
            case "output_rejected":
                self._setbacks.add(1, who | {"cause": "rejected"})
            case "output_proposed":
                self._spent(event.output_proposed.meta, spec.name)
            case "task_done" if task.output:
                self._duration.record(task.output.meta.duration_ms / 1000, who)
                self._spent(event.task_done.output.meta, spec.name)
            case "request_opened":
                self._opened(event)
                self._spent(event.request_opened.meta, spec.name)
        if kind in _OUTCOMES:
            self._tasks.add(1, who | {"outcome": _OUTCOMES[kind]})
        errors = event.task_failed, event.task_skipped.error, event.request_opened.error
        for error in (*errors, event.replan_wanted):
            if error.guard:
                self._guards.add(1, {"guard": error.guard})

    def _opened(self, event: Event) -> None:
        self._blocked.add(1, {"kind": word(run_pb2.RequestKind, event.request_opened.request.kind)})

    def _spent(self, meta: Meta, agent: str) -> None:
        if meta.model:
            who = {"model": meta.model, "agent": agent}
            self._tokens.add(meta.prompt_tokens, who | {"type": "prompt"})
            self._tokens.add(meta.completion_tokens, who | {"type": "completion"})
            self._cost.add(meta.cost, who)

    async def sample_for_ever(
        self, fleet: Fleet, placement: Placement, attempts: PlacedAttempts, journal: Journal
    ) -> None:
        roles: set[str] = set()  # a role that has gone still reports, with zeros
        while True:
            replicas, queued = fleet.replicas_by_role(), placement.queued()
            running, stuck = Counter[str](), Counter[str]()
            for placed in attempts:
                role = placed.replica.spec.role
                (queued if placed.waits_for.startswith("a free slot") else running)[role] += 1
                stuck[role] += placed.stuck
            roles |= {*replicas, *queued}
            for gauge, counts in zip(_GAUGES, (queued, running, stuck, replicas), strict=False):
                self._sampled[gauge] = [Observation(counts[r], {"role": r}) for r in roles]
            with suppress(Unavailable):
                sql = "SELECT count(*), min(updated_at) FROM runs WHERE state = ?"
                [(count, since)] = await journal.query(sql, run_pb2.RUN_STATE_BLOCKED)
                self._sampled["agency.runs.blocked"] = [Observation(count)]
                oldest = (now_ms() - since) / 1000 if since else 0
                self._sampled["agency.runs.blocked.oldest_seconds"] = [Observation(oldest)]
            await asyncio.sleep(_SAMPLE_SECONDS)

    def close(self) -> None:
        self._provider.shutdown(timeout_millis=3000)
        if self._server:
            self._server.shutdown()
            self._server.server_close()
