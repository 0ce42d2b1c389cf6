"""What makes an agent's spec valid, and what its unset fields mean."""

import re

from agency import payloads
from agency._contracts import limits
from agency._contracts.conditions import check_condition
from agency._contracts.schemas import ANY, misfit, parse_schema
from agency.errors import Refused, suggest
from agency.v1.spec_pb2 import AgentSpec

_NAME = re.compile(r"\w[\w.-]{0,127}")
_SOURCES = ("table", "database", "document")


def check_spec(spec: AgentSpec) -> None:
    try:
        _check(spec)
    except Refused as error:
        raise Refused(f'Agent "{spec.name}" cannot be registered. {error}') from None


def _check(spec: AgentSpec) -> None:
    for field in ("name", "capability", "role"):
        if not _NAME.fullmatch(getattr(spec, field)):
            raise Refused(f'Give it a {field} made of letters, digits, "_", "." and "-".')
    for field in ("max_concurrency", "timeout_ms", "retries", "review_rounds"):
        if getattr(spec, field) < 0:
            raise Refused(f"Its {field.removesuffix('_ms')} is negative. Give a positive number.")
    if not 0 <= spec.min_confidence <= 1:
        raise Refused("Its min_confidence must lie between 0 and 1.")
    if spec.cache and (spec.effects or any(tool.effects for tool in spec.tools)):
        raise Refused("It has effects, so its output cannot be cached. Drop `cache`.")
    inputs = parse_schema(spec.input_schema)
    if not inputs.types <= {"object", None}:
        raise Refused("Its input schema must describe an object with one property per input.")
    for name in [*spec.reads, *(path.split(".")[0] for path in spec.when)]:
        if name not in inputs.fields:
            raise Refused(f'It has no input "{name}" to read. {suggest(name, inputs.fields)}')
    for path, condition in spec.when.items():
        try:
            check_condition(payloads.loads(condition), ANY)
        except (Refused, ValueError) as problem:
            raise Refused(f"Its condition on {path} is not valid: {problem}") from None
    sources = set(spec.questions.sources)
    if spec.HasField("questions") and not (sources and sources <= set(_SOURCES)):
        raise Refused(f"The sources of its questions must be among {', '.join(_SOURCES)}.")
    for schema in [spec.output_schema, *(rule.schema for rule in spec.rules)]:
        parse_schema(schema)


def concurrency(spec: AgentSpec) -> int:
    return spec.max_concurrency or limits.CONCURRENCY


def timeout_ms(spec: AgentSpec) -> int:
    return spec.timeout_ms or limits.TIMEOUT_MS


def retries(spec: AgentSpec) -> int:
    return spec.retries if spec.HasField("retries") else limits.RETRIES


def min_confidence(spec: AgentSpec) -> float:
    return spec.min_confidence if spec.HasField("min_confidence") else limits.MIN_CONFIDENCE


def can_replace(live: AgentSpec, pinned: AgentSpec) -> bool:
    """Whether a live agent may take a task that was planned against another spec.

    Its schemas must fit, and it must not need a safeguard that the run does not apply.
    """
    if live == pinned:
        return True
    planned, takes = parse_schema(pinned.input_schema), parse_schema(live.input_schema)
    return (
        live.capability == pinned.capability
        and live.effects <= pinned.effects
        and (not live.effects or live.idempotent >= pinned.idempotent)
        and live.approval <= pinned.approval
        and {live.review, *live.further_reviews} <= {"", pinned.review, *pinned.further_reviews}
        and all(tool in pinned.tools for tool in live.tools if tool.effects or tool.approval)
        and planned.fields.keys() <= takes.fields.keys()
        and takes.required <= planned.required
        and not misfit(planned, takes)
        and not misfit(parse_schema(live.output_schema), parse_schema(pinned.output_schema))
    )
