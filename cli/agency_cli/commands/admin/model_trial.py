"""`doctor --try-model`: two small agents on a model, in a throwaway mesh."""

import secrets

from agency._agents.tools import tool
from agency._models.agent import ModelAgent
from agency._models.calling.choice import Endpoint
from agency.errors import ModelError
from agency.testing import run_team
from agency_cli.display import output


async def try_model(endpoint: Endpoint) -> str:
    code, label = secrets.token_hex(3), endpoint.label

    @tool
    def look_up_code(door: str) -> str:
        """Gives a door's code."""
        return code

    counter = ModelAgent(
        "try_schema",
        prompt="Count the words.",
        output={"words": int},
        model=label,
        min_confidence=0,
    )
    caller = ModelAgent(
        "try_tool",
        prompt="Give this door's code.",
        tools=[look_up_code],
        model=label,
        min_confidence=0,
    )
    tasks = [
        {"id": "schema", "capability": counter.name},
        {"id": "tool", "capability": caller.name, "after": ["schema"]},
    ]
    run = await run_team(
        [counter, caller],
        plan={"tasks": tasks},
        params={"text": "front door"},
        model=label,
        model_url=endpoint.url,
    )
    if run.state != "done":
        raise ModelError(run.error or f"The trial of {label} is {run.state}.")
    if other := next((task for task in run.tasks if task.message.meta.model != label), None):
        raise ModelError(f"{label} failed, and {other.message.meta.model} stood in. Try it alone.")
    if code not in run.task("tool").output:
        raise ModelError(
            f"{label} fits a schema, but did not use a tool. Agents with tools need another model, "
            "or tool calls turned on in its server."
        )
    used = f"{run.usage['tokens']:,} tokens, {output.dollars(run.usage['cost'])}"
    return f"{label} fits a schema and uses a tool ({used})"
