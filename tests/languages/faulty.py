"""An executor on bare gRPC that meets the contract, except for the one fault that it is given."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager, suppress

import grpc

from agency.v1 import executor_pb2 as api
from agency.v1 import executor_pb2_grpc, registry_pb2_grpc
from agency.v1.registry_pb2 import RegisterRequest
from agency.v1.spec_pb2 import AgentSpec, Replica
from agency.v1.values_pb2 import Error


def failure(code, retryable=False, **more):
    error = Error(code=f"ERROR_CODE_{code}", message=code, retryable=retryable, **more)
    return api.Result(error=error)


class Executor(executor_pb2_grpc.ExecutorServiceServicer):
    def __init__(self, fault):
        self.fault, self.kept, self.stops, self.epochs = fault, {}, {}, {}
        self.starts = self.running = 0
        self.called = []
        schemas = {"input_schema": b"{}", "output_schema": b"{}"}
        probe = AgentSpec(name="conformance_probe", capability="probe", role="test", **schemas)
        pay = AgentSpec(name="pay", capability="pay", role="test", effects=True, **schemas)
        probe.effects = fault == "probe with effects"
        hosted = {"no agents": [], "only effects": [pay]}
        self.replica = Replica(
            id=secrets.token_hex(8),
            token="" if fault == "no token" else secrets.token_hex(16),
            agents=hosted.get(fault, [probe]),
            streams=True,
            keeps_attempts=fault != "streams without keeping",
        )

    async def admit(self, context, method):
        given = dict(context.invocation_metadata()).get("authorization")
        if given != f"Bearer {self.replica.token}" and self.fault != f"open {method}":
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "wrong token")

    async def Execute(self, request, context):
        await self.admit(context, "Execute")
        result = await self.join(request.attempt)
        if self.fault == "errors as statuses" and result.HasField("error"):
            await context.abort(grpc.StatusCode.INTERNAL, result.error.message)
        return api.ExecuteResponse(result=result)

    async def Cancel(self, request, context):
        await self.admit(context, "Cancel")
        self.stop(request.attempt_id)
        return api.CancelResponse()

    async def ExecuteStream(self, requests, context):
        await self.admit(context, "ExecuteStream")
        results, calls = asyncio.Queue(), []

        async def read():
            async for request in requests:
                for attempt in request.attempts:
                    calls.append(asyncio.create_task(self.join(attempt)))
                    calls[-1].add_done_callback(results.put_nowait)
                for attempt_id in request.cancel:
                    self.stop(attempt_id)

        calls.append(asyncio.create_task(read()))
        if self.fault != "no first batch":
            yield api.ExecuteStreamResponse()
        while True:
            yield api.ExecuteStreamResponse(results=[(await results.get()).result()])

    def stop(self, attempt_id):
        if attempt_id in self.stops and self.fault != "ignores Cancel":
            self.stops[attempt_id].set()

    async def join(self, attempt):
        self.called.append(attempt.agent_name)
        key = attempt.idempotency_key if self.fault == "drops retries" else attempt.id
        if attempt.epoch < self.epochs.setdefault(key, attempt.epoch) and self.fault != "any epoch":
            return failure("STALE")
        again = {"forgets results": True, "never joins": False}.get(self.fault)
        if key not in self.kept or self.kept[key].done() is again:
            self.kept[key] = asyncio.create_task(self.run(attempt))
        work = self.kept[key]
        result = await (work if self.fault == "dies with its call" else asyncio.shield(work))
        result.attempt_id = "" if self.fault == "no attempt id" else attempt.id
        return result

    async def run(self, attempt):
        fault = self.fault
        if attempt.agent_name != "conformance_probe" and fault != "any agent":
            return failure("LOST", True)
        if attempt.replica_id != self.replica.id and fault != "any replica":
            return failure("LOST", True)
        try:
            given = json.loads(attempt.input, parse_int=float if fault == "rounds" else int)
        except ValueError:
            return failure("INPUT")
        if given.get("fail") == "input":
            return failure("INPUT", fault == "retries bad input")
        if given.get("fail"):
            return failure("AGENT", True, nothing_happened=fault == "crashes harmlessly")
        self.starts += fault != "does not count"
        self.running += 1
        seen = {
            "value": given.get("value"),
            "idempotency_key": attempt.id if fault == "own key" else attempt.idempotency_key,
            "traceparent": f"00-{'1' * 32}-{'1' * 16}-01" * (fault == "own trace")
            or attempt.traceparent,
            "starts": self.starts,
            "running": self.running,
        }
        sleep_ms, stop = given.get("sleep_ms", 0), asyncio.Event()
        limit_ms = sleep_ms if fault == "no timeout" else min(sleep_ms, attempt.timeout_ms)
        self.stops[attempt.id] = stop
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), limit_ms / 1000)
        finally:
            self.running -= not (sleep_ms and fault == "goes on working")
        if stop.is_set() or limit_ms < sleep_ms:
            return failure("CANCELLED") if stop.is_set() else failure("TIMEOUT", True)
        text = json.dumps(seen, ensure_ascii=False)
        return api.Result(output=text.encode("ascii" if fault == "ascii" else "utf-8", "replace"))

    async def register(self, registry, token):
        while self.fault != "never registers":
            async with grpc.aio.insecure_channel(registry) as channel:
                stream = registry_pb2_grpc.RegistryServiceStub(channel).Register(
                    metadata=[("authorization", f"Bearer {token}")]
                )
                with suppress(grpc.RpcError, asyncio.InvalidStateError):
                    await stream.write(RegisterRequest(replica=self.replica))
                    async for _ in stream:
                        if self.fault == "registers once":
                            await asyncio.Future()
            await asyncio.sleep(0.05)


@asynccontextmanager
async def serving(fault, registry, token):
    options = {
        "small messages": ("grpc.max_receive_message_length", -1),
        "dislikes pings": ("grpc.http2.max_ping_strikes", 0),
    }
    options.pop(fault, None)
    server, executor = grpc.aio.server(options=list(options.values())), Executor(fault)
    executor_pb2_grpc.add_ExecutorServiceServicer_to_server(executor, server)
    executor.replica.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    registering = asyncio.create_task(executor.register(registry, token))
    try:
        yield executor
    finally:
        for task in registering, *executor.kept.values():
            task.cancel()
        await server.stop(0)
