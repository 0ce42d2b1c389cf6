"""What a goal as a whole is about, by its words and its inputs."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import TypeVar

from agency._contracts.bindings import bind_input
from agency.errors import Refused
from agency.v1.plan_pb2 import Input
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.goals import ParsedGoal
from agency_services.planner.language.words import Word, name_words
from agency_services.planner.matching.agent_index import AgentIndex, Team
from agency_services.planner.matching.profiles import EXEMPLIFIED, NAMED, AgentProfile
from agency_services.planner.matching.source_kinds import is_plain_text, sort_of

_NEAR = 0.97
T = TypeVar("T")


def best_of(options: Iterable[T], score: Callable[[T], float]) -> list[T]:
    """The option with the highest score, and any that come too close to tell apart."""
    scored = [(score(option), option) for option in options]
    top = max((value for value, _ in scored), default=0)
    return [option for value, option in scored if value >= top * _NEAR]


def _is_about(noun: Word, following: Word) -> bool:
    return noun.role == "word" and following.text in ("about", "regarding", "for")


class GoalSubject:
    def __init__(self, index: AgentIndex, reading: ParsedGoal, inputs: Sequence[Input]) -> None:
        self.index, self.inputs = index, inputs
        self.reading, self.goal = reading, reading.goal
        self.clauses = [clause for clause in reading.clauses if clause.mood != "negated"]
        self.data = [g for g in inputs if sort_of(g) and g.name not in index.side_inputs]
        """The inputs that a question is about, without such as a description of them."""
        self.sorts = {sort_of(given) for given in self.data if not is_plain_text(given)}
        self.has_text = any(map(is_plain_text, self.data))
        self.input_words = [w for g in inputs for w in name_words(f"{g.name} {g.file.name}")]
        self.context = {word.term: word.weight / 4 for word in self.input_words}
        for clause in self.clauses:
            # In an English compound the last noun is the subject; the others only narrow it.
            heads = {w.start for w in clause.matter if w.role == "word" or w.text == "team"}
            # In "notes about X" the notes are what was given, and X is only what they say.
            about = next((b.start for a, b in pairwise(clause.matter) if _is_about(a, b)), inf)
            follows = clause.mood == "work" and clause.joint == "and"
            for word in clause.matter:
                weight = word.weight * (0.7 if word.end + 1 in heads and not word.chinese else 1)
                weight /= 1 + (len(word.text) == 1 or word.start > about or follows)
                self.context[word.term] = max(weight, self.context.get(word.term, 0))
        self.context.pop("", None)

    def relevance(self, terms: dict[str, float]) -> float:
        """How much of the whole goal, and of the inputs' names, these terms cover."""
        return sum(
            self.context[term] ** 2 * (1 + terms[term]) * self.index.rarity(term)
            for term in self.context.keys() & terms.keys()
        )

    def surroundings(self, agent: AgentProfile) -> dict[str, float]:
        """The terms of an agent and of those that it depends on."""
        return {t: s for member in self.index.upstream(agent) for t, s in member.terms.items()}

    @cached_property
    def ranked_teams(self) -> list[Team]:
        return sorted(self.index.teams, key=lambda team: -self.relevance(team.terms))[:20]

    @cached_property
    def named_teams(self) -> list[Team]:
        return [team for team in self.ranked_teams if names_team(self.clauses, team)]

    def takes_inputs(self, agent: AgentProfile) -> bool:
        """Whether each given input has a place at the start of the agent's chain."""
        places = [
            (name, member.takes.fields[name])
            for member in self.index.upstream(agent)
            for name in member.sources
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


def names_team(clauses: Sequence[Clause], team: Team) -> bool:
    """Whether the clauses speak of the team's own subject, in more than a stray word."""
    for clause in clauses:
        words = clause.matter
        heads = clause.unknown(team.terms, words) + [w for w in words if w.text == "team"]
        strange = {word.start for word in heads if not word.text.endswith(("ed", "ing"))}
        for word in words:
            strength = team.terms.get(word.term, 0) if word.role in ("word", "beyond") else 0
            # A common verb, or one Chinese character, means too many things.
            verb = word.sense.verb in ("ask", "shape") and not word.text.endswith("es")
            strength *= len(word.text) > 1 and not verb
            strength *= not (word.sense.inflected and word.text.endswith("ed"))
            # In a compound, the last noun is the subject.
            modifies = word.end + (not word.chinese) in strange
            if strength >= (NAMED if modifies else EXEMPLIFIED):
                return True
    return False
