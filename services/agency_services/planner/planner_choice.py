"""Which planner answers: the one without a model when it is sure, and else the model."""

import asyncio
import time

from agency import payloads
from agency._models.model import Model
from agency.errors import Refused, TaskError
from agency.periods._time_words import find_mentions, fold
from agency.v1.plan_pb2 import Plan
from agency.v1.planner_pb2 import CreatePlanRequest, CreatePlanResponse
from agency.v1.values_pb2 import LogEntry
from agency_services.planner.assignments import Assignment
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.handover import QUESTION
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.source_kinds import is_plain_text
from agency_services.planner.matching.word_planner import plan_goal
from agency_services.planner.model.model_planner import propose
from agency_services.planner.replanning import plan_around


async def create_plan(
    request: CreatePlanRequest, index: AgentIndex, model: Model | None
) -> CreatePlanResponse:
    """`meta.model` is set only if the model wrote the plan, which is then kept for reuse."""
    began, response = time.perf_counter(), CreatePlanResponse()
    # Off the event loop, which an embedded mesh shares with every other service.
    assignment = await asyncio.to_thread(Assignment, request, index)
    outcome = await asyncio.to_thread(_without_model, assignment)
    if model and model.dry_run and isinstance(outcome, Refused):
        raise Refused(
            f"{outcome} A dry run asks no model for a plan: save one with `agency plan`, "
            "and give it with --plan."
        )
    if model and not model.dry_run and not _is_certain(assignment, outcome):
        outcome = await _with_model(assignment, model, outcome)
        response.meta.CopyFrom(model.meta)
        response.logs.extend(model.logs)
    if isinstance(outcome, Refused):
        raise outcome
    response.plan.CopyFrom(outcome)
    response.meta.duration_ms = (time.perf_counter() - began) * 1000
    return response


def _without_model(assignment: Assignment) -> Plan | Refused:
    request = assignment.request
    try:
        if assignment.setback:
            return plan_around(assignment)
        given = request.inputs, request.parameters, assignment.follow_up
        return plan_goal(request.goal, assignment.index, *given)
    except Refused as refusal:
        return refusal


async def _with_model(assignment: Assignment, model: Model, matched: Plan | Refused) -> Plan:
    """A model's refusal stands. If it only fails, the outcome without a model does."""
    try:
        plan, notes = await propose(
            assignment, model, None if isinstance(matched, Refused) else matched
        )
    except TaskError as failure:
        if isinstance(matched, Refused):
            raise Refused(f"{matched} The model gave no plan either: {failure}") from None
        plan, notes = matched, [f"The plan was made without the model: {failure}"]
        model.meta.ClearField("model")
    model.meta.notes.extend(notes)
    at_ms = time.time_ns() // 1_000_000
    model.logs.extend(LogEntry(at_ms=at_ms, event="planner_note", message=note) for note in notes)
    return plan


def _is_certain(assignment: Assignment, plan: Plan | Refused) -> bool:
    """Whether each word of the goal is one that the plan's agents know, or is a value in it."""
    if isinstance(plan, Refused) or assignment.setback:
        return False
    reading, named = assignment.reading, assignment.index.named
    planned = [named[task.capability] for task in plan.tasks]
    if _is_next_message(assignment, planned):
        return True
    if any(task.when and not named[task.capability].spec.when for task in plan.tasks):
        return False
    question = _handed_over(assignment, plan)
    judged = [c for c in reading.clauses if c.quote(reading.goal.text) not in question]
    known = {term for task in plan.tasks for term in named[task.capability].terms}
    values = [payloads.loads(value) for task in plan.tasks for value in task.params.values()]
    placed, times = fold(str(values)), find_mentions(reading.goal.text)
    for clause in judged:
        strange = clause.unknown(known) + [word for word in clause.words if word.role == "value"]
        for word in strange:
            dated = any(each.start <= word.start < each.end for each in times)
            if not dated and word.text.strip('"“”「」`') not in placed:
                return False
    return all(clause.mood != "condition" for clause in judged)


def _is_next_message(assignment: Assignment, planned: list[AgentProfile]) -> bool:
    earlier = assignment.follow_up and assignment.follow_up.team
    return bool(earlier and earlier not in assignment.index.teams and earlier.last in planned)


def _handed_over(assignment: Assignment, plan: Plan) -> str:
    """The words that a team reads itself. A model that sees no data could add nothing to them.

    A text file may as well be meant for one of the user's agents, which only a model can tell.
    """
    capabilities = {task.capability for task in plan.tasks}
    teams = (team for team in assignment.index.teams if team.last.capability in capabilities)
    if any(map(is_plain_text, assignment.request.inputs)) or not any(
        t.reads_question for t in teams
    ):
        return ""
    asked = [str(payloads.loads(t.params[QUESTION])) for t in plan.tasks if QUESTION in t.params]
    return "\n".join(asked) or plan.goal.text
