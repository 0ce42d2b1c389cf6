from rich.console import Console

from agency._client.runs import Event, Run
from agency.v1 import run_pb2
from agency_cli.display.progress import LiveProgress, Progress


def run_of(*task_ids):
    tasks = [run_pb2.Task(task_id=name, state=run_pb2.TASK_STATE_PENDING) for name in task_ids]
    return Run(run_pb2.Run(tasks=tasks))


def event(task_id, state, message="", name="", cursor=1, fraction=None, **data):
    return Event(cursor, "", task_id, name, message, data, state, fraction)


def drawn(progress):
    console = Console(width=80, color_system=None)
    with console.capture() as captured:
        console.print(progress.table())
    return [line.rstrip() for line in captured.get().splitlines()]


def test_ten_thousand_items_are_one_line():
    progress = LiveProgress(run_of("each"))
    progress.add(event("each", "running", name="task_expanded", items=10_000))
    for index in range(9_999):
        progress.add(event(f"each[{index}]", "running"))
        progress.add(event(f"each[{index}]", "done"))
    [line] = drawn(progress)
    assert line.endswith("each  9,999 of 10,000 items")


def test_a_large_plan_shows_its_active_tasks_and_a_count():
    progress = LiveProgress(run_of(*(f"t{number}" for number in range(500))))
    progress.add(event("t1", "done"))
    progress.add(event("t7", "blocked", "No live agent fits."))
    assert drawn(progress) == ["? t7  No live agent fits.", "498 pending, 1 done, 1 blocked"]


def test_an_agent_s_progress_message_stays_one_line_of_text():
    progress = LiveProgress(run_of("load"))
    progress.add(event("load", None, "[red]half\n\x1b[2J", cursor=0, fraction=0.5))
    assert drawn(progress) == ["· load  [red]half \\u001b[2J (50%)"]


def test_plain_lines_give_the_reason_for_a_retry(capsys):
    progress = Progress(run_of("load"))
    for state, message in [
        ("running", ""),
        ("pending", "Timed out."),
        ("running", ""),
        ("done", ""),
    ]:
        progress.add(event("load", state, message))
    assert capsys.readouterr().err.splitlines() == [
        "load: running",
        "load: running (again, after: Timed out.)",
        "load: done",
    ]
