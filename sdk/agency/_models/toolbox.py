"""The tools of one conversation: what a model is offered, and how its calls are carried out."""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agency import payloads
from agency._agents.agent_tools import AgentTool
from agency._agents.attempt import AttemptContext
from agency._agents.definition import Agent, as_tool
from agency._agents.failures import describe_failure
from agency._agents.tools import Tool
from agency._contracts.references import Carried, File
from agency._contracts.schemas import CARRIERS, Schema, parse_schema
from agency._models.calling.messages import Message, ToolCall, ToolOffer
from agency._models.data_exposure import READ_TOOL, ReferenceStore
from agency._models.mcp import McpServer
from agency._models.parsing.coercion import conform
from agency._models.parsing.extraction import strict_json
from agency._models.prompts import plain
from agency.errors import GuardError, InputError, OutOfScope, Refused, suggest

Tools = Sequence[Tool[..., Any] | Agent[..., Any] | McpServer]
_MOST_REPEATS = 3


def declared_tools(tools: Tools) -> list[Tool[..., Any]]:
    """As they stand in a spec."""
    return [one for t in tools for one in (t.gates() if isinstance(t, McpServer) else [as_tool(t)])]


@dataclass(frozen=True)
class _Entry:
    offer: ToolOffer
    run: Callable[[dict[str, Any]], Awaitable[Any]]
    journaled: bool = False
    is_agent: bool = False


