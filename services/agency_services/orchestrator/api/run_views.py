"""A run's state as clients see it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from agency._contracts import limits
from agency._rpc.tracing import trace_id
from agency.errors import NotFound, Refused
from agency.redaction import without_credentials
from agency.v1 import run_pb2
from agency.v1.plan_pb2 import Input
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Error, Meta, Reference, Value
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import (
    Phase,
    Role,
    RunState,
    TaskState,
    deliveries,
    listed_under,
)
from agency_services.orchestrator.driver.executors.attempts import PlacedAttempt, idempotency_key
from agency_services.orchestrator.journal.protocol import RunRow

_MOST_LISTED_SOURCES = 100

TASK_STATES = {
    Phase.PENDING: run_pb2.TASK_STATE_PENDING,
    Phase.RUNNING: run_pb2.TASK_STATE_RUNNING,
    Phase.VERIFYING: run_pb2.TASK_STATE_RUNNING,
    Phase.REVIEWING: run_pb2.TASK_STATE_RUNNING,
    Phase.EXPANDED: run_pb2.TASK_STATE_RUNNING,
    Phase.REPLANNING: run_pb2.TASK_STATE_RUNNING,
    Phase.WAITING: run_pb2.TASK_STATE_RUNNING,
    Phase.BLOCKED: run_pb2.TASK_STATE_BLOCKED,
    Phase.DONE: run_pb2.TASK_STATE_DONE,
    Phase.FAILED: run_pb2.TASK_STATE_FAILED,
    Phase.SKIPPED: run_pb2.TASK_STATE_SKIPPED,
    Phase.CANCELLED: run_pb2.TASK_STATE_CANCELLED,
}
_MOST_REQUESTS = 1000
_SUMMED = ("duration_ms", "model_ms", "tool_ms", "prompt_tokens", "completion_tokens", "cost")


def row_state(row: RunRow) -> "run_pb2.RunState.ValueType":
    if row.orphaned and row.state == run_pb2.RUN_STATE_RUNNING:
        return run_pb2.RUN_STATE_INTERRUPTED
    return run_pb2.RunState.ValueType(row.state)


def listed(row: RunRow) -> run_pb2.Run:
    return run_pb2.Run(
        run_id=row.run_id,
        trace_id=row.trace_id,
        state=row_state(row),
        error=Error.FromString(row.error) if row.error else None,
        goal=row.goal,
        submitter=row.submitter,
        created_at_ms=row.created_at,
        updated_at_ms=row.updated_at,
        cursor=row.cursor,
        source_names=row.sources.splitlines(),
        agent_names=row.agents.splitlines(),
    )


def listed_names(inputs: Iterable[Input], specs: Iterable[AgentSpec]) -> tuple[str, str]:
    """A header's `sources` and `agents`. macOS spells a file's accents apart from their letters."""
    names = (given.file.name or without_credentials(given.database) for given in inputs)
    sources = "\n".join(islice(filter(None, names), _MOST_LISTED_SOURCES))
    return normalize("NFC", sources), "\n".join(spec.name for spec in specs)


def heading(state: RunState) -> run_pb2.Run:
    """The part whose cost does not grow with the run."""
    started, facts = state.started, state.started.facts
    run = run_pb2.Run(
        run_id=started.run_id,
        trace_id=trace_id(started.traceparent),
        state=state.status,
        goal=facts.goal.text,
        submitter=facts.submitter,
        created_at_ms=facts.now_ms,
        updated_at_ms=state.updated_at,
        cursor=state.cursor,
        dry_run=facts.dry_run,
    )
    if (usage := max(state.usage, state.budget_settled, key=lambda usage: usage.tokens)).tokens:
        run.usage.CopyFrom(usage)
    if state.ended:
        if state.ended.HasField("error"):
            run.error.CopyFrom(state.ended.error)
        run.checks.extend(state.ended.checks)
    return run


def view(
    state: RunState, *, page_token: str = "", items_of: str = "", with_origin: bool = False
) -> run_pb2.Run:
    run = heading(state)
    if page_token and not page_token.isdecimal():
        raise Refused("That is no page token. Pass `next_page_token` as it came.")
    first, size = int(page_token or 0), 0
    for position, task in enumerate(islice(_listed_tasks(state, items_of), first, None), first):
        if size > limits.BATCH_BYTES:
            run.next_page_token = str(position)
            break
        size += _add_task(run, task).ByteSize()
    if not page_token:
        _add_requests(run, state)
        run.files.extend(files(state))
        run.effects.extend(_effects(state))
    if with_origin:
        started, facts, program = state.started, state.started.facts, state.graph.program
        origin = run_pb2.Origin(
            plan=program.plan,
            inputs=started.inputs,
            parameters=started.parameters,
            client_data=started.client_data,
            agent_versions={spec.name: spec.version for spec in program.specs},
            rerun_of=started.rerun_of,
            after=history[-1].run_id if (history := started.inheritance.history) else "",
            timezone=facts.timezone,
            no_cache=started.no_cache,
            model=facts.model,
            model_url=facts.model_url,
            budget=started.budget,
            asked_prompts=started.asked_prompts,
            models={s.name: s.model or facts.model for s in program.specs if s.uses_model},
            prompts={
                s.name: started.prompts.get(s.name, s.prompt).version
                for s in program.specs
                if s.prompt.version
            },
        )
        run.origin.CopyFrom(origin)
    return run


def task_view(state: RunState, task_id: str) -> tuple[run_pb2.Task, dict[str, Value]]:
    """A task and its inputs. One that a new plan replaced may have lost its sources."""
    current = state.tasks.get(task_id)
    task = current or next((each for each in state.replaced if each.id == task_id), None)
    if task is None:
        raise NotFound(f'The run has no task "{task_id}". See `agency show`.')
    folded = task.parent is None and task.node.each
    moot = task.role is Role.REVIEW and not (task.parent and task.parent.proposed)
    given = {} if current is None or folded or moot else values.arguments(state, task)
    return _add_task(run_pb2.Run(), task), {n: values.to_value(p) for n, p in given.items()}


def add_placed_attempts(run: run_pb2.Run, attempts: Sequence[PlacedAttempt]) -> None:
    """What only the owner knows. A `for_each` shows it for any of its items."""
    held = {
        key: f
        for f in attempts
        if f.waits_for or f.stuck
        for key in (f.task.id, f.task.node.plan.id)
    }
    for task in run.tasks if held else ():
        if placed := held.get(task.task_id):
            task.waits_for, task.stuck = placed.waits_for, placed.stuck


def _listed_tasks(state: RunState, items_of: str) -> Iterator[TaskState]:
    if items_of:
        if items_of not in state.graph.nodes or not state.graph.nodes[items_of].each:
            raise NotFound(f'The run has no for_each task "{items_of}". See `agency show`.')
        yield from state.tasks[items_of].items or ()
        return
    for task in [*(state.tasks[task_id] for task_id in state.graph.nodes), *state.replaced]:
        yield task
        if task.reviews or task.children:
            yield from listed_under(task)
        for item in (
            task.items or () if state.called or state.earlier_effects or state.undoing else ()
        ):
            if item.children:
                yield from (
                    each for each in listed_under(item) if each.parent is not item or each.step
                )


def _add_task(run: run_pb2.Run, task: TaskState) -> run_pb2.Task:
    spec = task.node.spec
    shown = run.tasks.add(
        task_id=task.id,
        agent_name=task.placement.agent_name if task.placement else spec.name,
        capability=spec.capability,
        state=TASK_STATES[task.phase],
        attempts=task.attempts,
        started_at_ms=task.first_started_at,
        ended_at_ms=task.ended_at,
        ready_at_ms=task.ready_at,
    )
    if task.items is not None:
        _add_items(shown, task, task.items)
    elif task.output:
        shown.output.CopyFrom(task.output.value)
        shown.meta.CopyFrom(task.output.meta)
        shown.meta.queue_ms += max(0, task.started_at - task.ready_at)
    if task.spent or task.metered:
        _add_usage(shown.meta, _spent(task), _SUMMED if task.output is None else _SUMMED[3:])
    if task.step and task.parent:
        shown.parent_id = task.parent.id
    if task.steps and task.phase in (Phase.WAITING, Phase.BLOCKED):
        _add_waits(shown, task)
    if task.error:
        shown.error.CopyFrom(task.error)
    if task.skip_reason:
        shown.skip_reason = task.skip_reason
    if task.checks:
        shown.checks.extend(task.checks)
    return shown


def _spent(task: TaskState) -> tuple[Meta, ...]:
    return (*task.spent, task.metered) if task.metered else task.spent


def _add_waits(shown: run_pb2.Task, task: TaskState) -> None:
    waits = task.open_waits
    shown.wake_at_ms = min(filter(None, (wait.wake_at for wait in waits)), default=0)
    if count := sum(bool(wait.subtask) and not wait.again for wait in waits):
        shown.waits_for = f"{count:,} sub-tasks" if count > 1 else "a sub-task"


def _add_items(shown: run_pb2.Task, task: TaskState, items: list[TaskState]) -> None:
    shown.items, shown.items_ended = len(items), len(items) - task.open_items
    shown.attempts = max((item.attempts for item in items), default=0)
    shown.skipped_items.extend(item.index for item in items if item.phase is Phase.SKIPPED)
    metas = [meta for item in items for meta in _spent(item)]
    metas += [item.output.meta for item in items if item.output]
    _add_usage(shown.meta, [meta for meta in metas if meta.model], _SUMMED[3:])
    shown.meta.duration_ms = max(0, task.ended_at - task.first_started_at)
    stuck = [
        item
        for item in items
        if (item.reviews or [item])[-1].phase is Phase.BLOCKED or item.phase is Phase.BLOCKED
    ]
    asleep = (item.open_waits for item in items if item.phase is Phase.WAITING)
    shown.wake_at_ms = min((w.wake_at for waits in asleep for w in waits if w.wake_at), default=0)
    if stuck and len(stuck) == task.open_items:
        shown.state = run_pb2.TASK_STATE_BLOCKED
    if (whole := values.output_of(task)) is not None:
        size = sum(item.output.value.ByteSize() for item in items if item.output)
        if size <= limits.BATCH_BYTES:  # past that, clients page through the items
            shown.output.CopyFrom(values.to_value(whole))


def _add_usage(total: Meta, metas: Sequence[Meta], names: Sequence[str]) -> None:
    for name in names:
        setattr(total, name, getattr(total, name) + sum(getattr(meta, name) for meta in metas))


def _add_requests(run: run_pb2.Run, state: RunState) -> None:
    size = 0
    for task in islice(state.waiting.values(), _MOST_REQUESTS):
        if task.request and size < 4 * limits.BATCH_BYTES:
            run.waiting.append(task.request.request)
            size += task.request.ByteSize()


def files(state: RunState) -> Iterator[Reference]:
    """Where several tasks deliver one name, each gets a folder named after it."""
    if not state.delivers or state.started.facts.dry_run:
        return
    delivered = [(task, file) for task, files in deliveries(state).items() for file in files]
    uses = Counter(file.name.casefold() for _, file in delivered)
    clashing = {task for task, file in delivered if uses[file.name.casefold()] > 1}
    for task, file in delivered:
        named = Reference()
        named.CopyFrom(file)
        if task in clashing:
            folder = task.replace(":", "-").replace("[", "-").replace("]", "")
            named.name = f"{folder}/{file.name}"
        yield named


def _effects(state: RunState) -> Iterator[run_pb2.Effect]:
    current = [
        e for task in state.tasks.values() if task.steps for e in task.effects if e.has_acted
    ]
    for effect in [*state.earlier_effects, *current]:
        task = effect.task
        if task.role is not Role.UNDO or effect.key:
            yield run_pb2.Effect(
                task_id=task.id,
                tool=effect.name,
                idempotency_key=effect.idempotency_key
                or idempotency_key(state, task.id, task.generation),
                done=effect.finished,
                undone=effect.undone,
            )
