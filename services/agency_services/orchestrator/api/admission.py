"""From a client's request to everything that a run pins, or a refusal."""

import asyncio
import hashlib
import re
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from agency import payloads
from agency._client.workspace import Workspace
from agency._contracts import limits
from agency._contracts.bindings import ANSWER_PREFIX
from agency._contracts.specs import timeout_ms
from agency._rpc import tracing
from agency.errors import Refused
from agency.settings import ADMIN, Settings
from agency.v1.executor_pb2 import Attempt, RunFacts
from agency.v1.orchestrator_pb2 import StartRunRequest
from agency.v1.plan_pb2 import Plan
from agency.v1.planner_pb2 import CreatePlanRequest, ParseGoalRequest
from agency.v1.spec_pb2 import AgentSpec
from agency.v1.values_pb2 import Goal
from agency_services.orchestrator.api.follow_ups import FollowUp
from agency_services.orchestrator.core.bounded_cache import recent_plans
from agency_services.orchestrator.core.state import RunState
from agency_services.orchestrator.driver.dependencies import Dependencies
from agency_services.orchestrator.driver.executors.attempts import preset_answers
from agency_services.orchestrator.driver.executors.fleet import Fleet
from agency_services.orchestrator.driver.output_cache import PLANS
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.driver.planner_client import (
    PATIENCE,
    Pinned,
    bind_inputs,
    live_catalog,
    pin_plan,
    plan_key,
)
from agency_services.orchestrator.journal.prompt_versions import PromptVersions
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.journal.records import Records
from agency_services.orchestrator.v1.events_pb2 import Event, RunStarted, StandingApproval
from agency_services.shared.authentication import Caller
from agency_services.shared.plan_checker import Catalog

_URL_PASSWORD = re.compile(rb'://[^\s:/@"]*:[^\s/@"]+@|[?&](?i:password)=[^\s"&]')
_PATH_SYNTAX = re.compile(r"\.\.|[?#%\\]|://")  # some providers put a model's name in a URL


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
    if content.options.folder:
        content.options.folder = ""
    return hashlib.blake2b(content.SerializeToString(deterministic=True), digest_size=16).digest()


