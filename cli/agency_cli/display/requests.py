"""A run's requests, put to a person: on the spot, or as the commands that settle them."""

import json
from textwrap import indent
from typing import Any

from agency import _system, payloads
from agency._client.mesh import Mesh
from agency._client.runs import Request, Run
from agency.diagnosis import next_time
from agency.errors import Refused
from agency_cli.display import output

_DECISIONS = dict.fromkeys(("y", "yes", "approve", "是", "批准"), True)
_DECISIONS |= dict.fromkeys(("n", "no", "reject", "否", "拒绝"), False)


def readable(value: Any) -> str:
    """JSON, on one line if it is short or a flat list."""
    line = json.dumps(value, ensure_ascii=False)
    flat = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
    return line if flat or len(line) <= 80 else json.dumps(value, ensure_ascii=False, indent=2)


async def content_of(mesh: Mesh, run: Run, request: Request) -> str:
    """The exact content, however large."""
    if not request.message.HasField("content"):
        return ""
    return readable(payloads.loads(await mesh.workspace(run).resolve(request.message.content)))


def heading(request: Request) -> str:
    name = output.label(f"request {request.request_id}")
    return f"{request.task_id} ({name}): {output.said(request.question)}"


async def ask(mesh: Mesh, run: Run, request: Request) -> bool:
    """Returns False if the person leaves the request for later."""
    output.note(f"\n{heading(request)}")
    if content := await content_of(mesh, run, request):
        output.note(indent(content, "    "))
    try:
        if request.kind == "approval":
            if (approved := await _decide()) is None:
                return False
            await (mesh.approve if approved else mesh.reject)(run.run_id, request.request_id)
        else:
            if (value := await _choose(request.key, request.options)) is None:
                return False
            await mesh.answer(run.run_id, value, request.request_id)
            if hint := next_time(request, value):
                output.note(f"({output.said(hint)})")
    except Refused as error:  # settled elsewhere meanwhile, or not this person's to settle
        output.tell(str(error))
        waiting = (await mesh.get(run.run_id)).waiting
        return all(other.request_id != request.request_id for other in waiting)
    output.note("")
    return True


async def _decide() -> bool | None:
    while typed := await _read("Approve? [y/n, or Enter to decide later] "):
        if typed.lower() in _DECISIONS:
            return _DECISIONS[typed.lower()]
    return None


async def _choose(key: str, options: list[str]) -> str | None:
    # Numbering options that are numbers themselves would make "2" mean two things.
    numbered = not any(option.strip().isdecimal() for option in options)
    choices = {option.casefold(): option for option in options}
    for number, option in enumerate(options, 1):
        output.note(f"  {f'{number}.' if numbered else '-'} {output.option(key, option)}")
        if numbered:
            choices[str(number)] = option
    while typed := await _read("Answer [or Enter to answer later]: "):
        if not options or typed in options:
            return typed
        if typed.casefold() in choices:
            return choices[typed.casefold()]
        output.tell("That is not one of the options.")
    return None


async def _read(prompt: str) -> str:
    """One line from the terminal. It must not block: the mesh may be running on this loop."""
    output.note(output.label(prompt), end="")
    return (await _system.typed_line()).strip()
