"""Asks a model for a plan, and has it mend what the checks find."""

import asyncio
from collections.abc import Sequence
from typing import Any

from agency import payloads
from agency._client.plan_files import plan_to_mapping
from agency._models.model import Model
from agency.errors import Refused
from agency.redaction import without_secrets
from agency.v1.plan_pb2 import Input, Plan
from agency_services.planner.assignments import Assignment
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.refusals import gap
from agency_services.planner.model.plan_validation import check_effects_kept, check_numbering, vet
from agency_services.planner.model.proposals import Proposal
from agency_services.planner.model.shortlist import describe, shortlist
from agency_services.shared.plan_checker import BadPlan

_INSTRUCTIONS = """\
You plan work for narrow agents. `goal` is what a user wants done, `parts` are its numbered \
pieces, and `agents` are all that you may use. Write the smallest graph of tasks that does it all.

Answer for every part, with one status:
- "done": list in `tasks` the ids of the tasks that do it.
- "context": it asks for no work. It gives background, or says how or how not to do the rest.
- "missing": no agent does it, or does all of it. Say in `needs`, in English and in the goal's \
language, what such an agent would do. Never stretch an agent or pass over a request.

A task calls one `capability`, and fills each required input in one of three ways:
- `inputs` maps it to a source, or to a list of sources: TASK, TASK.FIELD, or one of `given`. The \
source's type must be the input's.
- `for_each` maps it to a source that is a list. The task runs for each item, and gives a list.
- `params` gives it a fixed value. Numbers, addresses and recipients must be copied from the goal.

Leave out optional inputs whose default suits the goal, and those in `parameters`, which the \
user has set. Every agent gets the goal and its period, so never work out a date.
`when` maps sources to what they must be for the task to run: a value, or comparisons such as \
{"gt": 0}, with "gt", "ge", "lt", "le", "in" and "not". In a `for_each` task, a `when` on a list \
is tested for each item: on a field of the items, as LIST.FIELD, or on another task that walks \
the same list. Words that restrict an effect must become a `when` or a parameter, or else their \
part is "missing".
`after` lists tasks that must end first. `review` names a reviewer, which is never a task. \
`approval` has a person approve the task first. `on_failure` is "abort" unless the goal says \
otherwise or, for "replan", another agent could do the same work.
Use an agent with effects only for a part that asks for that effect."""

_SETBACK = """

A task has failed, as `setback` tells. Its `kept` tasks stay: read their outputs and name them for \
the parts that they do, but do not list them in `tasks`. Write new tasks, with ids outside \
`taken_ids`, that do in another way what the `dropped` ones were to do."""


async def propose(
    assignment: Assignment, model: Model, matched: Plan | None
) -> tuple[Plan, list[str]]:
    """A plan and remarks on it. Raises `Refused` for a gap, and `TaskError` if the model fails."""
    first = [task.capability for task in matched.tasks] if matched else []
    agents = await asyncio.to_thread(shortlist, assignment, first)
    proposal = await _ask(assignment, model, agents)
    if proposal.missing:
        # The goal's words may not be the agent's. The model's own words for the job may be.
        needs = [answer.needs for answer in proposal.missing]
        wider = await asyncio.to_thread(shortlist, assignment, first, needs)
        if not set(wider) <= set(agents):
            proposal = await _ask(assignment, model, wider)
    if proposal.missing:
        reading = assignment.reading
        clauses = [reading.clauses[answer.part - 1] for answer in proposal.missing]
        partly = any(answer.status == "done" for answer in proposal.parts)
        raise gap(reading.goal.text, clauses, (), partly=partly)
    return await asyncio.to_thread(vet, proposal, assignment)


async def _ask(assignment: Assignment, model: Model, agents: Sequence[AgentProfile]) -> Proposal:
    acting: set[int] = set()

    def complaints(proposal: Proposal) -> Sequence[str]:
        try:
            check_numbering(proposal, assignment)
            if not proposal.missing:
                check_effects_kept(proposal, assignment, acting)
                vet(proposal, assignment)
        except Refused as refusal:
            return refusal.problems if isinstance(refusal, BadPlan) else [str(refusal)]
        return []

    reading, request = assignment.reading, assignment.request
    data: dict[str, Any] = {
        "goal": without_secrets(request.goal),
        "period": reading.goal.period,
        "parts": [
            {"part": number, "words": without_secrets(clause.quote(request.goal))}
            for number, clause in enumerate(reading.clauses, 1)
        ],
        "given": [_describe_input(given) for given in request.inputs],
        "parameters": sorted(assignment.given),
        "agents": [describe(agent, assignment.index) for agent in agents],
    }
    if assignment.setback:
        data["setback"] = _describe_setback(assignment, with_values=model.cell_values)
    instructions = _INSTRUCTIONS + _SETBACK * bool(assignment.setback)
    return await model.ask(instructions, data, output=Proposal, validate=complaints)


def _describe_input(given: Input) -> dict[str, str]:
    """Never its content, nor a database's address."""
    sort = {"file": f"the file {given.file.name}", "database": "a database"}
    source = f"input.{given.name or 'given'}"
    return {"source": source, "is": sort.get(given.WhichOneof("source") or "", "a JSON value")}


def _describe_setback(assignment: Assignment, *, with_values: bool) -> dict[str, Any]:
    setback = assignment.request.setback
    shown = {
        "kept": plan_to_mapping(setback.kept).get("tasks", []),
        "dropped": plan_to_mapping(Plan(tasks=setback.dropped))["tasks"],
        "failed": setback.dropped[0].id,
        "taken_ids": list(setback.taken_ids),
    }
    # Errors and outputs may quote a table's cells.
    quoting = {
        "error": payloads.excerpt(setback.error.message, 1000),
        "earlier_failures": [payloads.excerpt(earlier, 300) for earlier in setback.earlier],
        "outputs": dict(sorted(setback.outputs.items())),
    }
    return shown | quoting if with_values else shown
