"""What is to be planned: a whole goal, or the rest of a run after a failure."""

from collections.abc import Sequence

from agency.v1.plan_pb2 import Input, Parameter, Plan, PlanTask
from agency.v1.planner_pb2 import CreatePlanRequest
from agency_services.planner.follow_ups import FollowUp
from agency_services.planner.language.goals import read_goal, read_request
from agency_services.planner.matching.agent_index import AgentIndex
from agency_services.planner.matching.word_planner import within_limits
from agency_services.planner.planned_tasks import repoint
from agency_services.shared.plan_checker import check_plan, sources_of


class Assignment:
    def __init__(self, request: CreatePlanRequest, index: AgentIndex) -> None:
        self.request, self.index = request, index
        self.setback = request.setback if request.HasField("setback") else None
        # A plan file's run may have no goal.
        self.reading = (read_goal if self.setback else read_request)(request.goal, index.knowing)
        self.follow_up = FollowUp(request, index) if request.HasField("follows") else None
        self.kept = {task.id: task for task in request.setback.kept.tasks}
        self.dropped = request.setback.dropped
        self.given = {parameter.name for parameter in request.parameters}

    def checked(self, tasks: Sequence[PlanTask]) -> Plan:
        """The kept tasks and these as one plan. Raises `Refused` with the checker's complaints."""
        goal = self.setback.kept.goal if self.setback else self.reading.goal
        plan = Plan(goal=goal, tasks=[*self.kept.values(), *tasks])
        plan = within_limits(self.reading, self._check(plan), self.index, self.kept)
        return self._check(plan)

    def _check(self, plan: Plan) -> Plan:
        if not self.setback:
            given = self.request.inputs, self.request.parameters
            used = self.follow_up.used_by(plan) if self.follow_up else given
            return check_plan(plan, self.index.catalog, *used).plan
        inputs, parameters = self._still_used(plan)
        checked = check_plan(plan, self.index.catalog, inputs, parameters)
        # The checker names a stray input for its place, but a run's inputs keep their names.
        before, after = ({each.name for each in side} for side in (inputs, checked.inputs))
        for old, new in zip(before - after, after - before, strict=True):
            for task in checked.plan.tasks:
                repoint(task, {f"input.{new}": f"input.{old}"})
        return checked.plan

    def _still_used(self, plan: Plan) -> tuple[list[Input], list[Parameter]]:
        """What only the dropped tasks took may be left over."""
        live = [(t, agent) for t in plan.tasks if (agent := self.index.named.get(t.capability))]
        unwired = {n for t, a in live for n in a.takes.fields.keys() - {*t.inputs, *t.for_each}}
        read = {
            s.split(".")[1] for t in plan.tasks for s in sources_of(t) if s.startswith("input.")
        }
        needed = {n for t, a in live for n in a.takes.required - {*t.params}} & unwired - self.given
        inputs = [each for each in self.request.inputs if each.name in read | unwired]
        if needed - {each.name for each in inputs}:
            inputs = list(self.request.inputs)
        return inputs, [each for each in self.request.parameters if each.name in unwired]
