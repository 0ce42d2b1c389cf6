import asyncio
import json
import subprocess
from pathlib import Path

from agency import connect
from agency._client.home import Home

COUNT = "id: count, capability: count_words"
NOTE = "id: note, capability: write_note, inputs: {words: count.words}"


def changed(result):
    figures = result.json["comparison"]["changes"]["figures"]
    return [(change["name"], change["before"], change["after"]) for change in figures]


def test_a_rerun_reads_its_files_again_from_any_folder(agency, planned, tmp_path, monkeypatch):
    Path("a.txt").write_text("one two")
    options = *planned(COUNT, NOTE), "-i", "a.txt", "-p", "title=T", "--out", "out"
    first = agency("run", *options, "--json").json["run_id"]
    Path("a.txt").write_text("one two three")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    second = agency("rerun", first[:6], "--json")
    assert second.json["rerun_of"] == first
    assert changed(second) == [("note.summary", "T: there are 2.", "T: there are 3.")]
    assert (tmp_path / "out/note.txt").read_text() == "T: 3"

    Path("a.txt").write_text("alone")
    third = agency("rerun", second.json["run_id"], "-i", "a.txt", "-p", "title=U", "--json")
    assert third.output("note")["summary"] == "U: there are 1."
    Path("a.txt").write_text("a b c d")
    assert "U: there are 1. → U: there are 4." in agency("rerun", third.json["run_id"]).out


def test_a_rerun_keeps_the_answers_and_withdraws_the_approvals(agency, planned, calls):
    plan = planned("id: pick, capability: pick", "id: s, capability: send, inputs: {message: pick}")
    first = agency("run", *plan, "--json").json["run_id"]
    agency("answer", first, "red")
    assert agency("rerun", first, "--dry-run").status == 2
    Path("plan.yaml").unlink()
    second = agency("rerun", first, "--json")
    assert [request["content"] for request in second.json["waiting"]] == [{"message": "red"}]
    assert "withdrawn" in second.err
    assert (agency("approve", first).status, calls()) == (2, [])


def test_an_input_replaces_the_one_of_its_name(agency, planned):
    for name, text in {"a": "1", "b": "1 2", "c": "1 2 3"}.items():
        Path(name).write_text(text)
    tasks = [f"id: {n}, capability: count_words, inputs: {{text: input.{n}}}" for n in "xy"]
    first = agency("run", *planned(*tasks), "-i", "a", "-i", "y=b", "--json").json["run_id"]
    assert changed(agency("rerun", first, "-i", "x=c", "--json")) == [("x.words", 1, 3)]
    assert changed(agency("rerun", first, "-i", "y=c", "--json")) == [("y.words", 2, 3)]
    Path("a").unlink()
    assert "There is no file a" in agency("rerun", first).err


def test_a_spent_pipe_is_replaced_by_its_copy_with_a_word(agency, spawn, planned):
    process = spawn("run", *planned(COUNT), "-i", "-", stdin=subprocess.PIPE)
    process.communicate("one two")
    process.stdin = None
    again = agency("rerun", agency("runs", "--json").json[0]["run_id"], "--json")
    assert again.output("count") == {"words": 2}
    assert "earlier run's copy" in again.err


def test_compare_names_the_changed_prompt_and_model(agency, server, chain):
    server.configure()
    first = agency("run", *chain(), "--json").json["run_id"]
    chain("Write a reply.")
    second = agency("rerun", first, "--model", "openai:other", "--json").json["run_id"]
    changes = agency("compare", first, second, "--json").json["changes"]
    assert [change["name"] for change in changes["prompts"]] == ["draft"]
    assert changes["plan"] == changes["inputs"] == []
    assert "tag: openai:scripted → openai:other" in agency("compare", first, second).out


def test_on_a_server_a_rerun_keeps_the_budget_and_says_that_it_uses_the_copy(
    agency, spawn, server, chain, monkeypatch
):
    server.configure()
    plan = chain()[:2]
    Path("a.txt").write_text("hello")
    up = spawn("up", "--agents", "chain.yaml", "--json", stderr=subprocess.DEVNULL)
    monkeypatch.setenv("AGENCY_SERVER", json.loads(up.stdout.readline())["address"])
    monkeypatch.setenv("AGENCY_TOKEN", Home().token())
    first = agency("run", *plan, "-i", "a.txt", "--max-tokens", 10, "--json")
    assert "draft sends the running mesh's default model" in first.err
    again = agency("rerun", first.json["run_id"], "--json")
    assert again.json.get("guard") == "budget", again.err
    assert "earlier run's copy" in again.err


def test_a_rerun_keeps_the_options_of_a_run_that_a_program_started(agency, server, chain):
    async def start(**options):
        async with connect(agents=["chain.yaml"], installed=False) as mesh:
            return await mesh.run(plan="plan.yaml", params={"text": "hello"}, **options)

    async def read(run_id):
        async with connect(installed=False) as mesh:
            return (await mesh.get(run_id)).message.origin

    chain()
    model = {"model": "openai:chosen", "model_url": server.url}
    prompts = dict(asyncio.run(read(asyncio.run(start(**model)).run_id)).prompts)
    chain("Write a reply.")
    options = {"max_tokens": 90_000, "max_cost": 2, "timezone": "Asia/Tokyo", "no_cache": True}
    first = asyncio.run(start(**model, **options, prompts=prompts))
    server.requests.clear()
    again = agency("rerun", first.run_id, "--agents", "chain.yaml", "--json")
    assert again.output("draft") == "Draft"
    assert [request.body["model"] for request in server.requests] == ["chosen"] * 3
    origin = asyncio.run(read(again.json["run_id"]))
    assert (origin.budget.tokens, origin.budget.cost, origin.timezone) == (90_000, 2, "Asia/Tokyo")
