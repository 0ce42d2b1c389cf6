"""Tells the operator about runs that are blocked, failed or stuck."""

import asyncio
import logging
from itertools import islice
from typing import Any

from cachetools import LRUCache

from agency._client.runs import Request
from agency._rpc import tracing
from agency.v1 import run_pb2
from agency_services.orchestrator.driver.background import Background
from agency_services.orchestrator.driver.executors.attempts import PlacedAttempt
from agency_services.orchestrator.driver.owned_runs import LiveRun

log = logging.getLogger("agency.orchestrator")

_STUCK_FACTOR, _STUCK_SECONDS, _ENOUGH_SAMPLES = 10, 10, 5
_RETRY_SECONDS = (0.5, 2, 10, 60)
_POSTS_AT_ONCE, _MOST_WAITING = 4, 10_000
_MOST_REQUESTS = 20


class Alerts:
    def __init__(self, webhook: str | None, background: Background) -> None:
        self._webhook, self._background = webhook, background
        self._usual: dict[str, tuple[int, float]] = {}  # by agent: samples and mean seconds
        self._posting, self._waiting = asyncio.Semaphore(_POSTS_AT_ONCE), 0
        self._told: LRUCache[tuple[str, int, int], bool] = LRUCache(_MOST_WAITING)

    def took(self, agent: str, seconds: float) -> None:
        samples, mean = self._usual.get(agent, (0, 0.0))
        self._usual[agent] = samples + 1, mean + (seconds - mean) / min(samples + 1, 50)

    def check(self, placed: PlacedAttempt, seconds: float) -> None:
        """`seconds` is how long the attempt has run."""
        if seconds < _STUCK_SECONDS or placed.stuck:
            return
        samples, usual = self._usual.get(placed.replica.spec.name, (0, 0.0))
        if samples >= _ENOUGH_SAMPLES and seconds > usual * _STUCK_FACTOR:
            placed.stuck, task_id = True, placed.task.id
            message = (
                f'Task "{task_id}" has run for {seconds:.0f} s; it usually takes {usual:.2g} s.'
            )
            self._send(placed.run, "stuck", message, task_id=task_id)

    def came_to_rest(self, run: LiveRun) -> None:
        state = run.state
        if state.ended and state.status == run_pb2.RUN_STATE_FAILED:
            error = state.ended.error
            self._send(run, "failed", error.message, guard=error.guard or None)
        elif state.status == run_pb2.RUN_STATE_BLOCKED and self._webhook:
            self._blocked(run)

    def _blocked(self, run: LiveRun) -> None:
        """Settling some of a run's requests is no news about the rest."""
        news = run.id, run.state.started.facts.now_ms, run.state.opened_requests
        if news in self._told:
            return
        self._told[news] = True
        tasks = islice(run.state.waiting.values(), _MOST_REQUESTS)
        waiting = [Request(task.request.request).to_dict() for task in tasks if task.request]
        for request in waiting:
            request.pop("content", None)
        self._send(run, "blocked", waiting[0]["question"], waiting=waiting)

    def _send(self, run: LiveRun, event: str, message: str, **details: Any) -> None:
        started = run.state.started
        if event != "blocked":
            log.warning("Run %s: %s", run.id, message, extra={"traceparent": started.traceparent})
        if self._webhook:
            body = {
                "id": f"{run.id}-{run.state.cursor}-{event}-{details.get('task_id', '')}".rstrip(
                    "-"
                ),
                "event": event,
                "run_id": run.id,
                "trace_id": tracing.trace_id(started.traceparent),
                "submitter": started.facts.submitter,
                "goal": started.facts.goal.text,
                "message": message,
            }
            self.post(body | details, run)

    def post(self, body: dict[str, Any], run: LiveRun | None = None) -> None:
        if self._webhook and self._waiting < _MOST_WAITING:
            self._waiting += 1
            self._background.spawn(self._post(self._webhook, body), run, linger=True)

    async def _post(self, url: str, body: dict[str, Any]) -> None:
        import httpx

        try:
            for pause in (*_RETRY_SECONDS, 0):
                try:
                    async with self._posting, httpx.AsyncClient(timeout=10) as client:
                        response = await client.post(url, json=body)
                except httpx.HTTPError as error:
                    problem = type(error).__name__
                else:
                    if response.is_success:
                        return
                    problem = f"status {response.status_code}"
                await asyncio.sleep(pause)
            # The URL stays out of the log, as it often holds a secret.
            log.error("The webhook did not take the alert %s: %s", body["id"], problem)
        finally:
            self._waiting -= 1
