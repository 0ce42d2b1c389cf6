"""What a run takes over from the run that it follows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agency import payloads
from agency._client.runs import word
from agency._contracts import limits
from agency._contracts.bindings import takes_source
from agency._contracts.schemas import parse_schema
from agency.errors import NotFound, Refused
from agency.v1 import run_pb2
from agency.v1.executor_pb2 import EarlierRun, EarlierTask
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.plan_pb2 import Input, Parameter, Plan
from agency.v1.planner_pb2 import CreatePlanRequest
from agency_services.orchestrator.api import run_views
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.data_readers import may_act, reads_data
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.driver.executors.attempts import preset_answers
from agency_services.orchestrator.driver.owned_runs import OwnedRuns
from agency_services.orchestrator.v1.events_pb2 import Inheritance
from agency_services.shared.plan_checker import Catalog, sources_of

LAST = "last"
_PERIOD = "period"  # the parameter that `Goal.period` stands in for


@dataclass(frozen=True)
class FollowUp:
    """`required` names the inherited parameters without which `earlier_plan` could not be made."""

    inheritance: Inheritance
    earlier_plan: Plan
    required: set[str] = field(default_factory=set)

    def tell_planner(self, asked: CreatePlanRequest) -> None:
        """Optional parameters are filled in afterwards, where the goal left them open."""
        inherited = self.inheritance
        needed = [
            parameter for parameter in inherited.parameters if parameter.name in self.required
        ]
        asked.follows.CopyFrom(self.earlier_plan)
        asked.attempt.history.extend(inherited.history)
        asked.inputs.extend(inherited.inputs)
        asked.inherited_inputs.extend(dict.fromkeys(given.name for given in inherited.inputs))
        asked.parameters.extend(needed)
        asked.inherited.extend(dict.fromkeys(parameter.name for parameter in needed))

    def given_to(
        self, plan: Plan, catalog: Catalog, request: StartRunRequest
    ) -> tuple[list[Input], list[Parameter]]:
        """The request's inputs and parameters, and the inherited ones that the plan leaves open."""
        open_fields, barred, sources = set[str](), set[str](), set[str]()
        before = {pair for task in self.earlier_plan.tasks for pair in task.params.items()}
        for task in plan.tasks:
            sources |= {s.split(".")[1] for s in sources_of(task) if s.startswith("input.")}
            for spec in catalog.get(task.capability, ())[:1]:
                takes = parse_schema(spec.input_schema)
                own = {name for name, value in task.params.items() if (name, value) not in before}
                unset = takes.fields.keys() - {*own, *task.inputs, *task.for_each}
                open_fields |= unset
                barred |= {*own, *(unset if may_act(spec) else ())}
                sources |= {
                    n
                    for n in (unset & takes.required) - task.params.keys()
                    if takes_source(takes.fields[n])
                }
        if plan.goal.period:
            barred.add(_PERIOD)
        inherited = self.inheritance
        parameters = [*request.parameters]
        parameters += [p for p in inherited.parameters if p.name in open_fields - barred]
        wanted = (open_fields | sources) - {parameter.name for parameter in parameters}
        inputs = [*request.inputs, *(i for i in inherited.inputs if i.name in wanted)]
        # As for a user's own, the one source that is still open takes those of another name.
        unfilled = (sources & wanted) - {given.name for given in inputs}
        if unfilled and all(given.name in wanted for given in request.inputs):
            strays = {given.name for given in inherited.inputs} - wanted
            inputs += [i for i in inherited.inputs if i.name == min(strays, default=None)]
        return inputs, parameters


async def follow_up(runs: OwnedRuns, request: StartRunRequest, submitter: str) -> FollowUp:
    """Refuses another submitter's run as if it did not exist."""
    if request.after != LAST:
        row = await runs.row(request.after, submitter)
    elif newest := await runs.journal.page(submitter, 0, "", 0, 1):
        row = await runs.row(newest[0].run_id)
    else:
        raise NotFound("You have no run to follow yet. Start one without --after.")
    state = await runs.replays.read(row)
    if state.status == run_pb2.RUN_STATE_RUNNING:
        raise Refused(
            f"Run {row.run_id} has not finished, so there is no result to follow. "
            f"Wait for it with `agency resume {row.run_id}`."
        )
    if state.started.facts.dry_run and not request.options.dry_run:
        raise Refused(f"Run {row.run_id} was a dry run, with made-up results. Follow a real one.")
    before, plan = state.started.inheritance, state.graph.program.plan
    own = {given.name for given in request.inputs} | {given.name for given in request.parameters}
    if state.started.unnamed_inputs in own - {""}:
        own.add("")
    inheritance = Inheritance(
        history=[*before.history, _turn(state)],
        inputs=[given for given in _inputs(state) if given.name not in own],
        parameters=[given for given in _parameters(state) if given.name not in own],
        answers={**before.answers, **_answers(state)},
    )
    if inheritance.ByteSize() > limits.HISTORY_BYTES:
        raise Refused(
            "The conversation is past the limit of 4 MB. Start a new one, without --after."
        )
    specs = state.graph.program.specs
    required = {name for spec in specs for name in parse_schema(spec.input_schema).required}
    return FollowUp(inheritance, plan, required)


