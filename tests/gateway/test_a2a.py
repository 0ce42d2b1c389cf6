import json
import subprocess
import sys
import uuid
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import a2a_pb2 as a2a
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict

from tests.gateway.protocol_mesh import Served

NOTICE = '周五关门 <b>"closed"</b> \u202eevil'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("a2a")).up() as served:
        yield served


@pytest.fixture
async def client(served):
    async with AsyncExitStack() as stack:

        async def connect(who="approver", streaming=False, url=None, **headers):
            http = httpx.AsyncClient(headers=served.headers(who) | headers, timeout=60)
            await stack.enter_async_context(http)
            config = ClientConfig(streaming=streaming, httpx_client=http)
            return await create_client(url or served.url, config)

        yield connect


def message(*parts, task=None, id=None, context=""):
    def part(given):
        if isinstance(given, dict):
            return ParseDict({"data": given}, a2a.Part())
        return a2a.Part(text=given) if isinstance(given, str) else given

    sent = a2a.Message(message_id=id or uuid.uuid4().hex, role=a2a.ROLE_USER, context_id=context)
    sent.task_id = task.id if task else ""
    sent.parts.extend(map(part, parts))
    return a2a.SendMessageRequest(message=sent)


async def send(client, *parts, **keys):
    (response,) = [each async for each in client.send_message(message(*parts, **keys))]
    return response.task


def call(capability, **params):
    return {"capability": capability, "params": params}


def notice():
    file = a2a.Part(raw=NOTICE.encode(), filename="notice.txt")
    file.metadata["input"] = "text"
    return "post the notice", file, {"params": {"board": str(Path("board").absolute())}}


def output(task):
    (part,) = task.artifacts[0].parts
    return part.text or MessageToDict(part.data)


def said(task):
    return "\n".join(part.text for part in task.status.message.parts)


async def test_the_official_client_runs_a_goal_to_its_end_through_an_approval(client):
    agent = await client(streaming=True)
    events = [each async for each in agent.send_message(message(*notice()))]
    task, status = events[0].task, events[-1].status_update.status
    assert status.state == a2a.TASK_STATE_INPUT_REQUIRED
    words, data = status.message.parts
    assert '"approve q1" or "reject q1"' in words.text
    assert "周五关门" in words.text and "\\u202eevil" in words.text
    asked = MessageToDict(data.data)
    assert (asked["content"]["text"], asked["options"]) == (NOTICE, ["approve", "reject"])
    assert not Path("board").exists()

    events = [each async for each in agent.send_message(message("Approve q1.", task=task))]
    assert events[-1].status_update.status.state == a2a.TASK_STATE_COMPLETED
    result, receipt = (e.artifact_update.artifact for e in events if e.HasField("artifact_update"))
    assert result.parts[0].text == "posted"
    assert (receipt.name, receipt.parts[0].raw.decode()) == ("receipt.txt", f"Posted: {NOTICE}")
    assert Path("board").read_text() == NOTICE


async def test_an_unclear_reply_approves_nothing(client):
    agent = await client()
    task = await send(agent, *notice())
    unclear = ["do not approve", "approve?", "yes, but tomorrow", "ok", "approve q2", " "]
    for reply in [*unclear, {"approve": True}, {"request_id": "q1"}, {"answer": "sure"}]:
        task = await send(agent, reply, task=task)
        assert task.status.state == a2a.TASK_STATE_INPUT_REQUIRED, reply
        assert said(task).startswith("Nothing was decided.")
    task = await send(agent, {"answer": "reject", "comment": "too rude"}, task=task)
    assert task.status.state == a2a.TASK_STATE_FAILED and "too rude" in said(task)
    assert not Path("board").exists()


async def test_approving_needs_the_role_and_a_stranger_sees_nothing(client):
    submitter = await client("submitter")
    task = await send(submitter, "approve", task=await send(submitter, *notice()))
    assert "approve role" in said(task) and not Path("board").exists()
    with pytest.raises(errors.TaskNotFoundError):
        await (await client("stranger")).get_task(a2a.GetTaskRequest(id=task.id))
    task = await send(await client("approver"), "Yes", task=task)
    assert task.status.state == a2a.TASK_STATE_COMPLETED


