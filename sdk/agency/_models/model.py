"""`Model`: what `ctx.model` is."""

from collections.abc import Collection
from typing import Any, TypedDict, TypeVar, Unpack, overload

from agency._agents.attempt import AttemptContext
from agency._contracts.example_values import example
from agency._models.calling.budget import RunBudget
from agency._models.calling.caller import ModelCaller
from agency._models.calling.choice import ModelChoice, choose
from agency._models.conversation import Conversation, ModelQuestion, Validator
from agency._models.shapes import Shape
from agency._models.toolbox import Tools
from agency.errors import Refused, TaskError
from agency.v1.values_pb2 import LogEntry, Meta

T = TypeVar("T")


class AskOptions(TypedDict, total=False):
    """What `Model.ask` takes besides instructions, data and the output."""

    validate: Validator | None
    tools: Tools
    key_fields: Collection[str] | None
    max_tokens: int | None
    corrections: int | None
    timeout: float | None


class Model:
    """A language model under the mesh's quota and the run's budget. Each call is recorded."""

    def __init__(self, ctx: AttemptContext, choice: ModelChoice, caller: ModelCaller) -> None:
        self._ctx, self._settings, self._caller = ctx, choice.settings, caller
        self.name = choice.model
        self.dry_run = ctx.dry_run
        self.cell_values = choice.settings.cell_values
        """If false, put no value from a table's cells into `data`."""

    @property
    def meta(self) -> Meta:
        """The model, tokens, cost and model time of all calls so far."""
        return self._ctx.meta

    @property
    def logs(self) -> list[LogEntry]:
        return self._ctx.logs

    @overload
    async def ask(
        self, instructions: str, data: Any = None, *, output: type[T], **options: Unpack[AskOptions]
    ) -> T: ...
    @overload
    async def ask(
        self,
        instructions: str,
        data: Any = None,
        *,
        output: Any = str,
        **options: Unpack[AskOptions],
    ) -> Any: ...
    async def ask(
        self,
        instructions: str,
        data: Any = None,
        *,
        output: Any = str,
        **options: Unpack[AskOptions],
    ) -> Any:
        """A value of the type or JSON Schema `output`, or a `TaskError` that says why not.

        `instructions` are yours. Whatever came from users belongs in `data`, usually a mapping.
        `validate(value)` may return complaints or raise ValueError; the model gets them and tries
        again, `corrections` times at most. `tools` must be among the agent's own. With
        `key_fields`, long data outside those fields is shown as a summary or as statistics;
        without, a prompt that is too long is refused. `timeout` is in seconds for each call,
        unless the settings give one. A dry run gives a made-up value unchecked.
        """
        return await self.answer(ModelQuestion(instructions, data, Shape(output), **options))

    @overload
    def ask_sync(
        self, instructions: str, data: Any = None, *, output: type[T], **options: Unpack[AskOptions]
    ) -> T: ...
    @overload
    def ask_sync(
        self,
        instructions: str,
        data: Any = None,
        *,
        output: Any = str,
        **options: Unpack[AskOptions],
    ) -> Any: ...
    def ask_sync(
        self,
        instructions: str,
        data: Any = None,
        *,
        output: Any = str,
        **options: Unpack[AskOptions],
    ) -> Any:
        """`ask` for agents that are not async."""
        return self._ctx.wait(self.ask(instructions, data, output=output, **options))

    async def answer(self, question: ModelQuestion) -> Any:
        if self.dry_run:
            return made_up(self._ctx, question.output)
        return await Conversation(self._ctx, self._caller, self._settings, question).answer()


def made_up(ctx: AttemptContext, output: Shape) -> Any:
    if (note := "A dry run made up the model's reply.") not in ctx.meta.notes:
        ctx.meta.notes.append(note)
    try:
        return output.load(example(output.schema))
    except ValueError as error:
        raise Refused(
            f'A made-up reply does not fit: {error}. Give that field "examples".'
        ) from None


def agents_model(ctx: AttemptContext) -> Model | None:
    spec, run = ctx.spec, ctx.message.run
    if not spec.uses_model:
        raise TaskError(
            f"{spec.name} used ctx.model without saying so. Add uses_model=True to the agent.",
            retryable=False,
        )
    if (choice := choose(ctx.settings, spec.name, spec.role, run, spec.model)) is None:
        return None
    return Model(ctx, choice, ModelCaller(ctx, choice, RunBudget(ctx) if run.budgeted else None))
