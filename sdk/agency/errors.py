"""The tree of exceptions. Each message gives the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches

from agency._wording.remedies import Interface, Remedy, remedies_in, worded


class AgencyError(Exception):
    """The root. `status` names the gRPC status that carries the error between processes."""

    status = "INTERNAL"
    interface: Interface = "terminal"
    """In whose terms its text gives a remedy. A client sets it."""

    @property
    def remedies(self) -> list[Remedy]:
        """The parameters and inputs that would mend it."""
        return remedies_in(super().__str__())

    def __str__(self) -> str:
        return worded(super().__str__(), self.interface)


class Refused(AgencyError):
    """A goal, plan, option, file or spec that cannot be used. Nothing was started."""

    status = "INVALID_ARGUMENT"


class Conflict(Refused):
    """A request id, or a decision, that was already used with other content."""

    status = "ALREADY_EXISTS"


class Outdated(Refused):
    """The request no longer fits the state of things."""

    status = "FAILED_PRECONDITION"


class NotFound(Refused):
    """No such run, request, key or object, for this caller."""

    status = "NOT_FOUND"


class Unauthenticated(Refused):
    """The token is missing or wrong."""

    status = "UNAUTHENTICATED"


class NotAllowed(Refused):
    """The token's role does not allow the call."""

    status = "PERMISSION_DENIED"


class Overloaded(AgencyError):
    """The mesh is full. The same request may succeed later."""

    status = "RESOURCE_EXHAUSTED"


class Unavailable(AgencyError):
    """A service or store does not answer. The same request may succeed later."""

    status = "UNAVAILABLE"


class TaskError(AgencyError):
    """Raised by an agent or tool to fail with a message of its own.

    `nothing_happened` promises that no outside effect took place, which lets a non-idempotent
    task run again unasked. `retry_after` is in seconds.
    """

    code = "AGENT"
    guard = ""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = True,
        nothing_happened: bool = False,
        retry_after: float = 0,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.nothing_happened = nothing_happened
        self.retry_after = retry_after


class InputError(TaskError):
    """The input cannot be used as it is, so the task is not retried."""

    code = "INPUT"

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=False, nothing_happened=True)


class OutOfScope(InputError):
    """The work is not this agent's to do."""

    code = "OUT_OF_SCOPE"


class OutputError(TaskError):
    """The output does not fit the agent's own schema."""

    code = "OUTPUT"


class ModelError(TaskError):
    """A model failed, refused or was cut short. The model layer retries, so the task does not."""

    code = "MODEL"

    def __init__(self, message: str) -> None:
        super().__init__(message, retryable=False)


class ReplyError(ModelError):
    """A model's replies did not fit the output, even after it was told why."""

    code = "OUTPUT"


class ClarificationError(ModelError):
    """A model only asked for clarification."""

    code = "CLARIFICATION"


class GuardError(TaskError):
    """The guard of this name stopped the work."""

    code = "GUARD"

    def __init__(self, guard: str, message: str) -> None:
        super().__init__(message, retryable=False)
        self.guard = guard


def suggest(wrong: str, known: Iterable[str], *, most: int = 12) -> str:
    """A sentence that offers the nearest known name, or lists them."""
    names = sorted(known)
    if close := get_close_matches(wrong, names, n=1):
        return f'Did you mean "{close[0]}"?'
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:most])}{', …' if len(names) > most else '.'}"
