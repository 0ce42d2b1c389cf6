"""`ModelAgent`: an agent made of a prompt, schemas and tools."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Unpack, cast

from pydantic import BaseModel

from agency import payloads
from agency._agents.context import Context
from agency._agents.definition import Agent, AgentOptions, CommonOptions, as_tool
from agency._agents.signatures import Signature
from agency._agents.tools import Tool
from agency._agents.versions import code_version, digest
from agency._contracts.references import Carried
from agency._contracts.schemas import Schema
from agency._models.conversation import ModelQuestion, Validator
from agency._models.data_exposure import members
from agency._models.earlier_turns import with_goal
from agency._models.mcp import McpServer
from agency._models.model import made_up
from agency._models.parsing.replies import takes_free_text
from agency._models.shapes import Shape
from agency._models.toolbox import Tools, declared_tools
from agency.errors import InputError, ModelError, Refused, suggest
from agency.v1.spec_pb2 import AgentSpec, Prompt


class ModelAgent(Agent[..., Any]):
    """Its model sees `prompt`, earlier turns and the declared inputs. See docs/models.md.

    `input` and `output` are Python types, JSON Schemas or mappings of fields to types. Long inputs
    outside `key_fields` are shown as summaries or statistics, with a tool to read them. With
    `stream`, watchers get the reply as it is written.
    """

    def __init__(
        self,
        name: str,
        *,
        prompt: str,
        input: Any = None,
        output: Any = str,
        tools: Tools = (),
        key_fields: Sequence[str] = (),
        reason: str = "",
        stream: bool = False,
        build_prompt: Callable[[dict[str, Any]], str] | None = None,
        parse_reply: Callable[[str], Any] | None = None,
        validate: Callable[[Any, dict[str, Any]], Any] | None = None,
        **options: Unpack[CommonOptions],
    ) -> None:
        if not isinstance(prompt, str) or not prompt.strip():
            raise Refused(f"Agent {name} needs a prompt. Say in it what the agent does.")
        if isinstance(key_fields, str):
            raise Refused(f"Agent {name}: key_fields is a list. Write [{key_fields!r}].")
        for tool in tools:
            if not isinstance(tool, Tool | Agent | McpServer):
                raise Refused(f"Agent {name}: {tool!r} is not a tool. Put @tool above it.")
        self.prompt, self._reason = inspect.cleandoc(prompt), reason
        self._tools = [t if isinstance(t, McpServer) else as_tool(t).for_models() for t in tools]
        self._key_fields, self._hooks = key_fields, (build_prompt, parse_reply, validate)
        self._stream = stream
        pure = all(isinstance(t, Tool) and t.cache and not t.spec.effects for t in tools)
        defaults: AgentOptions = {
            "description": self.prompt.split("\n\n")[0],
            "cache": pure and not (stream or options.get("effects")),
        }
        fixed = {"name": name, "tools": declared_tools(self._tools), "uses_model": True}
        super().__init__(self._run, **cast(AgentOptions, defaults | options | fixed))
        self.signature = self._shapes = _Declared(self._run, name, input, output)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise Refused(f"{self.name} needs a mesh. Run it with agency.testing.run_agent.")

    async def _run(self, inputs: dict[str, Any], ctx: Context) -> Any:
        pinned, shapes = ctx.message.prompt, self._shapes
        prompt = pinned if pinned.text else ctx.spec.prompt
        ctx.meta.prompt_version = prompt.version
        if ctx.dry_run:
            return made_up(ctx, shapes.output)
        if ctx.model is None:
            raise ModelError(
                f"{self.name} needs a model. Give one with --model PROVIDER:NAME, AGENCY_MODEL "
                "or `models.default` in agency.yaml."
            )
        build, parse, validate = self._hooks
        check: Validator | None = validate and partial(_check, validate, inputs)
        # What a person has already read is not held back for a rating, unless the author asks.
        rated = ctx.spec.min_confidence > 0 or parse
        chat = self._stream and not rated and takes_free_text(shapes.output.schema)
        question = ModelQuestion(
            prompt.text,
            with_goal(inputs, ctx.goal.text) if chat or ctx.message.history else inputs,
            shapes.output,
            self._tools,
            check,
            self._key_fields,
            feedback=ctx.feedback,
            rejected=ctx.previous,
            inputs=None if chat else shapes.input.schema,
            history=bool(ctx.message.history),
            stream=self._stream,
            chat=chat,
            build=build,
            parse=parse,
        )
        return await ctx.model.answer(question)

    @property
    def version(self) -> str:
        """Nothing else in its file counts, unless it has code there: hooks, tools or validators."""
        tools = [
            (t.description, t.signature.schemas, code_version(t.function))
            if isinstance(t, Tool)
            else repr(t)
            for t in self._tools
        ]
        hooks = [*self._hooks, *self._shapes.validators]
        code = [hook and code_version(hook) for hook in hooks]
        code += ["stream"] * self._stream
        return digest(self.prompt, self.signature.schemas, list(self._key_fields), tools, code)

    @cached_property
    def spec(self) -> AgentSpec:
        spec = self._new_spec()
        prompt = Prompt(version=digest(self.prompt), text=self.prompt, reason=self._reason)
        spec.prompt.CopyFrom(prompt)
        for path in self._key_fields:
            part = self._shapes.input.schema
            for step in path.split("."):
                part = _listed(part)
                if (inner := part.field(step)) is None:
                    hint = suggest(step, part.fields)
                    raise Refused(f'Agent {self.name} has no input "{path}" to be key. {hint}')
                part = inner
        return spec


def _listed(schema: Schema) -> Schema:
    return schema.items if "array" in schema.types and schema.items else schema


def _check(
    validate: Callable[[Any, dict[str, Any]], Any], inputs: dict[str, Any], output: Any
) -> Any:
    return validate(output, inputs)


class _Declared(Signature):
    """Schemas that are given, rather than read from annotations."""

    def __init__(self, function: Callable[..., Any], name: str, input: Any, output: Any) -> None:
        super().__init__(function, name)
        input = {"type": "object", "properties": {}} if input == {} else input
        self._declared = {"text": str} if input in (None, str, "str") else input, output

    def _shape(self, declared: Any, what: str) -> Shape:
        try:
            return Shape(declared, typed_fields=what == "input")
        except Refused as error:
            raise Refused(f"The {what} of {self.name} cannot be used. {error}") from None

    @cached_property
    def input(self) -> Shape:
        shape = self._shape(self._declared[0], "input")
        if shape.schema.types != {"object"} or shape.schema.kinds:
            raise Refused(f"The input of {self.name} needs named fields. Write {{NAME: TYPE}}.")
        return shape

    @cached_property
    def output(self) -> Shape:
        return self._shape(self._declared[1], "output")

    @property
    def validators(self) -> list[Callable[..., Any]]:
        """The code in its pydantic types, which their schemas do not show."""
        adapters = filter(None, [self.input.adapter, self.output.adapter])
        return [found for adapter in adapters for found in _functions(adapter.core_schema)]

    @cached_property
    def schemas(self) -> tuple[bytes, bytes]:
        return self.input.data, self.output.data

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return {"ctx": Context}

    def parse_input(self, data: bytes, files: Carried | None = None) -> dict[str, Any]:
        try:
            loaded = self.input.load(payloads.loads(data), files)
        except ValueError as error:
            raise InputError(f"The input does not fit {self.name}: {error}.") from None
        given = members(loaded) if isinstance(loaded, BaseModel) else loaded
        return {"inputs": {name: given[name] for name in self.input.schema.fields if name in given}}

    def parse_output(self, data: bytes, files: Carried | None = None) -> Any:
        return self.output.load(payloads.loads(data), files)

    def dump_output(self, value: Any, files: Carried | None = None) -> bytes:
        return self.output.dump(value)


def _functions(node: Any) -> list[Callable[..., Any]]:
    if isinstance(node, list):
        return [found for member in node for found in _functions(member)]
    if not isinstance(node, Mapping):
        return []
    own = [node["function"]] if callable(node.get("function")) else []
    return own + _functions(list(node.values()))
