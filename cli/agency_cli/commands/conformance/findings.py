"""Runs the checks against one address, and says what to fix."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

from agency._rpc.connection import Connection
from agency.errors import AgencyError, Refused, Unavailable, suggest
from agency.v1.executor_pb2 import CancelRequest
from agency_cli.commands.conformance.checks import CHECKS
from agency_cli.commands.conformance.listing import OwnListing, open_listing
from agency_cli.commands.conformance.subject import ExecutorUnderTest, Fault, Skipped
from agency_cli.display import output
from agency_cli.display.output import ExitStatus

LISTED_SECONDS = 5
START_SECONDS = 60  # with --listen, a person may yet have to start the executor
_LABELS = {"passed": "ok", "failed": "FIX", "skipped": "skipped"}


@dataclass(frozen=True)
class CheckResult:
    check: str
    state: Literal["passed", "failed", "skipped"]
    detail: str = ""
    fix: str = ""


async def conformance(address: str, listen: str | None, only: Sequence[str]) -> int:
    findings = await examine(address.strip(), listen, only)
    if output.as_json():
        output.write_json([asdict(finding) for finding in findings])
    else:
        rows = [
            (_LABELS[f.state], f.check, output.one_line(f"{f.detail} {f.fix}", 600))
            for f in findings
        ]
        output.write_lines(output.columns(rows))
    return ExitStatus.FAILED if any(f.state == "failed" for f in findings) else ExitStatus.DONE


async def examine(address: str, listen: str | None, only: Sequence[str] = ()) -> list[CheckResult]:
    for name in only:
        if name not in CHECKS:
            raise Refused(f'There is no check "{name}". {suggest(name, CHECKS, most=30)}')
    if not re.fullmatch(r"[^\s/]+:\d{1,5}", address):
        raise Refused(f'"{address}" is no address. Give the HOST:PORT that the executor registers.')
    async with open_listing(listen) as listing:
        seconds = LISTED_SECONDS
        if isinstance(listing, OwnListing):
            seconds = START_SECONDS
            output.note(f"Waiting for {address} to register at {listing.address}.")
        if not (replicas := await listing.replicas_at(address, seconds)):
            await _require_answer(address)
            detail = (
                "No replica registered this address. Check the executor's AGENCY_SERVER, the "
                "address that it advertises, and its log for a refusal."
            )
            return [CheckResult("registration", "failed", detail, CHECKS["registration"].fix)]
        subject = ExecutorUnderTest(replicas, listing)
        try:
            return [await _run(name, subject) for name in CHECKS if name in only or not only]
        finally:
            await subject.connection.close()


async def _run(name: str, subject: ExecutorUnderTest) -> CheckResult:
    try:
        await CHECKS[name].test(subject)
    except Skipped as reason:
        return CheckResult(name, "skipped", str(reason))
    except Fault as fault:
        return CheckResult(name, "failed", str(fault), CHECKS[name].fix)
    except Unavailable as error:
        advice = "Check that the executor is still running, and reachable at that address."
        return CheckResult(name, "failed", str(error), advice)
    except AgencyError as error:
        detail = f'The call ended with a gRPC error ("{error}").'
        return CheckResult(name, "failed", detail, CHECKS[name].fix)
    finally:
        await subject.tidy()
    return CheckResult(name, "passed")


async def _require_answer(address: str) -> None:
    connection = Connection(address)
    try:
        with suppress(Refused):
            await connection.call(
                connection.executor.Cancel, CancelRequest(), timeout=LISTED_SECONDS
            )
    except AgencyError:
        raise Refused(
            f"No executor answers at {address}, and none has registered it. Start the executor, "
            "or check the address."
        ) from None
    finally:
        await connection.close()
