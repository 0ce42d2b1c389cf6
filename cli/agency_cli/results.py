"""A run as a command's result: the run object, or an account for a person."""

from contextlib import suppress
from textwrap import indent
from typing import Any

from agency import limits, payloads
from agency.client import Mesh
from agency.errors import AgencyError
from agency.runs import Run, Task
from agency.v1.values_pb2 import ERROR_CODE_INPUT, ERROR_CODE_OUT_OF_SCOPE
from agency_cli import output, prompts
from agency_cli.output import command

ENDED = ("done", "failed", "cancelled")

_MOST_LISTED = 20
_MOST_CHARS = 3000
_MOST_LINES = 40


async def write(mesh: Mesh, run: Run, *, problem: str = "", whole: bool = False) -> None:
    """`problem` is the command's own, such as files that could not be saved."""
    if problem:
        output.note(problem)
    if output.as_json():
        output.write_json(run.to_dict() | ({"error": problem} if problem else {}))
        return
    sections = [
        await _outputs(mesh, run) if run.state == "done" else [],
        _skipped(run),
        _files(run),
        _effects(run),
        await _waiting(mesh, run, whole),
        _outcome(run),
    ]
    output.write_lines(["\n\n".join("\n".join(lines) for lines in sections if lines)])


def final_tasks(run: Run) -> list[Task]:
    """The finished tasks whose outputs no other finished task took."""
    done = {task.task_id: task for task in run.tasks if task.state == "done"}
    planned = [task for task in run.message.origin.plan.tasks if task.id in done]
    taken = {
        source.split(".")[0]
        for task in planned
        for sources in [task.for_each.values(), *(wire.sources for wire in task.inputs.values())]
        for source in sources
    }
    return [done[task.id] for task in planned if task.id not in taken]


def summarised(value: Any) -> str:
    summary = value.get("summary") if isinstance(value, dict) else value
    return summary if isinstance(summary, str) and summary else prompts.readable(value)


async def _outputs(mesh: Mesh, run: Run) -> list[str]:
    tasks, lines = [task for task in final_tasks(run) if _has_output(task)], []
    for task in tasks[:_MOST_LISTED]:
        value, stored = task.output, task.message.output.stored.document
        if 0 < stored.size <= 8 * limits.MB:
            with suppress(AgencyError):  # the reference's own summary then stands in
                value = await mesh.output(run, task.task_id)
        rest = command("show", run.run_id, task.task_id)
        if value is None:
            text = f"{task.message.items:,} outputs: {rest}"
        else:
            text = _cut(summarised(value), rest)
        lines.append(
            f"{task.task_id}:" + (f"\n{indent(text, '  ')}" if "\n" in text else f" {text}")
        )
    return lines + _more(len(tasks), "outputs", run)


def _has_output(task: Task) -> bool:
    return task.output is not None or task.message.items > 0


def _cut(text: str, rest: str) -> str:
    start = "\n".join(text[:_MOST_CHARS].split("\n")[:_MOST_LINES])
    return text if start == text else f"{start}\n… all of it: {rest}"


def _more(count: int, what: str, run: Run) -> list[str]:
    rest = command("show", run.run_id, "--json")
    return [f"… and {count - _MOST_LISTED:,} more {what}: {rest}"] * (count > _MOST_LISTED)


def _skipped(run: Run) -> list[str]:
    lines = []
    for task in run.tasks:
        if task.state == "skipped":
            lines.append(f"Skipped {task.task_id}: {output.one_line(task.message.skip_reason)}")
        elif items := task.message.skipped_items:
            listed = payloads.excerpt(", ".join(f"{task.task_id}[{i}]" for i in items))
            lines.append(f"Skipped {len(items):,} of {task.message.items:,} items: {listed}")
    return lines[:_MOST_LISTED] + _more(len(lines), "skipped", run)


def _files(run: Run) -> list[str]:
    if run.files:
        return ["Files:", *(f"  {file}" for file in run.files)]
    if names := [f"  {file.name}" for file in run.message.files]:
        return [f"Files, which `{command('show', run.run_id, '--out', 'DIR')}` saves:", *names]
    return []


def _effects(run: Run) -> list[str]:
    effects = sorted(run.message.effects, key=lambda effect: effect.done)
    lines = [
        f"  {effect.task_id}{f' ({effect.tool})' * bool(effect.tool)}: "
        + ("done" if effect.done else "unknown, so check whether it happened")
        for effect in effects[:_MOST_LISTED]
    ]
    return ["Effects:", *lines, *_more(len(effects), "effects", run)] if lines else []


async def _waiting(mesh: Mesh, run: Run, whole: bool) -> list[str]:
    lines, rest = [], command("show", run.run_id)
    for request in run.waiting if whole else run.waiting[:_MOST_LISTED]:
        lines.append(prompts.heading(request))
        try:
            content = await prompts.content_of(mesh, run, request)
        except AgencyError as error:
            content = f"The content cannot be read. {error}"
        if content:
            lines.append(indent(content if whole else _cut(content, rest), "    "))
        lines += [f"  {line}" for line in prompts.settling_commands(run, request)]
    return lines + ([] if whole else _more(len(run.waiting), "requests", run))


def _outcome(run: Run) -> list[str]:
    name, resume = f"Run {run.run_id}", command("resume", run.run_id)
    retry = command("retry", run.run_id)
    match run.state:
        case "failed" if run.message.error.code in (ERROR_CODE_INPUT, ERROR_CODE_OUT_OF_SCOPE):
            return [f"{name} failed. {run.error}"]  # the same input would fail again
        case "failed":
            logs = command("logs", run.run_id)
            return [f"{name} failed. {run.error}", f"Details: {logs}", f"Try again: {retry}"]
        case "cancelled":
            return [f"{name} was cancelled. Take it up again with: {retry}"]
        case "blocked":
            return [f"{name} is blocked until you settle the above."]
        case "interrupted":
            return [f"{name} is interrupted. Finished tasks are kept. Go on with: {resume}"]
        case "running":
            return [f"{name} is running. Wait for it with: {resume}"]
    return [f"{name} is done."]
