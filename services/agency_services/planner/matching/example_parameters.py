"""Parameter values that a goal gives in the places that an example marks: "send it to {to}"."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from agency import payloads
from agency._contracts.schemas import Schema, parse_typed
from agency.periods._time_words import fold
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import Word, says
from agency_services.planner.matching.profiles import AgentProfile

_LIST = re.compile(r"\s*(?:,\s*and\b|,|\band\b|&|、|以及|和|与)\s*(?:(?:to|the|our|my) )*")
_MOST_PLACES = 8
_QUOTES = '"“”「」`'
_CLOSERS = (
    "today",
    "tomorrow",
    "now",
    "asap",
    "too",
    "as_well",
    "thanks",
    "看",
    "邮箱",
    "看看",
    "吧",
    "一份",
)


def capture(
    agent: AgentProfile, clauses: Sequence[Clause], goal: str
) -> tuple[dict[str, bytes], dict[str, str]]:
    """The first value for each marked parameter that fits its schema, and for a parameter that
    gets none, the first text in its place."""
    slots = [
        (template[at].text[1:-1], template[at - 1], template[at + 1 : at + 2])
        for template in agent.templates
        for at in range(1, len(template))
        if template[at].role == "slot"
    ]
    # "to" marks a value's place more surely than the verb does.
    slots.sort(key=lambda slot: bool(slot[1].sense.verb))
    values: dict[str, bytes] = {}
    texts: dict[str, str] = {}
    for slot, cue, closing in slots:
        name = next((name for name in agent.takes.fields if name.lower() == slot), None)
        places = (words for clause in clauses for words in _after(cue, closing, clause))
        for words in islice(places, _MOST_PLACES):
            if name and name not in values:
                text = goal[words[0].start : words[-1].end]
                texts.setdefault(name, text)
                values |= _parse(name, text, agent.takes.fields[name])
    for name in sorted(marked(agent) & agent.takes.required - values.keys()):
        values |= _mentioned(name, clauses, goal, agent.takes.fields[name])
    return values, {name: text for name, text in texts.items() if name not in values}


def _mentioned(name: str, clauses: Sequence[Clause], goal: str, schema: Schema) -> dict[str, bytes]:
    """Where no example's wording fits: the addresses in a deed, or else a value that the schema
    lists. It is not taken if the deed also names someone who is not among them."""
    words = [w for c in clauses if c.mood == "effect" for w in (*c.words, *c.tail)]
    if not words or any(clause.tail for clause in clauses):
        return {}
    if addresses := [goal[w.start : w.end] for w in words if w.role == "value" and "@" in w.text]:
        return _parse(name, ", ".join(addresses), schema)
    wished = words[0].text == "i" and not any(word.text == "to" for word in words)
    text = "me" if wished else fold(goal[words[0].start : words[-1].end])
    listed = [v for form in (schema.items or schema).forms for v in form.values or ()]
    found = [value for value in listed if isinstance(value, str) and says(text, value)]
    owner = any(word.text in ("my", "our", "我的", "我们的") for word in words)
    if not found or (owner and not any(word.text in ("inbox", "email", "邮箱") for word in words)):
        return {}
    return _parse(name, max(found, key=len), schema)


def marked(agent: AgentProfile) -> set[str]:
    """The parameters that its examples mark."""
    slots = {word.text[1:-1] for words in agent.templates for word in words if word.role == "slot"}
    return {name for name in agent.takes.fields if name.lower() in slots}


def _same(word: Word, other: Word) -> bool:
    if word.role in ("article", "indefinite"):
        return other.role in ("article", "indefinite")
    deed = word.sense.verb in ("work", "effect") and word.sense.action == other.sense.action
    return deed or word.text == other.text


def _after(cue: Word, closing: list[Word], clause: Clause) -> Iterator[list[Word]]:
    """Each run of words between the cue and the end of its phrase."""
    words = [*clause.words, *clause.tail]

    def continues(word: Word) -> bool:
        if word.role == "preposition":
            # Chinese names hold characters that are also prepositions.
            return word.text in ("of", cue.text) or (word.chinese and len(word.text) == 1)
        ends = word.role in ("relative", "pronoun", "question") or word.text in _CLOSERS
        return not ends and not any(_same(end, word) for end in closing)

    for at, word in enumerate(clause.words):
        same_deed = at == clause.verb_at and clause.is_deed and cue.sense.action == clause.action
        if not (same_deed or _same(cue, word)):
            continue
        start = at + 1
        if start < len(words) and words[start].text in ("the", "our", "my", "我们的", "我的"):
            start += bool(closing) or not cue.sense.verb
        value = list(takewhile(continues, words[start:]))
        following = words[start + len(value) :][:1]
        closed = not closing or any(_same(closing[0], word) for word in following)
        is_object = cue.sense.verb and any(w.role in ("answer", "thing", "data") for w in value)
        if value and not is_object and (closed or not cue.sense.verb):
            yield value


def _parse(name: str, text: str, schema: Schema) -> dict[str, bytes]:
    pieces = _LIST.split(text) if "array" in schema.types and text[0] not in _QUOTES else [text]
    try:
        value = parse_typed([piece.strip(_QUOTES) for piece in pieces if piece], schema)
    except ValueError:
        return {}
    return {name: payloads.dumps(value)}
