"""Calls of tools without effects. One is journaled only if its result alone can stand in for it."""

from collections.abc import Iterator
from typing import Any, NoReturn

from agency import redaction
from agency._agents.attempt import AttemptContext
from agency._agents.signatures import Signature
from agency._agents.steps import results
from agency._agents.steps.journal import Scope, within
from agency._agents.steps.keys import StepKey, digest_of
from agency._contracts.references import Carried
from agency.v1 import task_pb2
from agency.v1.task_pb2 import Step
from agency.v1.values_pb2 import Value


class Read:
    """`replayed` holds the result that an earlier attempt got, whose `files` need fetching."""

    def __init__(
        self, ctx: AttemptContext, name: str, signature: Signature, arguments: dict[str, Any]
    ) -> None:
        self._ctx, self._name, self._function = ctx, name, signature.function
        self._traces = len(ctx.delivered), ctx.confidence
        self._key: StepKey | None = None
        self.replayed: list[Any] = []
        self.files = Carried()
        try:
            self._key = ctx.steps.keys.take(digest_of(f"read {name}", arguments, within(), _refuse))
            if step := ctx.steps.claim(str(self._key)):
                adapter = results.adapter_for(self._function, step.type)
                self.replayed.append(adapter.validate_json(step.result.json, context=self.files))
        except Exception:  # users' own types may raise anything
            self._key = None

    def failed(self) -> None:
        if self._key:
            self._ctx.steps.keys.give_back(self._key)

    def finished(self, value: Any, scope: Scope) -> None:
        ctx = self._ctx
        # Such a call was made for something other than its result, or that is used up by reading.
        if value is None or isinstance(value, Iterator) or scope.has_steps:
            return
        if self._traces != (len(ctx.delivered), ctx.confidence):
            return
        if self._key is None or not ctx.steps.has_room_for_read():
            return
        named, files = results.type_name(value), Carried()
        adapter = results.adapter_for(self._function, named)
        try:
            data = results.dump(adapter, value, files)
            if not ctx.steps.has_room_for_read(len(data)):
                return
            if not files and (adapter.validate_json(data) == value) is not True:
                return
        except Exception:
            return
        text = data.decode()
        if not ctx.names_scratch(text) and redaction.without_secrets(text) == text:
            step = Step(
                key=str(self._key), kind=task_pb2.STEP_KIND_READ, name=self._name, type=named
            )
            step.result.CopyFrom(Value(json=data))
            ctx.steps.add_read(step, files)


def _refuse(value: object) -> NoReturn:
    raise ValueError(f"a {type(value).__name__} has no JSON form")