class RunAdmission:
    def __init__(self, dependencies: Dependencies, fleet: Fleet, journal: Journal) -> None:
        self._dependencies, self._fleet, self._journal = dependencies, fleet, journal
        self._plans, self.prompts = Records(journal, PLANS), PromptVersions(journal)
        self._remembered = recent_plans(_measure)
        self._incarnation = "", 0.0

    async def check(
        self, request: StartRunRequest, content: bytes, caller: Caller, follows: FollowUp | None
    ) -> Pinned:
        """`content` is the request's fingerprint."""
        pinned = await self._checked(request, content, caller, follows)
        if caller.name != ADMIN:
            _check_timeouts(pinned)
        return pinned

    async def _checked(
        self, request: StartRunRequest, content: bytes, caller: Caller, follows: FollowUp | None
    ) -> Pinned:
        if request.options.model_url and not caller.hosts_mesh:
            raise Refused(
                "A running mesh does not call a model server that a client names. "
                "Set it under `models` in that mesh's agency.yaml, and choose it with --model."
            )
        if not follows and (pinned := self._remembered.get((content, self._fleet.revision))):
            return pinned
        _check_limits(request)
        _check_safety(request)
        wait = self._fleet.seconds_until_whole
        try:
            return await self._pin(request, content, caller, follows)
        except Refused:
            if not (wait := max(wait, self._fleet.seconds_until_whole)):
                raise
        await asyncio.sleep(wait)
        return await self._pin(request, content, caller, follows)

    async def _pin(
        self, request: StartRunRequest, content: bytes, caller: Caller, follows: FollowUp | None
    ) -> Pinned:
        key = content, self._fleet.revision
        if not request.HasField("plan"):
            return await self._plan(request, caller.name, follows)
        plan = request.plan
        if request.goal.strip():
            plan = await self._with_goal(plan, request.goal)
        try:
            pinned = _pin(plan, self._fleet.catalog, request, follows)
        except Refused:  # an agent may have registered a moment ago
            return _pin(plan, await live_catalog(self._dependencies), request, follows)
        if not follows:
            self._remembered[key] = pinned
        return pinned

    async def _plan(
        self, request: StartRunRequest, submitter: str, follows: FollowUp | None
    ) -> Pinned:
        if not request.goal.strip():
            raise Refused("There is nothing to run. Give a goal, or a plan with --plan.")
        planner, options = self._dependencies.planner, request.options
        catalog = await live_catalog(self._dependencies)
        key = "" if follows else plan_key(request, catalog)  # its words lean on the earlier turns
        if key and not options.no_cache and (kept := await self._plans.cached(submitter, key)):
            with suppress(Refused):
                return replace(_pin(Plan.FromString(kept), catalog, request, None), key=key)
        facts = _facts(request, Goal(text=request.goal), submitter)
        asked = CreatePlanRequest(
            goal=request.goal,
            inputs=request.inputs,
            parameters=request.parameters,
            attempt=Attempt(run=facts, timeout_ms=limits.TIMEOUT_MS, traceparent=tracing.active()),
            budget=options.budget,
        )
        if follows:
            follows.tell_planner(asked)
        made = await planner.call(planner.planner.CreatePlan, asked, patience=PATIENCE)
        if len(made.plan.tasks) > limits.STEPS:
            raise Refused(
                f"The goal needs more than {limits.STEPS} steps. Split it, or use --plan."
            )
        if any(task.capability not in catalog for task in made.plan.tasks):
            catalog = await live_catalog(self._dependencies)
        worth_keeping = made.meta.model and not options.dry_run
        return replace(
            _pin(made.plan, catalog, request, follows), made=made, key=key if worth_keeping else ""
        )

    async def _with_goal(self, plan: Plan, text: str) -> Plan:
        """A goal given beside a plan supplies its words, language and period."""
        planner, asked = self._dependencies.planner, ParseGoalRequest(goal=text)
        parsed = await planner.call(planner.planner.ParseGoal, asked, patience=PATIENCE)
        parsed.goal.period = parsed.goal.period or plan.goal.period
        return Plan(tasks=plan.tasks, goal=parsed.goal)

    async def first_event(
        self,
        request: StartRunRequest,
        pinned: Pinned,
        run_id: str,
        submitter: str,
        follows: FollowUp | None,
    ) -> Event:
        checked, options, settings = pinned.checked, request.options, self._dependencies.settings
        facts = _facts(request, checked.plan.goal, submitter)
        event = Event(at_ms=facts.now_ms)
        event.run_started.CopyFrom(
            RunStarted(
                run_id=run_id,
                program=pinned.program,
                facts=facts,
                traceparent=tracing.current.get(),
                inputs=checked.inputs,
                parameters=pinned.parameters,
                client_data=request.client_data,
                review_rounds=limits.REVIEW_ROUNDS,
                repeated_outputs=limits.REPEATED_OUTPUTS,
                no_cache=options.no_cache,
                budget=options.budget,
                steps=limits.STEPS + len(request.plan.tasks),
                approval_ms=round((settings.approval_hours or 0) * 3_600_000),
                standing_approvals=_standing_approvals(settings, checked.specs),
                prompts=await self.prompts.chosen(checked.specs.values(), options.prompts),
                asked_prompts=options.prompts,
                incarnation=await self._current_incarnation(),
                rerun_of=request.rerun_of,
                plan_key=pinned.key,
                inheritance=follows.inheritance if follows else None,
            )
        )
        if pinned.made:
            event.overhead.CopyFrom(pinned.made.meta)
            event.logs.extend(pinned.made.logs)
        if checked.inputs:
            workspace, started = (
                Workspace(self._dependencies.workspace, submitter),
                event.run_started,
            )
            named = [*request.inputs, *started.inheritance.inputs]
            adopted = {given.name for given in checked.inputs} - {given.name for given in named}
            started.unnamed_inputs = min(adopted, default="")
            await check_files(started, workspace)
            for key, value in (await bind_inputs(checked.bindings, workspace)).items():
                started.bound_inputs[key].CopyFrom(value)
        return event

    async def _current_incarnation(self) -> str:
        """A stale one only makes a later owner more careful."""
        if (now := time.monotonic()) > self._incarnation[1]:
            self._incarnation = await self._journal.incarnation(), now + 5
        return self._incarnation[0]


def _pin(
    plan: Plan, catalog: Catalog, request: StartRunRequest, follows: FollowUp | None
) -> Pinned:
    if follows:
        return pin_plan(plan, catalog, *follows.given_to(plan, catalog, request))
    return pin_plan(plan, catalog, request.inputs, request.parameters)


