"""The agents that a model is told of, however many are live."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from agency import payloads
from agency._contracts import conditions
from agency._contracts.schemas import Schema
from agency_services.planner.assignments import Assignment
from agency_services.planner.language.words import read_words
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.handover import QUESTION
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.routing import Router
from agency_services.planner.matching.subjects import GoalSubject

MOST_AGENTS = 40
_BEST = 4
_SUPPLIERS = 3
_EXAMPLES = 3
_DESCRIPTION_CHARS = 400
_MOST_FIELDS = 30


def shortlist(
    assignment: Assignment, matched: Iterable[str], searches: Sequence[str] = ()
) -> list[AgentProfile]:
    """The `matched` capabilities, then the best for each search and clause, with their chains.

    `searches` are the model's own words for what it missed. It then gets all of a small mesh.
    """
    index, reading = assignment.index, assignment.reading
    if searches and len(index.agents) <= MOST_AGENTS:
        return index.agents
    planned = (task.capability for task in (*assignment.dropped, *assignment.kept.values()))
    first = [index.named[name] for name in (*matched, *planned) if name in index.named]
    queries = [{w.term: w.weight for w in read_words(text)} for text in searches]
    queries += [clause.terms for clause in reading.clauses if clause.mood != "negated"]
    queries += [agent.terms for agent in first[:1] if assignment.setback]
    idle = _idle(assignment)
    ranked = [_best(index, terms, idle) for terms in queries]
    subject = GoalSubject(index, reading, assignment.request.inputs)
    earlier = assignment.follow_up.team if assignment.follow_up else None
    routed = Router(subject, earlier).route(subject.clauses)
    ranked.append([team.last for team in routed if team.last not in idle])
    ranked += [index.taking.get(name, [])[:_BEST] for name in sorted(assignment.given)]
    # Turn by turn, so that every clause has its best agent before any has its second.
    found = filter(None, chain.from_iterable(zip_longest(*ranked)))
    chosen: dict[AgentProfile, None] = {}
    for agent in chain(first, found):
        whole = dict.fromkeys(_chain(index, agent))
        if len(chosen | whole) <= MOST_AGENTS or not chosen:
            chosen |= whole
    takers = [taker for agent in chosen for taker in index.takers(agent)[:_SUPPLIERS]]
    # Agents that are deployed together tend to work together, whatever their words.
    loose = [agent for agent in index.workers if agent not in index.team_members | idle]
    roles = {agent.spec.role for agent in loose if agent in chosen or not chosen}
    peers = [agent for agent in loose if agent.spec.role in roles]
    for agent in [*takers, *(peers if len(peers) <= MOST_AGENTS else ())]:
        if len(chosen) < MOST_AGENTS and (agent not in index.team_members or agent in first):
            chosen[agent] = None
    return sorted(chosen, key=lambda agent: agent.capability)


def _idle(assignment: Assignment) -> set[AgentProfile]:
    """The agents that need a file or a database where the run has none."""
    if any(given.file.name or given.database for given in assignment.request.inputs):
        return set()
    index = assignment.index

    def reads_files(agent: AgentProfile) -> bool:
        names = (agent.sources & agent.takes.required) - assignment.given
        wanted = [agent.takes.fields[name] for name in names]
        return any(part and part.kinds for each in wanted for part in (each, each.items))

    readers = {agent for agent in index.agents if reads_files(agent)}
    idle = {agent for agent in index.agents if readers & index.upstream(agent)}
    ends = {team.last for team in index.teams}
    return idle | {agent for agent in index.workers if ends <= idle and index.takes_answer(agent)}


def _best(
    index: AgentIndex, terms: dict[str, float], idle: Container[AgentProfile]
) -> list[AgentProfile]:
    scores: dict[AgentProfile, float] = defaultdict(float)
    for term, weight in terms.items():
        for agent in index.knowing.get(term, ()):
            scores[agent] += weight * (1 + agent.terms.get(term, 0)) * index.rarity(term) ** 3
    able = sorted((a for a in scores if a not in idle), key=lambda a: (-scores[a], a.capability))
    return [agent for agent in able[:_BEST] if scores[agent] >= scores[able[0]] / 3]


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
    hidden = takes.required | {QUESTION} if agent in index.team_members else takes.required
    shown = {
        "capability": agent.capability,
        "description": payloads.excerpt(" ".join(spec.description.split()), _DESCRIPTION_CHARS),
        "examples": [payloads.excerpt(example) for example in spec.examples[:_EXAMPLES]],
        "required": {n: _field(s) for n, s in takes.fields.items() if n in takes.required},
        "optional": {n: _field(s) for n, s in takes.fields.items() if n not in hidden},
        "output": _field(gives),
        "output_fields": dict(islice(_fields(gives.items or gives), _MOST_FIELDS)),
        "files": list(spec.deliverables),
        "effects": agent.has_effects,
        "reviewer": agent in index.reviewers,
        "reviewed_by": spec.review,
        "runs_when": {path: payloads.loads(value) for path, value in sorted(spec.when.items())},
    }
    return {key: value for key, value in shown.items() if value}


def _fields(schema: Schema) -> Iterator[tuple[str, str]]:
    """Its fields, and then theirs or their items', which a `when` may test."""
    yield from ((name, _field(part)) for name, part in schema.fields.items())
    for name, part in schema.fields.items():
        if not part.kinds:
            inner = (part.items or part).fields.items()
            yield from ((f"{name}.{inner_name}", _field(each)) for inner_name, each in inner)


def _field(schema: Schema) -> str:
    default = schema.node.get("default")
    shown = "" if default is None else f" (default {conditions.shown(default)})"
    described = filter(None, [f"{schema}{shown}", schema.node.get("description")])
    return payloads.excerpt(": ".join(described), 300)
