"""Calls of tools with effects: approved and journaled before they run, and never made twice."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from pydantic_core import to_json

from agency._agents.attempt import AttemptContext
from agency._agents.failures import describe_failure
from agency._agents.host import Blocked
from agency._agents.signatures import Signature
from agency._agents.steps import results
from agency._agents.steps.journal import within
from agency._agents.steps.keys import StepKey
from agency._contracts.references import Carried
from agency.errors import Outdated, TaskError
from agency.v1.spec_pb2 import ToolSpec
from agency.v1.task_pb2 import Approval, BeginEffectRequest, BeginWaitRequest, EndEffectRequest


class EffectCall:
    def __init__(
        self,
        ctx: AttemptContext,
        spec: ToolSpec,
        signature: Signature,
        arguments: dict[str, Any],
        key: StepKey,
    ) -> None:
        self._ctx, self._spec, self._signature, self._arguments = ctx, spec, signature, arguments
        self._key = f"{ctx.idempotency_key}-{key}"

    async def make(
        self,
        run: Callable[[str], Awaitable[Any]],
        slot: AbstractAsyncContextManager[Any],
        by_model: bool,
    ) -> Any:
        """`run` calls the tool with an idempotency key, while `slot` is held."""
        ctx, spec, journal = self._ctx, self._spec, self._ctx.steps
        journal.begin()
        if step := journal.claim(self._key):
            if step.HasField("error"):
                raise results.error_of(step)
            return await self._earlier_result(await journal.result_of(step))
        await ctx.waits.require_matched(spec.name)
        files = Carried()
        content = to_json(
            dict(sorted(self._arguments.items())), inf_nan_mode="constants", context=files
        )
        if spec.approval:
            await self._seek_approval(content, by_model)
        begin = BeginEffectRequest(
            attempt_id=ctx.message.id, key=self._key, tool=spec.name, arguments=content
        )
        begin.within = within()
        with journal.running():
            if spec.undo and files:
                await ctx.workspace.store(*files)
            async with slot:
                return await self._call(begin, run)

    async def _seek_approval(self, content: bytes, by_model: bool) -> None:
        approval = Approval(
            effect_key=self._key,
            tool=self._spec.name,
            arguments=content,
            survives_rejection=by_model,
        )
        request = BeginWaitRequest(key=f"{self._key}-approval", approval=approval)
        step = self._ctx.steps.claim(request.key) or await self._ctx.waits.wait(request)
        if step.HasField("error"):
            raise results.error_of(step, "The call was not made, since ")

    async def _call(self, begin: BeginEffectRequest, run: Callable[[str], Awaitable[Any]]) -> Any:
        ctx, spec, journal, mesh = self._ctx, self._spec, self._ctx.steps, self._ctx.host.mesh()
        await journal.flush()
        try:
            answer = await mesh.call(mesh.tasks.BeginEffect, begin, patience=None)
        except Outdated:
            raise journal.interruption() from None
        if answer.blocked:
            raise journal.interruption()
        if not answer.proceed:
            return await self._earlier_result(answer.result)
        ctx.had_effect |= spec.effects
        if self._key in ctx.effects_in_doubt:
            raise Blocked from TaskError(f"{spec.name} was cut short, and then called again.")
        if spec.effects and not spec.idempotent:
            ctx.effects_in_doubt.add(self._key)
        end, files = EndEffectRequest(attempt_id=begin.attempt_id, key=self._key), Carried()
        try:
            with journal.running(self._key, acts=spec.effects and not spec.idempotent):
                result = await run(answer.idempotency_key)
            end.result = self._signature.dump_output(result, files)
            await ctx.workspace.store(*files)
        except Exception as error:
            end.error.CopyFrom(describe_failure(error))
            end.type = results.type_name(error)
            await mesh.call(mesh.tasks.EndEffect, end, patience=None)
            if end.error.nothing_happened:
                ctx.effects_in_doubt.discard(self._key)
            elif self._key in ctx.effects_in_doubt:
                raise Blocked from error  # the agent must not try it again on its own
            raise
        await mesh.call(mesh.tasks.EndEffect, end, patience=None)
        ctx.effects_in_doubt.discard(self._key)
        return result

    async def _earlier_result(self, data: bytes) -> Any:
        self._ctx.had_effect |= self._spec.effects
        if data == b"null":  # also what a person's word that it had happened gives
            return None
        result = self._signature.parse_output(data, files := Carried())
        await self._ctx.workspace.fetch(*files)
        return result
