"""`@agent`: a typed function with a spec."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, update_wrapper
from typing import Any, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, cast, overload

from pydantic import BaseModel, ConfigDict

from agency import payloads
from agency._agents.agent_tools import AgentTool
from agency._agents.options.checks import check_options
from agency._agents.options.input_cache import InputCache
from agency._agents.options.questions import Questions
from agency._agents.options.review import Review
from agency._agents.options.rules import Rule
from agency._agents.signatures import Signature
from agency._agents.tools import Tool
from agency._agents.versions import code_version
from agency._contracts.specs import check_spec
from agency.errors import Refused
from agency.settings import Settings
from agency.v1 import spec_pb2

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Key:
    """A name under which an agent publishes its output within a run.

    A reader that starts more than `ttl` seconds after it was written asks a person first.
    """

    name: str
    ttl: float | None = None
    consume_once: bool = False


class Verdict(BaseModel):
    """What a reviewer returns. The author of a rejected output gets the feedback."""

    model_config = ConfigDict(defer_build=True)

    approved: bool
    feedback: str = ""


class CommonOptions(TypedDict, total=False):
    """What every kind of agent takes. docs/agents.md describes each."""

    capability: str
    role: str
    description: str
    examples: Sequence[str]
    questions: Questions
    reads: Sequence[Key | str]
    writes: Key | str
    effects: bool
    idempotent: bool
    cache: bool | InputCache
    reads_in_place: bool
    approval: bool
    review: "str | Agent[..., Any] | Review"
    rules: Sequence[Rule | str]
    deliverables: Sequence[str]
    when: Mapping[str, Any]
    min_confidence: float
    max_concurrency: int
    timeout: float
    retries: int
    destinations: Sequence[str]
    model: str
    prepare: Callable[[spec_pb2.AgentSpec, Settings], None]


class AgentOptions(CommonOptions, total=False):
    """What `@agent` takes."""

    name: str
    tools: "Sequence[Tool[..., Any] | Agent[..., Any]]"
    uses_model: bool


class Agent(Generic[P, R]):
    """A function that the mesh can plan and run. Calling it calls the plain function."""

    def __init__(self, function: Callable[P, R], **options: Unpack[AgentOptions]) -> None:
        options = cast(
            AgentOptions, {key: value for key, value in options.items() if value is not None}
        )
        check_options("Agent", function, options, AgentOptions)
        self.function, self.options = function, options
        self.name: str = options.get("name") or function.__name__
        self.capability: str = options.get("capability", self.name)
        for given in options.get("tools", ()):
            if not isinstance(given, Tool | Agent):
                raise Refused(f"Agent {self.name}: {given!r} is not a tool. Put @tool above it.")
        if not isinstance(review := options.get("review", ""), str | Agent | Review):
            raise Refused(f"Agent {self.name}: review is {review!r}. Give an agent or a Review.")
        self.tools = list(map(as_tool, options.get("tools", ())))
        self.signature = Signature(function, self.name)
        update_wrapper(self, function, updated=())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    @property
    def description(self) -> str:
        return self.options.get("description", inspect.getdoc(self.function) or "")

    @property
    def changes_things(self) -> bool:
        return self.options.get("effects", False) or any(t.spec.effects for t in self.tools)

    @property
    def acts_unasked(self) -> bool:
        """Whether it has an effect for which nobody has said if it needs approval."""
        unstated = any(tool.spec.effects and not tool.states_approval for tool in self.tools)
        return "approval" not in self.options and (self.options.get("effects", False) or unstated)

    def configured(self, settings: Settings) -> spec_pb2.AgentSpec:
        """The spec that an executor with these settings registers."""
        spec = spec_pb2.AgentSpec()
        spec.CopyFrom(self.spec)
        chosen = settings.for_agent(spec.name, spec.role)
        for name in ("retries", "max_concurrency", "min_confidence"):
            if (value := getattr(chosen, name)) is not None:
                setattr(spec, name, value)
        if chosen.timeout is not None:
            spec.timeout_ms = round(chosen.timeout * 1000)
        if spec.tools:
            settings.quota("")  # a faulty section is refused now rather than in mid-run
        if spec.uses_model:
            from agency._models.calling.choice import configure

            configure(spec, settings)
        if prepare := self.options.get("prepare"):
            prepare(spec, settings)
        return spec

    def with_options(self, options: AgentOptions) -> Self:
        """The same agent under other options."""
        other = copy.copy(self)
        other.options = options
        vars(other).pop("spec", None)
        return other

    @property
    def version(self) -> str:
        return code_version(self.function, self.options.get("cache", False))

    @cached_property
    def spec(self) -> spec_pb2.AgentSpec:
        return self._new_spec()

    def _new_spec(self) -> spec_pb2.AgentSpec:
        options = self.options
        input_schema, output_schema = self.signature.schemas
        writes, review = options.get("writes"), options.get("review", "")
        key = Key(writes) if isinstance(writes, str) else writes
        rules = [Rule(r) if isinstance(r, str) else r for r in options.get("rules", ())]
        spec = spec_pb2.AgentSpec(
            name=self.name,
            role=options.get("role", "default"),
            capability=self.capability,
            version=self.version,
            description=self.description,
            examples=options.get("examples", ()),
            questions=options["questions"].spec() if "questions" in options else None,
            input_schema=input_schema,
            output_schema=output_schema,
            reads=[
                read.name if isinstance(read, Key) else read for read in options.get("reads", ())
            ],
            tools=[tool.spec for tool in self.tools],
            max_concurrency=options.get("max_concurrency", 0),
            timeout_ms=round(options.get("timeout", 0) * 1000),
            retries=options.get("retries"),
            min_confidence=options.get("min_confidence"),
            effects=options.get("effects", False),
            idempotent=options.get("idempotent", False),
            cache=bool(options.get("cache")),
            ignores_goal=isinstance(options.get("cache"), InputCache),
            deliverables=options.get("deliverables", ()),
            approval=options.get("approval", False),
            when={path: payloads.dumps(v) for path, v in options.get("when", {}).items()},
            destinations=options.get("destinations", ()),
            uses_model=options.get("uses_model", bool(options.get("model"))),
            model=options.get("model", ""),
            rules=[rule.spec() for rule in rules],
        )
        if key:
            spec.writes.name, spec.writes.consume_once = key.name, key.consume_once
            spec.writes.ttl_ms = 0 if key.ttl is None else max(1, round(key.ttl * 1000))
        if isinstance(review, Review):
            spec.review, *further = review.capabilities
            spec.further_reviews.extend(further)
            spec.review_rounds, spec.ask_after_review = review.rounds, review.then == "ask"
        else:
            spec.review = review if isinstance(review, str) else review.capability
        for undo in filter(None, (tool.undo for tool in self.tools)):
            undo.check()
        check_spec(spec)
        return spec


def as_tool(given: Tool[..., Any] | Agent[..., Any]) -> Tool[..., Any]:
    return AgentTool(given) if isinstance(given, Agent) else given


@overload
def agent(function: Callable[P, R], /) -> Agent[P, R]: ...
@overload
def agent(**options: Unpack[AgentOptions]) -> Callable[[Callable[P, R]], Agent[P, R]]: ...
def agent(function: Callable[..., Any] | None = None, /, **options: Unpack[AgentOptions]) -> Any:
    """Make a function an agent. Its name is the capability and its annotations are the schemas."""
    if function is None:
        return lambda function: Agent(function, **options)
    return Agent(function, **options)
