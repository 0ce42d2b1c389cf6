"""What the orchestrator asks the planner, and how it checks and pins the answers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agency import payloads
from agency._agents.failures import describe_failure
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.bindings import Binding
from agency.errors import AgencyError, Refused
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.plan_pb2 import Input, Parameter, Plan
from agency.v1.planner_pb2 import CreatePlanRequest, CreatePlanResponse, Setback
from agency.v1.registry_pb2 import ListReplicasRequest
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Value
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.graph import compile_graph
from agency_services.orchestrator.core.signals import Replanned
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.attempts import side_attempt
from agency_services.orchestrator.v1.events_pb2 import PlanReplaced, Program
from agency_services.shared.plan_checker import (
    Catalog,
    CheckedPlan,
    catalog_of,
    check_plan,
    sources_of,
)

PATIENCE = 10
_OUTPUT_CHARS = 300


@dataclass(frozen=True)
class Pinned:
    """A checked plan. `made` is the planner's answer, and `key` where to keep a model's plan."""

    checked: CheckedPlan
    program: bytes
    made: CreatePlanResponse | None = None
    key: str = ""
    parameters: Sequence[Parameter] = ()


def pin_plan(
    plan: Plan, catalog: Catalog, inputs: Sequence[Input], parameters: Sequence[Parameter]
) -> Pinned:
    checked = check_plan(plan, catalog, inputs, parameters)
    program = Program(plan=checked.plan, specs=checked.specs.values())
    return Pinned(checked, program.SerializeToString(deterministic=True), parameters=parameters)


async def live_catalog(dependencies: Dependencies) -> Catalog:
    registry, request = dependencies.registry, ListReplicasRequest()
    listed = await registry.call(registry.registry.ListReplicas, request, patience=PATIENCE)
    return catalog_of(spec for replica in listed.replicas for spec in replica.agents)


def plan_key(request: StartRunRequest, catalog: Catalog) -> str:
    """The same for the same goal, sorts of input and contracts, whatever the agents' code."""
    contracts = set()
    for spec in (spec for specs in catalog.values() for spec in specs):
        contract = AgentSpec()
        contract.CopyFrom(spec)
        for field in ("version", "prompt", "model"):
            contract.ClearField(field)
        contracts.add(contract.SerializeToString(deterministic=True))
    inputs = [(i.name, i.WhichOneof("source"), i.file.media_type) for i in request.inputs]
    parameters = sorted(parameter.name for parameter in request.parameters)
    asked = repr((request.goal, inputs, parameters, request.options.model)).encode()
    return hashlib.sha256(b"\0".join([asked, *sorted(contracts)])).hexdigest()


async def bind_inputs(bindings: Mapping[str, Binding], workspace: Workspace) -> dict[str, Value]:
    bound = {}
    for key, binding in bindings.items():
        parts = [
            await _text_of(item, workspace) if isinstance(item, Input) else item
            for item in binding.items
        ]
        bound[key] = values.to_value(parts if binding.as_list else parts[0])
    return bound


async def _text_of(given: Input, workspace: Workspace) -> values.Part:
    file = given.file
    if file.size > limits.OUTPUT_BYTES:
        raise Refused(f"{file.name} is past the limit of 512 MB for text. Take it as a File.")
    data = payloads.dumps(payloads.decode_text(await workspace.read(file.object), file.name))
    if len(data) <= limits.INLINE_BYTES:
        return data
    return values.Stored(await workspace.store_json(data, file.name))


async def replan(dependencies: Dependencies, state: RunState, task: TaskState) -> Replanned:
    base, started, planner = state.plans[-1][1], state.started, dependencies.planner
    setback, made = _setback(state, task), CreatePlanResponse()
    request = CreatePlanRequest(
        goal=started.facts.goal.text,
        inputs=started.inputs,
        parameters=started.parameters,
        attempt=side_attempt(state, task, dependencies),
        setback=setback,
    )
    try:
        made = await planner.call(planner.planner.CreatePlan, request, patience=None)
        outcome = await planner.persist(
            lambda: _replacement(dependencies, state, setback, made.plan), None
        )
    except AgencyError as error:
        return Replanned(task.id, base, describe_failure(error), made.meta, made.logs)
    return Replanned(task.id, base, outcome, made.meta, made.logs)


def _setback(state: RunState, failed: TaskState) -> Setback:
    graph, dropped = state.graph, state.graph.downstream(failed.id)
    staying = graph.nodes.keys() - set(dropped)
    kept = [state.tasks[task_id] for task_id in staying]
    outputs = {task.id: part for task in kept if (part := values.output_of(task)) is not None}
    return Setback(
        kept=Plan(
            tasks=[task for task in graph.program.plan.tasks if task.id in staying],
            goal=graph.program.plan.goal,
        ),
        dropped=[graph.nodes[task_id].plan for task_id in dropped],
        error=failed.error,
        taken_ids=[*graph.nodes, *(task.id for task in state.replaced)],
        outputs={
            task_id: values.shown(part)[:_OUTPUT_CHARS].decode(errors="ignore")
            for task_id, part in outputs.items()
        },
        earlier=[
            f"{task.node.spec.capability}: {task.error.message}"
            for task in state.replaced
            if task.error
        ],
    )


async def _replacement(
    dependencies: Dependencies, state: RunState, setback: Setback, made: Plan
) -> PlanReplaced:
    """Only the new tasks are taken from the planner, and none gets past a safeguard of the old."""
    plan, pinned = Plan(), state.graph.program.specs
    plan.CopyFrom(setback.kept)
    kept, taken = {task.id for task in plan.tasks}, set(setback.taken_ids)
    added = [task for task in made.tasks if task.id not in kept]
    if not added or any(task.id in taken for task in added):
        raise Refused("the planner gave no task with a new id.")
    catalog = {**await live_catalog(dependencies), **{spec.capability: [spec] for spec in pinned}}
    for task in added:
        alike = [old for old in setback.dropped if old.capability == task.capability]
        specs = catalog.get(task.capability, ())
        effects = any(spec.effects or any(tool.effects for tool in spec.tools) for spec in specs)
        task.approval |= effects or any(old.approval for old in alike)
        task.review = task.review or next((old.review for old in alike if old.review), "")
    plan.tasks.extend(added)
    used = {s.split(".")[1] for t in plan.tasks for s in sources_of(t) if s.startswith("input.")}
    new = pin_plan(plan, catalog, [i for i in state.started.inputs if i.name in used], ())
    workspace = dependencies.workspace_of(state)
    unbound = {key: b for key, b in new.checked.bindings.items() if key not in state.bound_inputs}
    replaced = PlanReplaced(program=new.program, bound_inputs=await bind_inputs(unbound, workspace))
    nodes = compile_graph(new.program).nodes
    for task_id in kept:
        node, old = nodes[task_id], state.tasks[task_id]
        was = old.node
        if (node.counted, node.compared, node.tested) == (was.counted, was.compared, was.tested):
            continue
        for part in old.items or [old]:
            if (output := part.output) and not output.value.json:
                value = payloads.loads(await workspace.resolve(output.value))
                replaced.outlines[part.id] = values.outline(value, node)
    return replaced
