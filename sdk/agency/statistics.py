"""How each agent has fared in recent runs, and the settings that this suggests."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run, Task, timestamp
from agency._contracts import limits
from agency.errors import NotFound, Refused
from agency.v1.spec_pb2 import AgentSpec

MOST_RUNS = 1000
MOST_EVENTS = 200_000

_ENOUGH = 20  # tasks, before their times say anything
_SOME = 3  # retried tasks, likewise
_MOST_ERRORS = 10  # for each agent
_NOT_ITS_FAULT = ("unavailable", "cancelled", "stale")
_FAULTS = ("effect", "undo", "failure")  # the requests that a failed attempt leads to


@dataclass(frozen=True)
class Recommendation:
    """`value` is for `agents.AGENT.SETTING` in agency.yaml."""

    agent: str
    setting: str
    value: int
    evidence: str


@dataclass
class Tally:
    """Ended tasks, with each item of a `for_each` as one. Times leave cached tasks out.

    A task counts as failed while a person must settle its failure or its unknown outcome.
    """

    tasks: int = 0
    failed: int = 0
    cached: int = 0
    retries: int = 0
    timeouts: int = 0
    median_ms: float | None = None
    p95_ms: float | None = None
    longest_ms: float | None = None
    tokens: int = 0
    cost: float = 0


@dataclass(frozen=True)
class TaskFailure:
    """A task's latest error, and the guard that gave it. With `failed` false, a retry saved it."""

    run_id: str
    task_id: str
    message: str
    failed: bool
    guard: str = ""


@dataclass(frozen=True)
class Statistics:
    """`runs` counts them by state. `tokens` and `cost` include planning and judging.

    `days` has each agent's tally for each UTC day. `left_out` counts runs too large to read.
    `errors` has each agent's newest ten.
    """

    runs: dict[str, int]
    since: str | None
    left_out: int
    tokens: int
    cost: float
    agents: dict[str, Tally]
    days: dict[str, dict[str, Tally]]
    guards: dict[str, int]
    errors: dict[str, list[TaskFailure]]
    recommendations: list[Recommendation]


@dataclass(frozen=True)
class Sample:
    """One ended task. `setbacks` has each failed attempt's error code and length in seconds."""

    task: Task
    setbacks: Sequence[tuple[str, float]] = ()
    failure: TaskFailure | None = None

    @property
    def done(self) -> bool:
        return self.task.state == "done"

    @property
    def ran(self) -> bool:
        return self.done and not self.task.message.meta.cached

    @property
    def retries(self) -> int:
        return max(0, len(self.setbacks) - (not self.done))


async def statistics(mesh: Mesh, *, runs: int = 100) -> Statistics:
    """Over the newest runs, without dry ones. It reads at most `MOST_EVENTS` events in all."""
    if not 0 < runs <= MOST_RUNS:
        raise Refused(f"Statistics cover 1 to {MOST_RUNS:,} runs. Choose a number in that range.")
    read, samples, room, left_out = list[Run](), list[Sample](), MOST_EVENTS, 0
    for listed in await mesh.runs(limit=runs):
        if listed.message.cursor > room:
            left_out += 1
            continue
        room -= listed.message.cursor
        try:
            if not (run := await mesh.get(listed.run_id)).message.dry_run:
                samples += await _samples(mesh, run)
                read.append(run)
        except NotFound:  # collected since it was listed
            continue
    specs = {spec.name: spec for replica in await mesh.replicas() for spec in replica.agents}
    by_agent = dict(sorted(_grouped(samples, lambda task: task.agent_name).items()))
    return Statistics(
        runs=dict(Counter(run.state for run in read)),
        since=timestamp(read[-1].message.created_at_ms) if read else None,
        left_out=left_out,
        tokens=sum(run.usage["tokens"] for run in read),
        cost=round(sum(run.usage["cost"] for run in read), 8),
        agents={name: tally(own) for name, own in by_agent.items()},
        days={
            name: {day: tally(some) for day, some in sorted(_grouped(own, _day).items())}
            for name, own in by_agent.items()
        },
        guards=dict(Counter(filter(None, (s.task.message.error.guard for s in samples)))),
        errors={
            name: [sample.failure for sample in own if sample.failure][:_MOST_ERRORS]
            for name, own in by_agent.items()
        },
        recommendations=[
            advice
            for name, own in by_agent.items()
            for advice in recommend(name, own, specs.get(name))
        ],
    )


