"""Where each value in a model's plan comes from. Figures and addresses must be the user's."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from agency import payloads
from agency._contracts.schemas import CARRIERS, Schema
from agency.periods import find_period
from agency.periods._time_words import find_numbers, fold
from agency_services.planner.assignments import Assignment
from agency_services.planner.language.words import says
from agency_services.planner.planned_tasks import PlannedTask

_FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w.-]+\w|\b[a-z0-9]{2,12}://\S*[\w/]|(?<!\S)[~.]{0,2}/\S*\w")


class ValueSources:
    """The goal's words and, after a failure, the values that the run's plan already held."""

    def __init__(self, assignment: Assignment) -> None:
        goal, earlier = assignment.reading.goal, [*assignment.kept.values(), *assignment.dropped]
        held = [
            str(leaf)
            for t in earlier
            for v in t.params.values()
            for leaf in _leaves(payloads.loads(v))
        ]
        self._text = fold("\n".join([goal.text, goal.period, *held]))
        self._figures = _figures(self._text) | set(map(Decimal, find_numbers(goal.text)))
        self._figures |= {
            n / 100 for n in self._figures if re.search("%|percent|百分之", self._text)
        }
        self._goal, self._given = goal, assignment.given
        self.notes: list[str] = []

    def problems(self, step: PlannedTask, plan: Sequence[PlannedTask]) -> Iterator[str]:
        """Notes each value that is allowed but is the model's own."""
        acting = [s.agent for s in plan if s.agent.has_effects and (s is step or step in s.before)]
        for name in sorted(step.task.params.keys() - self._given):
            value, schema = payloads.loads(step.task.params[name]), step.agent.takes.field(name)
            if schema is None or value == schema.node.get("default"):
                continue
            sets = f'sets "{name}" to {payloads.excerpt(step.task.params[name].decode(), 100)}'
            aimed = any(name in agent.destinations for agent in acting)
            aimed |= (
                step.agent.has_effects and not step.agent.destinations and not _is_choice(schema)
            )
            own = [leaf for leaf in _leaves(value) if not self._is_stated(leaf)]
            if _is_carrier(schema, value):
                yield f'sets "{name}" to a file or database. Wire it to one that was given.'
            elif own and (
                aimed or not (_is_choice(schema, text=True) or all(map(self._is_wording, own)))
            ):
                yield f"{sets}, which the goal does not say. Copy from the goal, or leave it out."
            elif own:
                self.notes.append(
                    f'Task "{step.task.id}" {sets}, which is the model\'s own choice.'
                )

    def _is_stated(self, leaf: Any) -> bool:
        if isinstance(leaf, bool):
            return False
        if isinstance(leaf, str):
            return says(self._text, leaf)
        return abs(Decimal(str(leaf))) in self._figures

    def _is_wording(self, leaf: Any) -> bool:
        """Whether it adds no figure, address or period to the goal's."""
        if not isinstance(leaf, str):
            return isinstance(leaf, bool)
        return (
            _figures(leaf) <= self._figures
            and all(says(self._text, address) for address in _ADDRESS.findall(fold(leaf)))
            and find_period(leaf) in ("", self._goal.period)
        )


def _figures(text: str) -> set[Decimal]:
    return {Decimal(figure.replace(",", "")) for figure in _FIGURE.findall(text)}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif value is not None:
        yield value


def _is_choice(schema: Schema, *, text: bool = False) -> bool:
    """Whether the spec lists all that the value can be; with `text`, as words."""
    listed = [form for form in schema.forms if form.type not in ("null", "boolean")]
    return all(form.values is not None and (form.type == "string" or not text) for form in listed)


def _is_carrier(schema: Schema, value: Any) -> bool:
    """A reference names an object or a connection, which only the user may hand to a run."""
    members = value if isinstance(value, list) else [value]
    declared = any(part and part.kinds & CARRIERS for part in (schema, schema.items))
    return any(
        isinstance(member, dict) and (declared or member.keys() & {"database", "object"})
        for member in members
    )
