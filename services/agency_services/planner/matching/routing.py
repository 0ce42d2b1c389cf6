"""Which team gets a question. The specs say so, by their sources, cues and subjects."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.cues import CueFinder
from agency_services.planner.language.words import Word
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.examples import exemplars
from agency_services.planner.matching.profiles import EXEMPLIFIED
from agency_services.planner.matching.subjects import GoalSubject, best_of, names_team

_EXAMPLE = 3  # what repeating an example is worth, in words of a cue
_FILE_NAME = 0.75


class Router:
    def __init__(self, subject: GoalSubject, earlier: Team | None = None) -> None:
        """`earlier` is the team of the run that the goal follows."""
        self.subject, self.earlier = subject, earlier
        self.able = [
            team
            for team in subject.index.teams
            if team.last.takes_questions and subject.sorts <= {*team.last.spec.questions.sources}
        ]

    def route(
        self, clauses: Sequence[Clause], *, hints: Sequence[Clause] = (), or_fallback: bool = True
    ) -> list[Team]:
        """The team for these clauses: none if no team fits, and several if nothing parts them.

        `hints` are read where the clauses have no cue, as "…and mail me the report" is.
        """
        cued, strength = self.cued(clauses)
        if hints and not cued and not self.earlier:
            cued, strength = self.cued(hints)
        teams = cued or ([self.earlier] if self.earlier else self.fallbacks() * or_fallback)
        # A team that declares no questions is known by its subject alone.
        plain = [team for team in self.subject.index.teams if not team.last.takes_questions]
        if or_fallback and not teams:
            plain += [team for team in self.able if not team.last.spec.questions.fallback]
        named = [team for team in plain if names_team(clauses, team)]
        if fitting := [team for team in named if self.subject.takes_inputs(team.last)]:
            named = fitting
        elif teams:
            return teams
        least = max((self._relevance(team) for team in teams), default=0)
        named = [t for t in named if self._relevance(t) >= least and _known(clauses, t) >= strength]
        if named or teams or not or_fallback:
            return best_of(named, self._relevance) or teams
        # Every team analyses and reports, so such words must not settle a tie.
        telling = self.subject.context.keys() - {
            word.term for clause in clauses for word in clause.words if word.role == "answer"
        }
        return best_of(
            [team for team in plain if _is_general(clauses, team)],
            lambda t: len(telling & t.terms.keys()) + 2 * self.subject.takes_inputs(t.last),
        )

    def cued(self, clauses: Sequence[Clause]) -> tuple[list[Team], float]:
        """The teams whose cues the clauses have the most of, and how much that is."""
        finder = CueFinder(self.subject.goal.text, [w for c in clauses for w in _asked(c)])
        shown = exemplars([team.last for team in self.able], clauses)
        scores = {
            team: finder.strength(team.last.cues) + _EXAMPLE * (team.last in shown)
            for team in self.able
            if not self.subject.has_text or self._may_read_text(clauses, team)
        }
        if any(scores.values()) and len(self.subject.data) == 1:
            # "Write a report" names no subject, but its file's name may.
            worth = _FILE_NAME if any(clause.has("word") for clause in clauses) else _EXAMPLE + 2
            worth *= not any(c.action == "count" or "count" in c.terms for c in clauses)
            for team in filter(self._is_named_by_file, scores):
                scores[team] += worth
        teams = best_of([team for team in scores if scores[team]], scores.__getitem__)
        preferred = [team for team in teams if team is self.earlier or team in self.fallbacks()]
        return best_of(preferred or teams, self._relevance), max(scores.values(), default=0)

    def fallbacks(self) -> list[Team]:
        """The teams for a question with no cue. One that reads documents needs one."""
        teams = [team for team in self.able if team.last.spec.questions.fallback]
        readers = [team for team in teams if team.reads_documents]
        if "document" in self.subject.sorts or (self.subject.has_text and readers):
            return readers
        return [team for team in teams if team not in readers and self.subject.data]

    def _may_read_text(self, clauses: Sequence[Clause], team: Team) -> bool:
        """A text file is a document, unless the words point to this team. "How many" and
        "analysis" alone do not, and several files are sources to compare."""
        if team in self.fallbacks() or not any(t.reads_documents for t in self.able):
            return True
        named, one = names_team(clauses, team), len(self.subject.data) == 1
        if team.last.spec.questions.fallback:
            return named and one
        own = [word for clause in clauses for word in _asked(clause) if word.role != "answer"]
        cued = CueFinder(self.subject.goal.text, own).strength(team.last.cues) >= 1
        return (
            named or cued or (one and (self._is_named_by_file(team) or _is_general(clauses, team)))
        )

    def _is_named_by_file(self, team: Team) -> bool:
        return self._file_names.strength(team.last.cues) >= 1

    @cached_property
    def _file_names(self) -> CueFinder:
        return CueFinder("", self.subject.input_words)

    def _relevance(self, team: Team) -> float:
        return self.subject.relevance(team.terms)


def _asked(clause: Clause) -> list[Word]:
    """Its words, without a purpose ("it's for the review") and a verb ("who report to Al")."""
    words = clause.matter
    if not clause.opening and clause.has("pronoun"):
        words = list(takewhile(lambda word: word.text != "for", words))
    verbs = {b for a, b in pairwise(words) if a.text == "who" and b.role == "answer"}
    return [word for word in words if word not in verbs]


def _known(clauses: Sequence[Clause], team: Team) -> float:
    terms = {term: weight for clause in clauses for term, weight in clause.terms.items()}
    return sum(weight for term, weight in terms.items() if team.terms.get(term, 0) >= EXEMPLIFIED)


def _is_general(clauses: Sequence[Clause], team: Team) -> bool:
    """Whether they ask for a result and name no other subject, as "write a report" does."""
    asked = [clause for clause in clauses if clause.mood != "aside"]
    if any(w.role == "measure" and w.term in team.terms for c in asked for w in c.words):
        return True  # "why did whiskey drop?" names its own product
    if any(c.opening and c.action in team.terms and not c.unknown(team.terms) for c in asked):
        return True
    return not any(clause.unknown(team.terms) for clause in asked) and any(
        clause.terms or clause.has("thing", "data") for clause in asked
    )
