"""When a task needs a person's approval, and when a standing one will do."""

from agency import payloads
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import Phase, RunState, TaskState, was_approved
from agency_services.orchestrator.v1.events_pb2 import StandingApproval


def needs_approval(state: RunState, task: TaskState) -> bool:
    wanted = task.node.approval or task.repeats_effect or task.wants_approval
    return wanted and "" not in task.approved and not state.started.facts.dry_run


def standing_approval(state: RunState, task: TaskState) -> StandingApproval | None:
    """One that covers every destination of an audited result. None covers a repeated effect."""
    spec = task.node.spec
    offered = [a for a in state.started.standing_approvals if a.capability == spec.capability]
    if not offered or task.repeats_effect or not _is_audited(state, task):
        return None
    arguments = payloads.loads(values.shown(values.arguments(state, task)))
    wanted: list[object] = []
    for path in spec.destinations:
        found = payloads.select(arguments, path.split("."))
        wanted += found if isinstance(found, list) else [found]
    for approval in offered:
        covered = {_comparable(destination) for destination in approval.destinations}
        if wanted and all(isinstance(d, str) and _comparable(d) in covered for d in wanted):
            return approval
    return None


def _comparable(destination: str) -> str:
    """Letter case matters in a path, and not in an address."""
    return destination if "/" in destination else destination.casefold()


def _is_audited(state: RunState, task: TaskState) -> bool:
    """Whether its data comes from a reviewed output."""
    upstream, seen = [task], {task.id}
    for each in upstream:
        for slot in (*each.node.slots, *each.node.each):
            for source in slot.sources:
                if source.task_id and source.task_id not in seen:
                    seen.add(source.task_id)
                    if (found := state.tasks[source.task_id]).phase is Phase.DONE:
                        upstream.append(found)
    return any(map(was_approved, upstream[1:]))
