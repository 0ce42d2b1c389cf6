"""The knowledge base, on each journal."""

import asyncio
from unittest.mock import ANY

import pytest

from agency.errors import NotAllowed, NotFound, Refused
from agency.v1 import knowledge_pb2 as api
from agency.v1.access_pb2 import ROLE_ADMIN, ROLE_SUBMIT
from agency_services.orchestrator.journal.postgres.journal import PostgresJournal
from agency_services.orchestrator.journal.sqlite import SqliteJournal
from agency_services.orchestrator.knowledge.service import KnowledgeServicer
from agency_services.shared.authentication import Caller

ANN, BO = Caller("ann", [ROLE_SUBMIT]), Caller("bo", [ROLE_SUBMIT])
ADMIN = Caller("admin", [ROLE_ADMIN])


class Base:
    def __init__(self, journal):
        self.journal, self.service = journal, KnowledgeServicer(journal)

    async def add(self, source, *texts, by=ANN, shared=False):
        passages = [api.KnowledgePassage(text=text) for text in texts]
        request = api.AddDocumentRequest(source=source, passages=passages, shared=shared)
        return await self.service.AddDocument(request, by)

    async def matches(self, query, by=ANN):
        request = api.SearchPassagesRequest(query=query)
        return list((await self.service.SearchPassages(request, by)).matches)

    async def found(self, query, by=ANN):
        return [match.document.source for match in await self.matches(query, by)]

    async def listed(self, by=ANN, **fields):
        page = await self.service.ListDocuments(api.ListDocumentsRequest(**fields), by)
        return sorted(document.source for document in page.documents)

    async def remove(self, added, by=ANN):
        await self.service.RemoveDocument(api.RemoveDocumentRequest(id=added.document.id), by)


@pytest.fixture(params=["sqlite", "postgres"])
async def base(request, tmp_path):
    url = request.param == "postgres" and request.getfixturevalue("database_url")
    journal = await PostgresJournal.open(url, "a") if url else SqliteJournal(tmp_path, "a")
    yield Base(journal)
    await journal.close()


async def test_rarer_words_and_shorter_passages_rank_first(base):
    await base.add("long", "Refund policy " + "and further words " * 20)
    await base.add("short", "Refund policy")
    await base.add("common", "Travel policy")
    await base.add("other", "The weather")
    assert await base.found("What of the REFUNDS?") == ["short", "long"]
    assert await base.found("policies weather") == ["other", ANY, ANY, "long"]


@pytest.mark.parametrize("query", ["退款", "款", "如何申请退款？", "cafe", "ＶＩＰ", "1200"])
async def test_chinese_words_accents_and_numbers_are_found(base, query):
    await base.add("rules", "VIP客户可以申请退款。Café: 1,200")
    await base.add("other", "退货请联系门店。")
    assert await base.found(query) == ["rules"]


async def test_text_stays_text(base):
    await base.add("a'?\0", text := "'); DROP TABLE runs; -- 100% ? $1")
    assert [m.passage.text for m in await base.matches("' OR drop ? \0 %")] == [text]
    assert await base.found("?!") == []


async def test_adding_again_replaces_by_source_or_by_text(base):
    assert not (await base.add("a", "old words")).replaced
    assert (await base.add("a", "new words")).replaced
    assert (await base.found("old"), await base.found("new")) == ([], ["a"])
    assert (await base.add("moved", "new words")).replaced
    assert await base.listed() == ["moved"]


async def test_racing_writers_and_removals_leave_the_scores_as_they_were(base):
    await base.add("kept", "ferries and ships", "tankers")
    before = await base.matches("ships")
    added = await asyncio.gather(*(base.add("a", f"ships {n}", "more") for n in range(8)))
    assert await base.found("ships") == ["a", "kept"]
    await base.remove(added[0])
    assert await base.matches("ships") == before


async def test_a_submitter_sees_and_changes_only_their_own(base):
    mine = await base.add("a", "secret plan")
    before = await base.matches("secret")
    await base.add("a", "secret recipe", by=BO)
    assert await base.matches("secret") == before
    assert (await base.found("plan", BO), await base.found("plan", ADMIN)) == ([], [])
    with pytest.raises(NotFound):
        await base.remove(mine, BO)
    with pytest.raises(NotAllowed):
        await base.listed(BO, submitter="ann")
    assert await base.listed(ADMIN, submitter="ann") == ["a"]


async def test_only_an_admin_shares_or_removes_what_is_shared(base):
    with pytest.raises(NotAllowed):
        await base.add("handbook", "holiday rules", shared=True)
    handbook = await base.add("handbook", "holiday rules", by=ADMIN, shared=True)
    assert await base.found("holiday", BO) == await base.listed(BO) == ["handbook"]
    with pytest.raises(NotAllowed):
        await base.remove(handbook, BO)
    await base.remove(handbook, ADMIN)
    assert await base.found("holiday", BO) == []


async def test_a_document_past_a_limit_is_refused_and_the_old_one_stays(base):
    await base.add("a", "kept")
    for texts in ([" "], ["x" * 4001], ["x" * 4000] * 501):
        with pytest.raises(Refused):
            await base.add("a", *texts)
    assert await base.found("kept") == ["a"]


async def test_a_search_does_no_work_for_documents_that_do_not_match(tmp_path):
    base, steps = Base(SqliteJournal(tmp_path, "a")), []
    base.journal._reader.set_progress_handler(lambda: steps.append(1), 1)

    async def work():
        steps.clear()
        assert await base.found("the ferries") == ["a"]
        return len(steps)

    await base.add("a", "the ferries")
    await work()
    few = await work()
    for number in range(200):
        await base.add(f"other {number}", f"the weather on day {number}")
    assert await work() <= few + 20
    await base.journal.close()
