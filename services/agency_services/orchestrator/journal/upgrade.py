"""Stored events of every format, as the events that the scheduler applies today."""

import re
from collections.abc import Sequence
from itertools import pairwise

from agency import payloads
from agency.v1 import run_pb2, task_pb2, verifier_pb2
from agency.v1.values_pb2 import Value
from agency_services.orchestrator.v1 import events_pb2 as ev

# Format 1 gave a rejection's cause only as its first failed check's name. These never change.
_FORMAT_1_CAUSES = {
    "schema": ev.REJECTION_CAUSE_MISFIT,
    "judge": ev.REJECTION_CAUSE_NO_VERDICT,
    "review": ev.REJECTION_CAUSE_REVIEWER,
    "confidence": ev.REJECTION_CAUSE_PERSON,
}
# Format 1 journaled a conversation before each effect, as the result of a tool.
_FORMAT_1_TRANSCRIPT = re.compile(r"[0-9a-f]{32}-transcript-([0-9a-f]{12})-\d+")
_FORMAT_1_TTL_MS = 1_800_000  # what Python agents gave if their author set none


def read_batch(batch: bytes) -> Sequence[ev.Event]:
    """Each event stays one event, so that cursors hold."""
    events = ev.EventBatch.FromString(batch).events
    for event in events:
        match event.WhichOneof("kind"):
            case "output_rejected" if not event.output_rejected.cause:
                _add_cause(event.output_rejected)
            case "run_started" if not event.run_started.format:
                event.run_started.program = _without_default_ttls(event.run_started.program)
            case "effect_started" if _FORMAT_1_TRANSCRIPT.fullmatch(event.effect_started.key):
                event.steps_recorded.SetInParent()
            case "effect_ended" if found := _FORMAT_1_TRANSCRIPT.fullmatch(event.effect_ended.key):
                event.steps_recorded.CopyFrom(_replies(found[1], event.effect_ended.output))
    for event, following in pairwise(events):
        if _assumed_no_effect(event, following):
            event.steps_recorded.SetInParent()
    return events


def _assumed_no_effect(event: ev.Event, following: ev.Event) -> bool:
    """Format 1 took an agent's question for its word that it had not acted. It never gave that."""
    return (
        event.HasField("effect_ended")
        and not event.effect_ended.ByteSize()
        and following.task_id == event.task_id
        and following.request_opened.request.kind == run_pb2.REQUEST_KIND_QUESTION
    )


def _without_default_ttls(serialized: bytes) -> bytes:
    program = ev.Program.FromString(serialized)
    keys = [spec.writes for spec in program.specs if spec.writes.ttl_ms == _FORMAT_1_TTL_MS]
    for key in keys:
        key.ttl_ms = 0
    return program.SerializeToString(deterministic=True) if keys else serialized


def _replies(conversation: str, transcript: ev.Output) -> ev.StepsRecorded:
    """A transcript in the workspace gives none. Its model is then asked again, as in a retry."""
    messages = payloads.loads(transcript.value.json or b"{}").get("messages", ())
    replies = (message for message in messages if message["role"] == "model")
    return ev.StepsRecorded(
        steps=[
            task_pb2.Step(
                key=f"model-{conversation}-1-{number}",
                kind=task_pb2.STEP_KIND_MODEL,
                result=Value(json=payloads.dumps(reply)),
            )
            for number, reply in enumerate(replies, 1)
        ]
    )


def _add_cause(rejected: ev.OutputRejected) -> None:
    first = next(c for c in rejected.checks if c.outcome == verifier_pb2.CHECK_OUTCOME_FAILED)
    rejected.cause = _FORMAT_1_CAUSES.get(first.name, ev.REJECTION_CAUSE_FAULT)
