"""Journals a conversation before each effect, so that a later attempt goes on from there."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from agency import payloads
from agency._agents.attempt import AttemptContext, Blocked
from agency._agents.versions import digest
from agency._models.calling.messages import Message
from agency.v1.spec_pb2 import ToolSpec
from agency.v1.task_pb2 import BeginEffectRequest, BeginEffectResponse, EndEffectRequest
from agency.v1.values_pb2 import Error

# The journal keeps what a tool returned, so a transcript is kept as this tool's result.
KEEPER = ToolSpec(
    name="model.transcript",
    description="Keeps the conversation while a tool waits for approval.",
    idempotent=True,
)


@dataclass
class Transcript:
    messages: list[Message]
    texts: dict[str, str] = field(default_factory=dict)
    """The full forms of tool results that the model saw only a part of."""


class Transcripts:
    """The stored states of one conversation. Other instructions, data or feedback start another."""

    def __init__(self, ctx: AttemptContext, *opening: object) -> None:
        self._ctx, self._name, self._stored = ctx, digest(*opening), 0

    async def latest(self) -> Transcript | None:
        found = b""
        while self._ctx.attempt > 1:
            if (answer := await self._begin()).proceed:
                await self._end(EndEffectRequest(error=Error(nothing_happened=True)))
                break
            found, self._stored = answer.result, self._stored + 1
        return TypeAdapter(Transcript).validate_json(found) if found else None

    async def store(self, transcript: Transcript) -> None:
        if (await self._begin()).proceed:
            await self._end(EndEffectRequest(result=payloads.dumps(transcript)))
        self._stored += 1

    @property
    def _key(self) -> str:
        return f"{self._ctx.idempotency_key}-transcript-{self._name}-{self._stored}"

    async def _begin(self) -> BeginEffectResponse:
        mesh = self._ctx.host.mesh()
        request = BeginEffectRequest(
            attempt_id=self._ctx.message.id, key=self._key, tool=KEEPER.name, arguments=b"{}"
        )
        answer: BeginEffectResponse = await mesh.call(
            mesh.tasks.BeginEffect, request, patience=None
        )
        if answer.blocked:
            raise Blocked
        return answer

    async def _end(self, request: EndEffectRequest) -> None:
        mesh = self._ctx.host.mesh()
        request.attempt_id, request.key = self._ctx.message.id, self._key
        await mesh.call(mesh.tasks.EndEffect, request, patience=None)
