"""Verified outputs of agents that declare `cache`, kept for their submitter."""

import hashlib

from agency.v1.executor_pb2 import Result
from agency.v1.values_pb2 import Meta
from agency_services.orchestrator.core import values
from agency_services.orchestrator.core.state import RunState, TaskState
from agency_services.orchestrator.driver.executors.attempts import (
    answers_beforehand,
    preset_answers,
)
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.journal.records import Records

OUTPUTS, PLANS = "outputs", "plans"


class OutputCache:
    def __init__(self, journal: Journal) -> None:
        self._records = Records(journal, OUTPUTS)

    @staticmethod
    def may_answer(state: RunState, task: TaskState) -> bool:
        """An attempt with feedback, or one that a person asked to repeat, must really run."""
        started = state.started
        return not (task.attempts or task.generation or started.no_cache or started.facts.dry_run)

    async def find(self, state: RunState, task: TaskState) -> Result | None:
        found = await self._records.cached(state.started.facts.submitter, _key(state, task))
        if found is None:
            return None
        result = Result.FromString(found)
        known = answers_beforehand(state, task)
        return result if dict(result.meta.answers).items() <= known.items() else None

    async def keep(self, state: RunState, task: TaskState) -> None:
        output, placement, facts = task.output, task.placement, state.started.facts
        replaced = any(
            each.placement and each.placement.agent_version != each.node.spec.version
            for each in [task, *task.reviews]
        )
        if output is None or placement is None or replaced or facts.dry_run:
            return
        made = output.meta
        meta = Meta(cached=True, model=made.model, prompt_version=made.prompt_version)
        meta.source.extend(made.source)
        meta.answers.update(made.answers)
        if made.HasField("confidence"):
            meta.confidence = made.confidence
        result = Result(meta=meta, deliverables=output.deliverables)
        if output.value.json:
            result.output = output.value.json
        else:
            result.stored_output.CopyFrom(output.value.stored.document)
            result.logs.add(message=" ".join(output.objects))  # so that collection sees them
        await self._records.put(facts.submitter, _key(state, task), result.SerializeToString())


def _key(state: RunState, task: TaskState) -> str:
    """Covers all that the agent sees, except the clock, and all that its output had to pass."""
    node, started = task.node, state.started
    facts = started.facts
    prompt = started.prompts.get(node.spec.name) or state.prompts.get(node.spec.name)
    parts = [
        node.lane,
        b"".join(reviewer.lane for reviewer in node.reviewers),
        values.shown(values.arguments(state, task)),
    ]
    model = repr((facts.model, facts.model_url, prompt and prompt.version)).encode()
    if node.spec.ignores_goal:  # `find` compares the answers
        parts += [model, facts.timezone.encode()]
    else:
        answers = repr(sorted(preset_answers(state).items())).encode()
        parts += [facts.goal.SerializeToString(), model, answers]
        if started.HasField("inheritance"):
            parts.append(started.inheritance.SerializeToString(deterministic=True))
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
