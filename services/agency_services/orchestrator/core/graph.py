"""A pinned plan in the form that the scheduler walks. Runs of the same plan share it."""

from dataclasses import dataclass, field
from typing import Any

from agency import payloads
from agency._contracts import specs
from agency._contracts.bindings import binding_key
from agency._contracts.schemas import ANY, Schema, parse_schema
from agency.v1.plan_pb2 import PlanTask
from agency.v1.spec_pb2 import AgentSpec
from agency_services.orchestrator.core.bounded_cache import recent_plans
from agency_services.orchestrator.v1.events_pb2 import Program
from agency_services.shared.plan_checker import review_inputs, reviewers_of

Path = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class InputSource:
    """A part of a task's output or, with `bound`, one of the run's inputs."""

    text: str
    task_id: str = ""
    path: Path = ()
    bound: str = ""


@dataclass(frozen=True, slots=True)
class InputSlot:
    """One wired input. If its source is skipped it is left out, or null, or skips the task."""

    name: str
    sources: tuple[InputSource, ...]
    as_list: bool = False
    optional: bool = False
    nullable: bool = False
    takes_null_items: bool = False  # if not, items that a condition left out do not reach it


@dataclass(eq=False, slots=True)
class Node:
    plan: PlanTask
    spec: AgentSpec
    lane: bytes  # the same for all tasks that are pinned to one spec, and name the same agent
    output_schema: Schema
    timeout_ms: int
    retries: int
    min_confidence: float
    effects: bool
    idempotent: bool
    cache: bool
    approval: bool
    verified: bool
    params: dict[str, bytes] = field(default_factory=dict)
    slots: list[InputSlot] = field(default_factory=list)
    each: list[InputSlot] = field(default_factory=list)
    when: list[tuple[InputSource, Any]] = field(default_factory=list)
    needs: set[str] = field(default_factory=set)
    dependants: list[str] = field(default_factory=list)
    reviewers: "list[Node]" = field(default_factory=list)
    review_inputs: dict[str, str] = field(default_factory=dict)  # a reviewer's
    # The parts of its output whose length, or value, the scheduler must see.
    counted: set[Path] = field(default_factory=set)
    compared: set[Path] = field(default_factory=set)
    tested: set[tuple[Path, bytes]] = field(default_factory=set)  # item by item, by this condition

    @property
    def changes_things(self) -> bool:
        return self.effects or any(tool.effects for tool in self.spec.tools)

    @property
    def risky(self) -> bool:
        """Whether running it a second time could repeat an effect."""
        parts: list[Any] = [self.spec, *self.spec.tools]
        return any(part.effects and not part.idempotent for part in parts)


@dataclass(frozen=True, slots=True)
class Graph:
    program: Program
    nodes: dict[str, Node]
    writers: list[str]  # the tasks that write a key

    def downstream(self, task_id: str) -> list[str]:
        """A task, and every task that waits for it, directly or not."""
        found, seen = [task_id], {task_id}
        for each in found:
            found += (new := [other for other in self.nodes[each].dependants if other not in seen])
            seen.update(new)
        return found


def _measure(graph: Graph) -> tuple[int, int]:
    return graph.program.ByteSize(), len(graph.nodes)


compiled = recent_plans(_measure)


def compile_graph(serialized: bytes) -> Graph:
    if (graph := compiled.get(serialized)) is None:
        graph = compiled[serialized] = _compile(serialized)
    return graph


def _compile(serialized: bytes) -> Graph:
    program = Program.FromString(serialized)
    pinned = {spec.capability: (spec, spec.SerializeToString()) for spec in program.specs}
    nodes = {task.id: _node(task, *pinned[task.capability]) for task in program.plan.tasks}
    for task_id, node in nodes.items():
        _wire(node)
        for capability in reviewers_of(node.plan, node.spec):
            node.reviewers.append(
                reviewer := _node(PlanTask(capability=capability), *pinned[capability])
            )
            reviewer.compared = {("approved",), ("feedback",)}
            reviewer.review_inputs = review_inputs(reviewer.spec, node.spec)
        for needed in sorted(node.needs):
            nodes[needed].dependants.append(task_id)
        for slot in node.each:
            if (source := slot.sources[0]).task_id:
                nodes[source.task_id].counted.add(source.path)
        for source, condition in node.when:
            if source.task_id:
                nodes[source.task_id].compared.add(source.path)
                if node.each:
                    nodes[source.task_id].tested.add((source.path, payloads.dumps(condition)))
    return Graph(program, nodes, [key for key, node in nodes.items() if node.spec.writes.name])


def _node(task: PlanTask, spec: AgentSpec, lane: bytes) -> Node:
    return Node(
        plan=task,
        spec=spec,
        lane=lane + task.agent.encode(),
        output_schema=parse_schema(spec.output_schema),
        timeout_ms=task.timeout_ms or specs.timeout_ms(spec),
        retries=task.retries if task.HasField("retries") else specs.retries(spec),
        min_confidence=specs.min_confidence(spec),
        effects=spec.effects,
        idempotent=spec.idempotent,
        cache=spec.cache,
        approval=task.approval,
        verified=bool(spec.rules or spec.deliverables),
    )


def _wire(node: Node) -> None:
    task, takes = node.plan, parse_schema(node.spec.input_schema)

    def source(name: str, text: str) -> InputSource:
        task_id, *path = text.split(".")
        if task_id == "input":
            return InputSource(text, bound=binding_key(task.id, name, text))
        node.needs.add(task_id)
        return InputSource(text, task_id, tuple(path))

    node.params = dict(sorted(task.params.items()))
    for name, wire in sorted(task.inputs.items()):
        wanted = takes.field(name) or ANY
        nullable = "null" in ((wanted.items or ANY) if wire.as_list else wanted).types
        sources = tuple(source(name, text) for text in wire.sources)
        optional = name not in takes.required
        null_items = ((wanted.items or ANY) if wire.as_list else wanted).items or ANY
        node.slots.append(
            InputSlot(name, sources, wire.as_list, optional, nullable, "null" in null_items.types)
        )
    for name, text in sorted(task.for_each.items()):
        takes_null = "null" in (takes.field(name) or ANY).types
        node.each.append(InputSlot(name, (source(name, text),), takes_null_items=takes_null))
    node.when = [(source("", text), payloads.loads(v)) for text, v in sorted(task.when.items())]
    node.needs.update(task.after)
