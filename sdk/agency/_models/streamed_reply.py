"""What watchers see of a model's replies while they arrive."""

from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from agency._agents.attempt import AttemptContext
from agency._models.parsing import extraction

_EVERY_PIECE_CHARS = 4000  # past this, a reply is read again only when it has grown by a hundredth
_LONGEST_OPENING = len("<scratchpad>")


class StreamedReply:
    """A remark before a tool call stays. A reply that is corrected or tried again is withdrawn."""

    def __init__(self, ctx: AttemptContext, free_text: bool) -> None:
        self._ctx, self._free_text = ctx, free_text
        self._shown, self._read = "", 0

    def grew(self, reply: str) -> None:
        if len(reply) > _EVERY_PIECE_CHARS and 0 < len(reply) - self._read < self._read // 100:
            return
        self._read = len(reply)
        if text := self._readable(reply):
            self._show(text)

    def called_tools(self, reply: str) -> None:
        remark = self._readable(reply)
        self._show(remark and f"{remark}\n\n")
        self._shown = ""

    def concluded(self, output: Any) -> None:
        self._show(_first_text(output) or "")

    def _show(self, text: str) -> None:
        if not text.startswith(self._shown) and (stream := self._ctx.text_stream):
            stream.truncate(stream.length - len(self._shown))
            self._shown = ""
        if text != self._shown:
            self._ctx.stream(text[len(self._shown) :])
            self._shown = text

    def _readable(self, reply: str) -> str:
        """Neither reasoning nor the JSON around a text."""
        try:
            text = extraction.without_reasoning(reply)
        except extraction.Unusable:
            return ""
        if text.startswith("<") and len(text) < _LONGEST_OPENING:
            return ""
        if self._free_text or not text.startswith(("{", "[", "`")):
            return text
        with suppress(ValueError):
            value = from_json(
                text.strip("`").removeprefix("json"), allow_partial="trailing-strings"
            )
            rated = isinstance(value, dict) and value.keys() & {"output", "declined", "source"}
            return _first_text(value.get("output") if rated else value) or ""
        return ""


def _first_text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return next((text for text in map(_first_text, members) if text is not None), None)
    return value if isinstance(value, str) else None
