"""The knowledge base: a client, and the tool that agents search it with."""

import hashlib
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict

from agency._agents.context import Context
from agency._agents.tools import tool
from agency._client.runs import timestamp
from agency._rpc.connection import Connection
from agency.errors import InputError, Refused
from agency.v1 import knowledge_pb2 as api
from agency.v1.knowledge_pb2_grpc import KnowledgeServiceStub


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Entry(_Model):
    """A stored document. `replaced` is true only from an `add` that took another's place."""

    id: str
    source: str
    shared: bool
    passages: int
    added_at: str
    replaced: bool = False


class Match(_Model):
    """A passage, with the source and the place that it comes from."""

    text: str
    source: str
    location: str
    document: str
    score: float


class Knowledge:
    """`Knowledge(mesh.connection)` reaches the caller's own documents and the shared ones."""

    def __init__(self, connection: Connection, patience: float | None = 2) -> None:
        self._connection, self._patience = connection, patience
        self._api = KnowledgeServiceStub(connection.channel)

    async def add(
        self,
        source: str,
        passages: Iterable[tuple[str, str]],
        *,
        key: str = "",
        shared: bool = False,
    ) -> Entry:
        """Store passages, each a location and a text.

        They replace a document with the same text or the same `key`, which defaults to `source`.
        """
        request = api.AddDocumentRequest(
            source=source,
            key=hashlib.sha256((key or source).encode()).hexdigest(),  # it may hold a credential
            passages=[api.KnowledgePassage(location=at, text=text) for at, text in passages],
            shared=shared,
        )
        added = await self._call(self._api.AddDocument, request)
        return _entry(added.document, added.replaced)

    async def search(self, query: str, limit: int = 5) -> list[Match]:
        """The best passages first."""
        if not 0 < limit < 2**31:
            raise Refused(f"{limit} is no limit for a search. Give one from 1 to 100.")
        request = api.SearchPassagesRequest(query=query, limit=limit)
        return [
            Match(
                text=match.passage.text,
                source=match.document.source,
                location=match.passage.location,
                document=match.document.id,
                score=round(match.score, 3),
            )
            for match in (await self._call(self._api.SearchPassages, request)).matches
        ]

    async def entries(self, submitter: str = "") -> list[Entry]:
        """By source. An admin may name another submitter."""
        request, found = api.ListDocumentsRequest(submitter=submitter), list[Entry]()
        while True:
            page = await self._call(self._api.ListDocuments, request)
            found += map(_entry, page.documents)
            if not page.next_page_token:
                return sorted(found, key=lambda entry: entry.source)
            request.page_token = page.next_page_token

    async def remove(self, document_id: str) -> Entry:
        request = api.RemoveDocumentRequest(id=document_id)
        return _entry((await self._call(self._api.RemoveDocument, request)).document)

    async def _call(self, method: Any, request: Any) -> Any:
        return await self._connection.call(method, request, patience=self._patience)


def _entry(document: api.KnowledgeDocument, replaced: bool = False) -> Entry:
    return Entry(
        id=document.id,
        source=document.source,
        shared=document.shared,
        passages=document.passages,
        added_at=timestamp(document.added_at_ms),
        replaced=replaced,
    )


@tool
async def search_knowledge(query: str, ctx: Context, limit: int = 5) -> list[Match]:
    """Search stored documents and past findings by keywords. Each passage names its source."""
    try:
        return await Knowledge(ctx.host.mesh(), patience=None).search(query, limit)
    except Refused as error:
        raise InputError(str(error)) from None
