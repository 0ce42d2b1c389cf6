"""One question to a model, carried through tool calls and corrections to a valid answer."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from agency import payloads
from agency._agents.attempt import AttemptContext
from agency._agents.threads import in_thread
from agency._contracts import specs
from agency._contracts.references import File
from agency._contracts.schemas import Schema
from agency._models import prompts
from agency._models.calling.caller import ModelCaller
from agency._models.calling.choice import ModelSettings
from agency._models.calling.fitting import TooLong
from agency._models.calling.messages import Message, ModelRequest
from agency._models.data_exposure import ReferenceStore
from agency._models.earlier_turns import EarlierTurns
from agency._models.model_steps import ModelSteps
from agency._models.parsing.coercion import fold
from agency._models.parsing.extraction import Unusable, without_reasoning
from agency._models.parsing.replies import (
    ParsedReply,
    read_rating,
    read_reply,
    sounds_evasive,
    takes_free_text,
)
from agency._models.shapes import Shape
from agency._models.streamed_reply import StreamedReply
from agency._models.toolbox import Toolbox, Tools
from agency.errors import GuardError, InputError, ReplyError

Validator = Callable[[Any], Any]
"""Returns complaints as a text or several, raises ValueError with one, or returns None."""

_LEAST_SHOWN = 300


@dataclass(frozen=True)
class ModelQuestion:
    instructions: str
    data: Any
    output: Shape
    tools: Tools = ()
    validate: Validator | None = None
    key_fields: Collection[str] | None = None
    max_tokens: int | None = None
    corrections: int | None = None
    timeout: float | None = None
    feedback: Sequence[str] = ()
    rejected: Any = None
    inputs: Schema | None = None
    """An agent's declared inputs. With them, the reply needs a confidence and its sources."""
    build: Callable[[Any], str] | None = None
    parse: Callable[[str], Any] | None = None
    history: bool = False
    """The runs that this one follows come first, as turns."""
    stream: bool = False
    chat: bool = False
    """The reply is plain text for a person, and may itself be a question."""


