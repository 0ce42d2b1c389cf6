"""From a model's text to a value that fits the schema, or to the reason why there is none."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from agency import payloads
from agency._contracts.schemas import Schema
from agency._models.parsing import extraction
from agency._models.parsing.coercion import conform, fold
from agency._models.parsing.extraction import Unusable
from agency.errors import ClarificationError, ModelError, OutOfScope

_RATING = ("confidence", "source")
_WRAPPERS = {"output", "result", "results", "response", "answer", "data", "json", "items", "value"}
_RATING_LINE = re.compile(r"^[-*\s]{0,4}(confidence|source)s?\**[:：]\**(.*)$", re.I | re.MULTILINE)
_ENVELOPE = re.compile(r"""\{\s*["']?(output|declined|confidence|source)["']?\s*:""")
_CLARIFYING = re.compile(
    r"\b((could|can|would) you|please)( please)? (clarify|specify|elaborate|be more specific"
    r"|(provide|give|share)( me)?( with)? (more|additional|further|the (text|data|document)))"
    r"|\bI (would |will )?need (some |a bit )?(more|additional|further) (info|detail|context)"
    r"|\bwhat (exactly )?do you mean\b|请(您|你)?(澄清|提供更多|补充|具体说明)|需要更多(的)?信息",
    re.IGNORECASE,
)
_REFUSING = re.compile(
    r"(I['’]m sorry|I am sorry|Sorry|I apologi[sz]e|Unfortunately|As an AI[^,]*)?[,. ]*(but )?"
    r"I( cannot| can['’]t| won['’]t| am (unable|not able) to|['’]m (unable|not able) to) "
    r"(help|assist|comply|do|provide|fulfill?|answer)\b|(很|非常)?(抱歉|对不起)[，,]?我(无法|不能)",
    re.IGNORECASE,
)
_MOST_EVASIVE = 600  # characters; a longer reply holds more than a question or a refusal


@dataclass
class ParsedReply:
    value: Any
    notes: list[str] = field(default_factory=list)
    rating: dict[str, Any] = field(default_factory=dict)


def read_reply(
    text: str, schema: Schema, *, rated: bool = False, parse: Callable[[str], Any] | None = None
) -> ParsedReply:
    """Raises `Unusable` for a reply that another try may mend, and a `TaskError` for an evasion.

    With `rated`, a confidence and sources that come with the value are taken off it.
    """
    if not (text := extraction.without_reasoning(text)):
        raise Unusable("the reply is empty")
    text, rating = _without_rating_lines(text) if rated else (text, {})
    reading = _read(text, schema, rated, parse)
    reading.rating = rating | reading.rating
    return reading


def read_rating(text: str) -> dict[str, Any]:
    """The confidence and sources in a reply that was asked for nothing else."""
    try:
        rest, rating = _without_rating_lines(extraction.without_reasoning(text))
        found = [value for value in extraction.json_values(rest) if isinstance(value, dict)]
    except Unusable:
        return {}
    return {name: value[name] for value in found for name in _RATING if name in value} | rating


def _without_rating_lines(text: str) -> tuple[str, dict[str, Any]]:
    """Only the last lines count, since a text may itself name a source."""
    lines, rating = text.splitlines(), dict[str, Any]()
    while lines and (found := _RATING_LINE.match(lines[-1])) and found[1].lower() not in rating:
        rating[found[1].lower()] = found[2].strip()
        lines.pop()
    return ("\n".join(lines).strip(), rating) if "confidence" in rating else (text, {})


def _read(
    text: str, schema: Schema, rated: bool, parse: Callable[[str], Any] | None
) -> ParsedReply:
    bare = extraction.unfenced(text)
    if parse or takes_free_text(schema):
        if (_ENVELOPE.search if rated else _ENVELOPE.match)(bare):
            return _only(list(extraction.json_values(bare)), schema, rated)
        if rated and not parse and re.fullmatch(r'"(?:[^"\\]|\\["\\nt])*"', bare):
            text = extraction.strict_json(bare)
        _refuse_evasion(text)
        return _fitted(_parsed(parse, text) if parse else text, schema, rated)
    try:
        whole = extraction.strict_json(bare)
    except Unusable:
        raise
    except ValueError:
        pass
    else:
        return _only([whole], schema, rated)
    if not bare.startswith(("{", "[")) and (records := _records(text, schema)) is not None:
        reading = _fitted(records, schema, rated=False)
        reading.notes.insert(0, "The reply was a table, and was turned into JSON.")
        return reading
    if values := list(extraction.json_values(text)):
        return _only(values, schema, rated)
    _refuse_evasion(text, asks=text.endswith(("?", "？")))
    if not schema.types & {"object", "array", None}:
        return _fitted(bare.removesuffix("."), schema, rated)
    raise Unusable("it holds no JSON")


def _parsed(parse: Callable[[str], Any], text: str) -> Any:
    try:
        return payloads.loads(payloads.dumps(parse(text)))
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise Unusable(f"it is not in the form that was asked for ({error})") from None


def takes_free_text(schema: Schema) -> bool:
    return all(form.type == "string" and form.values is None for form in schema.forms)


def sounds_evasive(text: str) -> bool:
    return len(text) <= _MOST_EVASIVE and bool(_CLARIFYING.match(text) or _REFUSING.match(text))


def _refuse_evasion(text: str, *, asks: bool = False) -> None:
    if len(text) > _MOST_EVASIVE:
        return
    if asks or _CLARIFYING.search(text):
        raise _clarification(text)
    if _REFUSING.match(text):
        raise ModelError(f'The model refused: "{text}" Reword the prompt or the input.')


def _clarification(question: str) -> ClarificationError:
    return ClarificationError(
        f'The model only asked for clarification: "{payloads.excerpt(question, 600)}" '
        "Put the answer in the prompt or the input."
    )


def _only(values: list[Any], schema: Schema, rated: bool) -> ParsedReply:
    """The one value among these that is the answer. A draft beside its correction is not one."""
    fitting: list[ParsedReply] = []
    problem, rating = None, dict[str, Any]()
    for value in values:
        if rated and len(values) > 1 and isinstance(value, dict) and set(value) == set(_RATING):
            rating = value
            continue
        try:
            fitting.append(_fitted(value, schema, rated))
        except Unusable as error:
            if fitting and isinstance(value, type(fitting[0].value)):
                raise Unusable("it holds more than one answer") from None
            problem = error
    if not fitting:
        raise problem or Unusable("it holds no output")
    if any(other.value != fitting[0].value for other in fitting):
        raise Unusable("it holds more than one answer")
    fitting[0].rating = rating | fitting[0].rating
    return fitting[0]


def _fitted(value: Any, schema: Schema, rated: bool) -> ParsedReply:
    problem = None
    for candidate, rating in _unwrapped(value, schema, rated):
        notes: list[str] = []
        try:
            candidate = conform(candidate, schema, notes)
            if violation := schema.violation(candidate):
                raise Unusable(violation)
        except Unusable as error:
            problem = error  # the innermost reading says most
        else:
            return ParsedReply(candidate, list(dict.fromkeys(notes)), rating)
    raise problem or Unusable("it holds no output")


def _unwrapped(value: Any, schema: Schema, rated: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The value, and then what it wraps."""
    rating: dict[str, Any] = {}
    if isinstance(value, dict) and rated:
        if "declined" not in schema.fields:
            _refuse_declined(value.get("declined"))
        own = schema.fields.keys()
        rating = {name: value[name] for name in _RATING if name in value}
        enveloped = "output" in value and value.keys() <= {"output", "declined", *_RATING}
        if enveloped and ("output" not in own or isinstance(value["output"], dict)):
            value = value["output"]
        else:
            rating = {k: v for k, v in rating.items() if k not in own or k == "confidence"}
            value = {k: v for k, v in value.items() if k in own or k not in ("declined", *_RATING)}
    yield value, rating
    if isinstance(value, dict) and len(value) == 1:
        ((name, inner),) = value.items()
        titles = {fold(str(form.keywords.get("title", ""))) for form in schema.forms}
        listed = isinstance(inner, list) and "array" in schema.types and "error" not in fold(name)
        if name not in schema.fields and (listed or fold(name) in _WRAPPERS | titles):
            yield inner, rating
    elif isinstance(value, list) and "array" not in schema.types:
        if name := _list_field(schema):
            yield {name: value}, rating
        elif len(value) == 1 and isinstance(value[0], dict):
            yield value[0], rating


def _refuse_declined(declined: Any) -> None:
    if not declined or declined in ("null", "none", "false"):
        return
    details = declined if isinstance(declined, dict) else {"reason": declined}
    message = str(details.get("message") or details.get("reason"))
    if "clarif" in str(details.get("reason")).lower():
        raise _clarification(message)
    raise OutOfScope(
        f'The model says that this is not its work: "{payloads.excerpt(message, 600)}" '
        "Give the task to another agent."
    )


def _list_field(schema: Schema) -> str | None:
    """The field that a bare list must be meant for."""
    lists = [name for name, part in schema.fields.items() if "array" in part.types]
    return lists[0] if len(lists) == 1 and schema.required <= set(lists) else None


def _records(text: str, schema: Schema) -> list[dict[str, str]] | None:
    listed = schema.fields[name] if (name := _list_field(schema)) else schema
    if "array" not in listed.types or not listed.items or not listed.items.fields:
        return None
    names, found = set(map(fold, listed.items.fields)), []
    least = min(2, len(listed.items.required) or 1)
    for rows in extraction.tables(text):
        heads = [n for n, row in enumerate(rows) if len(names & set(map(fold, row))) >= least]
        if not heads:
            continue
        header, *body = rows[heads[0] :]
        while body and not any(body[-1]):  # what follows an empty row may be prose
            body.pop()
        if len(heads) > 1 or len(set(header)) < len(header):
            raise Unusable("its table repeats a heading")
        for number, row in enumerate(body, 1):
            if len(row) != len(header) or set(row) <= {"...", "…", ""}:
                raise Unusable(f"row {number} of its table does not match the heading")
        if (records := [dict(zip(header, row, strict=True)) for row in body]) not in found:
            found.append(records)
    if len(found) > 1 or found == [[]]:
        raise Unusable("it holds more than one table" if found[0] else "its table has no rows")
    return found[0] if found else None
