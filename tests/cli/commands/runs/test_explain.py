import shlex
import signal
from pathlib import Path

SLOW = """
import asyncio
from agency import agent

@agent(timeout=0.05, retries=0)
async def slow() -> int:
    await asyncio.sleep(0.3)
    return 1
"""


def test_why_s_command_takes_up_a_run_whose_owner_died(agency, spawn, planned):
    Path("kill-a").touch()
    killed = spawn("run", *planned("id: a, capability: step, params: {number: 1}"))
    assert killed.wait() == -signal.SIGKILL
    run_id = agency("runs", "--json").json[0]["run_id"]
    said = agency("why", run_id).out
    assert "process that owned the run died" in said
    assert agency(*shlex.split(said.splitlines()[-1])[1:]).status == 0


def test_why_names_a_missing_agent_and_how_to_host_it(agency, planned):
    plan = planned("id: pick, capability: pick", "id: s, capability: fussy, after: [pick]")
    run_id = agency("run", *plan, "--json").json["run_id"]
    Path("other.py").write_text(SLOW)
    agency("answer", run_id, "red", "--agents", "other.py")
    [finding] = agency("why", run_id, "--json").json["findings"]
    assert (finding["kind"], "No live agent" in finding["cause"]) == ("no_agent", True)
    Path("fixed").touch()
    assert agency(*finding["commands"][-1].replace("FILE", "mine.py").split()[1:]).status == 0


def test_the_advice_of_stats_and_why_gets_a_run_past_its_timeout(agency):
    Path("slow.py").write_text(SLOW)
    run_id = agency("agents", "call", "slow", "--agents", "slow.py", "--json").json["run_id"]
    [finding] = agency("why", run_id, "--json").json["findings"]
    assert (finding["kind"], "agents.slow.timeout" in finding["advice"]) == ("timeout", True)
    Path("agency.yaml").write_text(agency("stats").out.partition("agency.yaml:\n")[2])
    assert agency(*finding["commands"][0].split()[1:]).status == 0


def test_an_approval_s_expiry_is_shown(agency, planned):
    Path("agency.yaml").write_text("approval_hours: 2")
    plan = planned("id: s, capability: send, params: {message: hi}")
    blocked = agency("run", *plan, "--json").json
    [request] = blocked["waiting"]
    assert request["expires_at"] > request["since"]
    for command in ("show", "why"):
        assert "it counts as rejected" in agency(command, blocked["run_id"]).out