def _measure(pinned: Pinned) -> tuple[int, int]:
    return len(pinned.program), len(pinned.checked.plan.tasks)


def _check_timeouts(pinned: Pinned) -> None:
    """A task holds a slot that others wait for, so only the mesh's admin may give it longer."""
    for task in pinned.checked.plan.tasks:
        if task.timeout_ms and task.timeout_ms > (
            most := timeout_ms(pinned.checked.specs[task.capability])
        ):
            raise Refused(
                f'Task "{task.id}" asks for a timeout above its agent\'s {most / 1000:g} s. '
                "Lower it, or ask an admin to raise the agent's under `agents` in agency.yaml."
            )


def _facts(request: StartRunRequest, goal: Goal, submitter: str) -> RunFacts:
    options = request.options
    return RunFacts(
        goal=goal,
        now_ms=now_ms(),
        timezone=options.timezone or "UTC",
        dry_run=options.dry_run,
        model=options.model,
        model_url=options.model_url,
        folder=options.folder,
        submitter=submitter,
        budgeted=bool(options.budget.tokens or options.budget.cost),
        budget=options.budget if options.HasField("budget") else None,
    )


def _standing_approvals(
    settings: Settings, specs: Mapping[str, AgentSpec]
) -> list[StandingApproval]:
    """Names of people and groups are pinned as what they stand for now."""
    approvals = []
    for approval in settings.standing_approvals:
        if spec := specs.get(approval.capability):
            approvals.append(pinned := StandingApproval(capability=approval.capability))
            for to in approval.to:
                named = spec.destination_names.get(to.casefold())
                pinned.destinations.extend(named.values if named else [to])
    return approvals


def carry_over_answers(earlier: RunState, request: StartRunRequest) -> None:
    """Gives a rerun the earlier run's answers, except where tasks disagreed or it has its own."""
    given: dict[str, set[str]] = {key: {text} for key, text in preset_answers(earlier).items()}
    for task in earlier.tasks.values():
        for key, text in (task.answers or {}).items():
            given.setdefault(key, set()).add(text)
    named = {parameter.name for parameter in request.parameters}
    for key, texts in sorted(given.items()):
        if len(texts) == 1 and ANSWER_PREFIX + key not in named:
            request.parameters.add(name=ANSWER_PREFIX + key, text=texts.pop())


async def check_files(started: RunStarted, workspace: Workspace) -> None:
    """Refuses a run whose input file is missing or has changed."""
    for given in started.inputs:
        if given.HasField("file"):
            await workspace.locate(given.file.object)


def _check_safety(request: StartRunRequest) -> None:
    if _PATH_SYNTAX.search(request.options.model):
        raise Refused("That is no model's name. Write PROVIDER:NAME, and a server as --model-url.")
    if _URL_PASSWORD.search(request.options.model_url.encode()):
        raise Refused(
            "The model's URL holds a password, which the journal would keep. "
            "Put the server and its key under `models.servers` in agency.yaml."
        )
    journaled = [request.goal.encode(), request.plan.goal.text.encode()]
    journaled += [given.json or given.text.encode() for given in request.parameters]
    journaled += [value for task in request.plan.tasks for value in task.params.values()]
    if any(map(_URL_PASSWORD.search, journaled)):
        raise Refused(
            "The goal, plan or parameters hold a URL with a password, which the journal would "
            "keep. Give a database with -i, or name the connection or service in agency.yaml."
        )


def _check_limits(request: StartRunRequest) -> None:
    if len(request.goal) > limits.GOAL_CHARS:
        raise Refused(f"The goal is past the limit of {limits.GOAL_CHARS:,} characters. Use -i.")
    if request.ByteSize() > limits.PLAN_BYTES:
        raise Refused(
            "The plan and its values are past the limit of 8 MB. Pass bulk data as files."
        )
    if min(request.options.budget.tokens, request.options.budget.cost) < 0:
        raise Refused("The budget is negative. Give a positive one, or none.")
    try:
        ZoneInfo(request.options.timezone or "UTC")
    except (LookupError, ValueError, OSError):
        zone = payloads.excerpt(request.options.timezone, 40)
        raise Refused(f'"{zone}" is no time zone. Give one such as Europe/Paris.') from None
