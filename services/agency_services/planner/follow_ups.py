"""A goal that follows another run: who answered that one, and what this one inherits."""

from collections.abc import Sequence
from dataclasses import dataclass

from agency import payloads
from agency._contracts.bindings import takes_source
from agency.v1.plan_pb2 import Input, Parameter, Plan
from agency.v1.planner_pb2 import CreatePlanRequest
from agency_services.planner.matching.agent_index import AgentIndex, Team
from agency_services.planner.matching.handover import CHANGE, QUESTION
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.shared.plan_checker import sources_of


@dataclass(frozen=True)
class FollowUp:
    request: CreatePlanRequest
    index: AgentIndex

    @property
    def team(self) -> Team | None:
        """That of the last agent in the earlier turns that can make sense of further words."""
        turns = [[task.capability for task in self.request.follows.tasks]]
        turns += [list(turn.capabilities) for turn in reversed(self.request.attempt.history)]
        ends = {team.last: team for team in self.index.teams}
        for capabilities in turns:
            agents = [self.index.named[name] for name in capabilities if name in self.index.named]
            if team := next((ends[agent] for agent in reversed(agents) if agent in ends), None):
                return team
            if agents and self._converses(agents[-1]):
                return self.index.team_of(agents[-1])
        return None

    @property
    def asked(self) -> dict[str, bytes]:
        """What the earlier run's team was asked, for a goal that only acts on its answer."""
        earlier = self.request.follows
        return {QUESTION: payloads.dumps(earlier.goal.text)} | {
            name: task.params[name]
            for task in reversed(earlier.tasks)
            for name in (QUESTION, CHANGE)
            if name in task.params
        }

    def message_input(self, agent: AgentProfile) -> str:
        """The text input that took the user's last message, and so takes this one; or empty."""
        files = any(given.file.name or given.database for given in self.request.inputs)
        own = {each.name for each in self.request.parameters} - {*self.request.inherited}
        names = [name for name in agent.takes.required if name in agent.takes.fields]
        if len(names) != 1 or names[0] in own or "string" not in agent.takes.fields[names[0]].types:
            return ""
        tasks = [task for task in self.request.follows.tasks if task.capability == agent.capability]
        fixed = any(names[0] in task.params for task in tasks)
        typed = not files and {g.name for g in self.request.inputs} <= {
            *self.request.inherited_inputs
        }
        return names[0] if takes_source(agent.takes.fields[names[0]]) and (fixed or typed) else ""

    def _converses(self, agent: AgentProfile) -> bool:
        """Any other agent would only repeat its earlier answer."""
        reads = agent.spec.uses_model or not agent.takes.required or self.message_input(agent)
        return bool(reads) and not agent.spec.effects

    def used_by(self, plan: Plan) -> tuple[Sequence[Input], Sequence[Parameter]]:
        """The request's own inputs and parameters, and the inherited ones that the plan needs."""
        unset, required = set[str](), set[str]()
        for task in plan.tasks:
            if agent := self.index.named.get(task.capability):
                left = agent.takes.fields.keys() - {*task.params, *task.inputs, *task.for_each}
                unset |= left
                required |= {n for n in left & agent.takes.required if n in agent.sources}
        request = self.request
        parameters = [
            p for p in request.parameters if p.name in unset or p.name not in request.inherited
        ]
        sources = (source.split(".") for task in plan.tasks for source in sources_of(task))
        read = {parts[1] for parts in sources if parts[0] == "input"} | required
        inputs = [
            given
            for given in request.inputs
            if given.name in read | unset or given.name not in request.inherited_inputs
        ]
        if read - {given.name for given in inputs} - {each.name for each in parameters}:
            # The checker gives an input of another name to the one source that is still open.
            strays = (g for g in request.inputs if g.name not in self.index.side_inputs)
            inputs += [given for given in strays if given not in inputs]
        return inputs, parameters
