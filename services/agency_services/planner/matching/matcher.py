"""Which agent answers each clause of a goal."""

from dataclasses import dataclass, field
from itertools import pairwise

from agency import payloads
from agency_services.planner.follow_ups import FollowUp
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import listed, name_words
from agency_services.planner.matching import handover
from agency_services.planner.matching.agent_index import Team
from agency_services.planner.matching.examples import exemplars
from agency_services.planner.matching.other_jobs import (
    is_background,
    is_other_job,
    may_be_a_column,
    may_be_about_data,
    obliges,
    product,
)
from agency_services.planner.matching.profiles import EXEMPLIFIED, AgentProfile
from agency_services.planner.matching.refusals import gap, tie
from agency_services.planner.matching.routing import Router
from agency_services.planner.matching.subjects import GoalSubject, best_of
from agency_services.planner.matching.topics import team_answers

_RESEMBLANCE = 0.6
# Work whose result is the data itself, so that a goal may end with it.
_RESHAPING = ("clean", "remov", "merg", "convert", "fix", "extract")


@dataclass
class Target:
    """An agent that the goal asks for, and the clauses that do."""

    agent: AgentProfile
    clauses: list[Clause] = field(default_factory=list)
    params: dict[str, bytes] = field(default_factory=dict)
    """For whichever agents of its chain take them."""


