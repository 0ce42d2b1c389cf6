"""Holds a model's plan to the goal: all that was asked for, and nothing else."""

from collections.abc import Iterator

from agency import payloads
from agency._contracts import limits
from agency.v1 import plan_pb2
from agency.v1.plan_pb2 import Plan, PlanTask
from agency_services.planner.assignments import Assignment
from agency_services.planner.language.clauses import Clause
from agency_services.planner.matching.handover import QUESTION, only_wishes_format, parameters_for
from agency_services.planner.model.proposals import Proposal
from agency_services.planner.model.value_sources import ValueSources
from agency_services.planner.planned_tasks import PlannedTask, read_tasks, steps_of
from agency_services.planner.restrictions.reading import read_restrictions
from agency_services.planner.restrictions.selection import as_when
from agency_services.shared.plan_checker import BadPlan


def check_numbering(proposal: Proposal, assignment: Assignment) -> None:
    count = len(assignment.reading.clauses)
    if sorted(answer.part for answer in proposal.parts) != list(range(1, count + 1)):
        wanted = f"each of the parts 1 to {count} exactly once" if count else "no part"
        raise BadPlan([f"`parts` must answer for {wanted}."])


def check_effects_kept(proposal: Proposal, assignment: Assignment, acting: set[int]) -> None:
    """A model may not mend a complaint by dropping an effect that it saw in a later part.

    `acting` gathers those parts from one try to the next.
    """
    named, clauses = assignment.index.named, assignment.reading.clauses
    agents = {task.id: named.get(task.capability) for task in proposal.tasks}
    effects = {task_id for task_id, agent in agents.items() if agent and agent.has_effects}
    now = {
        answer.part
        for answer in proposal.parts
        if effects & {*answer.tasks} and answer.status == "done"
    }
    lost = sorted(acting - now)
    for part in now:
        clause = clauses[part - 1]
        if clause.is_request and not clause.opening and clause.mood in ("ask", "effect"):
            acting.add(part)
    if lost:
        raise BadPlan(
            [f"Part {part} has lost its effect. Mend it, or call it missing." for part in lost]
        )


