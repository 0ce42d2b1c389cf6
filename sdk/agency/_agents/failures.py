"""Exceptions from agents and tools, as the typed errors that the journal keeps."""

import errno

from agency import payloads
from agency.errors import AgencyError, Overloaded, Refused, TaskError, Unavailable
from agency.redaction import without_secrets
from agency.v1 import values_pb2
from agency.v1.values_pb2 import Error, ErrorCode


def full_disk(error: BaseException) -> TaskError | None:
    if not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return None
    where = f" at {error.filename}" if error.filename else ""
    return TaskError(
        f"The disk is full{where}. Free some space, as with `agency gc`, and try again.",
        retryable=False,
    )


def describe_failure(error: BaseException) -> Error:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    error = full_disk(error) or error
    text = str(error) if isinstance(error, AgencyError) else f"{type(error).__name__}: {error}"
    printable = text.removesuffix(": ").encode(errors="replace").decode()
    message = payloads.excerpt(without_secrets(printable), 4000)
    if isinstance(error, TaskError):
        return Error(
            code=ErrorCode.Value(f"ERROR_CODE_{error.code}"),
            message=message,
            retryable=error.retryable,
            nothing_happened=error.nothing_happened,
            retry_after_ms=round(error.retry_after * 1000),
            guard=error.guard,
        )
    if isinstance(error, Unavailable | Overloaded):
        return Error(code=values_pb2.ERROR_CODE_UNAVAILABLE, message=message, retryable=True)
    if isinstance(error, Refused):
        return Error(code=values_pb2.ERROR_CODE_INPUT, message=message)
    return Error(code=values_pb2.ERROR_CODE_AGENT, message=message, retryable=True)
