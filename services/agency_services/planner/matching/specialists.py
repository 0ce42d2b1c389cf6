"""The single agent whose own job a clause names."""

from collections.abc import Sequence
from itertools import pairwise

from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import listed
from agency_services.planner.matching.examples import exemplars
from agency_services.planner.matching.other_jobs import (
    may_be_about_data,
    product,
)
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.matching.refusals import tie
from agency_services.planner.matching.routing import Router
from agency_services.planner.matching.subjects import best_of

_RESEMBLANCE = 0.6
# Work whose result is the data itself, so that a goal may end with it.
_RESHAPING = ("clean", "remov", "merg", "convert", "fix", "extract")


class Specialists:
    def __init__(self, router: Router) -> None:
        self.router, self.subject, self.index = router, router.subject, router.subject.index
        self.goal, self.clauses = self.subject.goal, self.subject.clauses

    def pick(self, clauses: Sequence[Clause]) -> list[tuple[Clause, AgentProfile | None]]:
        """Each clause with its agent, if it has one. Raises `Refused` for a tie."""
        self._read_as_commands(clauses)
        return [(clause, self._specialist(clause)) for clause in clauses]

    def _read_as_commands(self, clauses: Sequence[Clause]) -> None:
        """A word such as "refund" is a verb, not a noun, where it is an agent's effect."""
        for clause in clauses:
            at = len(clause.words) - 1 if clause.words[0].chinese else 0
            verb = clause.words[at].sense
            if clause.verb_at >= 0 or clause.mood == "condition" or verb.verb != "effect":
                continue
            able = [
                agent
                for agent in self.index.knowing.get(verb.action, ())
                if verb.action in agent.actions
                and agent.has_effects
                and not self.index.takes_report(agent)
            ]
            if self.subject.data:  # "refund rate by month" may be a question about it
                nouns = {word.term for word in clause.words} - {verb.term}
                asks = clause.is_question or clause.has_grouping
                able = [agent for agent in able if nouns & agent.terms.keys() and not asks]
            if able and not clause.has("question"):
                clause.command(at)

    def _specialist(self, clause: Clause) -> AgentProfile | None:
        """The agent whose own job the clause names, unless a team covers the clause better."""
        agents = {a: None for term in clause.wording for a in self.index.knowing.get(term, ())}
        commands = clause.is_request or (clause.mood == "aside" and clause.verb_at == 0)
        shown = exemplars(agents, [clause]) if commands else []
        shown = [agent for agent in shown if clause.action in agent.actions]
        if len(shown) == 1 and shown[0] not in {*self.index.team_members, *self.index.reviewers}:
            return shown[0]
        able = [agent for agent in agents if self.does(agent, clause)]
        if self.router.able and may_be_about_data(self.subject, clause):
            able = [agent for agent in able if not self.index.takes_answer(agent)]
        if clause.action == "count" and (self.router.earlier or self.router.fallbacks()):
            asks = clause.words[clause.verb_at].text != "count"  # "how many…?"
            able = [agent for agent in able if not asks or _knows_object(agent, clause)]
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

    def does(self, agent: AgentProfile, clause: Clause) -> bool:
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
        if _resemblance(agent, clause) >= _RESEMBLANCE or self._does_to_it(agent, clause):
            return True
        own = [term for term, weight in clause.terms.items() if weight == 1]
        return len(own) > 1 and not clause.unknown(agent.terms) and clause.mood != "aside"

    def _does_to_it(self, agent: AgentProfile, clause: Clause) -> bool:
        """As in "…and split it", which names the job by its verb alone."""
        verbs = {term for term, weight in clause.wording.items() if weight == 1}
        bare = (
            clause.verb_at == 0 and clause.has("pronoun") and not (clause.terms or clause.opening)
        )
        named = bool(verbs) and any(verbs <= phrase.keys() for phrase in agent.phrases)
        return bare and named and self.index.follows_others(agent)

    def _works_alone(self, agent: AgentProfile, clause: Clause) -> bool:
        """Whether a team's member is wanted for its own output, not for the team's answer."""
        named = self.subject.named_teams
        named = named or self.router.able
        pairs = pairwise(clause.words)
        in_place = not named or any(agent in team.members for team in named)
        elsewhere = any(a.text == "in" and clause.unknown(agent.terms, [b]) for a, b in pairs)
        return clause.action in _RESHAPING and in_place and not elsewhere

    def _takes_object(self, agent: AgentProfile, clause: Clause) -> bool:
        """Whether a deed is done to something that this agent can do it to."""
        alone = all(each.mood == "effect" or each.is_bare for each in self.clauses)
        among = clause.matter if alone and clause.mood == "effect" else clause.object
        nouns = [word for word in among if word.role == "word"]
        stores = listed("uses.databases")
        if clause.mood == "effect" and any(word.text in stores for word in clause.object):
            return any(store in agent.spec.description.lower() for store in stores)
        if not nouns or clause.words[0].text == "cc" or any(w.term in agent.terms for w in nouns):
            return True
        if agent in self.index.reviewers:
            return any(nouns[-1].term in team.terms for team in self.subject.named_teams)
        if any(
            len(phrase) > 1 and phrase.keys() <= clause.wording.keys() for phrase in agent.phrases
        ):
            return True
        if clause.mood == "effect" and self._walks_items(agent) and _chooses_items(agent, clause):
            return True
        supplied = [
            o.agent for name in agent.takes.fields for o in self.index.suppliers(agent, name)
        ]
        if supplied:
            if alone and self.router.fallbacks() and self.index.takes_answer(agent):
                return True
            if alone:
                known = (self.subject.surroundings(other) for other in supplied)
                return any(len(clause.unknown(terms, nouns)) < len(nouns) for terms in known)
            made = clause.object[-1].role in ("answer", "thing", "data")
            return made or any(
                nouns[-1] not in clause.unknown(self.subject.surroundings(other), nouns)
                for other in supplied
            )
        return _resemblance(agent, clause) >= _RESEMBLANCE

    def _walks_items(self, agent: AgentProfile) -> bool:
        offers = (o for name in agent.takes.fields for o in self.index.suppliers(agent, name))
        return any("array" in offer.schema.types for offer in offers)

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


def _chooses_items(agent: AgentProfile, clause: Clause) -> bool:
    """Whether its nouns may only say which items: "the billing ones", "the rest as bugs"."""
    after = [word for word in clause.words[clause.verb_at + 1 :] if word.role != "deed"]
    # Chinese puts the items before the verb.
    words = [w for w in clause.words if w.role == "word"] if clause.words[0].chinese else after
    return any(word.text in listed("uses.items") or word.term in agent.terms for word in words)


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
