"""Holds a model's plan to the goal: all that was asked for, and nothing else."""

from collections.abc import Iterator

from agency._contracts import limits
from agency.v1 import plan_pb2
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.planner.assignments import Assignment
from agency_services.planner.language.clauses import Clause
from agency_services.planner.matching.profiles import AgentProfile
from agency_services.planner.model.proposals import Proposal
from agency_services.planner.model.value_sources import ValueSources
from agency_services.planner.planned_tasks import PlannedTask, read_tasks, steps_of
from agency_services.shared.plan_checker import BadPlan


def check_numbering(proposal: Proposal, assignment: Assignment) -> None:
    count = len(assignment.reading.clauses)
    if sorted(answer.part for answer in proposal.parts) != list(range(1, count + 1)):
        wanted = f"each of the parts 1 to {count} exactly once" if count else "no part"
        raise BadPlan([f"`parts` must answer for {wanted}."])


def vet(proposal: Proposal, assignment: Assignment) -> tuple[Plan, list[str]]:
    """The checked plan, and what a person should know of it. Raises `Refused` with complaints."""
    check_numbering(proposal, assignment)
    plan = assignment.checked(_new_tasks(proposal, assignment))
    vetting = _PlanValidation(proposal, assignment, steps_of(plan, assignment.index))
    if problems := list(vetting.problems()):
        raise BadPlan(problems)
    return plan, vetting.notes


def _new_tasks(proposal: Proposal, assignment: Assignment) -> list[PlanTask]:
    kept, taken = assignment.kept, assignment.request.setback.taken_ids
    tasks = [
        task.message()
        for task in proposal.tasks
        if task.id not in kept or kept[task.id].capability != task.capability
    ]
    if not 0 < len(tasks) <= limits.STEPS:
        raise BadPlan([f"Write from 1 to {limits.STEPS} new tasks."])
    if reused := [task.id for task in tasks if task.id in taken]:
        raise BadPlan([f'The id "{name}" is taken. Choose another.' for name in reused])
    for task in tasks:
        if agent := assignment.index.named.get(task.capability):
            # Another reviewer in its place would waive the spec's.
            task.review = agent.spec.review or task.review
    return tasks


