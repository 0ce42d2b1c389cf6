"""From an attempt's call of another agent to the event that starts it, or a refusal."""

from agency import payloads
from agency._contracts import limits
from agency._contracts.bindings import parse_json
from agency._contracts.schemas import parse_schema
from agency.errors import Refused, suggest
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.task_pb2 import BeginWaitRequest
from agency_services.orchestrator.driver.dispatcher import Dispatcher
from agency_services.orchestrator.driver.owned_runs import LiveRun
from agency_services.orchestrator.driver.planner_client import live_catalog
from agency_services.orchestrator.journal.prompt_versions import PromptVersions
from agency_services.orchestrator.v1.events_pb2 import Program, SubtaskStarted
from agency_services.shared.plan_checker import check_call


class SubtaskAdmission:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._fleet, self._dependencies = dispatcher.fleet, dispatcher.dependencies
        self._prompts = PromptVersions(dispatcher.runs.journal)

    async def check(self, run: LiveRun, request: BeginWaitRequest) -> SubtaskStarted:
        call = request.subtask
        started = SubtaskStarted(
            capability=call.capability,
            approval=call.approval,
            locks=call.locks,
            within=request.within,
        )
        pinned = run.state.called.get(call.capability)
        spec = pinned.spec if pinned else await self._pin(started)
        inputs, takes = (
            parse_json(call.input or b"{}", "Its input"),
            parse_schema(spec.input_schema),
        )
        if not isinstance(inputs, dict):
            raise Refused(f"The input for {spec.name} must be an object. Name each input.")
        for name in inputs:
            if takes.field(name) is None:
                raise Refused(f'{spec.name} has no input "{name}". {suggest(name, takes.fields)}')
        if problem := takes.violation(inputs):
            raise Refused(f"The input does not fit {spec.name}: {problem}.")
        workspace = self._dependencies.workspace_of(run.state)
        for name, value in inputs.items():
            if len(data := payloads.dumps(value)) <= limits.INLINE_BYTES:
                started.inputs[name].json = data
            else:
                started.inputs[name].stored.document.CopyFrom(
                    await workspace.store_json(data, name)
                )
                started.objects.extend(sorted(payloads.named_objects(data)))
        return started

    async def _pin(self, started: SubtaskStarted) -> AgentSpec:
        try:
            checked = check_call(started.capability, self._fleet.catalog)
        except Refused:  # an agent may have registered a moment ago
            checked = check_call(started.capability, await live_catalog(self._dependencies))
        checked.plan.tasks[0].id = ""  # so that it is taken for no task of the plan
        program = Program(plan=checked.plan, specs=checked.specs.values())
        started.program = program.SerializeToString(deterministic=True)
        for name, prompt in (await self._prompts.chosen(checked.specs.values(), {})).items():
            started.prompts[name].CopyFrom(prompt)
        return checked.specs[started.capability]
