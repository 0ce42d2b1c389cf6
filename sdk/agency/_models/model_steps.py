"""Each reply in a conversation is a step, so that a later attempt does not pay for it again."""

from collections.abc import Awaitable, Callable
from functools import cache

from pydantic import TypeAdapter

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._agents.steps.journal import within
from agency._agents.versions import digest
from agency._models.calling.messages import Message
from agency.v1 import task_pb2
from agency.v1.task_pb2 import Step


class ModelSteps:
    """A reply is known by the conversation's opening and its own place in it.

    So feedback does not make it another, and neither does a tool's result that was read afresh.
    """

    def __init__(self, ctx: AttemptContext, *opening: str) -> None:
        self._ctx, self._replies = ctx, 0
        self._name = ctx.steps.keys.take(digest(*opening, *filter(None, [within()])))

    async def reply(self, ask: Callable[[], Awaitable[Message]]) -> Message:
        ctx, journal = self._ctx, self._ctx.steps
        if not ctx.attempt:  # the planner's and the judge's calls belong to no task
            return await ask()
        journal.begin()
        self._replies += 1
        key = f"model-{self._name}-{self._replies}"
        if step := journal.claim(key):
            ctx.meta.model = step.name or ctx.meta.model
            return _messages().validate_json(await journal.result_of(step))
        await journal.flush()
        message = await ask()
        step = Step(key=key, kind=task_pb2.STEP_KIND_MODEL, name=ctx.meta.model)
        step.result.json = payloads.dumps(message)
        await journal.record(step)
        return message


@cache
def _messages() -> TypeAdapter[Message]:
    return TypeAdapter(Message)
