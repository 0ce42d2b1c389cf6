"""A tool's `undo`: it gets the call's result, and then those of its arguments that it names."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._agents.signatures import Signature
from agency._agents.threads import call_either
from agency._contracts.references import Carried
from agency.errors import InputError, Refused


class Undo:
    def __init__(self, function: Callable[..., Any], tool: Signature) -> None:
        self._function, self._tool = function, tool
        self._signature = Signature(function, f"the undo of {tool.name}")

    def _parameters(self) -> list[inspect.Parameter]:
        own = self._signature.context_parameter
        return [p for p in inspect.signature(self._function).parameters.values() if p.name != own]

    def check(self) -> None:
        """A mistake must not wait for the day that something has to be undone."""
        tool, parameters = self._tool, self._parameters()
        if not parameters or parameters[0].kind in (
            inspect.Parameter.KEYWORD_ONLY,
            inspect.Parameter.VAR_KEYWORD,
        ):
            raise Refused(f"The undo of {tool.name} must take the call's result first.")
        given = inspect.signature(tool.function).parameters
        for each in parameters[1:]:
            variable = each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            if each.name not in given and each.default is each.empty and not variable:
                raise Refused(
                    f'The undo of {tool.name} takes "{each.name}", which the tool does not. '
                    "It gets the call's result, and then its arguments by name."
                )

    async def run(self, ctx: AttemptContext, data: bytes) -> None:
        call, files = payloads.loads(data), Carried()
        arguments, result = call["arguments"], call["result"]
        with suppress(InputError):  # nothing held the call to the tool's annotations
            arguments = self._tool.parse_input(payloads.dumps(arguments), files)
        if result is not None:
            result = self._tool.parse_output(payloads.dumps(result), files)
        await ctx.workspace.fetch(*files)
        first, *rest = self._parameters()
        takes_all = any(each.kind is each.VAR_KEYWORD for each in rest)
        names = arguments.keys() - {first.name} if takes_all else {each.name for each in rest}
        named = {name: value for name, value in arguments.items() if name in names}
        if own := self._signature.context_parameter:
            named[own] = ctx
        if first.kind is first.POSITIONAL_OR_KEYWORD:
            await call_either(self._function, **{first.name: result}, **named)
        else:
            await call_either(self._function, result, **named)
