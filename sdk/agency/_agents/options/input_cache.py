"""`InputCache`: an output that is reused whatever the goal."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class InputCache:
    """The agent is shown no goal and no earlier runs, so one output serves all with its input.

    Every file of the imported `packages`, and the versions of the installed `libraries`, count as
    its code.
    """

    packages: Sequence[str] = ()
    libraries: Sequence[str] = ()
