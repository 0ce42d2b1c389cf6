"""Service logs: one JSON object a line on standard error, each with its trace id."""

import json
import logging
import os

from agency._rpc import tracing
from agency.redaction import without_secrets


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        traceparent = getattr(record, "traceparent", "") or tracing.current.get()
        line = {
            "time": self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": without_secrets(record.getMessage()),
            "trace_id": tracing.trace_id(traceparent) or None,
        }
        if record.exc_info:
            line["traceback"] = without_secrets(self.formatException(record.exc_info))
        return json.dumps(line, ensure_ascii=False)


def configure(default_level: str) -> None:
    """`AGENCY_LOG` overrides the level."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    level = os.environ.get("AGENCY_LOG", default_level).upper()
    logging.getLogger("agency").setLevel(logging.getLevelNamesMapping().get(level, logging.INFO))
