"""Which agent answers each clause of a goal."""

from dataclasses import dataclass, field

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
    obliges,
)
from agency_services.planner.matching.profiles import EXEMPLIFIED, AgentProfile
from agency_services.planner.matching.refusals import gap, tie
from agency_services.planner.matching.routing import Router
from agency_services.planner.matching.specialists import Specialists
from agency_services.planner.matching.subjects import GoalSubject, best_of
from agency_services.planner.matching.topics import keeps_to_subject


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
        self.specialists = Specialists(self.router)
        self.open = self.clauses
        """The clauses that are not an agent's own example."""

    def targets(self) -> list[Target]:
        """In the goal's order, teams first. Raises `Refused` for a gap or a tie."""
        shown = self._exemplified()
        self.open = [c for c in self.clauses if not any(c in target.clauses for target in shown)]
        picked = self.specialists.pick(self.open)
        targets = shown + [Target(agent, [clause]) for clause, agent in picked if agent]
        rest = [c for c, agent in picked if not agent and not self._fetches(c, targets)]
        rest = [clause for clause in rest if not self._joins_a_deed(clause, targets)]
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
        acts_on_it = any(map(self.index.takes_answer, chosen)) or (
            self.earlier and not self.clauses
        )
        asked = [pair for pair in teams.items() if pair[1].clauses or acts_on_it]
        teams = dict(sorted(asked, key=lambda pair: [c.words[0].start for c in pair[1].clauses]))
        for team, target in teams.items():
            target.params = self._handed_over(team, target.clauses, targets)
        first = [t for t in targets if any(t.agent in team.members for team in teams)]
        targets = [*first, *teams.values(), *(t for t in targets if t not in first)]
        gaps += self._meet_demands(targets, teams)
        if gaps or not any(target.agent not in self.index.reviewers for target in targets):
            missing = [c for c in self.all_clauses if not gaps or any(c is g for g in gaps)]
            raise gap(self.goal.text, missing, self._alternatives(targets), partly=bool(targets))
        if len(leads) > 1 and not teams.keys() >= {*leads}:
            raise tie(self.goal.text, [team.last for team in leads])
        return targets

    def _answers(self, team: Team, clause: Clause) -> bool:
        return not is_other_job(self.subject, team, clause) and keeps_to_subject(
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
            teams = [t for t in self.index.teams if agent in self.index.upstream(t.last)]
            own = not agent.takes_questions and any(
                self.specialists.does(agent, c) for c in clauses
            )
            if len(teams) != 1 or own:
                return [Target(agent, clauses)]
            routed = self.router.route(clauses, or_fallback=False)
            if not teams[0].last.takes_questions or (routed or self.router.able).count(teams[0]):
                return [Target(teams[0].last, clauses, self._handed_over(teams[0], clauses, []))]
        return []

    def _fetches(self, clause: Clause, targets: list[Target]) -> bool:
        """ "Grab the tickets" asks for the agent that gives a deed its items, whatever its verb."""
        verbs = clause.words[: max(clause.verb_at, 0) + 1]
        if clause.is_question or not any(word.text in listed("uses.fetching") for word in verbs):
            return False
        needed = {each for target in targets for each in self.index.upstream(target.agent)}
        nouns = {word.term for word in clause.words if word.role == "word"}
        givers = [
            agent
            for agent in needed - self.index.team_members - {target.agent for target in targets}
            if not agent.takes.required and nouns & agent.terms.keys()
        ]
        if len(givers) == 1:
            targets.insert(0, Target(givers[0], [clause]))
        return len(givers) == 1

    def _joins_a_deed(self, clause: Clause, targets: list[Target]) -> bool:
        """A bare phrase beside a deed says what it is done to: "…but not the closed ones".

        It is added to that deed, whose restrictions must then account for every word of it.
        """
        deeds = [
            target
            for target in targets
            if target.agent.has_effects and not self.index.takes_report(target.agent)
        ]
        bare = clause.verb_at < 0 and not clause.is_question and clause.mood != "condition"
        if not deeds or not bare or (clause.mood == "aside" and not clause.conjunct):
            return False
        earlier = [t for t in deeds if t.clauses[0].words[0].start < clause.words[0].start]
        (earlier[-1] if earlier else deeds[0]).clauses.append(clause)
        return True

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
        workers = {agent for agent in chosen if not self.index.follows_others(agent)}
        asked = [c for c in rest if c.mood != "aside" or (c.verb_at >= 0 and c.terms)]
        if (
            chosen
            and all(c.mood == "condition" for c in asked)
            and (workers or not any(map(self.index.takes_report, chosen)))
        ):
            return []
        if chosen and not self.subject.data and not any(map(self.index.takes_report, chosen)):
            named = self.router.route(rest, or_fallback=False)
            return [team for team in named if not team.last.takes_questions]
        if not workers:
            # "Mail me the figures for May" holds its question in the effect's clause.
            held = [c for c in self.clauses if c in rest or c.mood == "effect"]
            if any(clause.is_request and not clause.is_bare for clause in rest):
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
        effects = [c for target in others for c in target.clauses if c.mood == "effect"]
        params = handover.parameters_for(team, self.subject.reading, own, effects)
        if self.follow_up and team is self.earlier and (effects or handover.FORMATS in params):
            said = [c for c in own if not handover.only_wishes_format(team, c)]
            if not said and not any(w.role == "word" for c in effects for w in c.matter):
                params |= self.follow_up.asked  # "mail it to Al"
        return params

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
            if any(team.reads_documents and clause in own.clauses for team, own in teams.items()):
                terms = [term for term in terms if term not in listed("uses.documented")]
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
                able = [
                    a for a in able if a not in self.index.team_members or self._extends(a, targets)
                ]
                best = best_of(
                    able, lambda agent: self.subject.relevance(self.subject.surroundings(agent))
                )
                if len(best) == 1 and (clause.mood != "effect" or not best[0].spec.effects):
                    targets.append(Target(best[0], [clause]))
                else:
                    unmet.append(clause)
        return unmet

    def _extends(self, member: AgentProfile, targets: list[Target]) -> bool:
        """Whether a team's member works on what is planned, and so reads no input of its own."""
        planned = {each for target in targets for each in self.index.upstream(target.agent)}
        return not any(each.sources for each in self.index.upstream(member) - planned)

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
