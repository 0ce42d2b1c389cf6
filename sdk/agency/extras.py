"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from agency.errors import Refused


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wraps the imports of an extra's libraries, so that a missing one says what to install."""
    try:
        yield
    except ImportError as error:
        raise missing(extra, error.name or "a library") from None


def missing(extra: str, library: str) -> Refused:
    return Refused(
        f'This needs the "{extra}" extra, as {library} is not installed. '
        f'In a clone of Agency, run: pip install ".[{extra}]"'
    )
