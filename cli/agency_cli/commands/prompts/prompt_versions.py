"""`prompts`: the versions of agents' prompts."""

from difflib import unified_diff
from typing import Any

from agency._client.mesh import Mesh, connect
from agency._client.runs import timestamp
from agency.errors import NotFound, suggest
from agency.v1.orchestrator_pb2 import PromptRecord
from agency_cli.arguments import agent_files
from agency_cli.display import output
from agency_cli.display.output import ExitStatus


async def _history(mesh: Mesh, agent: str) -> list[PromptRecord]:
    return sorted(await mesh.prompts(agent), key=lambda r: (r.agent_name, r.prompt.at_ms))


async def find_version(mesh: Mesh, agent: str, typed: str) -> PromptRecord:
    """`current` is the live agent's own, or else the newest, and `previous` the newest other."""
    records = await _history(mesh, agent)
    current = next((record for record in reversed(records) if record.live), records[-1])
    match typed.strip().lower():
        case "current":
            return current
        case "previous":
            if others := [record for record in records if record is not current]:
                return others[-1]
            raise NotFound(
                f"{agent} has only one prompt version so far. "
                "If you have edited it, name its file with --agents FILE."
            )
        case start:
            found = [r for r in records if start and r.prompt.version.startswith(start)]
    if len(found) != 1:
        hint = suggest(typed, (record.prompt.version for record in records))
        raise NotFound(f'{agent} has no one prompt version "{typed}". {hint}')
    return found[0]


def _entry(record: PromptRecord) -> dict[str, Any]:
    prompt = record.prompt
    return {
        "agent_name": record.agent_name,
        "version": prompt.version,
        "first_seen": timestamp(prompt.at_ms),
        "reason": prompt.reason,
        "live": record.live,
        "pinned": record.pinned,
        "text": prompt.text,
    }


async def listing(agent: str, files: list[str]) -> int:
    async with connect(agents=agent_files(files)) as mesh:
        records = await _history(mesh, agent)
    if output.as_json():
        output.write_json([_entry(record) for record in records])
    elif records:
        rows = [
            (
                r.agent_name,
                r.prompt.version,
                output.local_time(r.prompt.at_ms),
                ", ".join(["live"] * r.live + ["pinned"] * r.pinned),
                output.one_line(r.prompt.reason, 80),
            )
            for r in records
        ]
        header = "AGENT", "VERSION", "FIRST SEEN", "STATE", "REASON"
        output.write_lines(output.columns([header, *rows]))
    else:
        output.note("No agent with a prompt has been seen yet. Name yours with --agents FILE.")
    return ExitStatus.DONE


async def diff(agent: str, before: str, after: str, files: list[str]) -> int:
    async with connect(agents=agent_files(files)) as mesh:
        old, new = [await find_version(mesh, agent, typed) for typed in (before, after)]
    texts = [record.prompt.text.splitlines() for record in (old, new)]
    names = [output.one_line(f"{r.prompt.version} {r.prompt.reason}") for r in (old, new)]
    lines = list(unified_diff(texts[0], texts[1], names[0], names[1], lineterm=""))
    if output.as_json():
        output.write_json({"before": _entry(old), "after": _entry(new), "diff": "\n".join(lines)})
    else:
        output.write_lines(lines or ["The two prompts are the same."])
    return ExitStatus.DONE


async def pin(agent: str, typed: str | None, files: list[str]) -> int:
    async with connect(agents=agent_files(files)) as mesh:
        record = await find_version(mesh, agent, "current" if typed is None else typed)
        version = None if typed is None else record.prompt.version
        await mesh.pin_prompt(agent, version)
    if output.as_json():
        output.write_json({"agent_name": agent, "pinned": version})
    elif version:
        undo = output.command("prompts", "unpin", agent)
        output.write_lines([f"New runs of {agent} use prompt {version}, until: {undo}"])
    else:
        output.write_lines([f"New runs of {agent} use the prompt in its file."])
    return ExitStatus.DONE
