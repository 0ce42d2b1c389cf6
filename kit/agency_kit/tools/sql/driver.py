"""What each database's module provides, and the errors that they share."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

from agency import Context
from agency.errors import InputError, TaskError
from agency_kit.tools.sql.locations import Location

BATCH_ROWS = 2000
CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.05


class Cursor(NamedTuple):
    columns: list[str]
    fetch: Callable[[], Sequence[Sequence[Any]]]

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        while batch := self.fetch():
            yield batch


class Limit:
    """When a query must stop: after its seconds, or as soon as its task is cancelled."""

    def __init__(self, seconds: float, ctx: Context | None = None) -> None:
        self.seconds, self._ctx, self._deadline = seconds, ctx, time.monotonic() + seconds

    @property
    def cancelled(self) -> bool:
        return bool(self._ctx and self._ctx.stopped)

    def reached(self) -> bool:
        return self.cancelled or time.monotonic() > self._deadline

    @contextmanager
    def enforced(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """From then on `interrupt` is called again and again, as a query may be yet to start."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_WATCH_SECONDS):
                if self.reached():
                    interrupt()

        (watcher := threading.Thread(target=watch, name="agency-sql", daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()


class Driver(Protocol):
    def run(self, location: Location, query: str, limit: Limit) -> AbstractContextManager[Cursor]:
        """Start one query, which can change nothing and is stopped at the limit."""


def rejected(location: Location, cause: object) -> InputError:
    return InputError(
        f"{location.label} refused the query: {_safe(location, cause)}. "
        "Give one SELECT that only reads, and check its names against the schema."
    )


def too_slow(location: Location, limit: Limit) -> InputError:
    if limit.cancelled:
        return InputError(f"The query on {location.label} was stopped, as its task has ended.")
    return InputError(
        f"The query on {location.label} was stopped at its time limit of {limit.seconds:g} s. "
        "Narrow it, add an index, or raise the limit."
    )


def shut_out(location: Location, cause: object) -> InputError:
    return InputError(
        f"Cannot open {location.label}: {_safe(location, cause)}. Check the address and account."
    )


def unreachable(location: Location, cause: object) -> TaskError:
    return TaskError(
        f"{location.label} does not answer: {_safe(location, cause)}. Check that it is up.",
        nothing_happened=True,
    )


def _safe(location: Location, cause: object) -> str:
    text = " ".join(str(cause).split()).rstrip(".") or type(cause).__name__
    return text.replace(location.password, "***") if location.password else text
