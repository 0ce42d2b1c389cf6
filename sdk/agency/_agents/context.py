"""`Context`: an attempt's context and its language model."""

from functools import cached_property
from typing import TYPE_CHECKING, cast

from agency._agents.attempt import AttemptContext, current

if TYPE_CHECKING:
    from agency._models.model import Model


class Context(AttemptContext):
    """An agent gets this in a parameter annotated `Context`.

    Set `confidence` (0 to 1) when the output is doubtful; below the agent's `min_confidence` it
    goes to a reviewer or a person.
    """

    @cached_property
    def model(self) -> "Model | None":
        """The agent's language model, or None if none is set. It needs `uses_model=True`."""
        from agency._models.model import agents_model

        return agents_model(self)


def current_context() -> Context | None:
    """The context of the attempt that the caller runs in, or None outside any."""
    return cast(Context | None, current.get(None))
