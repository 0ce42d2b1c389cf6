import hashlib

import pytest

from agency import File
from agency._client.workspace import Workspace
from agency._rpc import tracing
from agency.errors import NotAllowed, NotFound, Outdated, Refused
from agency.v1.knowledge_pb2 import (
    AddDocumentRequest,
    ListDocumentsRequest,
    SearchPassagesRequest,
)
from agency.v1.knowledge_pb2_grpc import KnowledgeServiceStub
from tests.plans import plan, task
from tests.security import team

PUBLISH = plan(task(team.publish, params={"text": "ana's note"}))


async def test_a_submitter_sees_and_steers_only_their_own_runs(person):
    ana, bo = await person("submit"), await person("submit")
    run = await ana.run(plan=PUBLISH, request_id="same")
    assert [each.run_id for each in await ana.runs()] == [run.run_id]
    assert await bo.runs() == []
    for call in bo.get, bo.cancel, bo.resume, bo.retry, bo.reject, lambda id: anext(bo.events(id)):
        with pytest.raises(NotFound):
            await call(run.run_id)
    with pytest.raises(NotFound):
        await bo.run(plan=PUBLISH, rerun_of=run.run_id)
    assert (await bo.run(plan=PUBLISH, request_id="same")).run_id != run.run_id


async def test_a_hash_grants_no_access_to_another_submitters_object(person):
    ana, bo = await person("submit", "hash-ana"), await person("submit")
    await ana.workspace().store(file := File.from_bytes("pay.csv", "ana's figures"))
    with pytest.raises(NotFound):
        await bo.workspace().read(file.object)
    with pytest.raises(NotAllowed):
        await Workspace(bo.connection, "hash-ana").read(file.object)
    with pytest.raises(NotFound):
        await bo.run(plan=plan(team.measure), inputs={"text": File(**file.model_dump())})
    assert await ana.workspace().read(file.object) == b"ana's figures"


async def test_the_journal_names_who_submitted_approved_and_cancelled(person, admin):
    ana, cy = await person("submit", "ana@example.com"), await person("approve", "cy")
    first, second = await ana.run(plan=PUBLISH), await ana.run(plan=PUBLISH)
    with pytest.raises(NotAllowed, match="approve role"):
        await ana.approve(first.run_id)
    await cy.approve(first.run_id)
    assert (await cy.wait(first.run_id, out="out")).state == "done"
    await admin.cancel(second.run_id)
    said = {e.event: e.message async for e in ana.events(first.run_id)}
    assert (said["run_started"], said["request_settled"]) == (
        "Started by ana@example.com",
        "cy: approve",
    )
    assert [e.message async for e in ana.events(second.run_id)][-1] == "Cancelled by admin."


async def test_both_roles_approve_any_run_but_change_only_their_own(person):
    ana, both = await person("submit", "both-ana"), await person("submit,approve")
    theirs, own = await ana.run(plan=PUBLISH), await both.run(plan=PUBLISH)
    for call in both.cancel, both.resume, both.retry:
        with pytest.raises(NotAllowed):
            await call(theirs.run_id)
    with pytest.raises(NotAllowed):
        await both.workspace(theirs).store(File.from_bytes("planted.txt", "planted"))
    for run in theirs, own:
        await both.approve(run.run_id)
        assert (await both.get(run.run_id, wait=True)).state == "done"


async def test_knowledge_is_closed_to_other_submitters_and_to_approvers(person):
    ana, other = (await person("submit", "k-ana")).connection, await person("submit,approve")
    knowledge, document = KnowledgeServiceStub(ana.channel), AddDocumentRequest(source="plan.txt")
    document.passages.add(text="The merger closes in May.")
    await ana.call(knowledge.AddDocument, document)
    search = SearchPassagesRequest(query="merger")
    assert (await ana.call(knowledge.SearchPassages, search)).matches
    assert not (await other.connection.call(knowledge.SearchPassages, search)).matches
    with pytest.raises(NotAllowed):
        await other.connection.call(
            knowledge.ListDocuments, ListDocumentsRequest(submitter="k-ana")
        )


async def test_an_attempt_reads_its_inputs_and_its_own_objects_and_only_while_it_runs(
    person, eventually
):
    ana, digest = await person("submit"), hashlib.sha256(b"for another task").hexdigest()
    run = await ana.run(
        plan=plan(
            task(team.write_note, "given", params={"text": "for this task"}),
            task(team.write_note, "other", params={"text": "for another task"}),
            task(
                team.try_reading,
                inputs={"given": "given"},
                params={"other_digest": digest},
                after=["other"],
            ),
        )
    )
    found = await ana.output(run, "try_reading")
    late = ana.connection.with_token(found.pop("token"))
    assert found == {"given": "for this task", "own": "made by try_reading", "other": "NotAllowed"}

    async def refused():
        try:
            await Workspace(late).read((await ana.output(run, "given"))["object"])
        except NotAllowed as error:
            return "is over" in str(error)

    await eventually(refused)
    with pytest.raises(Outdated):
        search = KnowledgeServiceStub(late.channel).SearchPassages
        await late.call(search, SearchPassagesRequest(query="anything"))


async def test_an_attempt_reads_large_inputs_and_the_files_inside_them(person):
    ana = await person("submit")
    run = await ana.run(
        plan=plan(
            task(team.write_index, params={"text": "deep inside"}),
            task(team.read_index, inputs={"index": "write_index"}),
            task(team.measure, params={"text": "y" * 5_000_000}),
        )
    )
    assert run.state == "done", run.error
    assert await ana.output(run, "read_index") == "deep inside"
    assert await ana.output(run, "measure") == 5_000_000


@pytest.mark.parametrize(
    "options", [{"model_url": "http://127.0.0.1:1/v1"}, {"model": "google:../../files"}]
)
async def test_a_client_does_not_choose_where_a_model_call_goes(admin, options):
    with pytest.raises(Refused, match="model"):
        await admin.run(plan=plan(task(team.double, params={"n": 1})), **options)


async def test_a_callers_traceparent_becomes_the_runs_trace(admin):
    with tracing.under(f"00-{'ab' * 16}-{'cd' * 8}-01"):
        run = await admin.run(plan=plan(task(team.double, params={"n": 1})))
    assert run.trace_id == "ab" * 16
