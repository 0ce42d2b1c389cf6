"""A run as a command's result: the run object, or an account for a person."""

from contextlib import suppress
from dataclasses import asdict
from textwrap import indent
from typing import Any

from agency import payloads
from agency._client.mesh import Mesh
from agency._client.runs import Run, Task
from agency._contracts import limits
from agency.comparison import Comparison, compare
from agency.diagnosis import settling_commands
from agency.errors import AgencyError
from agency.v1.values_pb2 import (
    ERROR_CODE_GUARD,
    ERROR_CODE_INPUT,
    ERROR_CODE_OUT_OF_SCOPE,
    ERROR_CODE_TIMEOUT,
)
from agency_cli.display import changes, output, requests
from agency_cli.display.output import command

ENDED = ("done", "failed", "cancelled")

_MOST_LISTED = 20
_MOST_CHARS = 3000
_MOST_LINES = 40


async def write(mesh: Mesh, run: Run, *, problem: str = "", whole: bool = False) -> None:
    """`problem` is the command's own, such as files that could not be saved."""
    output.answer_like(run.goal)
    if problem:
        output.tell(problem)
    comparison = await _since_earlier(mesh, run)
    if output.as_json():
        changed = {"comparison": asdict(comparison)} if comparison else {}
        output.write_json(run.to_dict() | changed | ({"error": problem} if problem else {}))
        return
    sections = [
        await _outputs(mesh, run) if run.state == "done" else [],
        changes.figures(comparison) if comparison else [],
        [*map(output.said, _skipped(run))],
        _files(run),
        _effects(run),
        [*map(output.said, _usage(run))],
        await _waiting(mesh, run, whole),
        [*map(output.said, _outcome(run))],
    ]
    output.write_lines(["\n\n".join("\n".join(lines) for lines in sections if lines)])


async def _since_earlier(mesh: Mesh, run: Run) -> Comparison | None:
    if run.state == "done" and (earlier := run.message.origin.rerun_of):
        with suppress(AgencyError):  # it has been collected
            return await compare(mesh, await mesh.get(earlier), run)
    return None


def _usage(run: Run) -> list[str]:
    usage, lines = run.message.usage, []
    if usage.tokens:
        lines.append(f"Models used {usage.tokens:,} tokens, {output.dollars(usage.cost)}.")
    if cached := [task.task_id for task in run.tasks if task.message.meta.cached]:
        lines.append(f"From the cache: {payloads.excerpt(', '.join(cached))}")
    if run.message.dry_run:
        lines.append("This is a dry run: model replies are made up, and it has no effect or file.")
    return lines


def summarised(value: Any) -> str:
    summary = value.get("summary") if isinstance(value, dict) else value
    return summary if isinstance(summary, str) and summary else requests.readable(value)


async def _outputs(mesh: Mesh, run: Run) -> list[str]:
    tasks, lines = [task for task in run.final_tasks if _has_output(task)], []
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
            if isinstance(value, dict) and isinstance(details := value.get("details"), str):
                text = f"{text}\n\n{_cut(details, rest)}" if value.get("summary") else text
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
        return [output.said("Files:"), *(f"  {file}" for file in run.files)]
    if names := [f"  {file.name}" for file in run.message.files]:
        saving = command("show", run.run_id, "--out", "DIR")
        return [output.said(f"Files, which `{saving}` saves:"), *names]
    return []


def _effects(run: Run) -> list[str]:
    effects = sorted(run.message.effects, key=lambda effect: effect.done)
    lines = [
        f"  {effect.task_id}{f' ({effect.tool})' * bool(effect.tool)}: "
        + output.label("done" if effect.done else "unknown, so check whether it happened")
        + output.label(", and undone") * effect.undone
        for effect in effects[:_MOST_LISTED]
    ]
    return [output.said("Effects:"), *lines, *_more(len(effects), "effects", run)] if lines else []


async def _waiting(mesh: Mesh, run: Run, whole: bool) -> list[str]:
    lines, rest = [], command("show", run.run_id)
    for request in run.waiting if whole else run.waiting[:_MOST_LISTED]:
        lines.append(requests.heading(request))
        try:
            content = await requests.content_of(mesh, run, request)
        except AgencyError as error:
            content = output.said(f"The content cannot be read. {error}")
        if content:
            lines.append(indent(content if whole else _cut(content, rest), "    "))
        if expiry := request.message.expires_at_ms:
            outcome = "times out" if request.kind == "question" else "counts as rejected"
            lines.append("  " + output.said(f"At {output.local_time(expiry)} it {outcome}."))
        options = (output.option(request.key, each) for each in request.options)
        lines += [f"  - {each}" for each in options if each not in request.options]
        lines += [f"  {line}" for line in settling_commands(run, request, output.said)]
    return lines + ([] if whole else _more(len(run.waiting), "requests", run))


def _outcome(run: Run) -> list[str]:
    name, resume = f"Run {run.run_id}", command("resume", run.run_id)
    retry = command("retry", run.run_id)
    match run.state:
        case "failed" if run.message.error.code in (ERROR_CODE_INPUT, ERROR_CODE_OUT_OF_SCOPE):
            return [f"{name} failed. {run.error}"]  # the same input would fail again
        case "failed" if run.message.error.code in (ERROR_CODE_GUARD, ERROR_CODE_TIMEOUT):
            # A retry keeps the run's limits, so it would meet the same one.
            return [f"{name} failed. {run.error}", f"What to do: {command('why', run.run_id)}"]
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
