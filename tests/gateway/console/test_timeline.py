from hypothesis import given
from hypothesis import strategies as st

from agency._client.plan_files import load_plan
from agency.v1 import run_pb2
from agency.v1.values_pb2 import Meta
from agency_services.gateway.console import graphs, timeline

lengths = st.integers(0, 1000)


def done(ready, started, ended, **meta):
    times = {"ready_at_ms": ready, "started_at_ms": started, "ended_at_ms": ended}
    return run_pb2.Task(state=run_pb2.TASK_STATE_DONE, meta=Meta(**meta), **times)


def test_a_bar_is_split_by_where_the_time_went():
    task = done(1100, 1000, 1200, queue_ms=10, duration_ms=80, model_ms=50, tool_ms=20)
    parts = {"earlier": 100, "queue": 10, "model": 50, "tool": 20, "code": 10, "scheduling": 10}
    assert dict(timeline.row(task, 5000)["parts"]) == parts


def test_time_before_the_last_attempt_is_no_failure_if_the_task_only_waited():
    parts = timeline.row(done(1100, 1000, 1200, duration_ms=100), 5000, waited=True)["parts"]
    assert parts == [("waiting", 100), ("code", 100)]


def test_a_task_that_waits_for_approval_shows_that_wait():
    task = run_pb2.Task(state=run_pb2.TASK_STATE_BLOCKED)
    assert timeline.row(task, 5000, asked_at=2000)["parts"] == [("person", 3000)]


@given(lengths, lengths, lengths, st.tuples(lengths, lengths, lengths, lengths))
def test_the_parts_always_fill_the_bar(ready, started, rest, meta):
    measured = dict(zip(("queue_ms", "duration_ms", "model_ms", "tool_ms"), meta, strict=True))
    row = timeline.row(done(1 + ready, 1 + started, 1001 + rest, **measured), 9000)
    assert abs(sum(length for _, length in row["parts"]) - (row["end"] - row["start"])) < 0.01


def test_the_critical_path_follows_the_input_that_came_last():
    after = {"source": [], "quick": ["source"], "slow": ["source"], "join": ["quick", "slow"]}
    after |= {"aside": [], "unreached": ["join"]}
    entries = [{"id": name, "capability": "x", "after": needs} for name, needs in after.items()]
    ends = {"source": 2, "quick": 3, "slow": 9, "join": 9, "aside": 8}
    tasks = {name: done(1, 1, end) for name, end in ends.items()} | {"unreached": run_pb2.Task()}
    needs = graphs.needs_of(load_plan({"tasks": entries}))
    assert graphs.critical_path(needs, tasks) == {"source", "slow", "join"}
