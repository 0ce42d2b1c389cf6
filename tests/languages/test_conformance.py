import pytest

from agency._client.home import Home
from agency.errors import Refused
from agency_cli.commands.conformance import checks, findings, subject
from cluster.processes import free_port
from tests.languages.faulty import serving

FAULTS = {
    "no agents": ("registration", "lists no agent"),
    "no token": ("replica_token", "under 16 characters"),
    "open Cancel": ("replica_token", "Cancel took"),
    "open Execute": ("replica_token", "Execute took"),
    "open ExecuteStream": ("replica_token", "ExecuteStream took"),
    "any agent": ("unknown_agent", "gave an output"),
    "does not count": ("probe", "does not count"),
    "no attempt id": ("attempt_id", 'names the attempt ""'),
    "any replica": ("other_replica", "not ERROR_CODE_LOST"),
    "rounds": ("exact_values", "9007199254740993 came back as 9007199254740992.0"),
    "ascii": ("exact_values", "Zo? ??"),
    "small messages": ("large_input", "larger than max"),
    "errors as statuses": ("typed_errors", "gRPC error"),
    "retries bad input": ("typed_errors", "`retryable` true"),
    "crashes harmlessly": ("typed_errors", "nothing_happened"),
    "own key": ("idempotency_key", "got the key"),
    "drops retries": ("idempotency_key", "first one's result"),
    "own trace": ("trace_context", "another trace"),
    "no timeout": ("deadline", "did not end"),
    "goes on working": ("deadline", "did not stop"),
    "ignores Cancel": ("cancellation", "did not end"),
    "streams without keeping": ("kept_attempts", "without `keeps_attempts`"),
    "forgets results": ("kept_attempts", "ran again"),
    "any epoch": ("kept_attempts", "did not answer"),
    "dies with its call": ("kept_attempts", "stopped when its call was lost"),
    "never joins": ("kept_attempts", "was not joined"),
    "no first batch": ("stream", "No first batch"),
    "dislikes pings": ("long_call", "cut off"),
    "registers once": ("reconnection", "did not register again"),
}


async def examine(fault, *only):
    registry = f"127.0.0.1:{free_port()}"
    async with serving(fault, registry, Home().token()) as executor:
        return await findings.examine(executor.replica.address, registry, only), executor


async def test_without_its_fault_the_executor_passes_every_check(monkeypatch):
    monkeypatch.setattr(checks, "HELD_MS", 100)
    found, _ = await examine("")
    assert [(f.check, f.state) for f in found] == [(name, "passed") for name in checks.CHECKS]


def test_every_check_has_a_fault_that_fails_it():
    assert {check for check, _ in FAULTS.values()} == set(checks.CHECKS)


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_fault_fails_its_check_with_the_cause_and_the_fix(fault, monkeypatch):
    check, cause = FAULTS[fault]
    if "did not" in cause or "first batch" in cause:
        monkeypatch.setattr(subject, "PATIENCE", 1)
    (found,), _ = await examine(fault, check)
    assert (found.state, found.fix) == ("failed", checks.CHECKS[check].fix)
    assert cause in found.detail


@pytest.mark.parametrize("fault", ["only effects", "probe with effects"])
async def test_an_executor_with_effects_and_no_probe_gets_no_attempt_and_no_pass(fault):
    found, executor = await examine(fault)
    assert executor.called == []
    assert [f.check for f in found if f.state == "failed"] == ["probe"]
    passed = [f.check for f in found if f.state == "passed"]
    assert passed == ["registration", "replica_token", "reconnection"]


async def test_an_executor_that_answers_but_never_registers_fails(monkeypatch):
    monkeypatch.setattr(findings, "START_SECONDS", 0.1)
    (found,), _ = await examine("never registers")
    assert (found.check, found.state) == ("registration", "failed")


@pytest.mark.parametrize(
    ("address", "listen", "only", "cause"),
    [
        ("", "127.0.0.1:0", [], "No executor answers"),
        ("", None, [], "no mesh is running"),
        ("", None, ["deadlines"], 'Did you mean "deadline"'),
        ("7411", None, [], "HOST:PORT"),
    ],
)
async def test_what_cannot_be_tested_is_refused(address, listen, only, cause, monkeypatch):
    monkeypatch.setattr(findings, "START_SECONDS", 0.1)
    with pytest.raises(Refused, match=cause):
        await findings.examine(address or f"127.0.0.1:{free_port()}", listen, only)
