"""The one check that every plan passes before it runs, whoever wrote it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from agency import payloads
from agency._contracts import bindings, limits
from agency._contracts.bindings import ANSWER_PREFIX, Binding, binding_key
from agency._contracts.conditions import check_condition, compares_lists, item_values
from agency._contracts.schemas import ANY, Schema, misfit, parse_schema
from agency.errors import Refused, suggest
from agency.v1 import plan_pb2
from agency.v1.plan_pb2 import Input, Parameter, Plan, PlanTask
from agency.v1.spec_pb2 import AgentSpec

Catalog = Mapping[str, Sequence[AgentSpec]]
"""The live specs by capability, the preferred one first."""

REVIEW_INPUTS = ("output", "sources", "files")

_TASK_ID = re.compile(r"[\w-]{1,128}")
_VERDICT = Schema(
    {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}
)
_MOST_PROBLEMS = 8


class BadPlan(Refused):
    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = problems = list(dict.fromkeys(problems))
        listed = "".join(f"\n- {problem}" for problem in problems[:_MOST_PROBLEMS])
        count = len(problems) if len(problems) <= _MOST_PROBLEMS else f"over {_MOST_PROBLEMS}"
        many = f"The plan has {count} problems:{listed}"
        super().__init__(problems[0] if len(problems) == 1 else many)


@dataclass(frozen=True)
class CheckedPlan:
    """A plan with parameters filled in, keys turned into edges and every input named."""

    plan: Plan
    specs: dict[str, AgentSpec]
    inputs: list[Input]
    bindings: dict[str, Binding]


def catalog_of(specs: Iterable[AgentSpec]) -> Catalog:
    """Of several specs for a capability, the one that comes last is preferred."""
    catalog: dict[str, list[AgentSpec]] = {}
    for spec in specs:
        if spec not in (known := catalog.setdefault(spec.capability, [])):
            known.insert(0, spec)
    return catalog


def check_plan(
    plan: Plan,
    catalog: Catalog,
    inputs: Sequence[Input] = (),
    parameters: Sequence[Parameter] = (),
) -> CheckedPlan:
    """Raises `BadPlan` with every problem of the first stage that has any."""
    return _Checker(plan, catalog, inputs, parameters).check()


def check_call(capability: str, catalog: Catalog) -> CheckedPlan:
    """The plan of one sub-task, whose inputs are checked with each call."""
    plan = Plan(tasks=[PlanTask(id="sub-task", capability=capability)])
    return _Checker(plan, catalog, (), ()).check_call()


def preferred(live: Sequence[AgentSpec], tasks: Sequence[PlanTask]) -> AgentSpec:
    """Of one capability's specs, the one that a plan's tasks for it are checked against."""
    if names := sorted({task.agent for task in tasks if task.agent}):
        capability, known = live[0].capability, [spec.name for spec in live]
        if len(names) > 1:
            raise Refused(f"names {' and '.join(names)} for {capability}. Keep one in a plan.")
        if not (live := [spec for spec in live if spec.name in names]):
            hint = suggest(names[0], known)
            raise Refused(f'needs "{names[0]}", which is no live agent for {capability}. {hint}')
    used = {name for task in tasks for name in _filled(task)}
    return next((s for s in live if used <= parse_schema(s.input_schema).fields.keys()), live[0])


def reviewers_of(task: PlanTask, spec: AgentSpec) -> list[str]:
    """The capabilities that must all approve the task's output."""
    return list(dict.fromkeys(filter(None, [task.review, *spec.further_reviews])))


def sources_of(task: PlanTask) -> Iterator[str]:
    """Every source that a task reads."""
    for wire in task.inputs.values():
        yield from wire.sources
    yield from task.for_each.values()
    yield from task.when


def _filled(task: PlanTask) -> set[str]:
    return {*task.params, *task.inputs, *task.for_each}


def _member(schema: Schema, path: Sequence[str], owner: str) -> Schema:
    for step in path:
        if (member := schema.field(step)) is None:
            hint = suggest(step, schema.fields) if schema.fields else f"It is {schema}."
            raise Refused(f'{owner} gives no field "{step}". {hint}')
        schema = member
    return schema