class _PlanValidation:
    def __init__(
        self, proposal: Proposal, assignment: Assignment, steps: list[PlannedTask]
    ) -> None:
        self.assignment, self.reading = assignment, assignment.reading
        self.steps = {step.task.id: step for step in steps}
        self.new = [step for step in steps if step.task.id not in assignment.kept]
        self.parts = [(self.reading.clauses[each.part - 1], each) for each in proposal.parts]
        self.done = [
            (clause, [self.steps[name] for name in answer.tasks if name in self.steps])
            for clause, answer in self.parts
            if answer.status == "done" and clause.mood != "negated"
        ]
        self.claimed = {action for step in steps for action in step.agent.actions} - {"", "make"}
        self.grounds = ValueSources(assignment)
        self.notes = self.grounds.notes

    def problems(self) -> Iterator[str]:
        for clause, answer in self.parts:
            part = f"Part {answer.part}, {self.reading.quoted(clause)},"
            if answer.status == "done" and not (
                answer.tasks and self.steps.keys() >= {*answer.tasks}
            ):
                yield f"{part} must name tasks of the plan."
            elif (
                answer.status == "context"
                and (clause.is_deed or clause.mood == "make")
                and clause.terms
            ):
                yield f"{part} asks for work. Name its tasks, or call it missing."
            elif answer.status == "done" and not self._is_done(clause, answer.tasks):
                yield f"{part} is done by none of its tasks. Add one, or call it missing."
        yield from self._lost_work()
        needed = {each for _, steps in self.done for s in steps for each in (s, *s.before)}
        needed |= {
            e for s in self.new if self._is_given(s) or self._was_planned(s) for e in (s, *s.before)
        }
        for step in self.new:
            task = f'Task "{step.task.id}"'
            if step.agent in self.assignment.index.reviewers:
                yield f"{task} is a reviewer. Name it in another task's `review`."
            elif step not in needed and self.parts:
                yield f"{task} does no part of the goal. Remove it."
            elif step.agent.has_effects and not self._is_asked_for(step):
                yield f"{task} has effects that the goal does not ask for. Remove it."
            if self._skips_unasked(step.task):
                yield f"{task} may not be skipped on failure, as the goal needs it."
            yield from (f"{task} {problem}" for problem in self.grounds.problems(step, self.new))

    def _lost_work(self) -> Iterator[str]:
        """A plan file's last tasks may do more than its goal says, so each needs its like."""
        dropped, named = self.assignment.dropped, self.assignment.index.named
        read = {task_id for old in dropped for task_id in read_tasks(old)}
        for old in dropped:
            agent = None if old.id in read else named.get(old.capability)
            if agent and not any(step.agent.stands_in_for(agent) for step in self.new):
                yield f'No new task does what "{old.id}" was to do. Add one.'

    def _is_done(self, clause: Clause, listed: list[str]) -> bool:
        """An effect, or work that no data holds, is not done in passing by another part's tasks."""
        beyond = (
            clause.is_deed and clause.verb_at >= 0 and clause.words[clause.verb_at].role == "beyond"
        )
        if clause.mood != "effect" and not beyond:
            return True
        others = [steps for other, steps in self.done if other is not clause and not other.conjunct]
        busy = {each for steps in others for step in steps for each in (step, *step.before)}
        workers = self.assignment.index.knowing.get(clause.action, ())
        acts = any(agent.has_effects and clause.action in agent.actions for agent in workers)
        return any(
            (
                clause.action in step.agent.terms
                or clause.action in step.agent.actions
                or step not in busy
            )
            and (step.agent.has_effects or not acts)
            for step in map(self.steps.__getitem__, listed)
        )

    def _is_given(self, step: PlannedTask) -> bool:
        """Whether a `-p` asks for it, as `-p to=…` does for the agent that sends."""
        return bool(step.agent.destinations & self.assignment.given)

    def _was_planned(self, step: PlannedTask) -> bool:
        return any(old.capability == step.agent.capability for old in self.assignment.dropped)

    def _is_asked_for(self, step: PlannedTask) -> bool:
        """Where that rests on the model's word, or data says where it goes, a person approves."""
        agent, chain = step.agent, [each.task for each in (step, *step.before)]
        served = [c for c, steps in self.done if any(step in (s, *s.before) for s in steps)]
        named = self._is_given(step) or any(c.is_deed and c.action in agent.actions for c in served)
        if not named or any(agent.destinations & {*task.inputs, *task.for_each} for task in chain):
            step.task.approval = True
            self.notes.append(f'Task "{step.task.id}" needs approval, as a model chose its effect.')
        aims = [task.params[name] for task in chain for name in agent.destinations & {*task.params}]
        earlier = map(
            self.assignment.index.named.get, (t.capability for t in self.assignment.dropped)
        )
        return (
            named
            or any(old and old.has_effects for old in earlier)
            or any(self._hints_at(c, agent, aims) for c, steps in self.done if step in steps)
        )

    def _hints_at(self, clause: Clause, agent: AgentProfile, destinations: list[bytes]) -> bool:
        """Whether a clause could mean this effect. A question or a request for a report cannot."""
        own = {term for term, weight in clause.terms.items() if weight == 1}
        if clause.action in self.claimed:  # it is another agent's job
            return False
        spoken = own & agent.terms.keys() or self.grounds.names_any(clause, destinations)
        return clause.is_deed or bool(spoken)

    def _skips_unasked(self, task: PlanTask) -> bool:
        allowed = any(clause.mood in ("condition", "negated") for clause in self.reading.clauses)
        return task.on_failure == plan_pb2.ON_FAILURE_SKIP and not (task.for_each or allowed)
