import random
import re
from itertools import product

import pytest
from pydantic import BaseModel

from agency import Column, File, ModelAgent, Table, TaskError, tool
from agency._models.data_exposure import ReferenceStore
from agency.summaries import summarize
from agency.testing import FakeModel, ToolCall, run_agent, run_team
from tests.models.server import Status, rated

WORDS = list(map("".join, product(["ka", "lo", "mi", "ten", "ru", "sa", "vo", "ne"], repeat=3)))


def document(seed, sentences=400, planted=""):
    chance = random.Random(seed)
    lines = [
        f"{' '.join(chance.choices(WORDS, k=12)).capitalize()} by {chance.randint(2, 99)} percent."
        for _ in range(sentences)
    ]
    lines.insert(sentences // 2, planted)
    return " ".join(lines)


def table(rows):
    column = Column(name="client", type="text", min="Aardvark", examples=["Aardvark"])
    return Table.from_bytes("t.parquet", b"x" * 9, rows=rows, columns=[column], summary="Aardvark")


def reader(**options):
    return ModelAgent("read", prompt="Answer.", **options)


async def test_a_long_text_is_a_summary_unless_it_is_key():
    first, second, model = document(1, 100), document(2, 100), FakeModel(["ok"])
    agent = reader(input={"first": str, "second": str}, key_fields=["first"])
    await run_agent(agent, model=model, first=first, second=second)
    assert first in model.prompts[0]
    assert second[:50] in model.prompts[0]
    assert len(model.prompts[0]) < len(first) + 3500


def test_a_summary_is_short_and_holds_only_the_texts_own_sentences():
    text = document(3)
    summary = summarize(text, 1000)
    assert 500 < len(summary) <= 1000
    assert all(part.strip() in text for part in re.split(r"\[…\]|(?<=\.) ", summary))
    assert "第7条" in summarize("销售平稳。" * 900 + "第7条规定退款期限为三十天。", 100, "退款期限")


def test_bulk_records_are_statistics_that_can_be_read():
    library = ReferenceStore(4000, cell_values=True)
    shown = library.view({"rows": [{"n": n, "city": f"c{n % 3}"} for n in range(5000)]}, ())
    assert shown["rows"]["items"] == 5000
    assert shown["rows"]["fields"]["n"] == {"missing": 0, "distinct": 5000, "min": 0, "max": 4999}
    assert '{"n":4321,"city":"c1"}' in library.read("rows", "4321")["passages"][0]["text"]


def test_a_key_field_inside_records_stays_whole():
    class Part(BaseModel):
        clause: str
        body: str

    long = document(4, 100)
    shown = ReferenceStore(4000, True).view(
        {"parts": [Part(clause=long, body=long)]}, ["parts.clause"]
    )
    assert shown["parts"][0]["clause"] == long
    assert shown["parts"][0]["body"]["reference"] == "parts.0.body"


def test_reading_on_gives_the_whole_text():
    library, text, read, start = ReferenceStore(1000, True), document(5, 50), "", 0
    library.view({"text": text}, ())
    while start is not None:
        part = library.read("text", start=start)
        read, start = read + part["text"], part["next_start"]
    assert read == text


async def test_a_table_is_statistics_and_goes_to_tools_by_reference():
    @tool
    def size(sales: Table) -> int:
        return sales.path.stat().st_size

    calls = [ToolCall("size", {"sales": "other"}), ToolCall("size", {"sales": "sales"})]
    model, agent = FakeModel([*calls, "ok"]), reader(input={"sales": Table}, tools=[size])
    await run_agent(agent, model=model, sales=table(10**7))
    assert '"rows":10000000' in model.prompts[0]
    assert "no such reference" in model.prompts[1]
    assert model.prompts[2].endswith("\n9")


@pytest.mark.parametrize("allowed", [True, False])
async def test_a_setting_keeps_cell_values_out(server, allowed):
    @tool
    def query() -> dict[str, list[list[str]]]:
        return {"rows": [["Aardvark"]]}

    @tool
    def names() -> list[str]:
        return ["Aardvark"]

    server.configure(cell_values=allowed)
    server.follow([[ToolCall("query"), ToolCall("names")], rated("ok", "sales")])
    fields = {"sales": Table, "raw": File, "rows": list[dict[str, str]]}
    await run_agent(
        reader(input=fields, tools=[query, names]),
        sales=table(1),
        raw=File.from_bytes("raw.csv", "client\nAardvark"),
        rows=[{"client": "Aardvark"}],
    )
    assert server.requests[1].prompt.count("Aardvark") == (6 if allowed else 0)


async def test_an_oversized_tool_result_is_stored_whole_and_shown_in_part(host):
    text = document(6, planted="The code is 8841.")

    @tool
    def fetch() -> str:
        return text

    search = ToolCall("read_full", {"reference": "result-1", "search": "code is"})
    model = FakeModel([ToolCall("fetch"), search, "ok"])
    mesh = await host(reader(input={}, tools=[fetch]))
    run = await mesh.run(plan={"tasks": [{"id": "r", "capability": "read"}]}, model=model)
    assert run.state == "done", run.error
    assert ["8841" in prompt for prompt in model.prompts] == [False, False, True]
    assert await mesh.workspace().read(File.from_bytes("x", text).object) == text.encode()


async def test_a_prompt_that_would_overflow_is_reduced_or_refused(server):
    server.configure(context={"openai:scripted": 2000})
    server.follow([rated("ok", "a")])
    fields, texts = {"a": str, "b": str}, {"a": document(7, 35), "b": document(8, 35)}
    assert await run_agent(reader(input=fields), **texts) == "ok"
    assert '"reference":"b"' in server.requests[0].last
    with pytest.raises(TaskError, match=r"too long for its model.*holds 2,000"):
        await run_agent(reader(input=fields, key_fields=["a", "b"]), **texts)
    assert len(server.requests) == 1


async def test_a_prompt_that_the_server_finds_too_long_is_reduced(server):
    server.follow([Status(400, "exceeds the available context size"), rated("ok", "text")])
    assert await run_agent(reader(), text=document(9, 35)) == "ok"
    assert '"reference":"text"' in server.requests[1].last


async def test_a_chain_saves_most_tokens_and_its_last_agent_quotes_the_first(server):
    names = [f"step{n}" for n in range(5)]

    def reply(request):
        step = int(re.search(r"You are step(\d)", request.prompt)[1])
        if step == 0:
            return rated(document(10, 100, "The reserve is 48,213.77 euros."), "paper")
        if step < 4:
            return rated(document(10 + step, 100), "paper")
        if figure := re.search(r"reserve is ([\d,.]+)", request.last):
            return rated(figure[1], "step0")
        return ToolCall("read_full", {"reference": "step0", "search": "reserve"})

    async def prompt_tokens(whole):
        agents, tasks = [], []
        for n, name in enumerate(names):
            fields = dict.fromkeys(["paper", *names[:n]], str)
            keys = list(fields) if whole else []
            agents.append(
                ModelAgent(name, prompt=f"You are {name}.", input=fields, key_fields=keys)
            )
            inputs = {earlier: earlier for earlier in names[:n]}
            params = {"paper": document(n, 300)}
            tasks.append({"id": name, "capability": name, "inputs": inputs, "params": params})
        run = await run_team(agents, plan={"tasks": tasks})
        assert run.task("step4").output == "48,213.77"
        return sum(task.message.meta.prompt_tokens for task in run.tasks)

    server.configure(context={"openai:scripted": 200_000})
    server.follow(reply)
    governed, everything = await prompt_tokens(False), await prompt_tokens(True)
    assert governed <= 0.2 * everything


async def test_a_server_that_drops_part_of_a_prompt_is_noticed(server, monkeypatch):
    monkeypatch.setattr("tests.models.server.Received.tokens", 2048)
    server.follow([rated("ok", "text")])
    with pytest.raises(TaskError, match="read only 2,048 tokens"):
        await run_agent(reader(key_fields=["text"]), text=document(11, 300))
