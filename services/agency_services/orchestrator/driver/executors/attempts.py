"""An attempt as the executor gets it, and as the orchestrator tracks it meanwhile."""

import hashlib
from dataclasses import dataclass

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.bindings import ANSWER_PREFIX
from agency._rpc.tracing import Span
from agency.errors import InputError, NotFound
from agency.v1.executor_pb2 import Attempt
from agency.v1.values_pb2 import StoredValue, Value
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.data_readers import reads_data
from agency_services.orchestrator.core.state import Effect, RunState, TaskState
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.fleet import AgentReplica
from agency_services.orchestrator.driver.owned_runs import LiveRun
from agency_services.shared.authentication import Credentials

SILENCE_SECONDS = 2  # how long past its timeout an executor may take to say so itself


@dataclass(slots=True, eq=False)
class PlacedAttempt:
    """An attempt on a replica. It is overdue at `deadline`, unless it waits for something."""

    id: str
    run: LiveRun
    task: TaskState
    number: int
    replica: AgentReplica
    alone: bool
    attempt: Attempt | None = None
    span: Span | None = None
    deadline: float = float("inf")
    paused_at: float | None = None
    waits_for: str = ""
    stuck: bool = False


def attempt_id(state: RunState, task: TaskState, number: int) -> str:
    """The start time sets it apart from a removed run that had the same request id."""
    return f"{state.started.run_id}/{task.id}/{number}/{state.started.facts.now_ms}"


def parse_attempt_id(text: str) -> tuple[str, str, int]:
    """The run, the task and the attempt's number."""
    try:
        run_id, task_id, number, _ = text.split("/")
        return run_id, task_id, int(number)
    except ValueError:
        raise NotFound("That is no attempt's id. Send `Attempt.id` as it came.") from None


def idempotency_key(state: RunState, task_id: str, generation: int) -> str:
    started = state.started
    unique = f"{started.run_id}/{started.facts.now_ms}/{task_id}/{generation}"
    return hashlib.blake2b(unique.encode(), digest_size=16).hexdigest()


def build_attempt(placed: PlacedAttempt, mesh_address: str, credentials: Credentials) -> Attempt:
    """Everything but the input."""
    state, task = placed.run.state, placed.task
    started, placement = state.started, placed.replica.placement
    facts = started.facts
    attempt = Attempt(
        id=placed.id,
        run_id=placed.run.id,
        task_id=task.id,
        number=placed.number,
        agent_name=placement.agent_name,
        replica_id=placement.replica_id,
        idempotency_key=idempotency_key(state, task.id, task.generation),
        timeout_ms=task.node.timeout_ms,
        epoch=placed.run.epoch,
        traceparent=placed.span.traceparent if placed.span else started.traceparent,
        run=facts,
        mesh_address=mesh_address,
        token=credentials.attempt_token(facts.submitter, placed.id, task.node.timeout_ms),
        started_at_ms=task.started_at,
    )
    if task.error and task.error.crashed:
        attempt.alone = True
    if task.feedback:
        attempt.feedback.extend(task.feedback)
    if task.node.spec.ignores_goal:
        attempt.run.ClearField("goal")
    elif started.HasField("inheritance"):
        attempt.history.extend(started.inheritance.history)
    if started.parameters or started.HasField("inheritance"):
        attempt.answers.update(answers_beforehand(state, task))
    if placement.agent_name in started.prompts:
        attempt.prompt.CopyFrom(started.prompts[placement.agent_name])
    elif placement.agent_name in state.prompts:
        attempt.prompt.CopyFrom(state.prompts[placement.agent_name])
    if task.steps:
        attempt.has_steps = any(task.steps)  # its own effect has the empty key
        attempt.answers.update(task.answers)
    if task.rejected:
        attempt.previous.CopyFrom(task.rejected.value)
    if task.callers_locks:
        attempt.callers_locks.extend(task.callers_locks)
    if isinstance(task.step, Effect):
        attempt.undo = task.step.name
    return attempt


def answers_beforehand(state: RunState, task: TaskState) -> dict[str, str]:
    inherited = state.started.inheritance.answers
    return {**(inherited if inherited and reads_data(task.node) else {}), **preset_answers(state)}


def preset_answers(state: RunState) -> dict[str, str]:
    return {
        given.name.removeprefix(ANSWER_PREFIX): given.text
        or str(payloads.loads(given.json or '""'))
        for given in state.started.parameters
        if given.name.startswith(ANSWER_PREFIX)
    }


def side_attempt(state: RunState, task: TaskState | None, dependencies: Dependencies) -> Attempt:
    """A call to the planner or the verifier, as an attempt that may use the run's budget."""
    started = state.started
    key = f"{started.run_id}/{task.id if task else ''}/0/{started.facts.now_ms}"
    return Attempt(
        id=key,
        run_id=started.run_id,
        task_id=task.id if task else "",
        timeout_ms=limits.TIMEOUT_MS,
        traceparent=started.traceparent,
        run=started.facts,
        mesh_address=dependencies.address,
        token=dependencies.credentials.attempt_token(started.facts.submitter, key),
    )


async def attach_large_input(
    attempt: Attempt, arguments: dict[str, values.Part], workspace: Workspace, by_reference: bool
) -> None:
    """Large values travel by reference, or whole to an executor that reads no references."""
    members: list[tuple[str, bytes]] = []
    for name, part in arguments.items():
        data = values.inline(part)
        if by_reference and data is None and not isinstance(part, dict):
            value = values.to_value(part)
            if value.ByteSize() <= limits.BATCH_BYTES:
                attempt.stored_inputs[name].CopyFrom(value)
                continue
        if data is None:
            data = await _resolve(part, workspace)
        if by_reference and len(data) > limits.INLINE_BYTES:
            document = await workspace.store_json(data, name)
            attempt.stored_inputs[name].CopyFrom(Value(stored=StoredValue(document=document)))
        else:
            members.append((name, data))
    attempt.input = payloads.join_object(members)
    if attempt.ByteSize() > limits.MESSAGE_BYTES - 2 * limits.BATCH_BYTES:
        raise InputError(
            "Its input is past the limit of 60 MB for an executor that reads no stored inputs. "
            "Pass a File instead."
        )


async def _resolve(part: values.Part, workspace: Workspace) -> bytes:
    if isinstance(part, dict):
        return payloads.join_object([(n, await _resolve(p, workspace)) for n, p in part.items()])
    return await workspace.resolve(values.to_value(part))
