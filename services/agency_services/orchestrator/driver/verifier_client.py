"""What the orchestrator asks the verifier."""

from itertools import islice

from agency import payloads
from agency._contracts import limits
from agency.errors import AgencyError
from agency.v1 import verifier_pb2 as api
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.progress import failed_check
from agency_services.orchestrator.core.signals import RunVerified, Verified
from agency_services.orchestrator.core.state import (
    Phase,
    Role,
    RunState,
    TaskState,
    current_tasks,
    was_approved,
)
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.attempts import side_attempt

_MOST_RESULTS = 20


async def verify_output(dependencies: Dependencies, state: RunState, task: TaskState) -> Verified:
    output, facts, number, verifier = (
        task.proposed,
        state.started.facts,
        task.attempts,
        dependencies.verifier,
    )
    assert output
    request = api.VerifyOutputRequest(
        submitter=facts.submitter,
        goal=facts.goal,
        spec=task.node.spec,
        output=output.value,
        deliverables=output.deliverables,
        meta=output.meta,
        input=_bounded(values.arguments(state, task)),
        attempt=side_attempt(state, task, dependencies),
    )
    try:
        verdict = await verifier.call(verifier.verifier.VerifyOutput, request, patience=None)
    except AgencyError as error:
        failed = failed_check("format", f"The verifier could not check it: {error}")
        return Verified(task.id, number, [failed])
    overhead = verdict.meta if verdict.HasField("meta") else None
    return Verified(task.id, number, verdict.checks, overhead, verdict.logs)


async def verify_run(dependencies: Dependencies, state: RunState) -> RunVerified:
    facts, verifier = state.started.facts, dependencies.verifier
    attempt = side_attempt(state, None, dependencies)
    request = api.VerifyRunRequest(submitter=facts.submitter, goal=facts.goal, attempt=attempt)
    for task in current_tasks(state):
        node, files = task.node, task.output.deliverables if task.output else ()
        if task.step is not None and not (task.role is Role.SUBTASK and task.phase is Phase.DONE):
            continue  # its caller has heard of that, and went on
        if task.items is None and (node.spec.deliverables or node.reviewers or files):
            # A person who calls an effect done has overruled whatever it failed to show.
            overruled = task.effect("") and not was_approved(task) and task.phase is Phase.DONE
            request.tasks.add(
                task_id=task.id,
                skipped=task.phase is Phase.SKIPPED,
                promised=() if overruled else node.spec.deliverables,
                deliverables=files,
                review="" if overruled or task.overruled else node.plan.review,
                approved=was_approved(task),
            )
    for task in islice(
        filter(lambda task: _is_final(state, task), state.tasks.values()), _MOST_RESULTS
    ):
        request.results[task.id].json = _bounded(values.output_of(task) or b"null")
    try:
        verdict = await verifier.call(verifier.verifier.VerifyRun, request, patience=None)
    except AgencyError as error:
        return RunVerified(
            [failed_check("completeness", f"The verifier could not check it: {error}")]
        )
    return RunVerified(
        verdict.checks, verdict.meta if verdict.HasField("meta") else None, verdict.logs
    )


def _is_final(state: RunState, task: TaskState) -> bool:
    if task.parent or task.phase is not Phase.DONE:
        return False
    return all(state.tasks[other].phase is not Phase.DONE for other in task.node.dependants)


def _bounded(part: values.Part) -> bytes:
    data = values.shown(part)
    if len(data) <= limits.INLINE_BYTES:
        return data
    return payloads.dumps(payloads.excerpt(data.decode(), limits.INLINE_BYTES // 4))
