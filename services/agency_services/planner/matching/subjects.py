"""What a goal as a whole is about, and so which team it is for."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import TypeVar

from agency._contracts.bindings import bind_input
from agency.errors import Refused
from agency.v1.plan_pb2 import Input
from agency_services.planner.language.clauses import Clause, gist
from agency_services.planner.language.goals import ParsedGoal
from agency_services.planner.language.words import Word, name_words, stem
from agency_services.planner.matching.agent_index import AgentIndex, Team
from agency_services.planner.matching.profiles import EXEMPLIFIED, NAMED, AgentProfile
from agency_services.planner.matching.source_kinds import sort_of

_NEAR = 0.97
EACH = ("by", "per", "each", "各", "各个", "按", "每个")
CHANGES = {*map(stem, ("fall", "rise", "unusual", "change", "trend", "perform", "compare"))}
_FISCAL = ("q1", "q2", "q3", "q4", "h1", "h2", "fy", "ytd", "quarter", "季度")
_ABOUT_DATA = (
    *_FISCAL,
    *EACH,
    "we",
    "our",
    "vs",
    "against",
    "versus",
    "compared_to",
    "compared_with",
    "我们",
    "我们的",
)
_MISFIT = 0.45  # what a team's score is worth when it reads another sort of source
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
        self.sorts = {sort_of(given) for given in inputs} - {""}
        self.has_documents = self.sorts == {"document"}
        self.context: dict[str, float] = {}
        for given in inputs:
            for word in name_words(f"{given.name} {given.file.name}"):
                self.context[word.term] = word.weight / 4
        for clause in self.clauses:
            # In an English compound the last noun is the subject; the others only narrow it.
            heads = {w.start for w in clause.matter if w.role == "word" or w.text == "team"}
            # In "notes about X" the notes are what was given, and X is only what they say.
            about = next((b.start for a, b in pairwise(clause.matter) if _is_about(a, b)), inf)
            follows = clause.mood == "work" and clause.joint == "and"
            for word in clause.matter:
                weight = word.weight * (0.7 if word.end + 1 in heads and not word.chinese else 1)
                weight = 0.8 if word.term in CHANGES else weight
                weight /= 1 + (len(word.text) == 1 or word.start > about or follows)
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

    def surroundings(self, agent: AgentProfile) -> dict[str, float]:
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
                # A common verb, or one Chinese character, means too many things.
                verb = word.sense.verb in ("ask", "shape") and not word.text.endswith("es")
                strength *= len(word.text) > 1 and not verb
                strength *= not (word.sense.inflected and word.text.endswith("ed"))
                # In a compound, the last noun is the subject.
                modifies = word.end + (not word.chinese) in strange
                if strength >= (NAMED if modifies else EXEMPLIFIED) and not (modifies and by_head):
                    return True
        return False

    def leads(self, rest: list[Clause], chosen: list[AgentProfile]) -> list[Team]:
        """The team that the goal as a whole is about; several if nothing tells them apart."""
        if chosen and all(c.mood == "aside" and not (c.verb_at >= 0 and c.terms) for c in rest):
            return []
        asked = [clause for clause in rest if clause.mood != "aside"]
        named = self.named_teams
        named = [team for team in named if self.takes_inputs(team.last)] or named
        if len(self.inputs) != 1 and not self.has_documents:
            # Where clauses name different teams, the first leads and the others join.
            named = [team for team in named if self._is_named(team, asked[:1])] or named
            named = [t for t in named if self._is_named(t, asked[:1], by_head=True)] or named
        workers = {agent for agent in chosen if not self._follows_others(agent)}
        unnamed = [
            team
            for team in ([] if any(map(self._suits, named)) else self.index.teams)
            if (team.members & workers if workers else self._could_be_about(team, rest))
        ]
        if self.named_teams:
            rivals = list(dict.fromkeys([*named, *filter(self._suits, unnamed)]))
            teams = best_of(rivals, lambda team: self._claim(team, rivals))
            teams = best_of(teams, lambda team: self.relevance(team.terms))
            teams = best_of(teams, lambda team: self.relevance(team.last.terms))
            said = gist(self.clauses)
            teams = best_of(teams, lambda t: max((len(said & g) for g in t.last.gists), default=0))
        else:
            # Every team analyses and reports, so such words must not settle a tie.
            generic = {w.term for c in self.clauses for w in c.words if w.role == "answer"}
            telling = self.context.keys() - generic
            teams = best_of(
                [team for team in unnamed if self._suits(team)] or unnamed,
                lambda t: (
                    len(telling & t.terms.keys())
                    + 2 * self.takes_inputs(t.last)
                    + self._is_timely(t)
                ),
            )
        return teams[:1] if all(team.last.spec.when for team in teams) else teams

    def _claim(self, team: Team, rivals: Sequence[Team]) -> float:
        """A word that is in every rival's examples counts the same for each."""
        terms = {
            term: EXEMPLIFIED
            if all(rival.terms.get(term, 0) >= EXEMPLIFIED for rival in rivals)
            else team.terms[term]
            for term in self.context.keys() & team.terms.keys()
        }
        also_reads = any(self.sorts & {*member.sorts} for member in team.members)
        nouns = (word.term for c in self.clauses for word in c.words if word.role == "word")
        own = any(terms.get(term, 0) >= NAMED for term in nouns)
        outdone = any(self._suits(rival) and rival in self.named_teams for rival in rivals)
        share = 1 if self._suits(team) or (also_reads and own) else _MISFIT * (not outdone)
        return (self.relevance(terms) + self._is_timely(team)) * share

    def _is_timely(self, team: Team) -> bool:
        """Whether both the goal and the team's examples speak of periods in such an input."""
        dated = self.goal.period[:4].isdigit() or any(clause.has("time") for clause in self.clauses)
        return bool(dated and self.sorts & team.sorts) and any(m.dated for m in team.members)

    def can_read(self, agent: AgentProfile) -> bool:
        return all(self._suits(team) for team in self.index.teams if team.last is agent)

    def _suits(self, team: Team) -> bool:
        """False where the inputs are of sorts that other teams say they read, and it does not."""
        if not team.sorts:
            return not self.sorts & self.index.sorts - {"table"}
        return not self.sorts or bool(self.sorts & team.sorts) or not self.sorts & self.index.sorts

    def inputs_rule_out(self, team: Team) -> bool:
        """Whether their names point to another team, or their sort does and the goal does not."""
        names = {w.term for given in self.inputs for w in name_words(given.file.name)}
        owners = [
            t for t in self.index.teams if any(t.last.terms.get(n, 0) >= NAMED for n in names)
        ]
        fits = self._suits(team) or (team in self.named_teams and self.takes_inputs(team.last))
        return bool(team.sorts) and (not fits or (bool(owners) and team not in owners))

    def is_only_reader(self, team: Team) -> bool:
        """Whether the inputs' sorts single it out among several teams."""
        others = [each for each in self.index.teams if each is not team]
        return bool(others and self.sorts & team.sorts) and not any(map(self._suits, others))

    def may_ask(self, clause: Clause) -> bool:
        """Documents can speak of anything, so any question may be one for them."""
        return self.has_documents and clause.is_question

    def is_facet(self, word: Word) -> bool:
        """Whether some team slices its data by this, so that another's data may well have it."""
        return any(word.term in team.terms for team in self.ranked_teams)

    def _follows_others(self, agent: AgentProfile) -> bool:
        """Whether it works on what some team makes, and so says nothing of which team."""
        return agent in self.index.reviewers or (
            agent not in self.index.team_members
            and any(self.index.suppliers(agent, name) for name in agent.takes.fields)
        )

    def _could_be_about(self, team: Team, clauses: list[Clause]) -> bool:
        """For a goal that names no team's subject: "what stands out in this file?"."""
        asked = [clause for clause in clauses if clause.mood != "aside"] or clauses
        known = {term for term, strength in team.terms.items() if strength >= EXEMPLIFIED}
        shown = self.is_only_reader(team) and any(
            c.points or c.has("answer", "data") or c.terms.keys() & known or self.may_ask(c)
            for c in self.clauses
        )
        if not any(clause.unknown(known) for clause in asked):
            return shown or any(c.terms or c.has("thing", "data", "time") for c in asked)
        measured = any(term in known for clause in asked for term in CHANGES & clause.terms.keys())
        measured |= any(c.mood == "work" and c.action in known for c in self.clauses[:1])
        # A date alone says nothing: "who won the cup in 2018?" has one too.
        timed = any(
            (clause.has("time") or self.goal.period not in ("", "today"))
            and (
                clause.has("data", "answer", "thing")
                or any(w.text in _ABOUT_DATA for w in clause.words)
            )
            for clause in asked
        )
        # Too little to name a team, as in a compound, is enough for a question about an input.
        hinted = any(
            c.mood == "ask" and w.role == "word" and not w.sense.verb and w.term in known
            for c in asked
            for w in c.words
        )
        dated = self.goal.period not in ("", "today")
        return (measured or timed or shown or hinted) if self.inputs else (measured and dated)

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
            if not known or not self._is_named(team, [clause]) or not self._suits(team):
                return False
            if len(self.inputs) != 1 or team.members & lead.members:
                return len(known) > 1 or clause.mood != "aside" or len(self.inputs) > 1
            is_object = any(word in known for word in clause.object[-1:])
            return len(known) > 1 or (
                is_object and not clause.conjunct and not clause.has("measure")
            )

        others = [team for team in self.ranked_teams if team is not lead and is_subject(team)]
        return max(others, key=lambda team: self._score(clause.terms, team.terms), default=None)
