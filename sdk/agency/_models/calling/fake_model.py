"""`FakeModel`: a model that says what a test tells it to."""

import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import repeat
from typing import Any, ClassVar, Self

from agency import payloads
from agency._models.calling.messages import Message, ModelRequest, ModelResponse, ToolCall
from agency.errors import ModelError


class FakeModel(str):
    """It is a model's name, so it goes wherever one does, within this process.

    As a run's model it stands in for every agent's, and for the planner's or the judge's only if
    told to. A reply is the output itself, raw text, a `ToolCall`, an exception to raise, or a
    function from the prompt to one of these. A function in place of the list answers every call.
    A reply to a `ModelAgent` has confidence 1 unless it gives one.
    `prompts` holds all that the model got in each call.
    """

    _made: ClassVar[dict[str, "FakeModel"]] = {}
    prompts: list[str]
    services: set[str]

    def __new__(cls, replies: object, **services: bool) -> Self:
        return super().__new__(cls, f"fake:{uuid.uuid4().hex[:8]}")

    def __init__(
        self,
        replies: Iterable[Any] | Callable[[str], Any],
        *,
        planner: bool = False,
        judge: bool = False,
    ) -> None:
        if isinstance(replies, str | dict):
            replies = [replies]
        self._replies = repeat(replies) if callable(replies) else iter(replies)
        self.services = {name for name, on in [("planner", planner), ("judge", judge)] if on}
        self.prompts = []
        self._made[str(self)] = self

    @classmethod
    def named(cls, name: str) -> "FakeModel | None":
        return cls._made.get(name)

    def respond(self, request: ModelRequest) -> ModelResponse:
        attached = (f"\n[{a.media_type}: {a.file.name}]" for a in request.attachments)
        self.prompts.append(request.text + "".join(attached))
        used_up = ModelError(f"The FakeModel has no reply for call {len(self.prompts)}. Add one.")
        reply = next(self._replies, used_up)
        if callable(reply):
            reply = reply(request.text)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, ToolCall):
            return ModelResponse(Message("model", "", [replace(reply, id=uuid.uuid4().hex)]))
        if isinstance(reply, str):
            if request.rated is not None and "confidence" not in reply:
                reply += f"\nconfidence: 1\nsource: {', '.join(request.rated)}"
            return ModelResponse(Message("model", reply))
        complete = isinstance(reply, dict) and reply.keys() & {"confidence", "declined"}
        if request.rated is not None and not complete:
            reply = {"output": reply, "confidence": 1, "source": request.rated}
        return ModelResponse(Message("model", payloads.dumps(reply).decode()))
