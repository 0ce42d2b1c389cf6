"""How long a task waits before its next attempt."""

import zlib

from agency.v1 import values_pb2
from agency.v1.values_pb2 import Error
from agency_services.orchestrator.core.state import RunState, TaskState

_FIRST_BACKOFF_MS, _MOST_BACKOFF_MS = 100, 30_000


def backoff_ms(state: RunState, task: TaskState, error: Error) -> int:
    """The jitter is a hash, so that the scheduler needs no randomness."""
    if error.code == values_pb2.ERROR_CODE_LOST:
        return 0
    steps = 0 if error.code == values_pb2.ERROR_CODE_UNAVAILABLE else min(task.failures, 20)
    jitter = zlib.crc32(f"{state.started.run_id}{task.id}{task.attempts}".encode()) / 2**32
    ceiling = min(_FIRST_BACKOFF_MS << steps, _MOST_BACKOFF_MS)
    return max(error.retry_after_ms, round(ceiling * (1 + jitter) / 2))
