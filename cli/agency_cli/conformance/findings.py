"""Runs the checks against one address, and says what to fix."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Literal

from agency.errors import AgencyError, Refused, Unavailable, suggest
from agency.rpc import Connection
from agency.v1.executor_pb2 import CancelRequest
from agency_cli import output
from agency_cli.conformance.checks import CHECKS
from agency_cli.conformance.listing import OwnListing, open_listing
from agency_cli.conformance.subject import Fault, Skipped, Subject
from agency_cli.output import Status

LISTED_SECONDS = 5
START_SECONDS = 60  # with --listen, a person may yet have to start the executor
_LABELS = {"passed": "ok", "failed": "FIX", "skipped": "skipped"}


@dataclass(frozen=True)
class Finding:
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
    return Status.FAILED if any(f.state == "failed" for f in findings) else Status.DONE


async def examine(address: str, listen: str | None, only: Sequence[str] = ()) -> list[Finding]:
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
            return [Finding("registration", "failed", detail, CHECKS["registration"].fix)]
        subject = Subject(replicas, listing)
        try:
            return [await _run(name, subject) for name in CHECKS if name in only or not only]
        finally:
            await subject.connection.close()


async def _run(name: str, subject: Subject) -> Finding:
    try:
        await CHECKS[name].test(subject)
    except Skipped as reason:
        return Finding(name, "skipped", str(reason))
    except Fault as fault:
        return Finding(name, "failed", str(fault), CHECKS[name].fix)
    except Unavailable as error:
        advice = "Check that the executor is still running, and reachable at that address."
        return Finding(name, "failed", str(error), advice)
    except AgencyError as error:
        detail = f'The call ended with a gRPC error ("{error}").'
        return Finding(name, "failed", detail, CHECKS[name].fix)
    finally:
        await subject.tidy()
    return Finding(name, "passed")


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