def vet(proposal: Proposal, assignment: Assignment) -> tuple[Plan, list[str]]:
    """The checked plan, and what a person should know of it. Raises `Refused` with complaints."""
    check_numbering(proposal, assignment)
    plan = assignment.checked(_new_tasks(proposal, assignment))
    vetting = _PlanValidation(proposal, assignment, steps_of(plan, assignment.index))
    if problems := list(vetting.problems()):
        raise BadPlan(problems)
    vetting.hand_over()
    return plan, list(dict.fromkeys(vetting.notes))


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
            if any(agent in t.members and t.reads_question for t in assignment.index.teams):
                task.params.pop(QUESTION, None)  # a team gets the user's words, never the model's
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
            elif answer.status == "context" and self._asks_for_work(clause):
                yield f"{part} asks for work. Name its tasks, or call it missing."
            elif answer.status == "done" and not self._is_done(clause, answer.tasks):
                yield f"{part} is done by none of its tasks. Add one, or call it missing."
        yield from self._lost_work()
        yield from self._dropped_restrictions()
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

    def hand_over(self) -> None:
        """Gives each team the parts that it does, and those that only qualify the goal."""
        for team in self.assignment.index.teams:
            members = [step for step in self.new if step.agent in team.members]
            if not any(step.agent is team.last for step in members):
                continue
            others = {
                id(clause)
                for clause, steps in self.done
                if not any(step.agent in team.members for step in steps) or clause.mood == "effect"
            }
            own = [clause for clause in self.reading.clauses if id(clause) not in others]
            effects = [clause for clause in self.reading.clauses if clause.mood == "effect"]
            for name, value in parameters_for(team, self.reading, own, effects).items():
                for step in members:
                    if name in step.agent.takes.fields.keys() - self.assignment.given - {
                        *step.task.inputs
                    }:
                        step.task.params[name] = value

    def _asks_for_work(self, clause: Clause) -> bool:
        """A question or a command is never background, unless the plan's agents read it."""
        if clause.is_deed or clause.mood == "make":
            return bool(clause.terms) and not self._is_format(clause)
        new = clause.mood == "ask" and clause.is_request and not clause.opening
        return new and not self._is_read_by(clause, list(self.steps.values()))

    def _is_format(self, clause: Clause) -> bool:
        planned = {step.agent for step in self.new}
        teams = (team for team in self.assignment.index.teams if team.last in planned)
        return any(only_wishes_format(team, clause) for team in teams)

    def _is_read_by(self, clause: Clause, steps: list[PlannedTask]) -> bool:
        """Whether these tasks know its words, or answer whatever they are asked."""
        agents = {each.agent for step in steps for each in (step, *step.before)}
        if any(a.takes_questions or a.writes_document or a.spec.uses_model for a in agents):
            return True
        return not clause.unknown({term for agent in agents for term in agent.terms})

    def _dropped_restrictions(self) -> Iterator[str]:
        """Where the model's conditions are not plainly the goal's, a person approves the items."""
        served: dict[PlannedTask, list[Clause]] = {}
        for clause, steps in self.done:
            for step in steps:
                served.setdefault(step, []).append(clause)
        index, steps = self.assignment.index, list(self.steps.values())
        for found in read_restrictions(self.reading, steps, served, index):
            step, chain = found.step, [found.step, *found.step.before]
            if step not in self.new or not step.agent.has_effects:
                continue
            read = {f.source: as_when(comparisons) for f, comparisons in found.conditions.items()}
            own = {
                source: payloads.loads(condition)
                for each in chain
                for source, condition in each.task.when.items()
                if condition not in each.agent.spec.when.values()
            }
            if not found.unmet and own == read:
                continue
            # A parameter, or an agent between the source and the effect, may do the choosing.
            narrows = own or any(
                each.task.params.keys() - each.agent.destinations - self.assignment.given
                or (
                    each is not step
                    and each.before
                    and not each.task.for_each
                    and each.agent.gives.items
                )
                or each.agent.spec.uses_model
                for each in chain
                if each.agent not in index.team_members
            )
            if narrows:
                self._needs_approval(step, "a model chose when it runs")
            else:
                words = payloads.excerpt(next(iter(found.unmet), self.reading.goal.text), 100)
                yield (
                    f'Task "{step.task.id}" would run regardless of "{words}". '
                    "Restrict it with `when`, or call that part missing."
                )

    def _needs_approval(self, step: PlannedTask, reason: str) -> None:
        step.task.approval = True
        self.notes.append(f'Task "{step.task.id}" needs approval, as {reason}.')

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
        others = [steps for other, steps in self.done if other is not clause and not other.conjunct]
        busy = {each for steps in others for step in steps for each in (step, *step.before)}
        own = [self.steps[name] for name in listed]
        if self._is_format(clause):
            return True
        if clause.mood != "effect" and not beyond:
            in_passing = clause.is_request and not clause.opening and busy.issuperset(own)
            return not in_passing or self._is_read_by(clause, own)
        if clause.has_receiver and not any(step.agent.has_effects for step in own):
            return False
        workers = self.assignment.index.knowing.get(clause.action, ())
        acts = any(agent.has_effects and clause.action in agent.actions for agent in workers)
        return any(
            (
                clause.action in step.agent.terms
                or clause.action in step.agent.actions
                or step not in busy
            )
            and (step.agent.has_effects or not acts)
            for step in own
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
            self._needs_approval(step, "a model chose its effect")
        earlier = map(
            self.assignment.index.named.get, (t.capability for t in self.assignment.dropped)
        )
        return (
            named
            or any(old and old.has_effects for old in earlier)
            or any(self._could_mean(c, step) for c, steps in self.done if step in steps)
        )

    def _could_mean(self, clause: Clause, effect: PlannedTask) -> bool:
        """False only where agents without effects know all that the clause says."""
        harmless = [step.agent for step in self.steps.values() if not step.agent.has_effects]
        if clause.action in {action for agent in harmless for action in agent.actions} - {
            "",
            "make",
        }:
            known = {term for agent in harmless for term in agent.terms}
            return bool(clause.terms.keys() & effect.agent.terms.keys() - known)
        if clause.is_deed:
            return clause.action not in self.claimed
        known = {term for agent in harmless for term in agent.terms}
        strange = clause.unknown(known) or clause.has("value", "manner", "person")
        return bool(strange) or not clause.terms or not clause.opening

    def _skips_unasked(self, task: PlanTask) -> bool:
        allowed = any(clause.mood in ("condition", "negated") for clause in self.reading.clauses)
        return task.on_failure == plan_pb2.ON_FAILURE_SKIP and not (task.for_each or allowed)
