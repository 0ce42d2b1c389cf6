import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

TEAM = '''
from agency import Context, agent

@agent(examples=["count the words"], deliverables=["count.txt"], approval=True)
def count_words(text: str, ctx: Context) -> int:
    """Count the words in a text."""
    assert ctx.attempt > 1
    ctx.deliver("count.txt", str(len(text.split())))
    return len(text.split())
'''


class Receiver(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        for group in request.resource_spans:
            names = {a.key: a.value.string_value for a in group.resource.attributes}
            for scope in group.scope_spans:
                self.spans += [(names["service.name"], span) for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture
def receiver(monkeypatch):
    server, receiver = grpc.server(ThreadPoolExecutor(2)), Receiver()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(receiver, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    yield receiver
    server.stop(0)


def agency(*arguments):
    command = [Path(sys.executable).with_name("agency"), *arguments, "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout), done.stderr


def test_a_run_is_one_connected_trace_over_every_service_retry_and_pause(
    receiver, tmp_path, monkeypatch
):
    monkeypatch.setenv("AGENCY_LOG", "info")
    (tmp_path / "team.py").write_text(TEAM)
    (tmp_path / "in.txt").write_text("a confidential text")
    run, _ = agency("run", "count the words", "-i", "in.txt", "--agents", "team.py")
    run, errors = agency("approve", run["run_id"])

    spans = receiver.spans
    assert run["state"] == "done"
    assert {span.trace_id.hex() for _, span in spans} == {run["trace_id"]}
    services = "client orchestrator planner registry executor verifier workspace"
    assert {name for name, _ in spans} == {f"agency-{name}" for name in services.split()}
    known = {span.span_id for _, span in spans}
    assert [span.name for _, span in spans if span.parent_span_id not in known] == ["submit"]
    assert sum(span.name == "execute count_words" for _, span in spans) == 2
    assert not any(b"confidential" in span.SerializeToString() for _, span in spans)
    logged = [json.loads(line) for line in errors.splitlines() if line.startswith("{")]
    assert {line["trace_id"] for line in logged} == {run["trace_id"]}
