"""Which agent answers each clause of a goal."""

from dataclasses import dataclass, field
from itertools import pairwise

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import name_words
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.examples import exemplars
from agency_services.planner.matching.profiles import EXEMPLIFIED, AgentProfile
from agency_services.planner.matching.refusals import gap, tie
from agency_services.planner.matching.source_kinds import sorts_in
from agency_services.planner.matching.subjects import GoalSubject, best_of
from agency_services.planner.matching.topics import is_background, obliges, product, team_answers

_RESEMBLANCE = 0.6
# Work whose result is the data itself, so that a goal may end with it.
_RESHAPING = ("clean", "remov", "merg", "convert", "fix", "extract")


@dataclass
class Target:
    """An agent that the goal asks for, and the clauses that do."""

    agent: AgentProfile
    clauses: list[Clause] = field(default_factory=list)


class Matcher:
    def __init__(self, subject: GoalSubject) -> None:
        self.index, self.subject = subject.index, subject
        self.goal, self.clauses = subject.goal, subject.clauses
        self.all_clauses = subject.reading.clauses
        self.open = self.clauses
        """The clauses that are not an agent's own example."""

    def targets(self) -> list[Target]:
        """In the goal's order, teams first. Raises `Refused` for a gap or a tie."""
        shown = self._exemplified()
        self.open = [c for c in self.clauses if not any(c in target.clauses for target in shown)]
        picked = [(clause, self._specialist(clause)) for clause in self.open]
        targets = shown + [Target(agent, [clause]) for clause, agent in picked if agent]
        rest = [clause for clause, agent in picked if not agent]
        chosen = [target.agent for target in targets]
        leads = self.subject.leads(rest, chosen)
        lead = leads[0] if leads else None
        teams: dict[Team, Target] = {}
        gaps = []
        for clause in rest:
            team = self.subject.other_team(clause, lead) or lead
            if team and obliges(self.subject, team, clause):
                gaps.append(clause)
            elif team and team_answers(self.subject, team, clause):
                teams.setdefault(team, Target(team.last)).clauses.append(clause)
            elif not self._only_qualifies(clause, chosen):
                gaps.append(clause)
        targets = [*teams.values(), *targets]
        gaps += self._meet_demands(targets)
        if gaps or not any(target.agent not in self.index.reviewers for target in targets):
            missing = [c for c in self.all_clauses if not gaps or any(c is g for g in gaps)]
            raise gap(self.goal.text, missing, self._alternatives(targets), partly=bool(targets))
        if len(leads) > 1 and not teams.keys() >= {*leads}:
            raise tie(self.goal.text, [team.last for team in leads])
        return targets

    def _exemplified(self) -> list[Target]:
        """The agent that has the goal, or all of it but its effects, as an example."""
        for said in (self.clauses, [c for c in self.clauses if c.mood != "effect"]):
            found = exemplars(self.index.workers, said)
            found = [agent for agent in found if self.subject.takes_inputs(agent)] or found
            if len(found) != 1:
                continue
            (agent,) = found
            # An example may go on "…and send it to me" without making its agent the sender.
            clauses = [c for c in said if c.mood != "effect" or c.opening or agent.has_effects]
            teams = [team for team in self.index.teams if agent in team.members]
            if not teams or any(self._does(agent, clause) for clause in clauses):
                return [Target(agent, clauses)]
            if len(teams) == 1 and not self.subject.inputs_rule_out(teams[0]):
                return [Target(teams[0].last, clauses)]
        return self._question_to_sources()

    def _question_to_sources(self) -> list[Target]:
        """A team's own example, a colon, and a question for it to put to several inputs."""
        said = [c for c in self.clauses if c.mood != "effect"]
        if len(said) < 2:
            return []
        first, *rest = said
        colon = self.goal.text[first.words[-1].end :].lstrip().startswith((":", "："))
        asked = all(clause.mood == "ask" and not clause.demands for clause in rest)
        if not (colon and asked and len(self.subject.inputs) > 1):
            return []
        ends = exemplars([team.last for team in self.index.teams], [first])
        return [Target(ends[0], [first, *rest])] if len(ends) == 1 else []

    def _specialist(self, clause: Clause) -> AgentProfile | None:
        """The agent whose own job the clause names, unless a team covers the clause better."""
        agents = {a: None for term in clause.wording for a in self.index.knowing.get(term, ())}
        shown = exemplars(agents, [clause]) if clause.is_request else []
        shown = [agent for agent in shown if clause.action in agent.actions]
        if len(shown) == 1 and shown[0] not in {*self.index.team_members, *self.index.reviewers}:
            return shown[0]
        able = [agent for agent in agents if self._does(agent, clause)]
        if clause.mood == "effect":
            able = list(dict.fromkeys(self._finisher(agent, clause) for agent in able))
            # The same verb means something else to an agent that changes nothing.
            able = [a for a in able if a.has_effects or _knows_object(a, clause)]
        if able and not clause.is_deed:
            able = [
                agent
                for agent in able
                if _stops_at(agent, clause) or self._beats_teams(agent, clause)
            ]
        best = best_of(able, lambda agent: self._fitness(agent, clause))
        if len(best) > 1:
            best = best_of(
                best, lambda agent: self.subject.relevance(self.subject.surroundings(agent))
            )
        if len(best) > 1:
            # Of two steps of one chain, the later includes the earlier.
            best = [a for a in best if self.index.upstream(a) >= set(best)] or best
        if (
            len(best) > 1
            and not (best := [a for a in best if self.subject.takes_inputs(a)] or best)[1:]
        ):
            return best[0]
        if len(best) > 1:
            raise tie(clause.quote(self.goal.text), best)
        return best[0] if best else None

    def _finisher(self, agent: AgentProfile, clause: Clause) -> AgentProfile:
        """An agent that only prepares an effect does not do it."""
        takers = () if agent.spec.effects else self.index.takers(agent)
        return next((t for t in takers if t.spec.effects and clause.action in t.actions), agent)

    def _fitness(self, agent: AgentProfile, clause: Clause) -> float:
        known = sum(weight for term, weight in clause.terms.items() if term in agent.terms)
        return known + _resemblance(agent, clause) + (clause.action in agent.actions)

    def _does(self, agent: AgentProfile, clause: Clause) -> bool:
        verbless = clause.mood == "aside" and clause.verb_at < 0
        if clause.mood == "condition" or (verbless and not clause.conjunct):
            return False
        if clause.action == "draft" and "send" in agent.actions:
            return False
        claimed = bool(clause.action) and clause.action in agent.actions
        if clause.is_deed:
            if agent in self.index.team_members and not self._works_alone(agent, clause):
                return False
            if agent in self.index.reviewers and any(
                clause.action in team.terms
                for team in (
                    self.index.teams if clause is self.clauses[0] else self.subject.named_teams[:1]
                )
            ):
                return False
            return claimed and self._takes_object(agent, clause)
        if agent in self.index.team_members:
            return _stops_at(agent, clause)
        if agent in self.index.reviewers and clause.has("question"):
            return False
        if agent.spec.effects and not claimed:
            return False
        if clause.mood == "make" and any(w.term not in agent.terms for w in product(clause)):
            return False
        if _resemblance(agent, clause) >= _RESEMBLANCE:
            return True
        own = [term for term, weight in clause.terms.items() if weight == 1]
        return len(own) > 1 and not clause.unknown(agent.terms) and clause.mood != "aside"

    def _works_alone(self, agent: AgentProfile, clause: Clause) -> bool:
        """Whether a team's member is wanted for its own output, not for the team's answer."""
        named = self.subject.named_teams
        named = named or [team for team in self.index.teams if self.subject.can_read(team.last)]
        pairs = pairwise(clause.words)
        in_place = not named or any(agent in team.members for team in named)
        elsewhere = any(a.text == "in" and clause.unknown(agent.terms, [b]) for a, b in pairs)
        return clause.action in _RESHAPING and in_place and not elsewhere

    def _takes_object(self, agent: AgentProfile, clause: Clause) -> bool:
        """Whether a deed is done to something that this agent can do it to."""
        alone = not any(each.terms for each in self.clauses if each.mood != "effect")
        among = clause.matter if alone and clause.mood == "effect" else clause.object
        nouns = [word for word in among if word.role == "word"]
        named = sorts_in(" ".join(word.text for word in clause.object))
        if clause.mood == "effect" and "database" in named and "database" not in agent.sorts:
            return False
        if not nouns or clause.words[0].text == "cc" or any(w.term in agent.terms for w in nouns):
            return True
        if agent in self.index.reviewers:
            return any(nouns[-1].term in team.terms for team in self.subject.named_teams)
        if any(
            len(phrase) > 1 and phrase.keys() <= clause.wording.keys() for phrase in agent.phrases
        ):
            return True
        supplied = [
            o.agent for name in agent.takes.fields for o in self.index.suppliers(agent, name)
        ]
        if supplied:
            if alone:
                known = (self.subject.surroundings(other) for other in supplied)
                return any(len(clause.unknown(terms, nouns)) < len(nouns) for terms in known)
            made = clause.object[-1].role in ("answer", "thing", "data")
            return made or any(
                nouns[-1] not in clause.unknown(self.subject.surroundings(other), nouns)
                for other in supplied
            )
        return _resemblance(agent, clause) >= _RESEMBLANCE

    def _beats_teams(self, agent: AgentProfile, clause: Clause) -> bool:
        def cover(known: dict[str, float]) -> tuple[int, int]:
            weights = [weight for term, weight in clause.terms.items() if term in known]
            return weights.count(1), len(weights)

        if not (rivals := self.subject.named_teams):
            return True
        own, theirs = cover(agent.terms), max(cover(team.terms) for team in rivals)
        follows = any(
            offer.agent is rivals[0].last
            for name in agent.takes.fields
            for offer in self.index.suppliers(agent, name)
        )
        if follows and clause.has("pronoun"):
            return own >= theirs
        if own == theirs and _resemblance(agent, clause) == 1:  # its whole name or job is said
            return agent not in self.index.team_members
        return own > theirs and (follows or own[0] > 0)

    def _only_qualifies(self, clause: Clause, chosen: list[AgentProfile]) -> bool:
        """Whether a clause that no agent was picked for asks for nothing more."""
        if clause.mood == "condition" or (clause.mood == "aside" and not clause.object):
            return True
        if clause.mood == "aside" and clause.verb_at < 0:
            return True
        known = {term for agent in chosen for term in self.subject.surroundings(agent)} | {"why"}
        if clause.mood == "effect":
            return False
        return all(term in known for term in clause.terms) and (bool(chosen) or not clause.terms)

    def _meet_demands(self, targets: list[Target]) -> list[Clause]:
        """Adds an agent for each demand that is left over; returns the clauses that none meets."""
        unmet = []
        for clause in self.open:
            # Documents can speak of anything, so a question to them needs no outside knowledge.
            quotable = self.subject.has_documents and clause.mood in ("ask", "aside")
            quotable |= is_background(self.subject, clause) and "forecast" not in clause.outside
            for term in clause.demands if quotable else [*clause.demands, *clause.outside]:
                own = [t for t in targets if any(c is clause for c in t.clauses)]
                if any(self._offers(target.agent, term, clause) for target in own or targets):
                    continue
                if any(self._has_place_for(target.agent, clause) for target in own):
                    continue
                able = [
                    a
                    for a in self.index.knowing.get(term, ())
                    if a.terms.get(term, 0) >= EXEMPLIFIED
                ]
                able = [a for a in able if not a.spec.effects or term in a.actions]
                able = [a for a in able if self._offers(a, term, clause)]
                able = [a for a in able if a not in self.index.team_members or not a.sources]
                best = best_of(
                    able, lambda agent: self.subject.relevance(self.subject.surroundings(agent))
                )
                if len(best) == 1 and (clause.mood != "effect" or not best[0].spec.effects):
                    targets.append(Target(best[0], [clause]))
                else:
                    unmet.append(clause)
        return unmet

    def _offers(self, agent: AgentProfile, term: str, clause: Clause) -> bool:
        """A team that reads a form, such as PDF, does not thereby write it."""
        form = any(word.term == term and word.role == "medium" for word in clause.words)
        if form and agent in self.index.team_members and clause.mood not in ("ask", "work"):
            delivered = (w.term for name in agent.spec.deliverables for w in name_words(name))
            return term in {*agent.products, *delivered}
        return term in self.subject.surroundings(agent)

    @staticmethod
    def _has_place_for(agent: AgentProfile, clause: Clause) -> bool:
        """An agent that translates or converts is taken at its word, whatever the target form."""
        return (
            clause.mood == "work"
            and clause.action in agent.actions
            and (clause.action == "transl" or any(agent.templates))
        )

    def _alternatives(self, targets: list[Target]) -> list[AgentProfile]:
        ends = [team.last for team in self.subject.ranked_teams]
        others = [agent for agent in self.index.workers if agent not in self.index.team_members]
        others.sort(key=lambda agent: -self.subject.relevance(agent.terms))
        return list(dict.fromkeys([*(t.agent for t in targets), *ends[:3], *others[:3]]))


def _knows_object(agent: AgentProfile, clause: Clause) -> bool:
    return any(word.term in agent.terms for word in clause.object if word.role != "deed")


def _stops_at(agent: AgentProfile, clause: Clause) -> bool:
    """Whether a clause asks for "only" what one of the agent's examples does."""
    return any(w.text in ("only", "只") for w in clause.words) and any(
        phrase == clause.wording for phrase in agent.phrases
    )


def _resemblance(agent: AgentProfile, clause: Clause) -> float:
    """The largest share of one statement of the agent's job that the clause repeats."""
    return max(
        (
            sum(weight for term, weight in phrase.items() if term in clause.wording)
            / sum(phrase.values())
            for phrase in agent.phrases
        ),
        default=0,
    )