def _day(task: Task) -> str:
    return timestamp(task.message.ended_at_ms or task.message.started_at_ms)[:10]


def _grouped(samples: Sequence[Sample], key: Callable[[Task], str]) -> dict[str, list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        groups[key(sample.task)].append(sample)
    return groups


async def _samples(mesh: Mesh, run: Run) -> list[Sample]:
    tasks = []
    for task in run.tasks:
        each = task.message.HasField("items")
        tasks += await mesh.items(run.run_id, task.task_id) if each else [task]
    faults = {each.task_id: each.question for each in run.waiting if each.kind in _FAULTS}
    ended = [
        task
        for task in tasks
        if task.state == "done"
        or task.task_id in faults
        or (task.state in ("failed", "skipped") and task.error)
    ]
    setbacks = defaultdict[str, list[tuple[str, float]]](list)
    started, messages, before_retry = {}, dict[str, str](), set[str]()
    if any(task.attempts > 1 or task.error for task in ended):
        async for event in mesh.events(run.run_id, follow=False):
            at, code = datetime.fromisoformat(event.time), event.data.get("code", "rejected")
            if event.event == "run_retried":
                before_retry = set(setbacks)
            elif event.event == "request_opened" and event.data["kind"] in _FAULTS:
                before_retry.add(event.task_id)
                messages.setdefault(event.task_id, event.message)
            elif event.event == "attempt_started":
                started[event.task_id] = at
                # A person's retry may follow a repair, so it is no evidence for more retries.
                if event.task_id in before_retry:
                    before_retry.remove(event.task_id)
                    setbacks[event.task_id].clear()
            elif event.event in ("attempt_failed", "output_rejected") and (
                code not in _NOT_ITS_FAULT
            ):
                took = at - started.get(event.task_id, at)
                setbacks[event.task_id].append((code, took.total_seconds()))
                messages[event.task_id] = event.message

    def sample(task: Task) -> Sample:
        said = task.error or faults.get(task.task_id) or messages.get(task.task_id, "")
        message, guard = payloads.excerpt(said, 300), task.message.error.guard
        failure = TaskFailure(run.run_id, task.task_id, message, task.state != "done", guard)
        return Sample(task, setbacks[task.task_id], failure if message else None)

    # A task that a person rejected before it ran says nothing about its agent.
    return [sample(task) for task in ended if task.attempts or task.state == "done"]


def tally(samples: Sequence[Sample]) -> Tally:
    metas, times = [sample.task.message.meta for sample in samples], _times(samples)
    return Tally(
        tasks=len(samples),
        failed=sum(not sample.done for sample in samples),
        cached=sum(meta.cached for meta in metas),
        retries=sum(sample.retries for sample in samples),
        timeouts=len(_timeouts(samples)),
        median_ms=_quantile(times, 0.5) if times else None,
        p95_ms=_quantile(times, 0.95) if times else None,
        longest_ms=_quantile(times, 1) if times else None,
        tokens=sum(meta.prompt_tokens + meta.completion_tokens for meta in metas),
        cost=round(sum(meta.cost for meta in metas), 8),
    )


def _times(samples: Sequence[Sample]) -> list[float]:
    return [sample.task.message.meta.duration_ms for sample in samples if sample.ran]


def _timeouts(samples: Sequence[Sample]) -> list[float]:
    return [took for sample in samples for code, took in sample.setbacks if code == "timeout"]


def _quantile(values: Sequence[float], share: float) -> float:
    """By nearest rank, so that it is always a time that was seen."""
    return round(sorted(values)[math.ceil(share * len(values)) - 1], 3)


def recommend(
    agent: str, samples: Sequence[Sample], live: AgentSpec | None
) -> list[Recommendation]:
    """Nothing is advised on thin evidence, or if the `live` agent already has it."""
    return [
        Recommendation(agent, setting, value, evidence)
        for setting, rule in [
            ("timeout", _timeout),
            ("retries", _retries),
            ("max_concurrency", _concurrency),
        ]
        for value, evidence in rule(samples, live)
    ]


def _timeout(samples: Sequence[Sample], live: AgentSpec | None) -> Iterator[tuple[int, str]]:
    now = (live.timeout_ms or limits.TIMEOUT_MS) / 1000 if live else 0
    times, timeouts = _times(samples), _timeouts(samples)
    longest = max(times, default=0) / 1000
    if timeouts:
        limit = _quantile(timeouts, 0.5)
        if len(times) >= _ENOUGH and longest < limit / 4:
            return  # those attempts hung, and more time would not have helped
        if (value := math.ceil(2 * max(limit, longest))) > now * 1.5:
            done = f"the slowest done task took {longest:.3g} s" if times else "no task got done"
            yield value, f"Attempts that timed out: {len(timeouts):,}, at {limit:.3g} s; {done}."
    elif len(times) >= _ENOUGH and (value := max(10, math.ceil(10 * longest))) <= now / 4:
        yield (
            value,
            f"The slowest of {len(times):,} tasks took {longest:.3g} s, and a hung one is ended "
            f"only after {now:g} s. This holds for inputs of the same size.",
        )


def _retries(samples: Sequence[Sample], live: AgentSpec | None) -> Iterator[tuple[int, str]]:
    now = (live.retries if live.HasField("retries") else limits.RETRIES) if live else None
    # Timeouts have their own advice, and rejections their own guards.
    hit = [s for s in samples if any(code not in ("timeout", "rejected") for code, _ in s.setbacks)]
    saved = [sample for sample in hit if sample.done]
    lost = [sample for sample in hit if not sample.done and sample.task.message.error.retryable]
    if saved and lost:
        failures = sum(len(sample.setbacks) for sample in hit)
        attempts = failures + sum(sample.ran for sample in samples)
        needed = math.ceil(math.log(0.01) / math.log(failures / attempts)) - 1
        value = min(20, max(needed, 1 + max(sample.retries for sample in saved)))
        if value > (min(sample.retries for sample in lost) if now is None else now):
            yield (
                value,
                f"{failures:,} of {attempts:,} attempts failed. Tasks that a retry saved: "
                f"{len(saved):,}; that ran out of retries: {len(lost):,}.",
            )
    elif len(wasted := [s for s in lost if s.retries > 1]) >= _SOME and (now is None or now > 1):
        retries = sum(sample.retries for sample in wasted)
        yield 1, f"{retries:,} retries of {len(wasted):,} tasks saved none of them."


def _concurrency(samples: Sequence[Sample], live: AgentSpec | None) -> Iterator[tuple[int, str]]:
    ran = [sample.task.message for sample in samples if sample.ran]
    if len(ran) < _ENOUGH:
        return
    waited = _quantile([task.meta.queue_ms for task in ran], 0.5)
    took = _quantile([task.meta.duration_ms for task in ran], 0.5)
    # Below this, the wait is the mesh's own overhead, which more slots do not shorten.
    if took < 50 or waited < took:
        return
    if live:
        now = live.max_concurrency or limits.CONCURRENCY
    else:
        now = _most_at_once([(task.ended_at_ms, task.meta.duration_ms) for task in ran])
    yield (
        2 * now,
        f"Of {len(ran):,} tasks, the median waited {waited / 1000:.3g} s to run for "
        f"{took / 1000:.3g} s, with {now} at once. It helps if the agent waits on others, "
        "and not if it computes.",
    )


def _most_at_once(spans: Sequence[tuple[float, float]]) -> int:
    """From each task's end and length. Only their middles count, as an end is journaled late."""
    edges = [
        edge for end, took in spans for edge in ((end - 0.75 * took, 1), (end - 0.25 * took, -1))
    ]
    return max(1, *accumulate(step for _, step in sorted(edges)))
