"""`runs`, `logs` and `agents`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from agency import payloads
from agency._client.mesh import connect
from agency._client.runs import Event
from agency.v1.spec_pb2 import AgentSpec
from agency_cli.arguments import agent_files
from agency_cli.display import output
from agency_cli.display.output import ExitStatus


async def runs(limit: int, state: str, search: str) -> int:
    async with connect(installed=False) as mesh:
        found = await mesh.runs(limit=limit + 1, state=state, search=search)
    if output.as_json():
        output.write_json([run.to_dict() for run in found[:limit]])
    elif found:
        rows = [
            (
                r.run_id,
                r.state,
                output.local_time(r.message.created_at_ms),
                output.one_line(r.goal, 70),
            )
            for r in found[:limit]
        ]
        output.write_lines(output.columns([("RUN", "STATE", "STARTED", "GOAL"), *rows]))
    else:
        output.note("No run matches." if state or search else "No runs yet. See `agency run -h`.")
    if len(found) > limit:
        output.note(f"These are the newest {limit:,}. Raise --limit for more.")
    return ExitStatus.DONE


async def logs(run_id: str, task_id: str) -> int:
    async with connect(installed=False) as mesh:
        run = await mesh.get(run_id)
        if task_id:
            run.task(task_id.partition("[")[0])
        parts = (f"{task_id}[", f"{task_id}:")
        events = [
            event
            async for event in mesh.events(run.run_id, follow=False)
            if not task_id or event.task_id == task_id or event.task_id.startswith(parts)
        ]
    events = list(_with_text_joined(events))
    if output.as_json():
        ids = {"run_id": run.run_id, "trace_id": run.trace_id}
        output.write_json([ids | vars(event) for event in events])
    else:
        output.note(f"Run {run.run_id}, trace {run.trace_id}")
        output.write_lines(output.columns([_log_row(event) for event in events]))
    return ExitStatus.DONE


def _with_text_joined(events: list[Event]) -> Iterator[Event]:
    for (name, _), adjacent in groupby(events, lambda event: (event.event, event.task_id)):
        if name == "text":
            pieces = list(adjacent)
            yield replace(pieces[-1], message="".join(piece.message for piece in pieces))
        else:
            yield from adjacent


def _log_row(event: Event) -> tuple[str, str, str]:
    """A message's later lines are indented, so that none can pass for an entry of its own."""
    time = datetime.fromisoformat(event.time).astimezone().time().isoformat("milliseconds")
    short, long = {}, []
    for name, value in event.data.items():
        if isinstance(value, str) and "\n" in value:
            long.append(value.rstrip())
        else:
            short[name] = value
    details = output.one_line(json.dumps(short, ensure_ascii=False), 300) if short else ""
    text = "\n".join([f"{event.message or event.event} {details}".rstrip(), *long])
    return time, event.task_id or "-", text.replace("\n", "\n    ")


async def agents(files: list[str]) -> int:
    async with connect(agents=agent_files(files)) as mesh:
        replicas = await mesh.replicas()
    entries: dict[tuple[str, str, str], dict[str, Any]] = {}
    for replica in replicas:
        for spec in replica.agents:
            key = spec.capability, spec.name, spec.version
            entries.setdefault(key, _agent_entry(spec))["replicas"] += 1
    listed = [entries[key] for key in sorted(entries)]
    if output.as_json():
        output.write_json(listed)
    elif listed:
        output.write_lines(line for entry in listed for line in _agent_lines(entry))
    else:
        output.note("No agent is live. Host yours with --agents FILE.")
    return ExitStatus.DONE


def _agent_entry(spec: AgentSpec) -> dict[str, Any]:
    plain = "name", "capability", "role", "version", "description", "effects", "approval", "review"
    return {name: getattr(spec, name) for name in plain} | {
        "examples": list(spec.examples),
        "input_schema": payloads.loads(spec.input_schema or b"{}"),
        "output_schema": payloads.loads(spec.output_schema or b"{}"),
        "replicas": 0,
    }


def _agent_lines(entry: dict[str, Any]) -> list[str]:
    schema = entry["input_schema"]
    required = schema.get("required", [])
    inputs = [name if name in required else f"[{name}]" for name in schema.get("properties", {})]
    traits = [
        f"agent {entry['name']}" * (entry["name"] != entry["capability"]),
        f"role {entry['role']}",
        f"{entry['replicas']} replicas" * (entry["replicas"] > 1),
        "has effects" * entry["effects"],
        "needs approval" * entry["approval"],
    ]
    about = output.one_line(entry["description"].split("\n\n")[0], 300)
    return [
        f"{entry['capability']}  ({', '.join(filter(None, traits))})",
        *[f"    {about}"] * bool(about),
        *[f"    takes: {output.one_line(' '.join(inputs), 1000)}"] * bool(inputs),
    ]
