import pytest

from agency import Context, TaskError, agent, statistics
from agency._client.runs import Task
from agency.statistics import Sample, recommend
from agency.v1 import run_pb2
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Error, Meta


@agent(retries=1)
async def shaky(fails: int, ctx: Context) -> int:
    if ctx.attempt <= fails:
        raise TaskError("Busy.")
    return fails


@agent(cache=True)
async def numbers(count: int) -> list[int]:
    return list(range(count))


def plan(count):
    each = {"id": "b", "capability": "shaky", "for_each": {"fails": "a"}, "on_failure": "skip"}
    return {"tasks": [{"id": "a", "capability": "numbers", "params": {"count": count}}, each]}


async def test_items_failures_retries_and_cached_tasks_are_counted(host):
    mesh = await host(shaky, numbers)
    for dry_run in (False, False, True):
        await mesh.run(plan=plan(3), dry_run=dry_run)
    found = await statistics.statistics(mesh)
    counts = {n: (t.tasks, t.failed, t.retries, t.cached) for n, t in found.agents.items()}
    assert (found.runs, counts) == ({"done": 2}, {"numbers": (2, 0, 0, 1), "shaky": (6, 2, 4, 0)})
    [advice] = found.recommendations
    assert (advice.agent, advice.setting, advice.value) == ("shaky", "retries", 9)
    assert "6 of 10 attempts failed" in advice.evidence


async def test_a_persons_retry_is_no_evidence_for_more_retries_and_errors_name_their_runs(host):
    mesh = await host(shaky)
    one = {"tasks": [{"id": "a", "capability": "shaky"}]}
    lost, mended = [await mesh.run(plan=one, params={"fails": 2}) for _ in range(2)]
    await mesh.retry(mended.run_id)
    assert (await mesh.get(mended.run_id, wait=True)).state == "done"
    found = await statistics.statistics(mesh)
    assert found.recommendations == []
    errors = [(e.run_id, "Busy." in e.message, e.failed) for e in found.errors["shaky"]]
    assert errors == [(mended.run_id, True, False), (lost.run_id, True, True)]


async def test_the_work_is_bounded_by_runs_and_by_events(host, monkeypatch):
    mesh = await host(shaky, numbers)
    runs = [await mesh.run(plan=plan(count)) for count in (1, 1, 2)]
    assert (await statistics.statistics(mesh, runs=2)).agents["shaky"].tasks == 3
    monkeypatch.setattr(statistics, "MOST_EVENTS", runs[-1].message.cursor)
    found = await statistics.statistics(mesh)
    assert (found.runs, found.left_out) == ({"done": 1}, 2)


def done(count, ms, queue_ms=0):
    meta = Meta(duration_ms=ms, queue_ms=queue_ms)
    state = run_pb2.TASK_STATE_DONE
    return [
        Sample(Task(run_pb2.Task(state=state, meta=meta, ended_at_ms=n // 4 * ms)))
        for n in range(count)
    ]


def failed(count, code, attempts, seconds=0.0):
    task = Task(run_pb2.Task(state=run_pb2.TASK_STATE_FAILED, error=Error(retryable=True)))
    return [Sample(task, [(code, seconds)] * attempts)] * count


@pytest.mark.parametrize(
    ("samples", "live", "advice"),
    [
        (done(19, 100), AgentSpec(), {}),
        (done(20, 2000), AgentSpec(), {"timeout": 20}),
        (done(20, 2000), None, {}),
        (done(5, 25_000) + failed(1, "timeout", 1, 30), None, {"timeout": 60}),
        (failed(1, "timeout", 1, 30), AgentSpec(timeout_ms=60_000), {}),
        (done(20, 100) + failed(1, "timeout", 1, 30), None, {}),
        (failed(3, "agent", 6), None, {"retries": 1}),
        (failed(2, "agent", 6), None, {}),
        (done(20, 500, queue_ms=4000), None, {"max_concurrency": 8}),
        (done(20, 1, queue_ms=4000), None, {}),
    ],
)
def test_advice_needs_evidence(samples, live, advice):
    assert {each.setting: each.value for each in recommend("it", samples, live)} == advice
