"""Spans on the OpenTelemetry SDK. It is slow to import, so only `tracing.configure` loads it."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal

from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()
_QUEUED_SPANS = 65_536
_FLUSH_MS = 3000


def otlp_exporter(signal: Literal["trace", "metric"]) -> Any:
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}S_PROTOCOL")
    protocol = own or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    transport = "grpc" if protocol == "grpc" else "http"
    module = import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{signal}_exporter")
    return module.OTLPSpanExporter() if signal == "trace" else module.OTLPMetricExporter()


class Recorded:
    def __init__(self, span: trace.Span) -> None:
        self.span = span
        ids = span.get_span_context()
        self.traceparent = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"
        self._attached: Any = None

    def attach(self) -> None:
        """Make it the parent of the spans that an agent's own libraries start."""
        self._attached = context.attach(trace.set_span_in_context(self.span))

    def end(self, error: str) -> None:
        if self._attached:
            context.detach(self._attached)
        if error:
            self.span.set_attribute("error.type", error)
            self.span.set_status(trace.StatusCode.ERROR)
        self.span.end()


class Exporter:
    """Gives each service its own `service.name`, also when they share a process."""

    def __init__(self) -> None:
        queued = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else _QUEUED_SPANS
        self._processor = BatchSpanProcessor(otlp_exporter("trace"), max_queue_size=queued)
        self._tracers: dict[str, trace.Tracer] = {}
        if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
            trace.set_tracer_provider(self._provider("executor"))

    def _provider(self, service: str) -> TracerProvider:
        name = f"{os.environ.get('OTEL_SERVICE_NAME', 'agency')}-{service}"
        resource = Resource.create({"service.name": name})
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(self._processor)
        return provider

    def start(
        self, service: str, name: str, parent: str, attributes: Mapping[str, Any] | None, kind: str
    ) -> Recorded:
        if service not in self._tracers:
            self._tracers[service] = self._provider(service).get_tracer("agency")
        under = _PROPAGATOR.extract({"traceparent": parent})
        span = self._tracers[service].start_span(name, under, trace.SpanKind[kind], attributes)
        return Recorded(span)

    def flush(self) -> None:
        self._processor.force_flush(_FLUSH_MS)
