"""The contract, one check for each demand. A check returns if the executor meets it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from agency import payloads
from agency._contracts import limits
from agency._rpc import tracing
from agency.errors import AgencyError, NotAllowed, Unauthenticated
from agency.v1 import executor_pb2 as api
from agency.v1.values_pb2 import ErrorCode
from agency_cli.commands.conformance.listing import OwnListing
from agency_cli.commands.conformance.subject import (
    LONG_MS,
    PROBE,
    ExecutorUnderTest,
    Fault,
    Skipped,
    describe,
    promptly,
    seen_in,
)

Test = Callable[[ExecutorUnderTest], Awaitable[None]]

HELD_MS = 15_000  # a gRPC server hangs up at the fourth ping that it dislikes, after 8 to 10 s
_TIMEOUT_MS = 500
_LEAST_TOKEN = 16
_LARGE_BYTES = 5 * limits.MB  # gRPC's default limit is 4 MB
_EXACT = [2**53 + 1, -(2**63) - 1, 10**30 + 1, 0.1, 'Zoë 张伟 مرحبا 🧾 "\\\n', {"é": [None, True]}]


class Check(NamedTuple):
    test: Test
    fix: str


CHECKS: dict[str, Check] = {}


def check(fix: str) -> Callable[[Test], Test]:
    def enter(test: Test) -> Test:
        CHECKS[test.__name__] = Check(test, fix)
        return test

    return enter


def _expect(result: api.Result, code: str, case: str, retryable: bool | None = None) -> None:
    error, name = result.error, f"ERROR_CODE_{code}"
    if not result.HasField("error") or (error.code or ErrorCode.ERROR_CODE_AGENT) != (
        ErrorCode.Value(name)
    ):
        raise Fault(f"{case} gave {describe(result)}, not {name}.")
    if not error.message:
        raise Fault(f"{case} gave {name} with no message.")
    if retryable not in (None, error.retryable):
        raise Fault(f"{case} gave {name} with `retryable` {str(error.retryable).lower()}.")


@check("Hold a Register stream with a Replica that has this address and its agents.")
async def registration(subject: ExecutorUnderTest) -> None:
    for replica in subject.replicas:
        if not replica.agents:
            raise Fault("The replica lists no agent.")
        if replica.draining:
            raise Fault("The replica says that it is draining, so it gets no work.")
    with suppress(Unauthenticated, NotAllowed):  # the token's own check reports that
        await subject.cancel("conformance-unknown")


@check("Choose a random Replica.token, and answer UNAUTHENTICATED to any other bearer token.")
async def replica_token(subject: ExecutorUnderTest) -> None:
    token = subject.replica.token
    if len(token) < _LEAST_TOKEN:
        raise Fault(f"The replica's token has under {_LEAST_TOKEN} characters.")
    await subject.cancel("conformance-unknown")
    for wrong, case in ("", "an empty token"), (token[:-1], "a wrong token"):
        via = subject.connection.with_token(wrong)
        for method in "Cancel", "Execute", "ExecuteStream":
            with suppress(Unauthenticated, NotAllowed, Skipped):
                if method == "Cancel":
                    await subject.cancel("conformance-unknown", via)
                elif method == "Execute":
                    attempt = subject.attempt() if subject.probe else subject.stray_attempt()
                    await subject.execute(attempt, via)
                elif subject.replica.streams:
                    with via.typed_errors():
                        opened = via.executor.ExecuteStream(metadata=via.metadata())
                        try:
                            await promptly(opened.read(), f"{method} did not refuse {case}")
                        finally:
                            opened.cancel()
                else:
                    continue
                raise Fault(f"{method} took {case}.")


@check("Answer with a Result of ERROR_CODE_LOST, and run nothing.")
async def unknown_agent(subject: ExecutorUnderTest) -> None:
    _expect(await subject.execute(subject.stray_attempt()), "LOST", "An agent that is not hosted")


@check(f"Host an agent without effects named *{PROBE}, as docs/languages.md specifies it.")
async def probe(subject: ExecutorUnderTest) -> None:
    if subject.probe is None:
        raise Fault("The executor hosts no probe, so most of the contract is untested.")
    first, second = await subject.look(), await subject.look()
    if second.starts <= first.starts or second.running < 1:
        raise Fault("The probe does not count its `starts`, or itself as `running`.")


@check("Copy Attempt.id into Result.attempt_id.")
async def attempt_id(subject: ExecutorUnderTest) -> None:
    for attempt in subject.attempt(), subject.attempt(fail="input"):
        if (given := (await subject.execute(attempt)).attempt_id) != attempt.id:
            raise Fault(f'The result names the attempt "{payloads.excerpt(given)}".')


@check("Compare Attempt.replica_id with your own: a restarted process must not run it again.")
async def other_replica(subject: ExecutorUnderTest) -> None:
    attempt = subject.attempt()
    attempt.replica_id = "conformance-other"
    _expect(await subject.execute(attempt), "LOST", "Another replica's attempt", retryable=True)


@check("Read and write payloads as UTF-8 JSON, with a parser that keeps integers of any size.")
async def exact_values(subject: ExecutorUnderTest) -> None:
    for value in _EXACT:
        echoed = (await subject.look(value=value)).value
        if echoed != value or type(echoed) is not type(value):
            raise Fault(f"{value!r} came back as {payloads.excerpt(repr(echoed))}.")


@check("Raise the server's limit on received messages to 64 MB.")
async def large_input(subject: ExecutorUnderTest) -> None:
    await subject.look(padding="x" * _LARGE_BYTES)


@check("Return a failure as Result.error, with its code, a message and whether to retry.")
async def typed_errors(subject: ExecutorUnderTest) -> None:
    broken = subject.attempt()
    broken.input = b'{"value": '
    for attempt, code, case, retryable in (
        (subject.attempt(fail="input"), "INPUT", "An input that the agent refuses", False),
        (broken, "INPUT", "An input that is not JSON", False),
        (subject.attempt(fail="crash"), "AGENT", "A crash of the agent", True),
    ):
        _expect(result := await subject.execute(attempt), code, case, retryable)
    if result.error.nothing_happened:
        raise Fault("A crash claims `nothing_happened`, so an effect could be repeated unasked.")


@check("Give each attempt's agent Attempt.idempotency_key unchanged, and run a retry anew.")
async def idempotency_key(subject: ExecutorUnderTest) -> None:
    first, retry = subject.attempt(), subject.attempt()
    retry.idempotency_key, retry.number = first.idempotency_key, 2
    seen = [seen_in(await subject.execute(attempt)) for attempt in (first, retry)]
    for each in seen:
        if each.idempotency_key != first.idempotency_key:
            raise Fault(f'The agent got the key "{payloads.excerpt(each.idempotency_key)}".')
    if seen[0].starts == seen[1].starts:
        raise Fault("A second attempt with the same key got the first one's result.")


@check("Run the agent under the trace context in Attempt.traceparent.")
async def trace_context(subject: ExecutorUnderTest) -> None:
    attempt = subject.attempt()
    inside = seen_in(await subject.execute(attempt)).traceparent
    if tracing.trace_id(inside) != tracing.trace_id(attempt.traceparent):
        raise Fault(f"The agent runs in {'another' if inside else 'no'} trace.")


@check("After Attempt.timeout_ms, stop the agent and answer ERROR_CODE_TIMEOUT.")
async def deadline(subject: ExecutorUnderTest) -> None:
    idle, attempt = (await subject.look()).running, subject.attempt(sleep_ms=LONG_MS)
    attempt.timeout_ms = _TIMEOUT_MS
    result = await promptly(subject.begin(attempt), "An attempt past its timeout did not end")
    _expect(result, "TIMEOUT", "An attempt past its timeout", retryable=True)
    await subject.until(lambda seen: seen.running <= idle, "The agent's code did not stop")


@check("On Cancel, stop the agent and end its Execute with ERROR_CODE_CANCELLED.")
async def cancellation(subject: ExecutorUnderTest) -> None:
    idle, attempt = (await subject.look()).running, subject.attempt(sleep_ms=LONG_MS)
    call = subject.begin(attempt)
    await subject.until(lambda seen: seen.running > idle, "The probe did not run twice at once")
    await subject.cancel(attempt.id)
    result = await promptly(call, "A cancelled attempt did not end")
    _expect(result, "CANCELLED", "A cancelled attempt")
    await subject.until(lambda seen: seen.running <= idle, "The agent's code did not stop")
    await subject.cancel(attempt.id)


@check("Let attempts outlive their calls, join them by id, and refuse an older epoch.")
async def kept_attempts(subject: ExecutorUnderTest) -> None:
    if not subject.replica.keeps_attempts:
        if subject.replica.streams:
            raise Fault("It claims `streams` without `keeps_attempts`, and a stream is resent.")
        raise Skipped("The replica does not claim `keeps_attempts`.")
    ended = subject.attempt()
    first = seen_in(await subject.execute(ended))
    ended.delivery = api.DELIVERY_REJOIN
    if seen_in(await subject.execute(ended)).starts != first.starts:
        raise Fault("An ended attempt ran again when it was sent again.")

    held = subject.attempt(sleep_ms=LONG_MS)
    call = subject.begin(held)
    await subject.until(lambda seen: seen.running > first.running, "The probe did not run twice")
    call.cancel()
    held.delivery, held.epoch = api.DELIVERY_REJOIN, held.epoch - 1
    _expect(await subject.execute(held), "STALE", "An older epoch")
    before = await subject.look()
    if before.running <= first.running:
        raise Fault("The agent stopped when its call was lost.")
    held.epoch += 2
    joined = subject.begin(held)
    await asyncio.wait([joined], timeout=_TIMEOUT_MS / 1000)
    if joined.done() or (await subject.look()).starts != before.starts + 1:
        raise Fault("A running attempt was not joined when it was sent again.")


@check("Send a batch as soon as ExecuteStream opens, then run and cancel what it brings.")
async def stream(subject: ExecutorUnderTest) -> None:
    if not subject.replica.streams:
        raise Skipped("The replica does not claim `streams`.")
    quick, slow = subject.attempt(), subject.attempt(sleep_ms=LONG_MS)
    connection = subject.connection
    opened = connection.executor.ExecuteStream(metadata=connection.metadata())

    async def result_of(attempt: api.Attempt) -> api.Result:
        while isinstance(batch := await opened.read(), api.ExecuteStreamResponse):
            for result in batch.results:
                if result.attempt_id == attempt.id:
                    return result
        raise Fault("The executor ended the stream.")

    try:
        with connection.typed_errors():
            await promptly(opened.read(), "No first batch came")
            await opened.write(api.ExecuteStreamRequest(attempts=[slow, quick]))
            seen_in(await promptly(result_of(quick), "No result came"))
            await opened.write(api.ExecuteStreamRequest(cancel=[slow.id], acknowledged=[quick.id]))
            result = await promptly(result_of(slow), "A cancelled attempt did not end")
            _expect(result, "CANCELLED", "A cancelled attempt")
    except asyncio.InvalidStateError:
        raise Fault("The executor ended the stream.") from None
    finally:
        opened.cancel()


@check("Let the gRPC server accept an HTTP/2 ping every second (its keepalive policy).")
async def long_call(subject: ExecutorUnderTest) -> None:
    call = subject.begin(subject.attempt(sleep_ms=HELD_MS))
    try:
        seen_in(await promptly(call, "Execute did not answer", HELD_MS / 1000))
    except AgencyError:
        raise Fault(f"A call of {HELD_MS // 1000} s was cut off.") from None


@check("When the Register stream breaks, open another within a few seconds.")
async def reconnection(subject: ExecutorUnderTest) -> None:
    listing = subject.listing
    if not isinstance(listing, OwnListing):
        raise Skipped("It restarts the registry, so it needs --listen.")
    await listing.stop()
    await listing.start()
    await promptly(
        listing.replicas_at(subject.replica.address, LONG_MS / 1000), "It did not register again"
    )
