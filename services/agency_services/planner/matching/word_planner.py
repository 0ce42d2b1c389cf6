"""A goal to a checked plan, with no model."""

from collections.abc import Container, Sequence

from agency import payloads
from agency._contracts.conditions import describe, holds
from agency.errors import Refused
from agency.v1.plan_pb2 import Input, Parameter, Plan, PlanTask
from agency_services.planner.follow_ups import FollowUp
from agency_services.planner.language.goals import ParsedGoal, read_request
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.chaining import Chain
from agency_services.planner.matching.matcher import Matcher
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.subjects import GoalSubject
from agency_services.planner.planned_tasks import PlannedTask, steps_of
from agency_services.planner.restrictions.facets import undecided
from agency_services.planner.restrictions.reading import Restriction, read_restrictions
from agency_services.planner.restrictions.selection import as_when
from agency_services.shared.plan_checker import check_plan


def plan_goal(
    text: str,
    index: AgentIndex,
    inputs: Sequence[Input] = (),
    parameters: Sequence[Parameter] = (),
    follow_up: FollowUp | None = None,
) -> Plan:
    """Raises `Refused` unless the plan covers the whole goal and passes the checker."""
    reading = read_request(text, index.knowing)
    plan = draft(reading, index, inputs, parameters, follow_up)
    given = follow_up.used_by(plan) if follow_up else (inputs, parameters)
    plan = within_limits(reading, check_plan(plan, index.catalog, *given).plan, index)
    return check_plan(plan, index.catalog, *given).plan


def draft(
    reading: ParsedGoal,
    index: AgentIndex,
    inputs: Sequence[Input],
    parameters: Sequence[Parameter],
    follow_up: FollowUp | None = None,
) -> Plan:
    subject = GoalSubject(index, reading, inputs)
    request = follow_up.request if follow_up else None
    inherited = [*request.inherited, *request.inherited_inputs] if request else []
    chain = Chain(subject, parameters, inherited)
    steps = chain.build(Matcher(subject, follow_up).targets())
    _honour_negations(reading, steps)
    for restriction in read_restrictions(reading, steps, chain.served, index):
        _honour(restriction, steps)
    return Plan(goal=reading.goal, tasks=[step.task for step in steps])


def _honour(restriction: Restriction, steps: list[PlannedTask]) -> None:
    """Turns it into the task's `when`, and adds the agents that judge the items for that."""
    step = restriction.step
    if restriction.unmet:
        raise undecided(restriction.unmet[0], step.agent, restriction.facets)
    for facet, comparisons in restriction.conditions.items():
        step.task.when[facet.source] = payloads.dumps(as_when(comparisons))
        if facet.adds and all(each.task.id != facet.adds.task.id for each in steps):
            steps.insert(steps.index(step), facet.adds)
    if restriction.doubts and step.task.for_each and step.agent.has_effects:
        step.task.approval = True


def within_limits(
    reading: ParsedGoal, plan: Plan, index: AgentIndex, kept: Container[str] = ()
) -> Plan:
    """Adds the specs' conditions to a fully wired plan, and refuses one that oversteps the goal."""
    steps = [step for step in steps_of(plan, index) if step.task.id not in kept]
    for step in steps:
        _copy_conditions(step.agent, step.task)
    _honour_negations(reading, steps)
    _honour_conditions(reading, steps)
    return plan


def _copy_conditions(agent: AgentProfile, task: PlanTask) -> None:
    for path, value in agent.spec.when.items():
        name, *rest = path.split(".")
        if name in task.inputs and not task.inputs[name].as_list:
            task.when[".".join([task.inputs[name].sources[0], *rest])] = value
            continue
        default = agent.takes.fields[name].node.get("default")
        fixed = payloads.loads(task.params[name]) if name in task.params else default
        if not holds(condition := payloads.loads(value), payloads.select(fixed, rest)):
            raise Refused(
                f"{agent.capability} runs only when {path} is {describe(condition)}, which this "
                f"plan cannot ensure. Give it with -p {name}=…, or write a plan file."
            )


def _honour_conditions(reading: ParsedGoal, steps: list[PlannedTask]) -> None:
    """Refuses a plan that would act regardless where the goal says "if"."""
    acting = [step for step in steps if step.agent.spec.effects]
    unguarded = [s for s in acting if not any(each.task.when for each in (s, *s.before))]
    for clause in reading.clauses:
        if clause.mood == "condition" and clause.terms and unguarded:
            raise Refused(
                f"No agent can decide {reading.quoted(clause)}, so "
                f"{unguarded[0].agent.capability} would run either way. "
                "Leave the condition out, or write a plan file with `when`."
            )


def _honour_negations(reading: ParsedGoal, steps: list[PlannedTask]) -> None:
    asked = {clause.action for clause in reading.clauses if clause.mood != "negated"}
    for clause in reading.clauses:
        if clause.mood == "negated" and clause.action not in {"", "make", *asked}:
            nouns = {word.term for word in clause.object if word.role == "word"}
            # A document's writer gets the goal, and does many things besides.
            for step in (step for step in steps if not step.agent.writes_document):
                if clause.action in step.agent.actions and nouns <= step.agent.terms.keys():
                    raise Refused(
                        f"The goal says {reading.quoted(clause)}, but the rest of it needs "
                        f"{step.agent.capability}. Leave that out, or write a plan file."
                    )
