"""The live agents, by the words that they know and by what they can pass to each other."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from agency._contracts.bindings import takes_source
from agency._contracts.schemas import Schema, misfit
from agency.v1.spec_pb2 import AgentSpec
from agency_services.planner.matching.profiles import AgentProfile, Offer, own_kinds, profile_of
from agency_services.shared.plan_checker import catalog_of


@dataclass(frozen=True, eq=False)
class Team:
    """An agent that delivers files, with the agents that it cannot do without."""

    last: AgentProfile
    members: frozenset[AgentProfile]
    terms: dict[str, float]

    @cached_property
    def reads_question(self) -> bool:
        """Whether it answers for every word that it is handed, so that nobody else need judge."""
        taken = any("question" in member.takes.fields for member in self.members)
        return self.last.takes_questions and taken

    @property
    def reads_documents(self) -> bool:
        return self.last.takes_questions and "document" in self.last.spec.questions.sources


def fits(offered: Schema, wanted: Schema) -> bool:
    """Whether a value fits as it is, as one item of a list, or item by item."""
    pairs = [(offered, wanted), (offered, wanted.items), (offered.items, wanted)]
    return any(have and need and not misfit(have, need) for have, need in pairs)


def _labels(schema: Schema) -> set[str]:
    """The kinds of a value or its items or, without any, the names of their models."""
    parts = [schema, *filter(None, [schema.items])]
    return {kind for part in parts for kind in own_kinds(part)} or {
        f"model {form.keywords['title']}"
        for part in parts
        for form in part.forms
        if "properties" in form.keywords and "title" in form.keywords and not form.kinds
    }


class AgentIndex:
    def __init__(self, specs: Iterable[AgentSpec]) -> None:
        self.catalog = catalog_of(specs)
        self.agents = [
            profile_of(live[0].SerializeToString(deterministic=True))
            for _, live in sorted(self.catalog.items())
        ]
        self.named = {agent.capability: agent for agent in self.agents}
        reviewing = {agent.spec.review for agent in self.agents}
        self.reviewers = {
            agent
            for agent in self.agents
            if agent.capability in reviewing
            or ("approved" in agent.gives.required and "output" in agent.takes.fields)
        }
        self.workers = [agent for agent in self.agents if agent not in self.reviewers]
        self.knowing: dict[str, list[AgentProfile]] = defaultdict(list)
        for agent in self.agents:
            for term in {*agent.terms, *(term for phrase in agent.phrases for term in phrase)}:
                self.knowing[term].append(agent)
        self._offers: dict[str, list[Offer]] = defaultdict(list)
        self.taking: dict[str, list[AgentProfile]] = defaultdict(list)
        """The agents that have an input, by its name."""
        for agent in self.workers:
            for name in agent.takes.fields:
                self.taking[name].append(agent)
            self._offers[f"key {agent.spec.writes.name}"].append(agent.offers[0])
            for offer in agent.offers:
                for label in _labels(offer.schema):
                    self._offers[label].append(offer)
        self._suppliers: dict[tuple[AgentProfile, str], list[Offer]] = {}
        self._upstream: dict[AgentProfile, frozenset[AgentProfile]] = {}
        self.teams = self._find_teams()
        self.team_members = {member for team in self.teams for member in team.members}
        required = {name for member in self.team_members for name in member.takes.required}
        self.side_inputs = {n for member in self.team_members for n in member.sources} - required
        """The names of the teams' optional inputs that `-i` can fill."""

    def rarity(self, term: str) -> float:
        """From 1 for a term that one agent has, towards 0 for one that very many have."""
        return 1 / (1 + 0.2 * math.log(len(self.knowing.get(term, ())) or 1))

    def suppliers(self, agent: AgentProfile, name: str) -> list[Offer]:
        """What can fill an input: by key, else by kind, else by model, else by shape alone."""
        if (agent, name) not in self._suppliers:
            first: dict[AgentProfile, Offer] = {}
            for offer in self._candidates(agent, name):
                if offer.agent not in first and fits(offer.schema, agent.takes.fields[name]):
                    first[offer.agent] = offer
            first.pop(agent, None)
            self._suppliers[agent, name] = list(first.values())
        return self._suppliers[agent, name]

    def takers(self, agent: AgentProfile) -> list[AgentProfile]:
        """The agents that have a required input which this one can fill."""
        return self._takers.get(agent, [])

    @cached_property
    def _takers(self) -> dict[AgentProfile, list[AgentProfile]]:
        found = defaultdict(list)
        for taker in self.workers:
            names = taker.takes.required & taker.takes.fields.keys()
            for giver in {offer.agent for name in names for offer in self.suppliers(taker, name)}:
                found[giver].append(taker)
        return found

    def _candidates(self, agent: AgentProfile, name: str) -> Iterator[Offer]:
        wanted = agent.takes.fields[name]
        labels = {f"key {name}"} if name in agent.spec.reads else _labels(wanted)
        labelled = [offer for label in sorted(labels) for offer in self._offers.get(label, ())]
        yield from labelled
        shape = wanted.items or wanted
        if labelled or name in agent.spec.reads or own_kinds(shape) or takes_source(wanted):
            return
        if name in agent.takes.required and shape.required:
            yield from self._shaped.get(min(shape.required), ())

    @cached_property
    def _shaped(self) -> dict[str, list[Offer]]:
        """Offers by the name of each field that they, or their items, have."""
        found = defaultdict(list)
        for offer in (offer for agent in self.workers for offer in agent.offers):
            for name in (offer.schema.items or offer.schema).fields:
                found[name].append(offer)
        return found

    def upstream(self, agent: AgentProfile) -> frozenset[AgentProfile]:
        """The agent, and all that are the only supplier of an input on the way to it."""
        if agent not in self._upstream:
            found, waiting = {agent}, [agent]
            while waiting:
                taker = waiting.pop()
                for name in taker.takes.fields:
                    offers = self.origins(taker, name)
                    if len(offers) == 1 and offers[0].agent not in found:
                        found.add(offers[0].agent)
                        waiting.append(offers[0].agent)
            self._upstream[agent] = frozenset(found)
        return self._upstream[agent]

    def origins(self, agent: AgentProfile, name: str) -> list[Offer]:
        """The suppliers of an input, without those that only rework a value of the same kind."""
        labels = _labels(agent.takes.fields[name])
        offers = self.suppliers(agent, name)
        if len(offers) < 2:
            return offers
        return [offer for offer in offers if not labels & self._taken[offer.agent]] or offers

    @cached_property
    def _taken(self) -> dict[AgentProfile, set[str]]:
        return {
            agent: {label for part in agent.takes.fields.values() for label in _labels(part)}
            for agent in self.workers
        }

    def follows_others(self, agent: AgentProfile) -> bool:
        """Whether it works on what another agent makes, and so says nothing of which team."""
        return agent in self.reviewers or (
            agent not in self.team_members
            and any(self.suppliers(agent, name) for name in agent.takes.fields)
        )

    def takes_answer(self, agent: AgentProfile) -> bool:
        """Whether it can work on the answer to a question."""
        return any(each.takes_questions for each in self._feeders(agent))

    def takes_report(self, agent: AgentProfile) -> bool:
        return any(each.takes_questions or each.writes_document for each in self._feeders(agent))

    def _feeders(self, agent: AgentProfile) -> Iterator[AgentProfile]:
        """Those that can feed it, or the agent that prepares its input. None for a team's own."""
        for member in self.upstream(agent) - self.team_members:
            for name in member.takes.required & member.takes.fields.keys():
                yield from (offer.agent for offer in self.suppliers(member, name))

    def _find_teams(self) -> list[Team]:
        """One for each agent that takes questions, or whose files are an end result: not a step
        to a document, nor made from one."""
        ends = [a for a in self.workers if a.spec.deliverables and not a.spec.effects]
        ends = [agent for agent in ends if not self._follows_document(agent)]
        steps = {
            step
            for agent in ends
            for step in self.upstream(agent)
            if step is not agent and not step.writes_document
        }
        ends = [agent for agent in ends if agent not in steps]
        return [self.team_of(a) for a in self.workers if a.takes_questions or a in ends]

    def _follows_document(self, agent: AgentProfile) -> bool:
        supplied = (
            self.origins(agent, name) for name in agent.takes.required & {*agent.takes.fields}
        )
        return any(offers and all(o.agent.writes_document for o in offers) for offers in supplied)

    def team_of(self, last: AgentProfile) -> Team:
        """Where a member of a team for questions can be fed in several ways, all belong to it."""
        members = set(self.upstream(last))
        for member in self.upstream(last) if last.takes_questions else ():
            for name in member.takes.required & member.takes.fields.keys():
                members.update(*(self.upstream(o.agent) for o in self.origins(member, name)))
        terms: dict[str, float] = defaultdict(float)
        for member in members:
            for term, strength in member.terms.items():
                terms[term] += strength
        return Team(last, frozenset(members), {t: min(s, 3.0) for t, s in terms.items()})
