"""`KnowledgeService`: who may see and change which documents, and within what limits."""

from collections.abc import Awaitable, Callable

from agency.errors import NotAllowed, NotFound, Refused
from agency.v1 import knowledge_pb2 as api
from agency.v1.task_pb2 import HeartbeatRequest
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.knowledge.index import SHARED, KnowledgeIndex
from agency_services.shared.authentication import Caller

_DOCUMENT_CHARS = 2_000_000
_PASSAGES = 50_000
_PASSAGE_CHARS = 4000
_LINE_CHARS = 2000
_MOST_MATCHES = 100
_PAGE = 500


class KnowledgeServicer:
    """`heartbeat` raises for an attempt that is over."""

    def __init__(
        self,
        journal: Journal,
        heartbeat: Callable[[HeartbeatRequest, Caller], Awaitable[object]] | None = None,
    ) -> None:
        self._index, self._heartbeat = KnowledgeIndex(journal), heartbeat

    async def AddDocument(
        self, request: api.AddDocumentRequest, caller: Caller
    ) -> api.AddDocumentResponse:
        if request.shared and not caller.is_admin:
            raise NotAllowed("Only an admin may share a document. Add it without --shared.")
        _check_document(request)
        owner = SHARED if request.shared else caller.name
        return await self._index.add(
            owner, request.key or request.source, request.source, request.passages
        )

    async def SearchPassages(
        self, request: api.SearchPassagesRequest, caller: Caller
    ) -> api.SearchPassagesResponse:
        if not request.query.strip() or len(request.query) > _LINE_CHARS:
            raise Refused(f"A search needs 1 to {_LINE_CHARS:,} characters. Give a few words.")
        if not 0 <= request.limit <= _MOST_MATCHES:
            raise Refused(f"A search gives at most {_MOST_MATCHES} passages. Lower the limit.")
        if caller.attempt_id and self._heartbeat:
            await self._heartbeat(HeartbeatRequest(attempt_id=caller.attempt_id), caller)
        matches = await self._index.search(caller.name, request.query, request.limit or 5)
        return api.SearchPassagesResponse(matches=matches)

    async def ListDocuments(
        self, request: api.ListDocumentsRequest, caller: Caller
    ) -> api.ListDocumentsResponse:
        owner = caller.acting_for(request.submitter)
        page = await self._index.page(owner, request.page_token, _PAGE)
        token = page[-1].id if len(page) == _PAGE else ""
        return api.ListDocumentsResponse(documents=page, next_page_token=token)

    async def RemoveDocument(
        self, request: api.RemoveDocumentRequest, caller: Caller
    ) -> api.RemoveDocumentResponse:
        found, admin = await self._index.find(request.id), caller.is_admin
        if found is None or not (admin or found[0] in (caller.name, SHARED)):
            raise NotFound("There is no such document. See `agency knowledge list`.")
        owner, document = found
        if document.shared and not admin:
            raise NotAllowed("That document is shared. Ask an admin to remove it.")
        await self._index.remove(owner, document.id)
        return api.RemoveDocumentResponse(document=document)


def _check_document(request: api.AddDocumentRequest) -> None:
    source, passages = request.source, request.passages
    if not source.strip() or len(source) > _LINE_CHARS:
        raise Refused(f"A document needs a source of 1 to {_LINE_CHARS:,} characters. Name it.")
    if len(passages) > _PASSAGES or sum(len(p.text) for p in passages) > _DOCUMENT_CHARS:
        raise Refused(
            f"{source} is past the limit of {_DOCUMENT_CHARS:,} characters or "
            f"{_PASSAGES:,} passages. Split it."
        )
    if not any(passage.text.strip() for passage in passages):
        raise Refused(f"{source} holds no text. Check that it is the right file.")
    if any(len(p.text) > _PASSAGE_CHARS or len(p.location) > _LINE_CHARS for p in passages):
        raise Refused(
            f"A passage of {source} is past the limit of {_PASSAGE_CHARS:,} characters, or its "
            f"location past {_LINE_CHARS:,}. Split it."
        )
