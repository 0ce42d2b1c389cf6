"""What each database's module provides, and the errors that they share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from agency.errors import InputError, TaskError
from agency_kit.tools.sql.locations import Location

BATCH_ROWS = 2000
CONNECT_SECONDS = 10


class Cursor(NamedTuple):
    columns: list[str]
    fetch: Callable[[], Sequence[Sequence[Any]]]

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        while batch := self.fetch():
            yield batch


class Driver(Protocol):
    def run(self, location: Location, query: str, seconds: float) -> AbstractContextManager[Cursor]:
        """Start one query, which can change nothing and is stopped after `seconds`."""


def rejected(location: Location, cause: object) -> InputError:
    return InputError(
        f"{location.label} refused the query: {_safe(location, cause)}. "
        "Give one SELECT that only reads, and check its names against the schema."
    )


def too_slow(location: Location, seconds: float) -> InputError:
    return InputError(
        f"The query on {location.label} was stopped at its time limit of {seconds:g} s. "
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
