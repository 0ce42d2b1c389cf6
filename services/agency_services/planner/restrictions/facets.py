"""What a task's `when` could test: the fields of its items and of earlier results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agency import payloads
from agency._contracts.schemas import Schema, misfit
from agency.errors import Refused
from agency.v1.plan_pb2 import PlanTask
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.planned_tasks import PlannedTask, free_id
from agency_services.planner.restrictions.tokens import Phrase, phrase_of, spellings, wordings


@dataclass(frozen=True, eq=False)
class Facet:
    source: str
    name: str
    schema: Schema
    distance: int
    """0 for the item's own field. Of two that a word could mean, the nearer is meant."""
    adds: PlannedTask | None = None
    """The task that gives it, if the plan has none yet."""

    @cached_property
    def names(self) -> list[Phrase]:
        """Each word of its name. A short description counts as a name too."""
        described = str(self.schema.node.get("description", ""))
        own = [found for word in self.name.split("_") for found in spellings(word)]
        return [*own, phrase_of(self.name), *[phrase_of(described)] * (len(described) < 20)]

    @cached_property
    def members(self) -> list[tuple[Phrase, Any]]:
        """Each wording of a value that it can have. A flag's name stands for true."""
        if "boolean" in self.schema.types:
            prefixes = {phrase[0] for phrase in wordings("flag_prefixes")}
            words = [
                w for w in self.name.split("_") if phrase_of(w)[:1] not in {(p,) for p in prefixes}
            ]
            described = self.names[-1:] if "description" in self.schema.node else []
            return [(phrase, True) for phrase in (*spellings("_".join(words)), *described)]
        listed = [value for form in self.schema.forms for value in form.values or ()]
        texts = [value for value in listed if isinstance(value, str)]
        return [(phrase, value) for value in texts for phrase in spellings(value)]

    @property
    def is_measure(self) -> bool:
        last = phrase_of(self.name)[-1:]
        numeric = self.schema.types & {"number", "integer"} or (
            self.is_money and "string" in self.schema.types and not self.members  # a Decimal
        )
        return bool(numeric) and last not in wordings("identifiers")

    @property
    def is_money(self) -> bool:
        return any(name in wordings("money") for name in self.names)


def undecided(words: str, agent: AgentProfile, facets: Sequence[Facet]) -> Refused:
    """The refusal of words that restrict a deed, with what they could have said."""
    choices = [
        f"{facet.name} ({facet.schema})" for facet in facets if facet.members or facet.is_measure
    ]
    offer = f" Without a model it can be chosen by {', '.join(choices[:6])}." if choices else ""
    return Refused(
        f'No agent can decide "{payloads.excerpt(words, 100)}", so {agent.capability} would run '
        f"either way.{offer} Reword that part, set a model, or write a plan file with `when`."
    )


def walked_list(step: PlannedTask, steps: Sequence[PlannedTask]) -> str:
    """The list whose items a task is run for, also through other such tasks; empty if none."""
    by_id, source = {each.task.id: each for each in steps}, ""
    walker: PlannedTask | None = step
    while walker and walker.task.for_each:
        source = min(walker.task.for_each.values())
        walker = by_id.get(source.partition(".")[0])
    return source


def item_schema(source: str, steps: Sequence[PlannedTask]) -> Schema | None:
    task_id, *path = source.split(".")
    schema = next((step.agent.gives for step in steps if step.task.id == task_id), None)
    for name in path:
        schema = schema and schema.field(name)
    return schema and schema.items


def item_facets(source: str, steps: Sequence[PlannedTask]) -> list[Facet]:
    item = item_schema(source, steps)
    return list(_parts(source, source.rpartition(".")[2], item, 0)) if item else []


def facets_of(step: PlannedTask, steps: Sequence[PlannedTask], index: AgentIndex) -> list[Facet]:
    walked, found = walked_list(step, steps), list[Facet]()
    if item := walked and item_schema(walked, steps):
        found += item_facets(walked, steps)
        planned = {each.agent for each in steps}
        giver = next(each for each in steps if each.task.id == walked.partition(".")[0])
        for agent in index.takers(giver.agent):
            if agent not in planned and (name := _judges(agent, item)):
                task_id = free_id(agent.capability.replace(".", "_"), {s.task.id for s in steps})
                task = PlanTask(id=task_id, capability=agent.capability, for_each={name: walked})
                added = PlannedTask(agent, task, {giver, *giver.before})
                found += _parts(task_id, agent.capability, agent.gives, 2, added)
    for other in steps:
        usable = other is not step and step not in other.before and not other.agent.has_effects
        if usable and walked_list(other, steps) in ("", walked):
            distance = 1 if other.task.for_each or not walked else 3
            found += _parts(other.task.id, other.agent.capability, other.agent.gives, distance)
    return found


def _judges(agent: AgentProfile, item: Schema) -> str:
    """The input by which an agent takes one item and needs nothing else."""
    names = list(agent.takes.required & agent.takes.fields.keys())
    fits = len(names) == 1 and not misfit(item, agent.takes.fields[names[0]])
    return names[0] if fits and not agent.has_effects else ""


def _parts(
    source: str, name: str, schema: Schema, distance: int, adds: PlannedTask | None = None
) -> Iterator[Facet]:
    if not schema.fields:
        yield Facet(source, name, schema, distance, adds)
    elif source.count(".") < 4:
        for field, part in schema.fields.items():
            yield from _parts(f"{source}.{field}", field, part, distance, adds)