class Matcher:
    def __init__(self, subject: GoalSubject, follow_up: FollowUp | None = None) -> None:
        self.index, self.subject, self.follow_up = subject.index, subject, follow_up
        self.goal, self.clauses = subject.goal, subject.clauses
        self.all_clauses = subject.reading.clauses
        self.earlier = follow_up.team if follow_up else None
        self.router = Router(subject, self.earlier)
        self.open = self.clauses
        """The clauses that are not an agent's own example."""

    def targets(self) -> list[Target]:
        """In the goal's order, teams first. Raises `Refused` for a gap or a tie."""
        shown = self._exemplified()
        self.open = [c for c in self.clauses if not any(c in target.clauses for target in shown)]
        picked = [(clause, self._specialist(clause)) for clause in self.open]
        targets = shown + [Target(agent, [clause]) for clause, agent in picked if agent]
        rest = [clause for clause, agent in picked if not agent]
        if reply := self._next_message(targets, rest):
            return [reply]
        chosen = [target.agent for target in targets]
        leads = self._leads(rest, targets)
        teams: dict[Team, Target] = {lead: Target(lead.last) for lead in leads[:1]}
        gaps = []
        for clause in rest:
            team = self._team_for(clause, leads[0]) if leads else None
            if team and obliges(self.subject, team, clause):
                gaps.append(clause)
            elif team and self._answers(team, clause):
                teams.setdefault(team, Target(team.last)).clauses.append(clause)
            elif not self._only_qualifies(clause, chosen):
                gaps.append(clause)
        # A follow-up may be nothing but a negation: "not the West".
        acts_on_it = any(map(self._follows_teams, chosen)) or (self.earlier and not self.clauses)
        asked = [pair for pair in teams.items() if pair[1].clauses or acts_on_it]
        teams = dict(sorted(asked, key=lambda pair: [c.words[0].start for c in pair[1].clauses]))
        for team, target in teams.items():
            target.params = self._handed_over(team, target.clauses, targets)
        targets = [*teams.values(), *targets]
        gaps += self._meet_demands(targets, teams)
        if gaps or not any(target.agent not in self.index.reviewers for target in targets):
            missing = [c for c in self.all_clauses if not gaps or any(c is g for g in gaps)]
            raise gap(self.goal.text, missing, self._alternatives(targets), partly=bool(targets))
        if len(leads) > 1 and not teams.keys() >= {*leads}:
            raise tie(self.goal.text, [team.last for team in leads])
        return targets

    def _answers(self, team: Team, clause: Clause) -> bool:
        return not is_other_job(self.subject, team, clause) and team_answers(
            self.subject, team, clause
        )

    def _exemplified(self) -> list[Target]:
        """The agent that has the goal, or all of it but its effects, as an example."""
        for said in (self.clauses, [c for c in self.clauses if c.mood != "effect"]):
            found = exemplars(self.index.workers, said)
            found = [agent for agent in found if self.subject.takes_inputs(agent)] or found
            found = [agent for agent in found if agent not in self.index.team_members] or found
            if len(found) != 1:
                continue
            (agent,) = found
            # An example may go on "…and send it to me" without making its agent the sender.
            clauses = [c for c in said if c.mood != "effect" or c.opening or agent.has_effects]
            teams = [team for team in self.index.teams if agent in team.members]
            own = not agent.takes_questions and any(self._does(agent, c) for c in clauses)
            if len(teams) != 1 or own:
                return [Target(agent, clauses)]
            routed = self.router.route(clauses, or_fallback=False)
            if not teams[0].last.takes_questions or (routed or self.router.able).count(teams[0]):
                return [Target(teams[0].last, clauses, self._handed_over(teams[0], clauses, []))]
        return []

    def _next_message(self, targets: list[Target], rest: list[Clause]) -> Target | None:
        """An agent that is no team goes on with its conversation, unless others do all of it."""
        if not (self.follow_up and self.earlier) or self.earlier in self.index.teams:
            return None
        agent = self.earlier.last
        others = [target.agent for target in targets if target.agent is not agent]
        if others and all(self._only_qualifies(clause, others) for clause in rest):
            return None
        brought = {given.name for given in self.subject.data}
        if brought - {*self.follow_up.request.inherited_inputs} and self.router.route(rest):
            return None if not self.subject.takes_inputs(agent) else Target(agent, self.all_clauses)
        name = self.follow_up.message_input(agent)
        params = {name: payloads.dumps(self.goal.text)} if name else {}
        return Target(agent, self.all_clauses, params)

    def _leads(self, rest: list[Clause], targets: list[Target]) -> list[Team]:
        """The team that the goal as a whole is for; several if nothing tells them apart."""
        chosen = [target.agent for target in targets]
        workers = {agent for agent in chosen if not self._follows_others(agent)}
        asked = [c for c in rest if c.mood != "aside" or (c.verb_at >= 0 and c.terms)]
        if chosen and not asked and (workers or not any(map(self._follows_teams, chosen))):
            return []
        if not workers:
            # "Mail me the figures for May" holds its question in the effect's clause.
            held = [c for c in self.clauses if c in rest or c.mood == "effect"]
            if any(clause.is_request and not _is_bare(clause) for clause in rest):
                return self.router.route(rest, hints=held)
            return self.router.route(held)
        if ends := [team for team in self.index.teams if team.last in workers]:
            return ends[:1]
        # Another agent reads the input, so a team must be asked for in so many words.
        teams = [team for team in self.index.teams if team.members & workers]
        routed = self.router.route(rest, or_fallback=False)
        return [team for team in routed if team in self.subject.named_teams] or [
            team for team in routed or teams if team in teams
        ]

    def _team_for(self, clause: Clause, lead: Team) -> Team:
        """With several inputs, a request that is plainly another team's goes to that team."""
        if len(self.subject.data) < 2 or not (clause.is_request or clause.conjunct):
            return lead
        if lead.last.takes_questions and len({given.name for given in self.subject.data}) < 2:
            return lead
        routed = self.router.route([clause], or_fallback=False)
        return routed[0] if len(routed) == 1 and routed[0] in self.subject.named_teams else lead

    def _handed_over(self, team: Team, own: list[Clause], others: list[Target]) -> dict[str, bytes]:
        """A team answers for what is negated too, unless that is another agent's job."""
        effects = [c for target in others for c in target.clauses if c.mood == "effect"]
        asks = any(c.is_request and not _is_bare(c) for c in own)
        effect = next((c for c in effects if c.has("word", "measure", "time") and not asks), None)
        own = [clause for clause in own if not handover.only_wishes_format(team, clause)]
        own += [c for c in self.all_clauses if c.mood == "negated" and not _names_a_job(c)]
        params = handover.parameters_for(team, self.subject.reading, own, effect)
        new = own or (effect and any(word.role == "word" for word in effect.matter))
        if self.follow_up and team is self.earlier and not new:
            params[handover.QUESTION] = self.follow_up.question
        return params

    def _follows_others(self, agent: AgentProfile) -> bool:
        """Whether it works on what another agent makes, and so says nothing of which team."""
        return agent in self.index.reviewers or (
            agent not in self.index.team_members
            and any(self.index.suppliers(agent, name) for name in agent.takes.fields)
        )

    def _follows_teams(self, agent: AgentProfile) -> bool:
        """Whether it, or the agent that prepares its input, can work on a team's result."""
        return agent not in self.index.team_members and any(
            offer.agent.takes_questions
            for member in self.index.upstream(agent)
            for name in member.takes.required & member.takes.fields.keys()
            for offer in self.index.suppliers(member, name)
        )

    def _specialist(self, clause: Clause) -> AgentProfile | None:
        """The agent whose own job the clause names, unless a team covers the clause better."""
        agents = {a: None for term in clause.wording for a in self.index.knowing.get(term, ())}
        commands = clause.is_request or (clause.mood == "aside" and clause.verb_at == 0)
        shown = exemplars(agents, [clause]) if commands else []
        shown = [agent for agent in shown if clause.action in agent.actions]
        if len(shown) == 1 and shown[0] not in {*self.index.team_members, *self.index.reviewers}:
            return shown[0]
        able = [agent for agent in agents if self._does(agent, clause)]
        if self.router.able and may_be_about_data(self.subject, clause):
            able = [agent for agent in able if not self._follows_teams(agent)]
        if clause.action == "count" and (self.earlier or self.router.fallbacks()):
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
        return bare and named and self._follows_others(agent)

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
        alone = all(each.mood == "effect" or _is_bare(each) for each in self.clauses)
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
        supplied = [
            o.agent for name in agent.takes.fields for o in self.index.suppliers(agent, name)
        ]
        if supplied:
            if alone and self.router.fallbacks() and self._follows_teams(agent):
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

    def _meet_demands(self, targets: list[Target], teams: dict[Team, Target]) -> list[Clause]:
        """Adds an agent for each demand that is left over; returns the clauses that none meets."""
        unmet = []
        for clause in self.open:
            # Documents can speak of anything, so a question to them needs no outside knowledge.
            quotable = self.subject.sorts == {"document"} and clause.mood in ("ask", "aside")
            quotable |= is_background(self.subject, clause) and "forecast" not in clause.outside
            terms = clause.demands if quotable else [*clause.demands, *clause.outside]
            if any(team.reads_question and clause in own.clauses for team, own in teams.items()):
                terms = [term for term in terms if not may_be_a_column(self.subject, clause, term)]
            for term in terms:
                if any(w.term == term for t in teams for w in handover.format_wishes(t, [clause])):
                    continue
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


def _is_bare(clause: Clause) -> bool:
    """As "and why" and "do it well" are, which lean on another clause for their subject."""
    if clause.points and not clause.is_request:
        return not clause.terms  # "figures attached"
    return not clause.has("word", "thing", "data", "time", "measure") and len(clause.terms) < 2


def _names_a_job(clause: Clause) -> bool:
    """As "don't mail it" and "no slides" do, and "not the West" does not."""
    verb = clause.words[clause.verb_at].sense.verb if clause.verb_at >= 0 else ""
    deeds = [w for w in clause.words if w.role == "deed" and w.sense.verb == "effect"]
    nouns = clause.unknown(())
    return (
        verb == "effect"
        or clause.has("beyond")
        or bool(not nouns and (deeds or clause.has("medium")))
    )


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
