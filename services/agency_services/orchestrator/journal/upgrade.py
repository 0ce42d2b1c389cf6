"""Stored events of every format, as the events that the scheduler applies today."""

from collections.abc import Sequence

from agency.v1 import verifier_pb2
from agency_services.orchestrator.v1 import events_pb2 as ev

# Format 1 gave a rejection's cause only as its first failed check's name. These never change.
_FORMAT_1_CAUSES = {
    "schema": ev.REJECTION_CAUSE_MISFIT,
    "judge": ev.REJECTION_CAUSE_NO_VERDICT,
    "review": ev.REJECTION_CAUSE_REVIEWER,
    "confidence": ev.REJECTION_CAUSE_PERSON,
}


def read_batch(batch: bytes) -> Sequence[ev.Event]:
    events = ev.EventBatch.FromString(batch).events
    for event in events:
        if event.HasField("output_rejected") and not event.output_rejected.cause:
            _add_cause(event.output_rejected)
    return events


def _add_cause(rejected: ev.OutputRejected) -> None:
    first = next(c for c in rejected.checks if c.outcome == verifier_pb2.CHECK_OUTCOME_FAILED)
    rejected.cause = _FORMAT_1_CAUSES.get(first.name, ev.REJECTION_CAUSE_FAULT)