class Conversation:
    def __init__(
        self,
        ctx: AttemptContext,
        caller: ModelCaller,
        settings: ModelSettings,
        question: ModelQuestion,
    ) -> None:
        self._ctx, self._caller, self._settings, self._question = ctx, caller, settings, question
        self._library = ReferenceStore(settings.inline_characters, settings.cell_values)
        self._toolbox = Toolbox(ctx, self._library, settings.tool_calls)
        self._messages: list[Message] = []
        corrections = question.corrections
        self._corrections = settings.corrections if corrections is None else corrections
        output, inputs = question.output.schema, question.inputs
        free_form = bool(question.parse) or (inputs is None and takes_free_text(output))
        self._system = prompts.system_prompt(
            question.instructions, output, inputs, free_form=free_form
        )
        self._schema = None if free_form else prompts.reply_schema(output, inputs)
        if question.chat:
            self._system = prompts.chat_prompt(question.instructions)
        self._earlier = EarlierTurns(ctx, free_form) if question.history else None
        self._stream = StreamedReply(ctx, question.chat) if question.stream else None

    async def answer(self) -> Any:
        stack = AsyncExitStack()
        with self._ctx.steps.running():
            data, opening = await self._opening()
            self._messages, self._steps = [opening], ModelSteps(self._ctx, self._system, *data)
            try:
                await self._toolbox.open(self._question.tools, stack)
                self._refuse_unseen_files()
                return await self._conclude()
            finally:
                await stack.aclose()  # as `async with`, an MCP client would wrap errors in groups

    async def _opening(self) -> tuple[list[str], Message]:
        """The data alone, which is the same in every attempt, and the message that shows it."""
        question, library = self._question, self._library

        def write() -> tuple[list[str], str]:
            shown = library.view(question.data, question.key_fields)
            text = question.build(shown) if question.build else prompts.quoted(shown)
            files = (each.object for each in library.carriers.values() if isinstance(each, File))
            data = [text, *library.texts.values(), *files]
            if question.rejected is not None:
                draft = prompts.quoted(library.view(question.rejected, None, "rejected"))
                text = f"{text}\n\nThis output of yours was rejected:\n{draft}"
            return data, prompts.with_feedback(text, question.feedback)

        data, text = await asyncio.to_thread(write)
        return data, Message("user", text, attachments=library.take_attachments())

    def _refuse_unseen_files(self) -> None:
        """A model that can neither see a file nor hand it to a tool would make its answer up."""
        for name, reason in self._library.unseen.items() if not self._toolbox.takes_files else ():
            raise InputError(
                f"The model of {self._ctx.spec.name} cannot read {name}, as {reason}. "
                "Give the file in another form, or give the agent a tool that takes a File."
            )

    async def _conclude(self) -> Any:
        while True:
            text = await self._final_text()
            try:
                reading, value = await self._checked(text)
            except Unusable as problem:
                self._ctx.log(f"The reply cannot be used: {problem}", event="reply_rejected")
                if not self._correct(prompts.correction(str(problem))):
                    raise ReplyError(
                        f"{self._ctx.meta.model} gave no usable reply. The last problem was: "
                        f"{payloads.excerpt(str(problem), 1500).rstrip('.')}. "
                        "Make the prompt clearer, or use a stronger model."
                    ) from None
                continue
            for note in reading.notes:
                self._caller.note(note)
            if self._question.inputs is not None:
                await self._rate(reading.rating, list(self._question.inputs.fields))
                # It may be the very text that was wanted, such as a translation.
                if isinstance(value, str) and sounds_evasive(value):
                    self._ctx.confidence = 0
                    self._caller.note("The output reads like a question or a refusal.")
            if self._stream:
                self._stream.concluded(to_jsonable_python(value))
            return value

    def _correct(self, request: str) -> bool:
        if self._corrections <= 0:
            return False
        self._corrections -= 1
        self._messages.append(Message("user", request))
        return True

    async def _final_text(self) -> str:
        while True:
            self._messages.append(reply := await self._steps.reply(self._reply))
            if not reply.calls:
                return reply.text
            if self._stream:
                self._stream.called_tools(reply.text)
            await self._toolbox.answer_all(reply.calls, self._messages)

    async def _reply(self) -> Message:
        question, settings = self._question, self._settings
        while True:
            request = ModelRequest(
                self._system,
                [*self._earlier.messages, *self._messages] if self._earlier else self._messages,
                self._toolbox.offers,
                self._schema,
                question.max_tokens or settings.max_tokens,
                settings.temperature,
                None if question.inputs is None else list(question.inputs.fields),
                timeout=question.timeout,
                on_text=self._stream.grew if self._stream else None,
            )
            try:
                return (await self._caller.call(request)).message
            except TooLong as problem:
                if not await self._make_room():
                    raise GuardError(
                        "context",
                        f"The prompt of {self._ctx.spec.name} is too long for its model. {problem} "
                        "Give it less, or set the model's size in `models.context` in agency.yaml.",
                    ) from None

    async def _make_room(self) -> bool:
        earlier = self._earlier
        if not (earlier and earlier.outweigh(self._messages)) and await self._reduce():
            return True
        with suppress(TooLong):
            if earlier and await earlier.summarise(self._caller.call):
                self._caller.note("To fit the model's context, earlier turns were summarised.")
                return True
        return await self._reduce()

    async def _reduce(self) -> bool:
        """Show less, with references to the rest. Key fields and instructions are never cut."""
        library, before = self._library, sum(len(message.text) for message in self._messages)
        while library.most // 2 >= _LEAST_SHOWN:
            library.most //= 2
            _, self._messages[0] = await self._opening()
            for number, message in enumerate(m for m in self._messages if m.role == "tool"):
                if len(message.text) > library.most:
                    reference = f"result-{number + 1}"
                    whole = library.texts.get(reference, message.text)
                    message.text = library.shelve(whole, reference, library.most // 2)
            if sum(len(message.text) for message in self._messages) < before:
                self._caller.note("To fit the model's context, more was shown by reference.")
                return True
        return False

    async def _checked(self, text: str) -> tuple[ParsedReply, Any]:
        question = self._question
        rated, schema = question.inputs is not None, question.output.schema
        try:
            if not question.chat:
                reading = await asyncio.to_thread(
                    read_reply, text, schema, rated=rated, parse=question.parse
                )
            elif not (reading := ParsedReply(without_reasoning(text))).value:
                raise Unusable("the reply is empty")
            value = question.output.load(reading.value)
            complaints = question.validate and await _complaints(question.validate, value)
        except ValueError as error:
            raise Unusable(str(error)) from None
        if complaints:
            raise Unusable(complaints)
        return reading, value

    async def _rate(self, rating: dict[str, Any], names: list[str]) -> None:
        """An output that stays unrated is kept, and counts as doubtful."""
        ctx = self._ctx
        while True:
            confidence, source = _confidence(rating.get("confidence")), _source(rating, names)
            problem = (
                "It needs a confidence from 0 to 1."
                if confidence is None
                else f"Its source must be out of: {', '.join(names)}."
            )
            if confidence is not None and source is not None:
                ctx.confidence = confidence
                ctx.meta.source.extend(source)
                return
            if not specs.min_confidence(ctx.spec):
                ctx.confidence = confidence
                return
            if not self._correct(prompts.rating_request(problem)):
                ctx.confidence = 0
                self._caller.note("The model gave no confidence with sources, so it counts as 0.")
                return
            self._schema = None
            rating = rating | read_rating(await self._final_text())


async def _complaints(validate: Validator, value: Any) -> str:
    if inspect.iscoroutinefunction(validate):
        found = await validate(value)
    else:
        found = await in_thread(partial(validate, value))
        found = await found if inspect.isawaitable(found) else found
    if isinstance(found, bool):
        return "" if found else "it failed a check"
    return found if isinstance(found, str) else "; ".join(map(str, found or ()))


def _confidence(given: Any) -> float | None:
    text = str(given).strip().rstrip(".")
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def _source(rating: dict[str, Any], names: list[str]) -> list[str] | None:
    """A part of an input, such as `order.total`, stands for that input."""
    given, known = rating.get("source") or [], {fold(name): name for name in names}
    listed = given if isinstance(given, list) else str(given).split(",")
    found = [known.get(fold(str(name).strip(" \"'[]`").split(".")[0])) for name in listed]
    source = list(dict.fromkeys(filter(None, found)))
    return source if (source and all(found)) or not names else None
