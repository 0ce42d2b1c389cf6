"""The agents that a model is told of, however many are live."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any

from agency import payloads
from agency._contracts.schemas import Schema
from agency_services.planner.assignments import Assignment
from agency_services.planner.language.words import read_words
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.profiles import AgentProfile

MOST_AGENTS = 40
_BEST = 4
_SUPPLIERS = 3
_EXAMPLES = 3
_DESCRIPTION_CHARS = 400
_MOST_FIELDS = 30


def shortlist(
    assignment: Assignment, matched: Iterable[str], searches: Iterable[str]
) -> list[AgentProfile]:
    """The `matched` capabilities, then the best for each search and clause, with their chains."""
    index, reading = assignment.index, assignment.reading
    if len(index.agents) <= MOST_AGENTS:
        return index.agents
    planned = (task.capability for task in (*assignment.dropped, *assignment.kept.values()))
    first = [index.named[name] for name in (*matched, *planned) if name in index.named]
    queries = [{w.term: w.weight for w in read_words(text)} for text in searches]
    queries += [clause.terms for clause in reading.clauses if clause.mood != "negated"]
    queries += [agent.terms for agent in first[:1] if assignment.setback]
    ranked = [_best(index, terms) for terms in queries]
    ranked += [index.taking.get(name, [])[:_BEST] for name in sorted(assignment.given)]
    # Turn by turn, so that every clause has its best agent before any has its second.
    found = filter(None, chain.from_iterable(zip_longest(*ranked)))
    chosen: dict[AgentProfile, None] = {}
    for agent in chain(first, found):
        whole = dict.fromkeys(_chain(index, agent))
        if len(chosen | whole) <= MOST_AGENTS or not chosen:
            chosen |= whole
    for agent in list(chosen):
        for taker in index.takers(agent)[:_SUPPLIERS]:
            if len(chosen) < MOST_AGENTS:
                chosen[taker] = None
    return sorted(chosen, key=lambda agent: agent.capability)


def _best(index: AgentIndex, terms: dict[str, float]) -> list[AgentProfile]:
    scores: dict[AgentProfile, float] = defaultdict(float)
    for term, weight in terms.items():
        for agent in index.knowing.get(term, ()):
            scores[agent] += weight * (1 + agent.terms.get(term, 0)) * index.rarity(term) ** 3
    return sorted(scores, key=lambda agent: (-scores[agent], agent.capability))[:_BEST]


def _chain(index: AgentIndex, agent: AgentProfile) -> Iterator[AgentProfile]:
    """The agent, those that it needs or can be fed by, and their reviewers."""
    for member in index.upstream(agent):
        yield member
        if member.spec.review in index.named:
            yield index.named[member.spec.review]
        for name in member.takes.required & member.takes.fields.keys():
            if len(offers := index.origins(member, name)) <= _SUPPLIERS:
                yield from (each for offer in offers for each in index.upstream(offer.agent))


def describe(agent: AgentProfile, index: AgentIndex) -> dict[str, Any]:
    spec, takes, gives = agent.spec, agent.takes, agent.gives
    shown = {
        "capability": agent.capability,
        "description": payloads.excerpt(" ".join(spec.description.split()), _DESCRIPTION_CHARS),
        "examples": [payloads.excerpt(example) for example in spec.examples[:_EXAMPLES]],
        "required": {n: _field(s) for n, s in takes.fields.items() if n in takes.required},
        "optional": {n: _field(s) for n, s in takes.fields.items() if n not in takes.required},
        "output": _field(gives),
        "output_fields": {n: _field(s) for n, s in list(gives.fields.items())[:_MOST_FIELDS]},
        "files": list(spec.deliverables),
        "effects": agent.has_effects,
        "reviewer": agent in index.reviewers,
        "reviewed_by": spec.review,
        "runs_when": {path: payloads.loads(value) for path, value in sorted(spec.when.items())},
    }
    return {key: value for key, value in shown.items() if value}


def _field(schema: Schema) -> str:
    return payloads.excerpt(
        ": ".join(filter(None, [str(schema), schema.node.get("description")])), 300
    )