async def test_a_repeated_message_starts_no_second_run_and_answers_no_second_question(client):
    agent, order = await client(), {"capability": "interview"}
    task = await send(agent, order, id="first")
    assert (await send(agent, order, id="first")).id == task.id
    with pytest.raises(errors.InvalidParamsError):
        await send(agent, call("double", number=1), id="first")
    for _ in range(2):
        assert "For whom?" in said(await send(agent, "sales in q1", task=task, id="second"))
    for _ in range(2):
        assert output(await send(agent, "me", task=task, id="third")) == ["sales in q1", "me"]
    with pytest.raises(errors.UnsupportedOperationError, match="waits for nothing"):
        await send(agent, "more", task=task)


async def test_a_bare_reply_does_not_decide_a_request_that_its_sender_may_not_have_seen(client):
    agent = await client()
    task = await send(agent, "run again", task=await send(agent, call("wobble")))
    assert '"done q2"' in said(task)
    assert "must name its own" in said(await send(agent, "run again", task=task))
    task = await send(agent, "fail q2", task=task)
    assert task.status.state == a2a.TASK_STATE_FAILED and "call (unknown)" in said(task)


async def test_another_gateway_answers_for_a_task_whose_own_has_stopped(client, served):
    with served.process("serve", "gateway") as other:
        agent = await client(url=other["address"])
        task = await send(agent, *notice(), id="moved", context="chat-7")
    agent = await client()
    assert await send(agent, *notice(), id="moved", context="chat-7") == task
    done = await send(agent, "approve", task=task, context="chat-7")
    assert (done.status.state, done.context_id) == (a2a.TASK_STATE_COMPLETED, "chat-7")


async def test_a_run_outlives_its_stream_and_can_be_resubscribed_to(client):
    agent, gate = await client(streaming=True), Path("gate").absolute()
    async with aclosing(agent.send_message(message(call("linger", gate=str(gate))))) as events:
        task = (await anext(events)).task
    async for event in agent.subscribe(a2a.SubscribeToTaskRequest(id=task.id)):
        if "still at it" in said(event.status_update):
            assert event.status_update.metadata["fraction"] == 0.5
            gate.touch()
    assert event.status_update.status.state == a2a.TASK_STATE_COMPLETED
    with pytest.raises(errors.TaskNotCancelableError):
        await agent.cancel_task(a2a.CancelTaskRequest(id=task.id))


async def test_streamed_text_is_an_artifact_that_grows_or_starts_again(client):
    agent = await client(streaming=True)

    async def hear(request):
        events, text, restarts = [each async for each in agent.send_message(request)], "", 0
        for update in (each.artifact_update for each in events):
            if update.artifact.artifact_id == "text/call":
                text = text * update.append + update.artifact.parts[0].text
                restarts += "restarted" in update.metadata
        return events[0].task, text, restarts

    task, text, restarts = await hear(message(call("chatter")))
    assert (text, restarts) == ("Hello, ", 1)
    assert (await hear(message("Ann", task=task)))[1] == "Hello, Ann" + "!" * 60_000

    follow_up = message(call("chatter", **{"answer.name": "Bo"}))
    follow_up.message.reference_task_ids.append(task.id)
    (done,) = [each.task async for each in (await client()).send_message(follow_up)]
    assert output(done) == [task.id]


async def test_a_running_task_can_be_cancelled(client):
    agent, request = await client(), message(call("linger", gate="never"))
    request.configuration.return_immediately = True
    (started,) = [each.task async for each in agent.send_message(request)]
    assert started.status.state == a2a.TASK_STATE_WORKING
    await agent.cancel_task(a2a.CancelTaskRequest(id=started.id))
    task = await agent.get_task(a2a.GetTaskRequest(id=started.id))
    assert task.status.state == a2a.TASK_STATE_CANCELED


async def test_integers_stay_exact(client):
    agent, large = await client(), 2**53 + 1
    assert output(await send(agent, call("double", number=21))) == {"twice": 42}
    task = await send(agent, call("double", number=str(large)))
    assert json.loads(task.artifacts[0].parts[0].text) == {"twice": 2 * large}
    with pytest.raises(errors.InvalidParamsError, match="as a string"):
        await send(agent, call("double", number=large))


