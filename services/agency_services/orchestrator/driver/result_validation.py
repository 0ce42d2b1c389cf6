"""Holds each result to its schema, whatever language made it, before the scheduler sees it."""

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.references import file_name_problem
from agency.errors import Refused
from agency.v1 import values_pb2
from agency.v1.executor_pb2 import Result
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.signals import Finished
from agency_services.orchestrator.core.state import TaskState
from agency_services.orchestrator.v1.events_pb2 import Output


def take_small(task: TaskState, attempt: int, result: Result) -> Finished | None:
    """None for a result whose output belongs in the workspace; `take_large` is for that."""
    match result.WhichOneof("outcome"):
        case "output" if len(data := result.output) <= limits.INLINE_BYTES:
            output = Output(meta=result.meta)
            output.value.json = data or b"null"
            return _checked(task, attempt, result, output, data)
        case "error":
            return Finished(task.id, attempt, result.error, result.meta, result.logs)
        case "question":
            return Finished(task.id, attempt, result.question, result.meta, result.logs)
        case None:
            return _failed(task, attempt, "The executor's result has no outcome.")
    return None


async def take_large(
    task: TaskState, attempt: int, result: Result, workspace: Workspace
) -> Finished:
    output, data = Output(meta=result.meta), result.output
    try:
        if result.stored_output.size > limits.OUTPUT_BYTES:
            raise Refused("It is past the limit of 512 MB of JSON. Return a File or Table instead.")
        if data:
            output.value.stored.document.CopyFrom(await workspace.store_json(data, task.id))
        else:
            output.value.stored.document.CopyFrom(result.stored_output)
            data = await workspace.read(result.stored_output.object)
    except Refused as error:
        return _failed(task, attempt, f"The output cannot be kept. {error}")
    output.objects.extend(sorted(payloads.named_objects(data)))
    return _checked(task, attempt, result, output, data)


def _checked(
    task: TaskState, attempt: int, result: Result, output: Output, data: bytes
) -> Finished:
    try:
        value = payloads.loads(data)
        problem = task.node.output_schema.violation(value)
    except ValueError as error:
        # Only JSON goes into the journal, so the text is kept as a string.
        output.value.json = payloads.dumps(payloads.excerpt(data.decode(errors="replace"), 2000))
        problem = f"it is not JSON with finite numbers and at most 200 levels ({error})"
    misfit = f"The output does not fit its schema: {problem}." if problem else ""
    if not misfit and output.value.HasField("stored"):
        output.outline = values.outline(value, task.node)
    if result.deliverables:
        output.deliverables.extend(result.deliverables)
        names = [file.name for file in result.deliverables]
        twice = "It delivers two files of one name." if len(set(names)) < len(names) else ""
        misfit = misfit or next(filter(None, map(file_name_problem, names)), twice)
    return Finished(task.id, attempt, output, None, result.logs, misfit)


def _failed(task: TaskState, attempt: int, message: str) -> Finished:
    error = Error(code=values_pb2.ERROR_CODE_OUTPUT, message=message, retryable=True)
    return Finished(task.id, attempt, error)
