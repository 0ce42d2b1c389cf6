"""`show`: one run, or one task's whole output."""

from agency._client import downloads
from agency._client.mesh import Mesh, connect
from agency._client.runs import Run, Task
from agency.errors import NotFound
from agency_cli.arguments import path_after
from agency_cli.display import output, requests, results
from agency_cli.display.output import ExitStatus
from agency_cli.saved_launch import Launch


async def show(run_id: str, task_id: str, out: str | None) -> int:
    async with connect(installed=False) as mesh:
        run = await mesh.get(run_id)
        if out is None:
            run.files = _saved_files(run)
        elif run.message.files:
            await mesh.save(run, path_after("--out", out), notify=output.tell)
        else:
            output.tell(f"Run {run.run_id} has no files to save.")
        if task_id:
            await _write_output(mesh, run, run.task(task_id))
            return ExitStatus.DONE
        if not output.as_json():
            output.write_lines([*_facts(run), "", *output.columns(_task_rows(run)), ""])
        await results.write(mesh, run, whole=True)
    return ExitStatus.DONE


def _saved_files(run: Run) -> list[str]:
    if (launch := Launch.of(run)) is None:
        return []
    folder = launch.destination(run.run_id)
    saved_by, names = downloads.read_manifest(folder)
    paths = [folder / name for name in names] if saved_by == run.run_id else []
    return [str(path) for path in paths] if all(path.is_file() for path in paths) else []


async def _write_output(mesh: Mesh, run: Run, task: Task) -> None:
    if task.state != "done":
        logs = output.command("logs", run.run_id, task.task_id)
        raise NotFound(f"Task {task.task_id} is {task.state}, so it has no output. See: {logs}")
    value = await mesh.output(run, task.task_id)
    if output.as_json():
        output.write_json(value)
    else:
        output.write_lines([value if isinstance(value, str) else requests.readable(value)])


def _facts(run: Run) -> list[str]:
    facts = [
        ("Run", run.run_id),
        ("Goal", output.one_line(run.goal, 2000)),
        ("State", run.state),
        ("Started", output.local_time(run.message.created_at_ms)),
        ("Trace", run.trace_id),
        ("Rerun of", run.message.origin.rerun_of),
    ]
    return output.columns([fact for fact in facts if fact[1]])


def _task_rows(run: Run) -> list[list[str]]:
    rows = [["TASK", "AGENT", "STATE", "ATTEMPTS", "TIME", "TOKENS", "COST", "NOTE"]]
    depths: dict[str | None, int] = {None: -1}
    for task in run.tasks:
        message, depths[task.task_id] = task.message, depths.get(task.parent_id, 0) + 1
        name = "  " * depths[task.task_id] + task.task_id
        timed = message.started_at_ms and message.ended_at_ms
        took = output.seconds(message.ended_at_ms - message.started_at_ms if timed else None)
        items = f"{message.items_ended:,} of {message.items:,} items" * message.HasField("items")
        notes = [
            f"waits for {message.waits_for}" * bool(message.waits_for),
            f"wakes at {output.local_time(message.wake_at_ms)}" if task.wake_at else "",
            "far past its usual time" * message.stuck,
            "cached" * message.meta.cached,
            task.error or message.skip_reason or items,
        ]
        tokens = message.meta.prompt_tokens + message.meta.completion_tokens
        used = [f"{tokens:,}", output.dollars(message.meta.cost)] if tokens else ["", ""]
        note = output.one_line(", ".join(filter(None, notes)), 100)
        rows.append([name, task.agent_name, task.state, str(task.attempts), took, *used, note])
    return rows if any(row[5] for row in rows[1:]) else [row[:5] + row[7:] for row in rows]
