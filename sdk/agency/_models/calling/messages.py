"""A conversation with a model, in a form that names no provider and can be stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from agency import payloads
from agency._models.calling.attachments import Attachment

FAILED_CALL = "A model call failed."
"""Starts the note of a task that may have gone on without its model."""

_PIECES = re.compile(r" ?[A-Za-z]{1,4}|\s{1,4}|.", re.DOTALL)
_PER_MESSAGE = 12  # tokens for a message's framing
_TOOL_PREAMBLE = 600  # and for what providers add to explain tools
_LIKELY_PAGE, _MOST_PAGE = 1600, 6000  # for an image, or a PDF's page as text and picture


@dataclass(frozen=True)
class ToolCall:
    """A model's wish to call a tool. `arguments` is a mapping or its JSON text."""

    name: str
    arguments: dict[str, Any] | str = field(default_factory=dict)
    id: str = ""


@dataclass
class Message:
    role: Literal["user", "model", "tool"]
    text: str
    calls: list[ToolCall] = field(default_factory=list)
    answers: ToolCall | None = None
    failed: bool = False
    original: str = ""
    """The provider's own form of a reply, with the signed reasoning that it wants back."""
    attachments: list[Attachment] = field(default_factory=list)


@dataclass(frozen=True)
class ToolOffer:
    """A tool as a model sees it."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass
class ModelRequest:
    system: str
    messages: list[Message]
    tools: list[ToolOffer]
    schema: dict[str, Any] | None
    """What a provider with structured output should hold the reply to."""
    max_tokens: int
    """Zero leaves it to the caller, which then gives a reply that was cut off more room."""
    temperature: float | None = None
    rated: list[str] | None = None
    """The inputs to name as sources, if the reply must carry a confidence."""
    timeout: float | None = None
    on_text: Callable[[str], None] | None = None
    """Gets the whole reply so far, each time that it grows. Another try starts it afresh."""

    @property
    def attachments(self) -> list[Attachment]:
        return [each for message in self.messages for each in message.attachments]

    @property
    def text(self) -> str:
        """All that the model reads."""
        parts = [self.system, *(payloads.dumps(tool).decode() for tool in self.tools)]
        for message in self.messages:
            parts += [message.text, *(payloads.dumps(call).decode() for call in message.calls)]
        return "\n\n".join(parts)

    @property
    def likely_tokens(self) -> int:
        pages = sum(attachment.pages for attachment in self.attachments)
        return estimate_tokens(self.text) + _LIKELY_PAGE * pages + _PER_MESSAGE * len(self.messages)

    @property
    def most_tokens(self) -> int:
        """No tokenizer makes more than one token of a byte."""
        framing = _PER_MESSAGE * (len(self.messages) + 4) + (_TOOL_PREAMBLE if self.tools else 0)
        framing += _MOST_PAGE * sum(attachment.pages for attachment in self.attachments)
        return len(self.text.encode()) + len(payloads.dumps(self.schema)) + framing


@dataclass
class ModelResponse:
    message: Message
    ending: Literal["complete", "cut", "refused"] = "complete"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    model: str = ""


class CallFailed(Exception):
    """One request that brought no reply. `passing`, `busy` and `timeout` may not last."""

    def __init__(
        self,
        kind: Literal[
            "passing", "busy", "timeout", "too_long", "rejected", "unreadable", "lasting"
        ],
        message: str,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.kind, self.retry_after = kind, retry_after


def estimate_tokens(text: str) -> int:
    """Errs on the high side for prose, and counts each digit, sign and Chinese character."""
    return _PIECES.subn("", text)[1]
