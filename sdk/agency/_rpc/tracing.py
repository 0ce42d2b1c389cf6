"""One W3C trace per run. Without an OTLP endpoint, only the trace id travels, at almost no cost."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import TracebackType
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from agency._rpc.span_export import Exporter

Attributes = Mapping[str, str | int | float | bool]

current: ContextVar[str] = ContextVar("agency_traceparent", default="")
_exporter: "Exporter | None" = None


def configure() -> None:
    """Start exporting if the standard `OTEL_*` variables ask for it."""
    global _exporter
    env = os.environ
    wanted = (
        env.get("OTEL_EXPORTER_OTLP_ENDPOINT")
        or env.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        or env.get("OTEL_TRACES_EXPORTER") == "otlp"
    )
    off = env.get("OTEL_SDK_DISABLED") == "true" or env.get("OTEL_TRACES_EXPORTER") == "none"
    if wanted and not off and _exporter is None:
        from agency._rpc.span_export import Exporter

        _exporter = Exporter()


def exporting() -> bool:
    return _exporter is not None


def flush() -> None:
    if _exporter:
        _exporter.flush()


def trace_id(traceparent: str) -> str:
    return traceparent[3:35]


def active() -> str:
    """The traceparent to pass on: Agency's own span, else the calling program's."""
    if (own := current.get()) or "opentelemetry.trace" not in sys.modules:
        return own
    from opentelemetry.propagate import inject

    carrier: dict[str, str] = {}
    inject(carrier)
    return carrier.get("traceparent", "")


@contextmanager
def under(traceparent: str) -> Iterator[None]:
    """Continue a trace without starting a span."""
    reset = current.set(traceparent)
    try:
        yield
    finally:
        current.reset(reset)


def _well_formed(traceparent: str) -> bool:
    try:
        return len(traceparent) == 55 and any(bytes.fromhex(trace_id(traceparent)))
    except ValueError:
        return False


class Span:
    """Starts when made. Use it in a `with` block to make it current, or call `end`."""

    __slots__ = ("_recorded", "_reset", "traceparent")

    def __init__(
        self,
        service: str,
        name: str,
        parent: str = "",
        attributes: Attributes | None = None,
        kind: Literal["INTERNAL", "CLIENT", "SERVER"] = "INTERNAL",
    ) -> None:
        parent = parent or current.get()
        self._recorded = _exporter and _exporter.start(service, name, parent, attributes, kind)
        if self._recorded:
            self.traceparent = self._recorded.traceparent
        elif _well_formed(parent):
            self.traceparent = parent
        else:
            ids = os.urandom(24).hex()
            self.traceparent = f"00-{ids[:32]}-{ids[32:]}-01"

    def set(self, attributes: Attributes) -> None:
        if self._recorded:
            self._recorded.span.set_attributes(attributes)

    def end(self, error: str = "") -> None:
        """`error` names the kind of failure. Messages may hold users' data, so they stay out."""
        if self._recorded:
            self._recorded.end(error)

    def __enter__(self) -> Self:
        self._reset = current.set(self.traceparent)
        if self._recorded:
            self._recorded.attach()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        current.reset(self._reset)
        self.end(kind.__name__ if kind and issubclass(kind, Exception) else "")
