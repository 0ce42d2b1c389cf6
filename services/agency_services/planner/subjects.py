"""What a goal as a whole is about, and so which team it is for."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from agency.bindings import bind_input, takes_source
from agency.errors import Refused
from agency.v1.plan_pb2 import Input
from agency_services.planner.clauses import Clause
from agency_services.planner.goals import Reading
from agency_services.planner.index import Index, Team
from agency_services.planner.profiles import EXEMPLIFIED, NAMED, Profile
from agency_services.planner.words import name_words

_NEAR = 0.97
WHICH = ("which", "哪个", "哪些", "哪家")
EACH = ("by", "per", "each", "各", "各个", "按", "每个")
_ABOUT_DATA = (*WHICH, *EACH, "we", "our", "我们", "我们的")
_CHANGES = {"fall", "ris", "unusual", "chang", "trend", "perform"}
T = TypeVar("T")


def best_of(options: Iterable[T], score: Callable[[T], float]) -> list[T]:
    """The option with the highest score, and any that come too close to tell apart."""
    scored = [(score(option), option) for option in options]
    top = max((value for value, _ in scored), default=0)
    return [option for value, option in scored if value >= top * _NEAR]


class Subject:
    def __init__(self, index: Index, reading: Reading, inputs: Sequence[Input]) -> None:
        self.index, self.inputs = index, inputs
        self.reading, self.goal = reading, reading.goal
        self.clauses = [clause for clause in reading.clauses if clause.mood != "negated"]
        self.context: dict[str, float] = {}
        for given in inputs:
            for word in name_words(f"{given.name} {given.file.name}"):
                self.context[word.term] = word.weight / 4
        for clause in self.clauses:
            # In an English compound the last noun is the subject; the others only narrow it.
            heads = {w.start for w in clause.matter if w.role == "word" or w.text == "team"}
            for word in clause.matter:
                weight = word.weight * (0.7 if word.end + 1 in heads and not word.chinese else 1)
                self.context[word.term] = max(weight, self.context.get(word.term, 0))
        self.context.pop("", None)

    def relevance(self, terms: dict[str, float]) -> float:
        """How much of the whole goal, and of the inputs' names, these terms cover."""
        return self._score(self.context, terms)

    def _score(self, wanted: dict[str, float], known: dict[str, float]) -> float:
        return sum(
            wanted[term] ** 2 * (1 + known[term]) * self.index.rarity(term)
            for term in wanted.keys() & known.keys()
        )

    def surroundings(self, agent: Profile) -> dict[str, float]:
        """The terms of an agent and of those that it depends on."""
        return {t: s for member in self.index.upstream(agent) for t, s in member.terms.items()}

    @cached_property
    def ranked_teams(self) -> list[Team]:
        return sorted(self.index.teams, key=lambda team: -self.relevance(team.terms))[:20]

    @cached_property
    def named_teams(self) -> list[Team]:
        return [team for team in self.ranked_teams if self._is_named(team, self.clauses)]

    def _is_named(self, team: Team, clauses: Sequence[Clause], *, by_head: bool = False) -> bool:
        """Whether the clauses speak of the team's own subject, in more than a stray word."""
        for clause in clauses:
            words = clause.matter
            heads = clause.unknown(team.terms, words) + [w for w in words if w.text == "team"]
            strange = {word.start for word in heads if not word.text.endswith(("ed", "ing"))}
            for word in words:
                strength = team.terms.get(word.term, 0) if word.role in ("word", "beyond") else 0
                # In a compound, the last noun is the subject.
                modifies = word.end + (not word.chinese) in strange
                if strength >= (NAMED if modifies else EXEMPLIFIED) and not (modifies and by_head):
                    return True
        return False

    def leads(self, rest: list[Clause], chosen: list[Profile]) -> list[Team]:
        """The team that the goal as a whole is about; several if nothing tells them apart."""
        if chosen and all(c.mood == "aside" and not (c.verb_at >= 0 and c.terms) for c in rest):
            return []
        teams = self.named_teams
        asked = [clause for clause in rest if clause.mood != "aside"]
        # Where clauses name different teams, the first leads and the others join.
        teams = [team for team in teams if self._is_named(team, asked[:1])] or teams
        teams = [team for team in teams if self.takes_inputs(team.last)] or teams
        teams = [team for team in teams if self._is_named(team, asked[:1], by_head=True)] or teams
        if teams:
            teams = best_of(teams, lambda team: self.relevance(team.terms))
            teams = best_of(teams, lambda team: self.relevance(team.last.terms))
        else:
            workers = {agent for agent in chosen if not self._follows_others(agent)}
            teams = [
                team
                for team in self.index.teams
                if (team.members & workers if workers else self._could_be_about(team, rest))
            ]
            # Every team analyses and reports, so such words must not settle a tie.
            generic = {w.term for c in self.clauses for w in c.words if w.role == "answer"}
            telling = self.context.keys() - generic
            teams = best_of(
                teams, lambda t: len(telling & t.terms.keys()) + 2 * self.takes_inputs(t.last)
            )
        return teams[:1] if all(team.last.spec.when for team in teams) else teams

    def _follows_others(self, agent: Profile) -> bool:
        """Whether it works on what some team makes, and so says nothing of which team."""
        return agent in self.index.reviewers or (
            agent not in self.index.team_members
            and any(self.index.suppliers(agent, name) for name in agent.takes.fields)
        )

    def _could_be_about(self, team: Team, clauses: list[Clause]) -> bool:
        """For a goal that names no team's subject: "what stands out in this file?"."""
        asked = [clause for clause in clauses if clause.mood != "aside"] or clauses
        known = {term for term, strength in team.terms.items() if strength >= EXEMPLIFIED}
        if not any(clause.unknown(known) for clause in asked):
            return any(clause.terms or clause.has("thing", "data", "time") for clause in asked)
        measured = any(term in known for clause in asked for term in _CHANGES & clause.terms.keys())
        measured |= any(
            clause.mood == "work" and clause.action in known for clause in self.clauses[:1]
        )
        dated = self.goal.period not in ("", "today")
        timed = any(
            clause.has("time")
            and (clause.has("measure") or any(w.text in _ABOUT_DATA for w in clause.words))
            for clause in asked
        )
        return (measured or dated or timed) if self.inputs else (measured and dated)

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

    def other_team(self, clause: Clause, lead: Team | None) -> Team | None:
        """A second team, for a clause that is plainly about its subject and not the lead's."""
        background = clause.mood == "aside" and clause.verb_at < 0 and not clause.conjunct
        if not lead or clause.mood == "condition" or background:
            return None
        if clause is self.clauses[0] and self._is_named(lead, [clause], by_head=True):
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

        others = [team for team in self.ranked_teams if team is not lead and is_subject(team)]
        return max(others, key=lambda team: self._score(clause.terms, team.terms), default=None)
