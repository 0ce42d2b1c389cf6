"""Fits requests to one model, by what is known of it and what it turns out to refuse."""

import asyncio
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Self

from agency._models.calling.attachments import MOST_BYTES
from agency._models.calling.choice import PLAIN_TOKENS, Endpoint, ModelSettings
from agency._models.calling.messages import CallFailed, ModelRequest
from agency._models.calling.quirks import quirks_of
from agency._models.calling.text_only import cannot_see, with_pdfs_as_text

if TYPE_CHECKING:
    from agency._models.calling.clients import Client

ASSUMED_CONTEXT = 32_768
_THINKING_TOKENS, _MOST_TOKENS = 16_384, 64_000


class TooLong(Exception):
    """The prompt does not fit the model's context."""


class RequestFitter:
    """A fake model has no `client`."""

    def __init__(
        self, endpoint: Endpoint, settings: ModelSettings, client: "Client | None"
    ) -> None:
        self.endpoint, self.client = endpoint, client
        self._context = settings.context.get(endpoint.label) or (client and client.context)
        self._structured = bool(client and client.structured)
        sees = endpoint.label not in settings.text_only
        self._images = sees and (client is None or client.images)
        self._pdfs = sees and (client is None or client.pdfs)
        thinks = bool(client and client.thinks) if settings.thinking is None else settings.thinking
        self._max_tokens = _THINKING_TOKENS if thinks else PLAIN_TOKENS

    @classmethod
    async def load(cls, endpoint: Endpoint, settings: ModelSettings) -> Self:
        loop = asyncio.get_running_loop()

        def connect() -> "Client":
            import_module("agency._models.calling.providers")
            from agency._models.calling.clients import client_for

            return client_for(endpoint, loop)

        client = None if endpoint.provider == "fake" else await asyncio.to_thread(connect)
        return cls(endpoint, settings, client)

    def fit(self, request: ModelRequest) -> ModelRequest:
        """The reply gets the room that the prompt leaves. It blocks while it reads and counts."""
        endpoint, context = self.endpoint, self._context or ASSUMED_CONTEXT
        max_tokens = request.max_tokens or self._max_tokens
        least = min(request.max_tokens or PLAIN_TOKENS, context // 4)
        if any(each.is_pdf for each in request.attachments):
            large = sum(each.file.size for each in request.attachments) > MOST_BYTES
            if not self._pdfs or large or context - request.likely_tokens < least:
                request = with_pdfs_as_text(request)
        if not self._images and any(not each.is_pdf for each in request.attachments):
            raise cannot_see(request)
        if (room := context - request.likely_tokens) < least:
            known = "holds" if self._context else "is assumed to hold"
            raise TooLong(
                f"It takes about {context - room:,} tokens, and "
                f"{endpoint.label} {known} {context:,} with its reply."
            )
        both = not endpoint.url and quirks_of(endpoint.provider).schema_with_tools
        schema = request.schema if self._structured and (both or not request.tools) else None
        max_tokens = min(max_tokens, room) if self._context else max_tokens
        return replace(request, schema=schema, max_tokens=max_tokens)

    def give_way(self, sent: ModelRequest, failure: CallFailed) -> bool:
        """After a refusal, leave out one thing that may have caused it. False if none is left."""
        if failure.kind == "rejected" and sent.schema is not None:
            self._structured = False
        elif any(each.is_pdf for each in sent.attachments):
            self._pdfs = False
        elif failure.kind == "unreadable":
            raise cannot_see(sent, str(failure))
        else:
            return False
        return True

    def give_room(self, sent: ModelRequest) -> bool:
        """After a reply that was cut off. False if the context, the budget or our limit was met."""
        if sent.max_tokens < self._max_tokens or self._max_tokens >= _MOST_TOKENS:
            return False
        self._max_tokens = min(self._max_tokens * 4, _MOST_TOKENS)
        return True