def repeated(earlier: RunState) -> FollowUp:
    """For a rerun of a follow-up, which brings its own inputs and parameters."""
    before = earlier.started.inheritance
    inheritance = Inheritance(history=before.history, answers=before.answers)
    return FollowUp(inheritance, earlier.graph.program.plan)


def _planned(state: RunState) -> list[TaskState]:
    return [state.tasks[task_id] for task_id in state.graph.nodes]


def _inputs(state: RunState) -> list[Input]:
    """Under the names that they were given, as another plan has other names for them."""
    started, used = state.started, list[Input]()
    for given in started.inputs:
        used.append(copy := Input())
        copy.CopyFrom(given)
        copy.name = "" if given.name == started.unnamed_inputs else given.name
    names = {given.name for given in used}
    passed_on = [given for given in started.inheritance.inputs if given.name not in names]
    return [*used, *passed_on]


def _acting(state: RunState) -> set[TaskState]:
    """The tasks that may have effects, and those that called one as a sub-task."""
    acting = set[TaskState]()
    for each in state.tasks.values():
        task = each if may_act(each.node.spec) else None
        while task and task not in acting:
            acting.add(task)
            task = task.parent
    return acting


def _parameters(state: RunState) -> list[Parameter]:
    nodes, started = state.graph.nodes.values(), state.started
    read = {name for node in nodes if reads_data(node) for name in node.params}
    read -= {name for task in _acting(state) for name in task.node.params}
    used = [p for p in started.parameters if p.name in read]
    overruled = {name for node in nodes for name in node.params}
    if started.facts.goal.period:
        overruled.add(_PERIOD)
    return [*used, *(p for p in started.inheritance.parameters if p.name not in overruled)]


def _answers(state: RunState) -> dict[str, str]:
    """Not those on which tasks disagreed."""
    acting = _acting(state)
    # Nothing tells which task took an answer that came beforehand.
    preset = {} if any(reads_data(task.node) for task in acting) else preset_answers(state)
    given = {key: {text} for key, text in preset.items()}
    for task in state.tasks.values():
        if task.answers and task not in acting and reads_data(task.node):
            for key, text in task.answers.items():
                given.setdefault(key, set()).add(text)
    return {key: texts.pop() for key, texts in given.items() if len(texts) == 1}


def _turn(state: RunState) -> EarlierRun:
    waits = (task.request.request.question for task in state.waiting.values() if task.request)
    return EarlierRun(
        run_id=state.started.run_id,
        goal=state.started.facts.goal.text,
        state=word(run_pb2.RunState, state.status),
        problem=state.ended.error.message if state.ended else next(waits, ""),
        capabilities=dict.fromkeys(task.node.spec.capability for task in _planned(state)),
        tasks=_finished(_planned(state)),
        files=run_views.files(state),
        parameters={
            node.spec.capability: payloads.join_object(node.params.items())
            for node in reversed(state.graph.nodes.values())
            if node.spec.prompt.text
        },
    )


def _finished(planned: Sequence[TaskState]) -> Iterable[EarlierTask]:
    outputs = {task: part for task in planned if (part := values.output_of(task)) is not None}
    taken = {
        source.task_id
        for task in outputs
        for slot in [*task.node.slots, *task.node.each]
        for source in slot.sources
    }
    room = limits.INLINE_BYTES
    for task, part in outputs.items():
        output, spec = values.shown(part), task.node.spec
        if task.id in taken:
            if len(output) > room:
                continue
            room -= len(output)
        yield EarlierTask(
            task_id=task.id,
            capability=spec.capability,
            output=output,
            final=task.id not in taken,
            by_model=bool(spec.prompt.text),
        )