class _Checker:
    def __init__(
        self, plan: Plan, catalog: Catalog, inputs: Sequence[Input], parameters: Sequence[Parameter]
    ) -> None:
        self.plan = Plan()
        self.plan.CopyFrom(plan)
        self.catalog, self.parameters = catalog, parameters
        self.inputs: dict[str, list[Input]] = defaultdict(list)
        for given in inputs:
            self.inputs[given.name].append(given)
        self.tasks: dict[str, PlanTask] = {}
        self.specs: dict[str, AgentSpec] = {}
        self.bindings: dict[str, Binding] = {}
        self.problems: list[str] = []

    def check(self) -> CheckedPlan:
        for stage in (
            self._find_agents,
            self._wire_keys,
            self._order,
            self._fill_parameters,
            self._name_inputs,
            self._fit_types,
        ):
            stage()
            if self.problems:
                raise BadPlan(self.problems)
        named = []
        for name, group in self.inputs.items():
            for given in group:
                named.append(renamed := Input())
                renamed.CopyFrom(given)
                renamed.name = name
        return CheckedPlan(self.plan, self.specs, named, self.bindings)

    @contextmanager
    def _about(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Refused as problem:
            self.problems.append(f"{subject}{problem}")

    def _takes(self, task: PlanTask) -> Schema:
        return parse_schema(self.specs[task.capability].input_schema)

    def _find_agents(self) -> None:
        if not self.plan.tasks:
            self.problems.append("The plan has no tasks. Add at least one.")
        if len(self.plan.tasks) > limits.PLAN_TASKS:
            limit = f"the limit of {limits.PLAN_TASKS:,} tasks"
            raise BadPlan([f"The plan is past {limit}. Use for_each for repeated work."])
        callers: dict[str, list[PlanTask]] = defaultdict(list)
        for task in self.plan.tasks:
            callers[task.capability].append(task)
        for task in self.plan.tasks:
            with self._about(f'Task "{task.id}" '):
                if not _TASK_ID.fullmatch(task.id) or task.id == "input":
                    raise Refused('needs another id: letters, digits, "_" and "-", not "input".')
                if task.id in self.tasks:
                    raise Refused("is listed twice. Give each task its own id.")
                self.tasks[task.id] = task
                spec = self._pin(task.capability, callers[task.capability])
                task.approval |= spec.approval
                task.review = task.review or spec.review
                for reviewer in reviewers_of(task, spec):
                    self._pin(reviewer, callers[reviewer])
                self._check_input_names(task)
            if len(self.problems) > _MOST_PROBLEMS:
                return

    def _pin(self, capability: str, tasks: Sequence[PlanTask]) -> AgentSpec:
        if capability not in self.specs:
            if not (live := self.catalog.get(capability)):
                raise Refused(
                    f'needs the capability "{capability}", which no live agent offers. '
                    f"{suggest(capability, self.catalog)} To add your own, use --agents FILE."
                )
            self.specs[capability] = preferred(live, tasks)
        if reason := self.specs[capability].unready:
            raise Refused(f"cannot run yet. {reason}")
        return self.specs[capability]

    def _check_input_names(self, task: PlanTask) -> None:
        takes, names = self._takes(task), [*task.params, *task.inputs, *task.for_each]
        for name in sorted(names):
            if takes.field(name) is None:
                hint = suggest(name, takes.fields)
                raise Refused(f'sets "{name}", but {task.capability} has no such input. {hint}')
            if names.count(name) > 1:
                raise Refused(f'sets "{name}" twice. Keep it in params, inputs or for_each.')
        for name, wire in task.inputs.items():
            if not wire.as_list and len(wire.sources) != 1:
                raise Refused(f'must wire "{name}" to exactly one source, or to a list.')

    def _wire_keys(self) -> None:
        writers: dict[str, list[str]] = defaultdict(list)
        for task in self.plan.tasks:
            writers[self.specs[task.capability].writes.name].append(task.id)
        for task in self.plan.tasks:
            for key in self.specs[task.capability].reads:
                found = [writer for writer in writers[key] if writer != task.id]
                if key in _filled(task) or not (found or key in self._takes(task).required):
                    continue
                if len(found) == 1:
                    task.inputs[key].sources.append(found[0])
                    continue
                who = f"{' and '.join(found)} each write" if found else "no task writes"
                advice = "Wire one of them in inputs" if found else "Add a task that does"
                self.problems.append(
                    f'Task "{task.id}" reads the key "{key}", which {who}. {advice}.'
                )

    def _order(self) -> None:
        needs: dict[str, set[str]] = {}
        for task in self.plan.tasks:
            read = {s.split(".")[0] for s in sources_of(task) if not s.startswith("input.")}
            needs[task.id] = read | set(task.after)
            for name in sorted(needs[task.id].difference(self.tasks)):  # `-` would walk them all
                self.problems.append(
                    f'Task "{task.id}" refers to "{name}", which is not a task. '
                    f"{suggest(name, self.tasks)} Fixed values go in params."
                )
                if len(self.problems) > _MOST_PROBLEMS:
                    return
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as cycle:
            path = payloads.excerpt(" → ".join(cycle.args[1]), 400)
            self.problems.append(f"The plan has a cycle: {path}. Remove one of those links.")

    def _fill_parameters(self) -> None:
        given: dict[str, list[Parameter]] = defaultdict(list)
        for parameter in self.parameters:
            if not parameter.name.startswith(ANSWER_PREFIX):
                given[parameter.name].append(parameter)
        if not given:
            return
        known: set[str] = set()
        for task in self.plan.tasks:
            fields = self._takes(task).fields
            settable = fields.keys() - {*task.inputs, *task.for_each}
            known |= settable
            filling = {name: name for name in settable & given.keys()}
            # A plain value may stand for an `input.NAME` that no input was given for.
            for name, wire in list(task.inputs.items()):
                source = "" if wire.as_list else wire.sources[0]
                if source.startswith("input.") and source[6:] in given.keys() - self.inputs.keys():
                    filling[name] = source[6:]
                    known.add(source[6:])
                    del task.inputs[name]
            for name, key in sorted(filling.items()):
                with self._about(""):
                    wanted = self._takes(task).field(name) or ANY
                    task.params[name] = bindings.bind_parameter(given[key], wanted)
        for name in sorted(given.keys() - known):
            hint = suggest(name, known, most=20)
            self.problems.append(f'No task in the plan takes the parameter "{name}". {hint}')

    def _name_inputs(self) -> None:
        """Wires open inputs to the run's inputs, and gives a stray one to the one open source."""
        used: set[str] = set()
        known: set[str] = set()
        for task in self.plan.tasks:
            takes = self._takes(task)
            for name in sorted(takes.fields.keys() - _filled(task)):
                known.add(name)
                required = name in takes.required
                if name in self.inputs or (required and bindings.takes_source(takes.fields[name])):
                    task.inputs[name].sources.append(f"input.{name}")
                elif required and "table" in takes.fields[name].kinds:
                    self.problems.append(
                        f'Task "{task.id}" needs the table "{name}". Wire it to a task that reads '
                        "your file into one, or give a goal, which adds that task."
                    )
                elif required:
                    self.problems.append(
                        f'Task "{task.id}" needs "{name}" ({takes.fields[name]}). '
                        f"Wire it in the plan, or give it with -p {name}=…"
                    )
            used |= {s.split(".")[1] for s in sources_of(task) if s.startswith("input.")}
        missing, stray = sorted(used - self.inputs.keys()), sorted(self.inputs.keys() - used)
        if len(missing) == len(stray) == 1:
            self.inputs[missing[0]] = self.inputs.pop(stray[0])
        elif len(missing) > 1 or (missing and not stray):
            options = " ".join(f"-i {name}=…" for name in missing)
            which = "each by name" if len(missing) > 1 else "it"
            self.problems.append(
                f"The plan needs the input{'s' * (len(missing) > 1)} {' and '.join(missing)}. "
                f"Give {which} with {options}, or a plain value with -p."
            )
        else:
            for name in stray[bool(missing) :]:
                what = f'the input "{name}"' if name else bindings.label(self.inputs[name][0])
                hint = (
                    suggest(name, used | known) if name else "Name it with -i NAME=…, or drop it."
                )
                self.problems.append(f"No task in the plan uses {what}. {hint}")

    def _fit_types(self) -> None:
        for task in self.plan.tasks:
            takes = self._takes(task)
            for name in sorted(_filled(task)):
                with self._about(f'Task "{task.id}" cannot take "{name}": '):
                    self._fit_input(task, name, takes.field(name) or ANY)
            for source, value in task.when.items():
                with self._about(f'Task "{task.id}" cannot test {source}: '):
                    self._fit_condition(task, source, value)
            self._fit_reviewers(task)

    def check_call(self) -> CheckedPlan:
        for stage in (self._find_agents, lambda: self._fit_reviewers(self.plan.tasks[0])):
            stage()
            if self.problems:
                raise BadPlan(self.problems)
        return CheckedPlan(self.plan, self.specs, [], {})

    def _fit_reviewers(self, task: PlanTask) -> None:
        for reviewer in reviewers_of(task, author := self.specs[task.capability]):
            with self._about(f'{reviewer} cannot review task "{task.id}": '):
                self._fit_reviewer(author, self.specs[reviewer])

    def _fit_input(self, task: PlanTask, name: str, wanted: Schema) -> None:
        if name in task.params:
            value = bindings.parse_json(task.params[name], "it")
            if problem := wanted.violation(value):
                unquoted = isinstance(value, int | float) and "string" in wanted.types
                raise Refused(f"{problem}. It takes {wanted}.{' Put it in quotes.' * unquoted}")
        elif name in task.for_each:
            self._fit_source(task, name, task.for_each[name], wanted.array())
        else:
            wire = task.inputs[name]
            each = wanted.items if wire.as_list else wanted
            if each is None:
                raise Refused(f"it takes {wanted}, not a list. Wire one source.")
            for source in wire.sources:
                self._fit_source(task, name, source, each)

    def _fit_source(self, task: PlanTask, name: str, source: str, wanted: Schema) -> None:
        if source.startswith("input."):
            _, given, *path = source.split(".")
            bound = bindings.bind_input(self.inputs[given], path, wanted)
            self.bindings[binding_key(task.id, name, source)] = bound
        elif reason := misfit(self._offered(source), wanted):
            raise Refused(f"{source} does not fit, as {reason}. Wire a source that does.")

    def _fit_condition(self, task: PlanTask, source: str, value: bytes) -> None:
        condition = bindings.parse_json(value, "the value")
        check_condition(condition, ANY)
        if not source.startswith("input."):
            check_condition(condition, self._tested(task, source, condition))
            return
        self._fit_source(task, "", source, ANY)
        _, name, *path = source.split(".")
        given = payloads.loads(self.inputs[name][0].json or b"null")
        if task.for_each and path and (items := item_values(condition, given, path)) is not None:
            if compares_lists(condition):
                raise Refused("its items hold lists. Test them in a task, and use its output.")
            bound = Binding([payloads.dumps(items)], as_list=False)
            self.bindings[binding_key(task.id, "", source)] = bound

    def _tested(self, task: PlanTask, source: str, condition: object) -> Schema:
        """What a condition is applied to: the source or, in a `for_each` task, each item of it."""
        steps = source.split(".")
        for depth in range(1, len(steps)):
            offered = self._offered(".".join(steps[:depth]))
            if self.tasks[steps[0]].for_each or offered.field(steps[depth]) or not offered.items:
                continue
            if not task.for_each:
                raise Refused("it leads through a list. Walk that list with for_each.")
            return _member(offered.items, steps[depth:], f"an item of {'.'.join(steps[:depth])}")
        offered = self._offered(source)
        of_items = bool(self.tasks[steps[0]].for_each and steps[1:])
        walked = task.for_each and (of_items or not compares_lists(condition))
        return offered.items if walked and "array" in offered.types and offered.items else offered

    def _offered(self, source: str) -> Schema:
        """A path into a `for_each` task is taken in each item's output."""
        task_id, *path = source.split(".")
        task = self.tasks[task_id]
        schema = _member(parse_schema(self.specs[task.capability].output_schema), path, task_id)
        if not task.for_each:
            return schema
        return (schema.or_null() if task.on_failure == plan_pb2.ON_FAILURE_SKIP else schema).array()

    @staticmethod
    def _fit_reviewer(author: AgentSpec, reviewer: AgentSpec) -> None:
        takes, gives = parse_schema(reviewer.input_schema), parse_schema(author.output_schema)
        if reviewer.capability == author.capability:
            raise Refused("an agent does not review itself. Name another.")
        if reviewer.effects or reviewer.approval:
            raise Refused("a reviewer has no effects and needs no approval. Name another.")
        if reason := misfit(parse_schema(reviewer.output_schema), _VERDICT):
            raise Refused(f"a reviewer returns a Verdict, but {reason}.")
        for name, wanted in review_inputs(reviewer, author).items():
            offered = gives if wanted == "output" else parse_schema(author.input_schema).field(name)
            if wanted in ("output", "source") and (
                reason := misfit(offered or ANY, takes.fields[name])
            ):
                raise Refused(f'"{name}" does not fit, as {reason}.')
        if unfilled := sorted(takes.required - review_inputs(reviewer, author).keys()):
            raise Refused(
                f'nothing fills its input "{unfilled[0]}". A reviewer takes `output`, `sources`, '
                "`files` or the author's inputs by name."
            )


def review_inputs(reviewer: AgentSpec, author: AgentSpec) -> dict[str, str]:
    """What fills each of a reviewer's inputs: one of `REVIEW_INPUTS`, or the author's "source".

    A reviewer without an input called `output` gets the output in its one input left over.
    """
    takes, sources = parse_schema(reviewer.input_schema), parse_schema(author.input_schema).fields
    filled = {name: "source" for name in takes.fields if name in sources}
    filled |= {name: name for name in REVIEW_INPUTS if name in takes.fields}
    if "output" not in filled and len(left := takes.required - filled.keys()) == 1:
        filled[left.pop()] = "output"
    return filled
