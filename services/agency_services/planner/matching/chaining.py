"""From the agents that a goal asks for, backwards to what the user gave."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from agency import payloads
from agency._contracts import limits
from agency._contracts.bindings import takes_source
from agency._contracts.schemas import Schema, misfit
from agency.errors import Refused
from agency.v1.plan_pb2 import Parameter, PlanTask
from agency_services.planner.language.clauses import Clause
from agency_services.planner.language.words import name_words
from agency_services.planner.matching.agent_index import fits
from agency_services.planner.matching.example_parameters import capture, marked
from agency_services.planner.matching.matcher import Target
from agency_services.planner.matching.profiles import AgentProfile, Offer, own_kinds
from agency_services.planner.matching.refusals import tie
from agency_services.planner.matching.subjects import GoalSubject, best_of
from agency_services.planner.planned_tasks import PlannedTask, free_id

_Feed = tuple[PlannedTask, Offer]


class Chain:
    def __init__(
        self, subject: GoalSubject, parameters: Sequence[Parameter], inherited: Collection[str] = ()
    ) -> None:
        """The goal's words win over what is `inherited`, and it adds no agent."""
        self.subject, self.index = subject, subject.index
        self.given = {each.name for each in subject.inputs} | {each.name for each in parameters}
        self.parameters = dict.fromkeys(p.name for p in parameters if p.name not in inherited)
        self.fixed = self.given - {*inherited}
        self.steps: list[PlannedTask] = []
        self.served: dict[PlannedTask, list[Clause]] = {}
        """The clauses that asked for each step."""
        self._under_way: list[AgentProfile] = []

    def build(self, targets: Sequence[Target]) -> list[PlannedTask]:
        for target in targets:
            if target.agent not in self.index.reviewers:
                for agent in self._branches(target.agent):
                    for step in self._add(agent, target, asked=True):
                        self.served.setdefault(step, []).extend(target.clauses)
        for name in self.parameters:
            if wanted := self._wanted_by(name):
                self._add(wanted, Target(wanted))
        for target in targets:
            if target.agent in self.index.reviewers:
                self._review(target.agent)
        self._name_sources()
        return self.steps

    def _wanted_by(self, parameter: str) -> AgentProfile | None:
        """For a parameter that no planned agent takes: the one that does and can work on the
        plan's result or, if that only prepares an effect, the agent of the effect."""
        if any(parameter in step.agent.takes.fields for step in self.steps):
            return None
        takers = {taker for step in self.steps for taker in self.index.takers(step.agent)}
        able = [agent for agent in self.index.taking.get(parameter, ()) if agent in takers]
        able = [
            next((t for t in self.index.takers(agent) if parameter in t.destinations), agent)
            for agent in able
        ]
        if len(able) > 1:
            raise tie(parameter, able)
        return able[0] if able else None

    def _branches(self, agent: AgentProfile) -> list[AgentProfile]:
        """An agent that runs on one outcome of a step comes with those for the other outcomes."""

        def switches(each: AgentProfile) -> set[tuple[AgentProfile, str]]:
            paths = [path.partition(".") for path in each.spec.when]
            return {(o.agent, p[2]) for p in paths for o in self.index.suppliers(each, p[0])}

        if not (own := switches(agent)):
            return [agent]
        return [agent] + [
            other
            for other in self.index.workers
            if other.spec.when
            and not other.has_effects
            and {*other.spec.when.values()} != {*agent.spec.when.values()}
            and switches(other) == own
        ]

    def _add(
        self, agent: AgentProfile, target: Target, *, asked: bool = False
    ) -> list[PlannedTask]:
        if len(self.steps) + len(self._under_way) >= limits.STEPS:
            raise _too_long()
        self._under_way.append(agent)
        captured, unfit = capture(agent, target.clauses, self.subject.goal.text)
        captured |= {n: value for n, value in target.params.items() if n in agent.takes.fields}
        params = {name: value for name, value in captured.items() if name not in self.fixed}
        names = sorted(agent.takes.fields, key=lambda name: name not in agent.takes.required)
        feeds = {
            name: found
            for name in names
            if name not in params and (found := self._feeds(agent, name, target, asked))
        }
        self._under_way.pop()
        for name in sorted(marked(agent) & agent.takes.required - {*params, *feeds, *self.given}):
            words = self.subject.reading.quoted(target.clauses[0]) if target.clauses else "the goal"
            words = f'"{payloads.excerpt(unfit[name], 100)}"' if name in unfit else words
            hint = agent.takes.fields[name].node.get("description", "")
            raise Refused(
                f'{agent.capability} needs "{name}", and finds none that it knows in {words}. '
                f"{hint} Say it in the goal, or add -p {name}=…".replace("  ", " ")
            )
        # "Send it" after two reports sends each.
        spread = [n for n, f in feeds.items() if len(f) > 1 and not _is_list(agent.takes.fields[n])]
        if len(spread) > 1:
            raise tie(self.subject.goal.text, [step.agent for step, _ in feeds[spread[0]]])
        if spread and any(s.agent is agent and s.task.params != params for s in self.steps):
            raise Refused(
                f"The goal gives {agent.capability} several results and several values, and does "
                "not show which go together. Split it into several goals, or write a plan file."
            )
        variants = [feeds | {name: [one]} for name in spread for one in feeds[name]] or [feeds]
        return [self._step(agent, params, variant) for variant in variants]

    def _step(
        self, agent: AgentProfile, params: dict[str, bytes], feeds: dict[str, list[_Feed]]
    ) -> PlannedTask:
        task = PlanTask(capability=agent.capability, params=params)
        for name, found in feeds.items():
            _wire(task, name, agent.takes.fields[name], found)
        twins = [step for step in self.steps if step.agent is agent]
        for twin in twins:
            both = {n: _joined(twin.task.params.get(n, v), v) for n, v in params.items()}
            same = twin.task.inputs == task.inputs and twin.task.for_each == task.for_each
            if same and all(both.values()):
                twin.task.params.update(both)
                return twin
        if len(self.steps) >= limits.STEPS:
            raise _too_long()
        stem = re.sub(r"[^\w-]", "_", agent.capability)[:120]
        task.id = free_id(stem, {step.task.id for step in self.steps})
        before = {s for found in feeds.values() for step, _ in found for s in (step, *step.before)}
        self.steps.append(PlannedTask(agent, task, before))
        return self.steps[-1]

    def _feeds(self, agent: AgentProfile, name: str, target: Target, asked: bool) -> list[_Feed]:
        wanted = agent.takes.fields[name]
        if name in self.given and not own_kinds(wanted):
            read = any(name in step.agent.takes.fields for step in self.steps)
            follows = asked and read and name in {each.name for each in self.subject.inputs}
            return self._from_earlier_clause(name, wanted, target) if follows else []
        offers = {offer.agent: offer for offer in self.index.suppliers(agent, name)}
        planned = [step for step in self.steps if step.agent in offers]
        if agent.spec.effects and any(step.agent is agent for step in self.steps):
            # Asked for again, an effect may be given new values through the step that prepares it.
            text = self.subject.goal.text
            planned = [s for s in planned if not any(capture(s.agent, target.clauses, text))]
        own = {s for step in self.steps if step.agent is agent for s in step.before}
        planned = [step for step in planned if not any(s.agent is agent for s in step.before)]
        if planned := [s for s in planned if s in own] or planned:
            last = [step for step in planned if not any(step in other.before for other in planned)]
            return [(step, offers[step.agent]) for step in last]
        required = name in agent.takes.required
        if offers:
            origin = self._origin(agent, name) if required else self._extra(agent, name)
            return [
                (step, offers[branch])
                for branch in (self._branches(origin) if origin else [])
                if branch in offers
                for step in self._add(branch, target)
            ]
        if required and (own_kinds(wanted) or name in agent.spec.reads):
            raise Refused(
                f'{agent.capability} needs "{name}" ({wanted}), which no live agent gives. '
                "Add one that does with --agents FILE."
            )
        return self._from_earlier_clause(name, wanted, target) if required and asked else []

    def _origin(self, agent: AgentProfile, name: str) -> AgentProfile:
        """The supplier to add for a required input."""
        able = [o.agent for o in self.index.origins(agent, name) if o.agent not in self._under_way]
        harmless = [each for each in able if not each.spec.effects]
        if not harmless:
            why = (
                f"only {able[0].capability} gives, and that has outside effects. Ask for it too"
                if able
                else "is only made from its own output. Add an agent that starts the chain"
            )
            raise Refused(f'{agent.capability} needs "{name}", which {why}.')
        planned = {step.agent for step in self.steps}
        # One that makes just this from the input alone beats one that needs or gives more.
        kinds = agent.takes.fields[name].kinds
        exact = [
            e
            for e in harmless
            if e.gives.kinds
            and e.gives.kinds <= kinds
            and len(e.takes.required) == 1
            and self.subject.takes_inputs(e)
        ]
        direct = [e for e in exact if len(self.index.upstream(e)) == 1]
        best = best_of(
            direct or exact or harmless,
            lambda each: (
                self.subject.relevance(self.subject.surroundings(each))
                + 2 * self.subject.takes_inputs(each)
                + 10 * bool(planned & self.index.upstream(each))
            ),
        )
        if not {*best} <= {*self._branches(best[0])}:
            raise tie(self.subject.goal.text, best)
        return best[0]

    def _extra(self, agent: AgentProfile, name: str) -> AgentProfile | None:
        """The supplier of an optional input, if it needs nothing more from the user."""
        offers = self.index.origins(agent, name)
        planned = {step.agent for step in self.steps}
        added = self.index.upstream(offers[0].agent) - planned
        self_sufficient = all(
            not each.has_effects
            and each not in self._under_way
            and all(
                self.index.suppliers(each, n) for n in each.takes.required & {*each.takes.fields}
            )
            for each in added
        )
        return offers[0].agent if len(offers) == 1 and self_sufficient else None

    def _from_earlier_clause(self, name: str, wanted: Schema, target: Target) -> list[_Feed]:
        """A plain value, such as a text or a number, that the clause before has made."""
        refers_back = any(clause.sequel or clause.has("pronoun") for clause in target.clauses)
        for step in reversed(self.steps):
            offers = [
                offer
                for offer in step.agent.offers
                if None not in offer.schema.types
                and not step.agent.spec.effects
                and step.agent is not target.agent
                and fits(offer.schema, wanted)
            ]
            named = [offer for offer in offers if offer.field == name]
            is_subject = name == next(iter(target.agent.takes.fields))
            if not named and is_subject and (refers_back or not takes_source(wanted)):
                whole = [offer for offer in offers if not offer.field]
                named = whole or (offers if len(step.agent.offers) == 2 else [])
            if named:
                return [(step, named[0])]
        return []

    def _review(self, reviewer: AgentProfile) -> None:
        """A reviewer that the goal asks for checks the last result."""
        if any(step.agent.spec.review == reviewer.capability for step in self.steps):
            return
        free = [s for s in self.steps if not s.agent.spec.effects and not s.agent.spec.review]
        if not free:
            raise Refused(
                f"{reviewer.capability} has nothing to review in this plan. Leave that part out."
            )
        free[-1].task.review = reviewer.capability

    def _name_sources(self) -> None:
        """The checker wires a source as `input.NAME`. Where two chains start with the same name
        and there are several inputs, each chain gets its own."""
        sources = [
            (step, name)
            for step in self.steps
            for name, schema in step.agent.takes.fields.items()
            if name in step.agent.takes.required - self.given
            and name not in {*step.task.params, *step.task.inputs, *step.task.for_each}
            and takes_source(schema)
        ]
        if len(sources) < 2 or len(self.subject.inputs) < 2:
            return
        uses = Counter(name for _, name in sources)
        labels = {given.name for given in self.subject.inputs}
        for step, name in sources:
            known = {t for s in self.steps if s is step or step in s.before for t in s.agent.terms}
            own = [g for g in labels if any(word.term in known for word in name_words(g))]
            own = [step.task.id] if step.task.id in labels else own
            if len(own) == 1 or uses[name] > 1:
                step.task.inputs[name].sources.append(
                    f"input.{own[0] if len(own) == 1 else step.task.id}"
                )


def _joined(first: bytes, second: bytes) -> bytes:
    """One value that serves for both, as two lists of recipients make one; else empty."""
    values = [payloads.loads(first), payloads.loads(second)]
    if all(isinstance(value, list) for value in values):
        return payloads.dumps(values[0] + [item for item in values[1] if item not in values[0]])
    return first if first == second else b""


def _is_list(schema: Schema) -> bool:
    return "array" in schema.types


def _wire(task: PlanTask, name: str, wanted: Schema, feeds: list[_Feed]) -> None:
    sources = [".".join(filter(None, [step.task.id, offer.field])) for step, offer in feeds]
    step, offer = feeds[0]
    offered = offer.schema.array() if step.task.for_each else offer.schema
    if len(feeds) == 1 and not misfit(offered, wanted):
        task.inputs[name].sources.extend(sources)
    elif _is_list(wanted):
        task.inputs[name].sources.extend(sources)
        task.inputs[name].as_list = True
    else:
        task.for_each[name] = sources[0]


def _too_long() -> Refused:
    return Refused(
        f"The goal needs more than the limit of {limits.STEPS} tasks. "
        "Split it into several goals, or write a plan file and give it with --plan."
    )
