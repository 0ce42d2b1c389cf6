"""What the orchestrator asks the verifier."""

from agency.errors import AgencyError
from agency.rpc import Connection
from agency.v1 import verifier_pb2 as api
from agency_services.orchestrator.progress import failed_check
from agency_services.orchestrator.state import Phase, RunState, Task, current_tasks, was_approved


async def verify_output(verifier: Connection, state: RunState, task: Task) -> list[api.Check]:
    output, facts = task.proposed, state.started.facts
    assert output
    request = api.VerifyOutputRequest(
        submitter=facts.submitter,
        goal=facts.goal,
        spec=task.node.spec,
        output=output.value,
        deliverables=output.deliverables,
        meta=output.meta,
    )
    try:
        verdict = await verifier.call(verifier.verifier.VerifyOutput, request, patience=None)
    except AgencyError as error:
        return [failed_check("format", f"The verifier could not check it: {error}")]
    return list(verdict.checks)


async def verify_run(verifier: Connection, state: RunState) -> list[api.Check]:
    facts = state.started.facts
    request = api.VerifyRunRequest(submitter=facts.submitter, goal=facts.goal)
    for task in current_tasks(state):
        node, files = task.node, task.output.deliverables if task.output else ()
        if task.items is None and (node.spec.deliverables or node.reviewer or files):
            # A person who calls an effect done has overruled whatever it failed to show.
            overruled = node.effects and not was_approved(task) and task.phase is Phase.DONE
            request.tasks.add(
                task_id=task.id,
                skipped=task.phase is Phase.SKIPPED,
                promised=() if overruled else node.spec.deliverables,
                deliverables=files,
                review="" if overruled else node.plan.review,
                approved=was_approved(task),
            )
    try:
        verdict = await verifier.call(verifier.verifier.VerifyRun, request, patience=None)
    except AgencyError as error:
        return [failed_check("completeness", f"The verifier could not check it: {error}")]
    return list(verdict.checks)