async def test_large_outputs_and_files_are_links_that_need_the_token(client, served):
    task = await send(await client("submitter"), call("bulk", size=400_000))
    value, file = (artifact.parts[0].url for artifact in task.artifacts)
    assert httpx.get(value, headers=served.headers("submitter")).json() == "é" * 400_000
    assert httpx.get(file, headers=served.headers("submitter")).content.decode() == "é" * 400_000
    for url in value, file:
        assert httpx.get(url).status_code == 401
        assert httpx.get(url, headers=served.headers("stranger")).status_code in (403, 404)


async def test_a_path_or_url_is_never_read(client, served):
    agent, secret = await client("admin"), Path("secret.txt").absolute()
    secret.write_text("mine")
    for url in str(secret), secret.as_uri(), f"{served.url}/healthz":
        with pytest.raises(errors.InvalidParamsError, match="no path is read"):
            await send(agent, call("weigh"), a2a.Part(url=url))
        with pytest.raises(errors.InvalidParamsError, match="no path is read"):
            await send(agent, {"capability": "weigh", "connection": url})
    named = a2a.Part(raw=b"\x00\xff", filename=str(secret))
    assert output(await send(agent, call("weigh"), named)) == "00ff"


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (["bake a rhubarb cake"], "rhubarb"),
        ([{"params": {}}], "Say what to do"),
        ([{"capability": "double", "parameters": {}}], "The keys are: params"),
        ([call("weigh"), a2a.Part(raw=b"x")], "no filename"),
    ],
)
async def test_a_refusal_gives_its_cause(client, parts, cause):
    for streaming in False, True:
        with pytest.raises(errors.InvalidParamsError, match=cause):
            await send(await client(streaming=streaming), *parts)


async def test_a_remedy_is_data_and_names_no_option_of_the_command(client):
    agent = await client()
    with pytest.raises(
        errors.InvalidParamsError, match=r"give it with `params\.number`"
    ) as refusal:
        await send(agent, {"capability": "double"})
    assert "number" in str(refusal.value.data["remedies"])
    task = await send(agent, {"capability": "double", "params": {"number": -1}})
    assert task.status.message.parts[0].text.endswith('Try `params.number` set to "1".')
    remedy = task.metadata["remedies"][0]
    assert (remedy["kind"], remedy["name"], list(remedy["values"])) == (
        "parameter",
        "number",
        ["1"],
    )


async def test_the_card_lists_the_live_agents_only_to_a_token_holder(client, served):
    async with httpx.AsyncClient() as http:
        public = await A2ACardResolver(http, served.url).get_agent_card()
    assert [skill.id for skill in public.skills] == ["goal"]
    card = await (await client()).get_extended_agent_card(a2a.GetExtendedAgentCardRequest())
    assert {s.id: list(s.examples) for s in card.skills}["post_notice"] == ["post the notice"]


def test_the_card_is_of_version_1_unless_0_3_is_asked_for_and_can_be_cached(served):
    url = f"{served.url}/.well-known/agent-card.json"
    card = httpx.get(url)
    assert "url" not in card.json() and card.headers["cache-control"] == "private, max-age=60"
    assert httpx.get(url, params={"A2A-Version": "0.3"}).json()["url"] == f"{served.url}/a2a"
    known = {"if-none-match": card.headers["etag"]}
    assert httpx.get(url, headers=known).status_code == 304
    assert httpx.get(url, headers=known | served.headers("submitter")).status_code == 200


async def test_a_part_without_a_name_is_a_file_of_its_media_type(client):
    agent = await client()
    for part in (
        a2a.Part(raw=b"a,b", media_type="text/csv"),
        a2a.Part(text="a,b", media_type="text/csv"),
    ):
        assert output(await send(agent, call("weigh"), part)) == b"a,b".hex()
    with pytest.raises(errors.ContentTypeNotSupportedError, match="Give the part a filename"):
        await send(agent, call("weigh"), a2a.Part(raw=b"x", media_type="application/x-odd"))


