"""What a task's reviewers have said about its output."""

from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import RunState, TaskState


def objections(state: RunState, author: TaskState) -> list[str]:
    """The feedback of each reviewer that did not approve."""
    found = []
    for review in author.reviews:
        assert review.output
        approved, feedback = (
            values.peek(values.part_of(review.output, (name,))) for name in ("approved", "feedback")
        )
        if approved is not True and not (review.output.meta.model and state.started.facts.dry_run):
            found.append(str(feedback or f"{review.node.spec.name} rejected it without a reason."))
    return found
