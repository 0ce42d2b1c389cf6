"""Which agent answers each clause of a goal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from agency.bindings import bind_input, takes_source
from agency.errors import Refused
from agency.v1.plan_pb2 import Input
from agency_services.planner.clauses import Clause
from agency_services.planner.goals import Reading
from agency_services.planner.index import Index, Team
from agency_services.planner.profiles import EXEMPLIFIED, NAMED, Profile
from agency_services.planner.refusals import gap, tie
from agency_services.planner.words import Word, name_words

T = TypeVar("T")

_RESEMBLANCE = 0.6
_NEAR = 0.97
_MOST_REQUESTS = 200


@dataclass
class Target:
    """An agent that the goal asks for, and the clauses that do."""

    agent: Profile
    clauses: list[Clause] = field(default_factory=list)
    whole_team: bool = False


class Matcher:
    def __init__(self, index: Index, reading: Reading, inputs: Sequence[Input]) -> None:
        self.index, self.inputs = index, inputs
        self.goal, self.all_clauses = reading.goal, reading.clauses
        self.clauses = [clause for clause in reading.clauses if clause.mood != "negated"]
        self.context: dict[str, float] = {}
        for given in inputs:
            for word in name_words(f"{given.name} {given.file.name}"):
                self.context[word.term] = word.weight / 4
        for clause in self.clauses:
            about = {w.term: w.weight for w in clause.object} if clause.mood == "effect" else None
            self.context |= clause.terms if about is None else about
        self.context.pop("", None)

    def targets(self) -> list[Target]:
        """In the goal's order, teams first. Raises `Refused` for a gap or a tie."""
        if sum(bool(clause.terms) for clause in self.clauses) > _MOST_REQUESTS:
            raise Refused(
                f"The goal is past the limit of {_MOST_REQUESTS} clauses. "
                "Say what to do in the goal, and give long text as an input with -i."
            )
        picked = [(clause, self._specialist(clause)) for clause in self.clauses]
        targets = [Target(agent, [clause]) for clause, agent in picked if agent]
        rest = [clause for clause, agent in picked if not agent]
        chosen = [target.agent for target in targets]
        lead = self._lead(rest, chosen)
        teams: dict[Team, Target] = {}
        gaps = []
        for clause in rest:
            team = self._other_team(clause, lead) or lead
            if team and self._team_answers(team, clause):
                if clause.mood != "aside" or team is not lead or not chosen or team in teams:
                    teams.setdefault(team, Target(team.last, [], True)).clauses.append(clause)
            elif not self._only_qualifies(clause, chosen):
                gaps.append(clause)
        targets = [*teams.values(), *targets]
        gaps += self._meet_demands(targets)
        if gaps or not any(target.agent not in self.index.reviewers for target in targets):
            missing = [c for c in self.all_clauses if not gaps or any(c is g for g in gaps)]
            raise gap(self.goal.text, missing, self._alternatives(targets), partly=bool(targets))
        return targets

    def relevance(self, terms: dict[str, float]) -> float:
        """How much of the whole goal, and of the inputs' names, these terms cover."""
        return self._score(self.context, terms)

    def best(self, options: Iterable[T], score: Callable[[T], float]) -> list[T]:
        """The option with the highest score, and any that come too close to tell apart."""
        scored = [(score(option), option) for option in options]
        top = max((value for value, _ in scored), default=0)
        return [option for value, option in scored if value >= top * _NEAR]

    def _score(self, wanted: dict[str, float], known: dict[str, float]) -> float:
        return sum(
            wanted[term] ** 2 * (1 + known[term]) * self.index.rarity(term)
            for term in wanted.keys() & known.keys()
        )

    def _specialist(self, clause: Clause) -> Profile | None:
        """The agent whose own job the clause names, unless a team covers the clause better."""
        agents = {a: None for term in clause.terms for a in self.index.knowing.get(term, ())}
        able = [agent for agent in agents if self._does(agent, clause)]
        if able and not clause.is_deed:
            able = [agent for agent in able if self._beats_teams(agent, clause)]
        best = self.best(able, lambda agent: self._fitness(agent, clause))
        if len(best) > 1:
            best = self.best(best, lambda agent: self.relevance(self.surroundings(agent)))
        if len(best) > 1:
            # Of two steps of one chain, the later includes the earlier.
            best = [a for a in best if self.index.upstream(a) >= set(best)] or best
        if len(best) > 1 and not (best := [a for a in best if self.takes_inputs(a)] or best)[1:]:
            return best[0]
        if len(best) > 1:
            raise tie(clause.quote(self.goal.text), best)
        return best[0] if best else None

    def surroundings(self, agent: Profile) -> dict[str, float]:
        """The terms of an agent and of those that it depends on."""
        return {t: s for member in self.index.upstream(agent) for t, s in member.terms.items()}

    def _fitness(self, agent: Profile, clause: Clause) -> float:
        known = sum(weight for term, weight in clause.terms.items() if term in agent.terms)
        return known + _resemblance(agent, clause) + (clause.action in agent.actions)

    def _does(self, agent: Profile, clause: Clause) -> bool:
        if clause.mood == "condition" or (clause.mood == "aside" and not clause.conjunct):
            return False
        claimed = bool(clause.action) and clause.action in agent.actions
        if clause.is_deed:
            return claimed and self._takes_object(agent, clause)
        if agent in self._team_members or (agent.spec.effects and not claimed):
            return False
        if clause.mood == "make" and any(w.term not in agent.terms for w in _product(clause)):
            return False
        if _resemblance(agent, clause) >= _RESEMBLANCE:
            return True
        own = [term for term, weight in clause.terms.items() if weight == 1]
        return len(own) > 1 and not clause.unknown(agent.terms) and clause.mood != "aside"

    def _takes_object(self, agent: Profile, clause: Clause) -> bool:
        """Whether a deed is done to something that this agent can do it to."""
        nouns = [word for word in clause.object if word.role == "word"]
        if not nouns or any(word.term in agent.terms for word in nouns):
            return True
        if any(
            len(phrase) > 1 and phrase.keys() <= clause.terms.keys() for phrase in agent.phrases
        ):
            return True
        supplied = [
            o.agent for name in agent.takes.fields for o in self.index.suppliers(agent, name)
        ]
        if supplied:
            made = clause.object[-1].role in ("answer", "thing")
            return made or any(nouns[-1].term in self.surroundings(other) for other in supplied)
        return _resemblance(agent, clause) >= _RESEMBLANCE

    def _beats_teams(self, agent: Profile, clause: Clause) -> bool:
        def cover(known: dict[str, float]) -> tuple[int, int]:
            weights = [weight for term, weight in clause.terms.items() if term in known]
            return weights.count(1), len(weights)

        rivals = [team for team in self._ranked_teams if self._is_named(team, self.clauses)]
        if not rivals:
            return True
        own, theirs = cover(agent.terms), max(cover(team.terms) for team in rivals)
        follows = any(
            offer.agent is rivals[0].last
            for name in agent.takes.fields
            for offer in self.index.suppliers(agent, name)
        )
        if follows and clause.has("pronoun"):
            return own >= theirs
        return own > theirs and (follows or own[0] > 0)

    @cached_property
    def _team_members(self) -> set[Profile]:
        return {member for team in self.index.teams for member in team.members}

    @cached_property
    def _ranked_teams(self) -> list[Team]:
        return sorted(self.index.teams, key=lambda team: -self.relevance(team.terms))[:20]

    def _is_named(self, team: Team, clauses: Sequence[Clause]) -> bool:
        """Whether the clauses speak of the team's own subject, in more than a stray word."""
        for clause in clauses:
            words = clause.object if clause.mood == "effect" else clause.words
            strengths = [team.terms.get(w.term, 0) for w in words if w.role in ("word", "beyond")]
            strange = len(clause.unknown(team.terms, words))
            if max(strengths, default=0) >= NAMED or (
                sum(strengths) >= EXEMPLIFIED and sum(map(bool, strengths)) > strange
            ):
                return True
        return False

    def _lead(self, rest: list[Clause], chosen: list[Profile]) -> Team | None:
        """The team that the goal as a whole is about."""
        teams = [team for team in self._ranked_teams if self._is_named(team, self.clauses)]
        if not any(clause.mood != "aside" for clause in rest) and chosen:
            return None
        if not teams:
            workers = [agent for agent in chosen if not self._follows_others(agent)]
            teams = [
                team
                for team in self.index.teams
                if (team.members & {*workers} if workers else self._could_be_about(team, rest))
            ]
        teams = self.best(teams, lambda t: self.relevance(t.terms) + 2 * self.takes_inputs(t.last))
        if len(teams) > 1:
            teams = self.best(teams, lambda team: self.relevance(team.last.terms))
        asked = [clause for clause in rest if clause.mood in ("ask", "make")]
        if len(teams) > 1 and not all(team.last.spec.when for team in teams):
            if all(self._is_named(team, self.clauses) for team in teams) and len(asked) > 1:
                first = self.best(teams, lambda team: self._score(asked[0].terms, team.terms))
                teams = first if len(first) == 1 else teams
            if len(teams) > 1 and any(self._team_answers(teams[0], clause) for clause in asked):
                raise tie(self.goal.text, [team.last for team in teams])
        return teams[0] if teams else None

    def _follows_others(self, agent: Profile) -> bool:
        """Whether it works on what some team makes, and so says nothing of which team."""
        return agent in self.index.reviewers or (
            agent not in self._team_members
            and any(self.index.suppliers(agent, name) for name in agent.takes.fields)
        )

    def _could_be_about(self, team: Team, clauses: list[Clause]) -> bool:
        """For a goal that names no team's subject: "what stands out in this file?"."""
        asked = [clause for clause in clauses if clause.mood in ("ask", "make")] or clauses
        if not any(clause.unknown(team.terms) for clause in asked):
            return any(clause.terms or clause.has("thing", "time") for clause in asked)
        measured = any(w.role == "measure" and w.term in team.terms for c in asked for w in c.words)
        dated = bool(self.goal.period)
        return (measured or dated) and (bool(self.inputs) or (measured and dated))

    def takes_inputs(self, agent: Profile) -> bool:
        """Whether each given input has a place at the start of the agent's chain."""
        places = [
            (name, schema)
            for member in self.index.upstream(agent)
            for name, schema in member.takes.fields.items()
            if takes_source(schema)
        ]
        required = {name for member in self.index.upstream(agent) for name in member.takes.required}

        def has_place(given: Input) -> bool:
            for name, schema in places:
                if name == given.name or name in required:
                    try:
                        return bool(bind_input([given], [], schema))
                    except Refused:
                        continue
            return False

        return all(map(has_place, self.inputs))

    def _other_team(self, clause: Clause, lead: Team | None) -> Team | None:
        """A second team, for a clause that is plainly about its subject and not the lead's."""
        if not lead or clause.mood == "condition":
            return None
        foreign = clause.unknown(lead.terms)
        own = [w for w in clause.words if w.role == "word" and lead.terms.get(w.term, 0) >= NAMED]
        if not foreign or (own and not clause.conjunct):
            return None

        def is_subject(team: Team) -> bool:
            known = [word for word in foreign if team.terms.get(word.term, 0) >= EXEMPLIFIED]
            if not known or not self._is_named(team, [clause]):
                return False
            if len(self.inputs) != 1 or team.members & lead.members:
                return len(known) > 1 or clause.mood != "aside" or len(self.inputs) > 1
            is_object = any(word in known for word in clause.object[-1:])
            return len(known) > 1 or (
                is_object and not clause.conjunct and not clause.has("measure")
            )

        others = [team for team in self._ranked_teams if team is not lead and is_subject(team)]
        return max(others, key=lambda team: self._score(clause.terms, team.terms), default=None)

    def _team_answers(self, team: Team, clause: Clause) -> bool:
        known = team.terms
        if clause.mood == "effect":
            return False
        if clause.mood == "work":
            nouns = [word for word in clause.object if word.role == "word"]
            strange = nouns and len(clause.unknown(known, nouns)) == len(nouns)
            return clause.action in known and not (strange and not clause.has("measure"))
        if clause.mood == "make":
            return all(word.term in known for word in _product(clause) if word.role != "answer")
        if clause.mood != "ask" or clause.conjunct or not clause.unknown(known):
            return True
        # Users' own nouns are welcome in a question that is plainly about the team's data.
        about_data = clause.has("measure", "answer", "thing") or any(
            word.text in ("which", "by", "per", "each", "哪个", "哪些", "哪家", "各", "按", "每个")
            or (word.role == "word" and word.term in known)
            for word in clause.words
        )
        alone = sum(bool(each.terms) and each.mood in ("ask", "make") for each in self.clauses) == 1
        return about_data or alone or (clause.has("time") and bool(self.goal.period))

    def _only_qualifies(self, clause: Clause, chosen: list[Profile]) -> bool:
        """Whether a clause that no agent was picked for asks for nothing more."""
        if clause.mood in ("aside", "condition"):
            return True
        known = {term for agent in chosen for term in self.surroundings(agent)} | {"why"}
        if clause.mood == "effect":
            return False
        return all(term in known for term in clause.terms) and (bool(chosen) or not clause.terms)

    def _meet_demands(self, targets: list[Target]) -> list[Clause]:
        """Adds an agent for each demand that is left over; returns the clauses that none meets."""
        unmet = []
        for clause in self.clauses:
            for term in clause.demands:
                own = [t for t in targets if any(c is clause for c in t.clauses)]
                if any(term in self.surroundings(target.agent) for target in own or targets):
                    continue
                if any(self._has_place_for(target.agent, clause) for target in own):
                    continue
                able = [a for a in self.index.knowing.get(term, ()) if a.terms[term] >= EXEMPLIFIED]
                able = [a for a in able if not a.spec.effects or term in a.actions]
                best = self.best(able, lambda agent: self.relevance(self.surroundings(agent)))
                if len(best) == 1 and (clause.mood != "effect" or not best[0].spec.effects):
                    targets.append(Target(best[0], [clause]))
                else:
                    unmet.append(clause)
        return unmet

    @staticmethod
    def _has_place_for(agent: Profile, clause: Clause) -> bool:
        """An agent that translates or converts is taken at its word, whatever the target form."""
        return (
            clause.mood == "work"
            and clause.action in agent.actions
            and (clause.action == "transl" or any(agent.templates))
        )

    def _alternatives(self, targets: list[Target]) -> list[Profile]:
        ends = [team.last for team in self._ranked_teams]
        others = [agent for agent in self.index.workers if agent not in self._team_members]
        others.sort(key=lambda agent: -self.relevance(agent.terms))
        return list(dict.fromkeys([*(t.agent for t in targets), *ends[:3], *others[:3]]))


def _product(clause: Clause) -> list[Word]:
    """The noun for the thing to be made, if it is more than "a table" or "the figures"."""
    return [word for word in clause.object[-1:] if word.role in ("word", "answer")]


def _resemblance(agent: Profile, clause: Clause) -> float:
    """The largest share of one statement of the agent's job that the clause repeats."""
    return max(
        (
            sum(weight for term, weight in phrase.items() if term in clause.terms)
            / sum(phrase.values())
            for phrase in agent.phrases
        ),
        default=0,
    )
