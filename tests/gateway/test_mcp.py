import base64
import json
import re
import shlex
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from tests.gateway.protocol_mesh import AGENCY, TEAM, Served

NOTICE = '周五关门 <b>"closed"</b>'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("mcp")).up() as served:
        yield served


@asynccontextmanager
async def over_http(served, who="approver", **options):
    async with (
        httpx2.AsyncClient(headers=served.headers(who), timeout=60) as http,
        Client(streamable_http_client(f"{served.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(**options):
    """With no server running, so the command hosts the mesh."""
    program, *words = [*AGENCY, "mcp", "--agents", TEAM]
    command = StdioServerParameters(command=program, args=words, env=Served(Path.cwd()).env)
    return Client(command, **options)


class Person:
    def __init__(self, *replies):
        self.replies, self.shown = list(replies), []

    async def __call__(self, context, form):
        self.shown.append(form.message)
        action, content = self.replies.pop(0)
        return types.ElicitResult(action=action, content=content)


APPROVES = "accept", {"answer": "approve"}


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert json.loads(result.content[0].text) == result.structured_content, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def post(client, source=None):
    source = {"name": "text"} | (source or {"filename": "notice.txt", "text": NOTICE})
    board = {"board": str(Path("board").absolute())}
    run = await use(client, "run_goal", goal="post the notice", inputs=[source], params=board)
    assert (run["state"], run["waiting"][0]["content"]["text"]) == ("blocked", NOTICE)
    return run["run_id"]


async def approve_and_read(client, person, run_id):
    assert not Path("board").exists()
    run = await use(client, "ask_user", run_id=run_id)
    assert (run["state"], run["outputs"]) == ("done", {"post_notice": "posted"})
    assert json.loads(person.shown[0].partition("\n\n")[2])["text"] == NOTICE
    assert Path("board").read_text() == NOTICE
    receipt = await use(client, "read_file", run_id=run_id, name=run["files"][0]["name"])
    assert receipt["text"] == f"Posted: {NOTICE}"


async def test_the_official_client_runs_a_goal_through_an_approval_over_http(served):
    async with over_http(served, elicitation_callback=(person := Person(APPROVES))) as client:
        await approve_and_read(client, person, await post(client))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_it_does_so_over_stdio_with_local_files_whatever_agents_print(mode):
    person, heard = Person(APPROVES), []

    async def hear(message):
        heard.append(message)

    (notice := Path("notice.txt").absolute()).write_text(NOTICE)
    async with over_stdio(mode=mode, elicitation_callback=person, message_handler=hear) as client:
        run_id = await post(client, {"source": str(notice)})
        await approve_and_read(client, person, run_id)
        order = {"capability": "weigh", "inputs": [{"source": notice.as_uri()}]}
        assert "No URL is fetched" in await refusal(client, "call_capability", **order)
        saved = await use(client, "save_files", run_id=run_id, folder=str(Path("out").absolute()))
    assert Path(saved["files"][0]).read_text() == f"Posted: {NOTICE}"
    assert not [message for message in heard if isinstance(message, Exception)]


async def test_without_elicitation_the_person_gets_a_command_that_works():
    async with over_stdio() as client:
        run_id = await post(client)
        told = (await use(client, "ask_user", run_id=run_id))["next"]
        assert not Path("board").exists()
        Served(Path.cwd()).command(*shlex.split(re.search("^agency (approve .*)", told, re.M)[1]))
        assert (await use(client, "read_run", run_id=run_id))["state"] == "done"


async def test_a_run_that_was_cut_off_with_its_assistant_goes_on():
    params = {"gate": str(gate := Path("gate").absolute())}
    async with over_stdio() as client:
        run = await use(
            client, "call_capability", capability="linger", params=params, wait_seconds=0
        )
    gate.touch()
    async with over_stdio() as client:
        assert (await use(client, "wait_for_run", run_id=run["run_id"]))["state"] == "done"


async def test_an_assistant_cannot_decide_for_the_person_even_as_admin(served):
    person = Person(("decline", None), ("cancel", {"answer": "approve"}), ("accept", {}))
    async with over_http(served, "admin", elicitation_callback=person) as client:
        run_id = await post(client)
        doubtful = (await use(client, "call_capability", capability="wobble"))["run_id"]
        for run, answer in (run_id, "approve"), (doubtful, "run again"):
            said = await refusal(client, "answer", run_id=run, request_id="q1", answer=answer)
            assert "Only the user" in said
        for _ in range(3):
            assert "did not decide" in (await use(client, "ask_user", run_id=run_id))["next"]
        assert (await use(client, "cancel_run", run_id=run_id))["state"] == "cancelled"
    assert not Path("board").exists()


async def test_approving_needs_the_role_and_a_stranger_sees_nothing(served):
    async with over_http(served, "submitter", elicitation_callback=Person(APPROVES)) as client:
        run = await use(client, "ask_user", run_id=await post(client))
        assert run["state"] == "blocked" and "approve role" in run["next"]
    async with over_http(served, "stranger") as client:
        assert "no run" in await refusal(client, "read_run", run_id=run["run_id"])
        assert (await use(client, "list_runs"))["runs"] == []


async def test_a_reply_settles_only_the_request_that_was_shown(served):
    async def overtaken(context, form):
        served.command("answer", run_id, "run again")
        return types.ElicitResult(action="accept", content={"answer": "done"})

    async with over_http(served, elicitation_callback=overtaken) as client:
        run_id = (await use(client, "call_capability", capability="wobble"))["run_id"]
        run = await use(client, "ask_user", run_id=run_id)
    assert run["waiting"][0]["request_id"] == "q2" and "settled elsewhere" in run["next"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_call_reports_progress_and_questions_can_be_answered(served, mode):
    gate = Path("gate").absolute()

    async def on_progress(progress, total, message):
        if message == "call: still at it":
            gate.touch()

    async with over_http(served, mode=mode) as client:
        order = {"capability": "linger", "params": {"gate": str(gate)}}
        result = await client.call_tool("call_capability", order, progress_callback=on_progress)
        assert result.structured_content["outputs"] == {"call": "through"}
        run = {"run_id": (await use(client, "call_capability", capability="interview"))["run_id"]}
        assert "agency answer" in (await use(client, "ask_user", **run))["next"]
        await use(client, "answer", request_id="q1", answer="[2022]", **run)
        done = await use(client, "answer", request_id="q2", answer="me", **run)
        assert done["outputs"] == {"call": ["[2022]", "me"]}


async def test_a_capability_is_listed_with_its_schema_and_called_once_per_request_id(served):
    async with over_http(served) as client:
        assert "double" in [a["capability"] for a in (await use(client, "list_agents"))["agents"]]
        agent = await use(client, "list_agents", capability="double")
        assert agent["input_schema"]["required"] == ["number"]
        order = {"capability": "double", "params": {"number": 2**53 + 1}, "request_id": "once"}
        first, again = [await use(client, "call_capability", **order) for _ in range(2)]
        assert first == again and first["outputs"] == {"call": {"twice": 2**54 + 2}}


async def test_results_are_bounded_and_the_rest_is_read_in_pages(served):
    async def whole(tool, **arguments):
        text, offset = "", 0
        while offset is not None:
            page = await use(client, tool, run_id=run["run_id"], offset=offset, **arguments)
            assert len(page["text"]) <= 20_000
            text, offset = text + page["text"], page["next_offset"]
        return text

    async with over_http(served) as client:
        run = await use(client, "call_capability", capability="bulk", params={"size": 50_000})
        assert len(json.dumps(run)) < 1000 and run["too_large_use_read_output"] == ["call"]
        assert json.loads(await whole("read_output", task_id="call")) == "é" * 50_000
        assert await whole("read_file", name="bulk.txt") == "é" * 50_000


async def test_a_half_read_text_is_given_only_for_its_own_run_and_reader(served):
    async with over_http(served, "submitter") as client, over_http(served, "stranger") as stranger:
        for size in 50_000, 45_000:
            run = await use(client, "call_capability", capability="bulk", params={"size": size})
            asked = {"run_id": run["run_id"], "name": "bulk.txt", "offset": 20_000}
            assert (await use(client, "read_file", **asked))["characters"] == size
            assert "There is no run" in await refusal(stranger, "read_file", **asked)


async def test_over_http_no_path_or_url_is_read_or_written(served):
    (secret := Path("secret.txt").absolute()).write_text("mine")
    async with over_http(served, "admin") as client:
        for source in str(secret), secret.as_uri(), f"{served.url}/healthz", f"sqlite:///{secret}":
            order = {"capability": "weigh", "inputs": [{"source": source}]}
            assert "no path is read" in await refusal(client, "call_capability", **order)
        file = {"filename": str(secret), "base64": base64.b64encode(b"\x00\xff").decode()}
        run = await use(client, "call_capability", capability="weigh", inputs=[file])
        assert run["outputs"] == {"call": "00ff"}
        assert "save_files" not in [tool.name for tool in (await client.list_tools()).tools]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"capability": "double", "parameters": {}}, "The keys are: params"),
        ({"capability": "doubel"}, 'Did you mean "double"'),
        ({"capability": "double", "params": {"number": -1}}, "It is negative."),
        ({"capability": "weigh", "inputs": [{"text": "x"}]}, "a filename with text"),
        ({"capability": "weigh", "inputs": [{"filename": "a", "base64": "!"}]}, "Encode it again"),
    ],
)
async def test_an_error_gives_its_cause(served, arguments, cause):
    async with over_http(served) as client:
        assert cause in await refusal(client, "call_capability", **arguments)


async def test_a_remedy_is_data_and_names_no_option_of_the_command(served):
    async with over_http(served) as client:
        assert "with `params.number`." in await refusal(client, "run_goal", goal="double a number")
        run = await use(client, "run_goal", goal="double a number", params={"number": -1})
    assert run["error"].endswith('Try `params.number` set to "1".')
    assert run["remedies"] == [{"kind": "parameter", "name": "number", "values": ["1"]}]