def test_a_request_of_another_content_type_is_refused_also_after_a_slash(served):
    headers = served.headers("submitter") | {"content-type": "text/plain"}
    answer = httpx.post(f"{served.url}/a2a/", content="hello", headers=headers)
    assert answer.json()["error"]["code"] == -32005


async def test_a_subscription_lasts_through_questions_to_the_end(client):
    agent, listener = await client(), await client(streaming=True)
    task, states = await send(agent, {"capability": "interview"}), []
    async for event in listener.subscribe(a2a.SubscribeToTaskRequest(id=task.id)):
        status = event.task.status if event.HasField("task") else event.status_update.status
        if status.state == a2a.TASK_STATE_INPUT_REQUIRED:
            await send(agent, "anything", task=task)
        states += [status.state] * (status.state not in (0, a2a.TASK_STATE_WORKING))
    assert states == [*[a2a.TASK_STATE_INPUT_REQUIRED] * 2, a2a.TASK_STATE_COMPLETED]


async def test_a_caller_lists_its_own_tasks_by_their_last_change_in_pages(client):
    agent = await client("submitter")

    async def listed(who=agent, **fields):
        return await who.list_tasks(a2a.ListTasksRequest(context_id="listed", **fields))

    asking = await send(agent, {"capability": "interview"}, context="listed")
    done = [await send(agent, call("double", number=n), context="listed") for n in range(2)]
    await send(agent, "May", task=asking)
    first = await listed(page_size=2)
    last = await listed(page_size=2, page_token=first.next_page_token, include_artifacts=True)
    assert [t.id for t in (*first.tasks, *last.tasks)] == [asking.id, done[1].id, done[0].id]
    assert (first.total_size, last.next_page_token, len(first.tasks[1].artifacts)) == (3, "", 0)
    assert output(last.tasks[0]) == {"twice": 0}
    assert (await listed(status=a2a.TASK_STATE_INPUT_REQUIRED)).total_size == 1
    assert (await listed(await client("stranger"))).total_size == 0
    for bad in {"page_size": 101}, {"page_token": "x"}:
        with pytest.raises(errors.InvalidParamsError):
            await listed(**bad)


async def test_the_callers_trace_is_the_runs(client):
    agent = await client(traceparent=f"00-{'ab' * 16}-{'cd' * 8}-01")
    assert (await send(agent, call("double", number=1))).metadata["traceId"] == "ab" * 16


def test_a_client_of_version_0_3_is_served(served):
    parts = [{"kind": "data", "data": call("double", number=4)}]
    sent = {"messageId": "old", "role": "user", "kind": "message", "parts": parts}
    body = {"jsonrpc": "2.0", "id": 1, "method": "message/send", "params": {"message": sent}}
    task = httpx.post(f"{served.url}/a2a", json=body, headers=served.headers("submitter")).json()
    assert task["result"]["artifacts"][0]["parts"][0]["data"] == {"twice": 8}


@pytest.mark.parametrize("path", ["/a2a", "/mcp"])
def test_an_endpoint_turns_away_bad_tokens_other_sites_and_large_bodies(served, path):
    url, good = served.url + path, served.headers("submitter")
    assert httpx.post(url, json={}).status_code == 401
    assert httpx.post(url, json={}, headers={"authorization": "Bearer no"}).status_code == 401
    assert httpx.post(url, json={}, headers=good | {"origin": "http://x.test"}).status_code == 403
    for body in bytes(33 * 2**20), iter([bytes(2**20)] * 33):
        assert "limit of 32 MB" in httpx.post(url, content=body, headers=good).json()["error"]


def test_the_gateway_starts_without_the_sdks_and_names_the_extra():
    script = """if True:
        import sys
        sys.modules["a2a"] = sys.modules["mcp"] = None
        from starlette.testclient import TestClient
        from agency_cli.main import main
        from agency_services.gateway.app import create_app
        with TestClient(create_app("unix:absent"), "http://localhost") as client:
            print(client.get("/.well-known/agent-card.json").json()["error"], file=sys.stderr)
        sys.exit(main(["mcp"]))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count('pip install ".[gateway]"')) == (2, 2)
