"""The A2A server. A task is a run, so the gateway keeps nothing."""

import os

# The SDK's own spans would hold error messages, and so users' data. It reads this on import.
os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