class Toolbox:
    def __init__(self, ctx: AttemptContext, library: ReferenceStore, most_calls: int) -> None:
        self._ctx, self._library, self._most_calls = ctx, library, most_calls
        self._entries: dict[str, _Entry] = {}
        self._reader = _Entry(READ_TOOL, self._read)
        self.takes_files = False

    async def open(self, tools: Tools, stack: AsyncExitStack) -> None:
        served = []
        for given in tools:
            if isinstance(given, McpServer):
                served += [(given.name, *each) for each in await given.connect(stack)]
            else:
                tool = as_tool(given)
                self._add(_offer(tool), partial(self._call, tool), tool)
                self.takes_files |= bool(_carrier_fields(parse_schema(tool.signature.schemas[0])))
                # One that takes the context can find the task's files by itself.
                self.takes_files |= bool(tool.signature.context_parameter)
        uses = Counter([READ_TOOL.name, *self._entries, *(each[1].name for each in served)])
        for server, offer, name, gate in served:
            named = replace(offer, name=f"{server}_{offer.name}") if uses[offer.name] > 1 else offer
            self._add(named, partial(gate.call_for_model, name), gate)

    def _add(
        self,
        offer: ToolOffer,
        run: Callable[[dict[str, Any]], Awaitable[Any]],
        tool: Tool[..., Any],
    ) -> None:
        agent = self._ctx.spec
        declared = next((spec for spec in agent.tools if spec.name == tool.name), None)
        if declared is None:
            raise OutOfScope(f"{agent.name} gave its model {tool.name}. Add that to its `tools`.")
        is_agent = isinstance(tool, AgentTool)
        if declared.effects and not (tool.states_approval or is_agent):
            raise Refused(
                f"{agent.name} lets a model call {tool.name}, which has effects. Give that tool "
                "approval=True, or approval=False if a model may call it unasked."
            )
        if offer.name in (READ_TOOL.name, *self._entries):
            raise Refused(f'{agent.name} has two tools called "{offer.name}". Leave one out.')
        self._entries[offer.name] = _Entry(
            offer, run, declared.effects or declared.approval, is_agent
        )

    @property
    def _offered(self) -> dict[str, _Entry]:
        return self._entries | ({READ_TOOL.name: self._reader} if self._library.texts else {})

    @property
    def offers(self) -> list[ToolOffer]:
        return [entry.offer for entry in self._offered.values()]

    def is_effect(self, call: ToolCall) -> bool:
        return call.name in self._entries and self._entries[call.name].journaled

    async def answer_all(self, calls: Sequence[ToolCall], messages: list[Message]) -> None:
        """Adds each call's result. Different sub-tasks run at once, and other calls in turn."""
        agents = all(
            call.name in self._entries and self._entries[call.name].is_agent for call in calls
        )
        if agents and len({repr(_identity(call)) for call in calls}) == len(calls):
            answers = (self._answer(call, messages, ahead) for ahead, call in enumerate(calls))
            messages += await asyncio.gather(*answers)
            messages[-1].attachments = self._library.take_attachments()
        else:
            for call in calls:
                messages.append(await self._answer(call, messages))
                messages[-1].attachments = self._library.take_attachments()

    async def _answer(self, call: ToolCall, messages: Iterable[Message], ahead: int = 0) -> Message:
        """A failure goes back to the model, which may do better. The guards end the attempt."""
        earlier = [message for message in messages if message.answers]
        same = [m for m in earlier if m.answers and _identity(m.answers) == _identity(call)]
        name = self._ctx.spec.name
        if len(same) >= _MOST_REPEATS:
            raise GuardError(
                "repeated_tool_call",
                f"The model of {name} keeps calling {call.name} with the same arguments. "
                "Say in its prompt when to stop.",
            )
        if len(earlier) + ahead >= self._most_calls:
            raise GuardError(
                "tool_calls",
                f"The model of {name} made {self._most_calls} tool calls without finishing. "
                "Narrow its task, or raise `models.tool_calls` in agency.yaml.",
            )
        done = [message for message in same if not message.failed]
        if done and self.is_effect(call):  # an effect is never had twice
            return Message("tool", done[0].text, answers=call)
        try:
            text, failed = await self._result(call, f"result-{len(earlier) + ahead + 1}"), False
        except GuardError:
            raise
        except Exception as error:
            problem = payloads.excerpt(describe_failure(error).message, 1000)
            text, failed = payloads.dumps({"error": problem}).decode(), True
        self._ctx.log(
            f"The model called {call.name}.",
            event="tool_call",
            arguments=call.arguments,
            result=payloads.excerpt(text, 500),
        )
        return Message("tool", text, answers=call, failed=failed)

    async def _result(self, call: ToolCall, reference: str) -> str:
        if (entry := self._offered.get(call.name)) is None:
            raise InputError(f"There is no such tool. {suggest(call.name, self._offered)}")
        schema = parse_schema(payloads.dumps(entry.offer.schema))
        try:
            given = _arguments(call)
            unknown = isinstance(given, dict) and schema.fields and given.keys() - schema.fields
            arguments = given if unknown else conform(given, schema, [])
            if problem := schema.violation(arguments):
                raise ValueError(problem)
        except ValueError as error:
            raise InputError(f"The arguments do not fit: {error}.") from None
        value = await entry.run(arguments)
        if entry is self._reader:
            return payloads.dumps(value).decode()
        text = await asyncio.to_thread(self._library.result, value, reference)
        if whole := self._library.texts.get(reference):
            file = File.from_bytes(f"{reference}.txt", whole)
            await self._ctx.workspace.store(file)
            message = f"The result of {call.name} is stored whole; the model got its start."
            self._ctx.log(message, event="tool_result", object=file.object, size=file.size)
        return text

    async def _read(self, arguments: dict[str, Any]) -> Any:
        return self._library.read(**arguments)

    async def _call(self, tool: Tool[..., Any], arguments: dict[str, Any]) -> Any:
        """A model names files and databases by reference, so it reaches only those it was given."""
        carriers = self._library.carriers

        def carried(reference: Any) -> Any:
            if isinstance(reference, list):
                return list(map(carried, reference))
            if reference is not None and reference not in carriers:
                raise InputError(f"There is no such reference. {suggest(reference, carriers)}")
            return carriers.get(reference)

        referenced = _carrier_fields(parse_schema(tool.signature.schemas[0]))
        given = {name: carried(arguments[name]) for name in referenced if name in arguments}
        if isinstance(tool, AgentTool):
            rest = payloads.dumps({name: v for name, v in arguments.items() if name not in given})
            if payloads.named_objects(rest):
                raise InputError("A file cannot be passed inside another value.")
            return await tool.call_for_model(**arguments | given)
        parsed = tool.signature.parse_input(payloads.dumps(arguments | given), found := Carried())
        if len(found) > sum(len(v) if isinstance(v, list) else 1 for v in given.values()):
            raise InputError("A file cannot be passed inside another value.")
        return await tool.call_for_model(**parsed | given)


def _offer(tool: Tool[..., Any]) -> ToolOffer:
    schema = parse_schema(tool.signature.schemas[0])
    node = plain(schema.node)
    reference = {"type": "string", "description": "The `reference` of a file, table or database."}
    for name in _carrier_fields(schema):
        listed = "array" in schema.fields[name].types
        node["properties"][name] = {"type": "array", "items": reference} if listed else reference
    if b'"$ref"' not in payloads.dumps(node.get("properties")):
        node.pop("$defs", None)
    return ToolOffer(re.sub(r"[^\w-]", "_", tool.name), tool.description, node)


def _carrier_fields(schema: Schema) -> list[str]:
    return [
        name
        for name, part in schema.fields.items()
        if part.kinds & CARRIERS or (part.items and part.items.kinds & CARRIERS)
    ]


def _arguments(call: ToolCall) -> Any:
    return (
        strict_json(call.arguments or "{}") if isinstance(call.arguments, str) else call.arguments
    )


def _identity(call: ToolCall) -> tuple[str, Any]:
    try:
        return call.name, _arguments(call)
    except ValueError:
        return call.name, call.arguments
