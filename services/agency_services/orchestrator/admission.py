"""From a client's request to everything that a run pins, or a refusal."""

import hashlib
import uuid
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from agency import limits, payloads, tracing
from agency.bindings import Binding
from agency.checker import Catalog, CheckedPlan, catalog_of, check_plan
from agency.errors import Refused
from agency.v1.executor_pb2 import RunFacts
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.plan_pb2 import Input, Plan
from agency.v1.planner_pb2 import CreatePlanRequest, ParseGoalRequest
from agency.v1.registry_pb2 import ListReplicasRequest
from agency.v1.values_pb2 import Meta, Value
from agency.workspace import Workspace
from agency_services.orchestrator import values
from agency_services.orchestrator.dispatcher import Wiring
from agency_services.orchestrator.fleet import Fleet
from agency_services.orchestrator.runs import now_ms
from agency_services.orchestrator.v1.events_pb2 import Program, RunStarted

_REMEMBERED_PLANS = 128
_PATIENCE = 10


def run_id_for(submitter: str, request_id: str) -> str:
    """A repeated request gets the same id, so the journal's key keeps it from running twice."""
    named = f"{submitter}\n{request_id or uuid.uuid4()}"
    return hashlib.blake2b(named.encode(), digest_size=8).hexdigest()


def fingerprint(request: StartRunRequest) -> bytes:
    """The same for requests that ask for the same work."""
    content = StartRunRequest()
    content.CopyFrom(request)
    for field in ("request_id", "client_data", "wait"):
        content.ClearField(field)
    return hashlib.blake2b(content.SerializeToString(deterministic=True), digest_size=16).digest()


@dataclass(frozen=True)
class Admitted:
    checked: CheckedPlan
    program: bytes
    planning: Meta | None = None


class Admission:
    def __init__(self, wiring: Wiring, fleet: Fleet) -> None:
        self._wiring, self._fleet = wiring, fleet
        self._remembered: dict[tuple[bytes, int], Admitted] = {}

    async def check(self, request: StartRunRequest, content: bytes) -> Admitted:
        """`content` is the request's fingerprint."""
        key = content, self._fleet.revision
        if admitted := self._remembered.get(key):
            return admitted
        _check_limits(request)
        if not request.HasField("plan"):
            return await self._plan(request)
        plan = request.plan
        if request.goal.strip():
            plan = await self._with_goal(plan, request.goal)
        try:
            admitted = _admit(plan, self._fleet.catalog, request)
        except Refused:  # an agent may have registered a moment ago
            return _admit(plan, await self._fresh_catalog(), request)
        if len(self._remembered) >= _REMEMBERED_PLANS:
            del self._remembered[next(iter(self._remembered))]
        self._remembered[key] = admitted
        return admitted

    async def _plan(self, request: StartRunRequest) -> Admitted:
        if not request.goal.strip():
            raise Refused("There is nothing to run. Give a goal, or a plan with --plan.")
        planner = self._wiring.planner
        asked = CreatePlanRequest(
            goal=request.goal,
            inputs=request.inputs,
            parameters=request.parameters,
        )
        made = await planner.call(planner.planner.CreatePlan, asked, patience=_PATIENCE)
        if len(made.plan.tasks) > limits.STEPS:
            raise Refused(
                f"The goal needs more than {limits.STEPS} steps. Split it, or use --plan."
            )
        admitted = _admit(made.plan, await self._fresh_catalog(), request)
        return Admitted(admitted.checked, admitted.program, made.meta)

    async def _with_goal(self, plan: Plan, text: str) -> Plan:
        """A goal given beside a plan supplies its words, language and period."""
        planner, asked = self._wiring.planner, ParseGoalRequest(goal=text)
        parsed = await planner.call(planner.planner.ParseGoal, asked, patience=_PATIENCE)
        parsed.goal.period = parsed.goal.period or plan.goal.period
        return Plan(tasks=plan.tasks, goal=parsed.goal)

    async def _fresh_catalog(self) -> Catalog:
        registry = self._wiring.registry
        listed = await registry.call(
            registry.registry.ListReplicas, ListReplicasRequest(), patience=_PATIENCE
        )
        return catalog_of(spec for replica in listed.replicas for spec in replica.agents)

    async def pin(
        self, request: StartRunRequest, admitted: Admitted, run_id: str, submitter: str
    ) -> RunStarted:
        checked, options = admitted.checked, request.options
        started = RunStarted(
            run_id=run_id,
            program=admitted.program,
            facts=RunFacts(
                goal=checked.plan.goal,
                now_ms=now_ms(),
                timezone=options.timezone or "UTC",
                dry_run=options.dry_run,
                model=options.model,
                submitter=submitter,
            ),
            traceparent=tracing.current.get(),
            inputs=checked.inputs,
            parameters=request.parameters,
            client_data=request.client_data,
            review_rounds=limits.REVIEW_ROUNDS,
            repeated_outputs=limits.REPEATED_OUTPUTS,
            no_cache=options.no_cache,
        )
        if checked.inputs:
            workspace = Workspace(self._wiring.workspace, submitter)
            await check_files(started, workspace)
            for key, binding in checked.bindings.items():
                started.bound_inputs[key].CopyFrom(await _bound_value(binding, workspace))
        return started


async def check_files(started: RunStarted, workspace: Workspace) -> None:
    """Refuses a run whose input file is missing or has changed."""
    for given in started.inputs:
        if given.HasField("file"):
            await workspace.locate(given.file.object)


def _admit(plan: Plan, catalog: Catalog, request: StartRunRequest) -> Admitted:
    checked = check_plan(plan, catalog, request.inputs, request.parameters)
    program = Program(plan=checked.plan, specs=checked.specs.values())
    return Admitted(checked, program.SerializeToString(deterministic=True))


def _check_limits(request: StartRunRequest) -> None:
    if len(request.goal) > limits.GOAL_CHARS:
        raise Refused(f"The goal is past the limit of {limits.GOAL_CHARS:,} characters. Use -i.")
    if request.ByteSize() > limits.PLAN_BYTES:
        raise Refused(
            "The plan and its values are past the limit of 8 MB. Pass bulk data as files."
        )
    if request.options.dry_run:
        raise Refused("A dry run needs the model layer, which is not built yet. Use `agency plan`.")
    try:
        ZoneInfo(request.options.timezone or "UTC")
    except (LookupError, ValueError, OSError):
        zone = payloads.excerpt(request.options.timezone, 40)
        raise Refused(f'"{zone}" is no time zone. Give one such as Europe/Paris.') from None


async def _bound_value(binding: Binding, workspace: Workspace) -> Value:
    parts = [
        await _text_of(item, workspace) if isinstance(item, Input) else item
        for item in binding.items
    ]
    return values.to_value(parts if binding.as_list else parts[0])


async def _text_of(given: Input, workspace: Workspace) -> values.Part:
    file = given.file
    if file.size > limits.OUTPUT_BYTES:
        raise Refused(f"{file.name} is past the limit of 512 MB for text. Take it as a File.")
    data = payloads.dumps(payloads.decode_text(await workspace.read(file.object), file.name))
    if len(data) <= limits.INLINE_BYTES:
        return data
    return values.Stored(await workspace.store_json(data, file.name))
