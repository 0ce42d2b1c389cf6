"""A simulated mesh around the real scheduler: executors, people, a journal and crashes."""

import random
import re
from collections import Counter
from contextlib import suppress

from agency import payloads
from agency.errors import Refused
from agency.v1 import plan_pb2, run_pb2, values_pb2, verifier_pb2
from agency.v1.executor_pb2 import Question, RunFacts
from agency.v1.spec_pb2 import AgentSpec, ToolSpec
from agency.v1.values_pb2 import Error, Goal, Meta, Usage, Value
from agency.v1.verifier_pb2 import Check
from agency_services.orchestrator.api import run_views
from agency_services.orchestrator.api.public_events import PublicEvents
from agency_services.orchestrator.core import budget, signals, values
from agency_services.orchestrator.core.apply import begin, replay
from agency_services.orchestrator.core.scheduler import decide
from agency_services.orchestrator.core.state import ENDED, Effect, Phase, Role, current_tasks
from agency_services.orchestrator.driver.executors.attempts import idempotency_key
from agency_services.orchestrator.v1 import events_pb2 as ev
from tests.services.orchestrator.core.stepping_agent import Over, SteppingAgent, check_undone

TAKES = b'{"type":"object","properties":{"a":{},"b":{},"item":{}},"required":["a"]}'
SPECS = {
    "pure": AgentSpec(retries=2, reads=["b"]),
    "checked": AgentSpec(retries=2, deliverables=["out.txt"]),
    "risky": AgentSpec(retries=2, effects=True, destinations=["a.route"]),
    "safe": AgentSpec(retries=2, effects=True, idempotent=True),
    "tooled": AgentSpec(retries=2, tools=[ToolSpec(name="pay", effects=True, approval=True)]),
    "stepping": AgentSpec(
        retries=2,
        review_rounds=2,
        ask_after_review=True,
        tools=[
            ToolSpec(name="pay", effects=True, approval=True),
            ToolSpec(name="book", effects=True, undo=True),
        ],
    ),
    "writer": AgentSpec(retries=2, writes={"name": "b", "ttl_ms": 100}),
    "reviewer": AgentSpec(retries=1),
}
for name, spec in SPECS.items():
    spec.name = spec.capability = name
    spec.input_schema = TAKES if name != "reviewer" else b'{"properties":{"output":{}}}'
POLICIES = plan_pb2.OnFailure.values()[1:]
BUDGET = 40
PLACE = ev.AttemptStarted(replica_id="replica", agent_name="agent")


def random_plan(rng, kept=(), prefix="t", most=8):
    plan = plan_pb2.Plan(tasks=kept)
    plain = [task.id for task in kept if not task.for_each]
    for index in range(rng.randint(1, most)):
        earlier = [task.id for task in plan.tasks]
        task = plan.tasks.add(
            id=f"{prefix}{index}", capability=rng.choice([*SPECS][:-1] + ["pure", "stepping"] * 2)
        )
        task.on_failure = rng.choice(POLICIES)
        task.approval = rng.random() < (0.7 if task.capability == "risky" else 0.15)
        task.review = "reviewer" if rng.random() < 0.3 else ""
        for name in "ab":
            if earlier and rng.random() < 0.5:
                task.inputs[name].sources.append(rng.choice(earlier))
        if earlier and rng.random() < 0.2:
            task.after.append(rng.choice(earlier))
        if plain and rng.random() < 0.2:
            task.when[f"{rng.choice(plain)}.route"] = b'"left"'
        if plain and rng.random() < 0.25:
            task.for_each["item"] = f"{rng.choice(plain)}.items"
            if rng.random() < 0.5:
                task.when[task.for_each["item"]] = b'{"gt":0}'
        else:
            plain.append(task.id)
    return plan


def program(plan):
    return ev.Program(plan=plan, specs=SPECS.values()).SerializeToString()


def first_event(plan, goal, approval_ms):
    started = ev.RunStarted(
        run_id="run",
        program=program(plan),
        facts=RunFacts(goal=Goal(text=goal), now_ms=1),
        review_rounds=3,
        repeated_outputs=3,
        steps=14,
        approval_ms=approval_ms,
        budget=Usage(tokens=BUDGET),
        standing_approvals=[
            ev.StandingApproval(capability="risky", destinations=["left", "right"])
        ],
    )
    return ev.Event(at_ms=1, run_started=started)


def output(value, confidence=None):
    return ev.Output(value=Value(json=payloads.dumps(value)), meta=Meta(confidence=confidence))


class World:
    """Each step does one random thing that could happen next. The invariants are asserted here."""

    def __init__(self, seed):
        self.seed, self.program = seed, program
        self.rng = rng = random.Random(seed)
        event = first_event(random_plan(rng), rng.choice(["", "a goal"]), rng.choice([0, 0, 300]))
        self.journal, self.state, self.now = [event], begin(event), 1
        self.uncommitted, self.commands = [], []
        self.due = []  # what the owner will be told; it dies with the owner
        self.mail = []  # results on their way; they outlive the owner
        self.attempts = {}  # what executors know: None while running, else the result
        self.happened = Counter()  # effects in the outside world, by idempotency key
        self.allowed = Counter()  # repeats that a person asked for
        self.held = set()  # attempts that wait in their process
        self.bookings, self.undone = {}, set()
        self.excused = False  # a person let an attempt depart from an earlier one
        self.timer = None
        self.seen = Counter()
        self.retries_left, self.replans, self.tokens, self.incarnation = 2, 0, 0, ""
        self.backup, self.restored = None, set()
        self.feed(signals.Resume())

    def run(self):
        for _ in range(20_000):
            if not self.step():
                break
        else:
            raise AssertionError("the run never comes to rest")
        assert self.state.ended, "nothing is left to happen, yet the run has not ended"
        self.check_final()

    def step(self):
        rng, state = self.rng, self.state
        self.now += rng.choice([0, 1, 50])
        running = [key for key, result in self.attempts.items() if result is None]
        running = [key for key in running if key not in self.held]
        moves = [self.commit] * 3 * bool(self.uncommitted or self.commands)
        moves += [lambda: self.feed(take(rng, self.due)())] * 3 * bool(self.due)
        moves += [self.deliver] * 2 * bool(self.mail)
        moves += [lambda: self.execute(rng.choice(running))] * 2 * bool(running)
        moves += [self.decide_as_person] * bool(state.waiting)
        moves += [self.let_time_pass] * bool(self.timer)
        if state.ended and self.retries_left and rng.random() < 0.3:
            moves.append(self.retry)
        if not moves:
            return False
        if (luck := rng.random()) < 0.03:
            self.crash()
        elif luck < 0.034 and not state.ended:
            self.feed(signals.Cancel("someone"))
        elif luck < 0.04:
            with suppress(Refused):
                self.feed(signals.Answer(f"k{rng.randrange(4)}", "x", "a webhook"))
        elif luck < 0.05 and self.held:
            self.lose_held_attempt()
        else:
            rng.choice(moves)()
        return True

    def let_time_pass(self):
        self.now, self.timer = max(self.now, self.timer), None
        self.feed(signals.TimerDue())

    def lose_held_attempt(self):
        self.held.remove(key := self.rng.choice(sorted(self.held)))
        lost = Error(code=values_pb2.ERROR_CODE_LOST, retryable=True)
        self.attempts[key] = signals.Finished(*key[:2], lost)
        if self.rng.random() < 0.5 or self.state.tasks[key[0]].phase is Phase.RUNNING:
            self.mail.append(self.attempts[key])

    def feed(self, signal):
        turn = decide(self.state, signal, self.now, ev.EventBatch())
        self.uncommitted += turn.events
        for command in turn.commands:
            if isinstance(command, signals.Enqueue):
                self.due.append(lambda task=command.task: self.place(task))
            else:
                self.commands.append(command)
        self.check_counters()

    def place(self, task):
        if self.rng.random() < 0.03:
            return signals.AgentMissing(task.id, self.rng.choice([0, 100]))
        live = self.state.tasks[task.id] is task
        return signals.Placed(task.id, PLACE) if live else signals.Woken(task.id)

    def commit(self):
        for event in self.uncommitted:
            self.journal.append(ev.Event.FromString(event.SerializeToString()))
            self.seen[event.WhichOneof("kind")] += 1
        commands, self.uncommitted, self.commands = self.commands, [], []
        for command in commands:
            self.carry_out(command)

    def crash(self):
        """The last commit may or may not have landed, and its commands may never be carried out."""
        self.seen["crash"] += 1
        if self.rng.random() < 0.5:
            self.commands = self.commands[: self.rng.randint(0, len(self.commands))]
            self.commit()
        self.uncommitted, self.commands, self.due, self.timer = [], [], [], None
        if self.backup and self.rng.random() < 0.3:
            self.restore()
        elif self.rng.random() < 0.3:
            self.backup = list(self.journal), self.tokens
        self.state = replay(self.journal)
        self.feed(signals.Resume(self.incarnation))

    def restore(self):
        """Executors are stopped for it. What happened in the outside world stays so."""
        (self.journal, self.tokens), self.backup = self.backup, None
        self.held.clear()
        self.attempts, self.mail, self.incarnation = {}, [], self.incarnation + "copy"
        known = replay(self.journal)
        redone = any(task.generation for task in self.state.tasks.values())
        if redone or len(known.plans) < len(self.state.plans):
            self.happened.clear()  # keys that the backup cannot know of
        self.happened = Counter({key: 1 + self.allowed[key] for key in self.happened})
        self.restored = set(self.happened)

    def carry_out(self, command):
        rng = self.rng
        match command:
            case signals.Dispatch(task, number, rejoin):
                self.dispatch(task, number, rejoin)
            case signals.Verify(task, number):
                self.due.append(lambda: signals.Verified(task.id, number, [random_check(rng)]))
            case signals.VerifyRun():
                self.due.append(lambda: signals.RunVerified([random_check(rng)]))
            case signals.Replan(task):
                self.due.append(lambda base=self.state.plans[-1][1]: self.replan(task, base))
            case signals.WakeAt(task, at_ms):
                self.due.append(lambda: self.wake(task, at_ms))
            case signals.SetTimer(at_ms):
                self.timer = at_ms
            case signals.AwaitAgent(task):
                self.due.append(lambda: signals.AgentFound(task.id))

    def replan(self, task, base):
        graph, self.replans = self.state.graph, self.replans + 1
        if task.id not in graph.nodes or self.rng.random() < 0.2:
            return signals.Replanned(task.id, base, Error(message="No way."))
        kept = [t for t in graph.program.plan.tasks if t.id not in graph.downstream(task.id)]
        plan = random_plan(self.rng, kept, f"r{self.replans}-", most=3)
        return signals.Replanned(task.id, base, ev.PlanReplaced(program=program(plan)))

    def call_model(self, task_id):
        call_id, used = f"call{self.rng.random()}", self.rng.randint(1, 10)
        self.feed(signals.ReserveBudget(task_id, call_id, Usage(tokens=10)))
        if budget.is_granted(self.state, call_id):
            self.commit()
            self.tokens += used
            assert self.tokens <= BUDGET, "the run spent more than its budget"
            self.mail.append(signals.SettleBudget(call_id, Usage(tokens=used)))

    def wake(self, task, at_ms):
        self.now = max(self.now, at_ms)
        return signals.Woken(task.id)

    def dispatch(self, task, number, rejoin):
        if task.phase is not Phase.RUNNING or task.attempts != number:
            return
        key = (
            task.id,
            number,
            idempotency_key(self.state, task.id, task.generation),
            task.node.spec.name,
        )
        self.check_may_run(task)
        if key not in self.attempts:
            self.attempts[key] = None
        else:
            assert rejoin, "an attempt's id was used twice"
            self.held.discard(key)
            if self.attempts[key]:
                self.mail.append(self.attempts[key])

    def execute(self, key):
        task_id, number, effect_key, agent = key
        rng, spec = self.rng, SPECS[agent]
        if rng.random() < 0.1:  # given up for lost or overdue, though it goes on
            code = rng.choice([values_pb2.ERROR_CODE_LOST, values_pb2.ERROR_CODE_TIMEOUT])
            self.mail.append(signals.Finished(task_id, number, Error(code=code, retryable=True)))
            return
        if rng.random() < 0.4:
            self.call_model(task_id)
        elif rng.random() < 0.1:
            self.feed(signals.StreamText(task_id, number, ev.TextStreamed(text="Hello.")))
        outcome, had_effect = self.random_outcome(spec)
        if isinstance(undone := self.state.tasks[task_id].step, Effect):
            outcome, had_effect = self.random_outcome(SPECS["risky"])
            if had_effect:
                self.have_effect(effect_key)
                self.undone.add(undone.idempotency_key)
        elif agent == "stepping":
            outcome = SteppingAgent(self, task_id, number, effect_key).run() or outcome
            if isinstance(outcome, Over):
                self.held.add(key)
                return
        elif spec.tools and not isinstance(outcome, Question):
            outcome = self.call_tool(task_id, number, f"{effect_key}-pay") or outcome
        if spec.effects and not spec.idempotent and had_effect:
            self.have_effect(effect_key)
        misfit = "It does not fit." if rng.random() < 0.05 else ""
        self.attempts[key] = result = signals.Finished(task_id, number, outcome, misfit=misfit)
        self.mail.append(result)

    def random_outcome(self, spec):
        rng = self.rng
        if (luck := rng.random()) < 0.05:
            return Question(key="k", text="Which?", options=["x", "y"]), False
        if luck < 0.25:
            harmless = rng.random() < 0.5
            error = Error(message="No.", retryable=rng.random() < 0.8, nothing_happened=harmless)
            return error, not harmless and rng.random() < 0.5
        if spec.name == "reviewer":
            return output({"approved": rng.random() < 0.6, "feedback": "Redo."}), False
        value = {"route": rng.choice(["left", "right"]), "items": list(range(rng.randint(0, 3)))}
        return output(value, 0.2 if rng.random() < 0.1 else None), True

    def call_tool(self, task_id, number, key):
        """An error if the attempt cannot go on."""
        try:
            self.feed(signals.BeginEffect(task_id, number, key, "pay", b"{}"))
        except Refused:
            return Error(message="The attempt is over.")
        task = self.state.tasks[task_id]
        blocked, effect = task.phase is Phase.BLOCKED, task.effect(key)
        self.commit()
        if blocked:
            return Error(code=values_pb2.ERROR_CODE_CANCELLED)
        if effect.finished:
            return None
        assert key in task.approved
        self.have_effect(key)
        ended = signals.EndEffect(task_id, number, key, output("paid"))
        if self.rng.random() < 0.3:
            self.mail.append(ended)
            return Error(code=values_pb2.ERROR_CODE_LOST, retryable=True)
        self.feed(ended)
        self.commit()
        return None

    def have_effect(self, key):
        self.happened[key] += 1
        assert self.happened[key] <= 1 + self.allowed[key], "an effect was repeated unasked"

    def deliver(self):
        """Some results come twice."""
        result = take(self.rng, self.mail)
        if self.rng.random() < 0.2:
            self.mail.append(result)
            self.seen["duplicate"] += 1
        self.feed(result)

    def decide_as_person(self):
        task = self.rng.choice(list(self.state.waiting.values()))
        opened, options = task.request, list(task.request.request.options)
        answer = self.rng.choice(options + options[:1] * 3)
        if opened.request.kind == run_pb2.REQUEST_KIND_EFFECT and answer == "run again":
            ids = [task.id, *(f"{task.id}[{index}]" for index in range(3))]
            own = [idempotency_key(self.state, each, task.generation) for each in ids]
            unsure = [key for key in self.restored if key[:32] in own]
            self.allowed.update({task.effect(opened.key).idempotency_key or own[0], *unsure})
        elif answer == "done" and task.role is Role.UNDO:
            self.undone.add(task.step.idempotency_key)
        elif answer == "done" and opened.key:  # whatever is so, a person says that it stands
            self.undone.discard(task.effect(opened.key).idempotency_key)
        self.excused |= answer == "go on" or any(effect.maybe_undone for effect in task.effects)
        self.feed(signals.Settle(opened.request.request_id, answer, "someone"))

    def retry(self):
        self.retries_left -= 1
        done = self.state.status == run_pb2.RUN_STATE_DONE
        redo = self.rng.choice([*self.state.graph.nodes] + [""] * 8 * (not done))
        self.feed(signals.Retry(f"retry{self.retries_left}", redo, "someone"))

    def check_may_run(self, task):
        state, planned = self.state, task
        while planned.parent:
            planned = planned.parent
        for needed in planned.node.needs:
            assert state.tasks[needed].phase in (Phase.DONE, Phase.SKIPPED)
        # A sub-task has its own approval, and may outlast its caller's.
        if (planned.node.approval or planned.repeats_effect) and not task.depth:
            assert "" in planned.approved
        for source, expected in planned.node.when:
            if expected != {"gt": 0}:
                assert values.peek(values.read(state, source)) == expected
            elif (item := task.parent if task.role is Role.REVIEW else task).role is Role.ITEM:
                assert item.index > 0
        arguments = values.arguments(state, task)
        assert "a" in arguments or "a" not in task.node.plan.inputs

    def check_counters(self):
        state = self.state
        tasks = list(state.tasks.values())
        planned = [state.tasks[task_id] for task_id in state.graph.nodes]
        assert state.busy == sum(task.busy for task in tasks)
        assert state.open_tasks == sum(task.phase not in ENDED for task in planned)
        assert set(state.waiting.values()) == {t for t in tasks if t.phase is Phase.BLOCKED}
        assert (
            state.ended or state.busy or state.waiting or state.next_timer or not state.open_tasks
        )
        assert not (state.ending and not state.undoing)

    def check_final(self):
        state = self.state
        assert run_views.view(replay(self.journal)) == run_views.view(state)
        history = PublicEvents(self.journal[0])
        for event in self.journal[1:]:  # text that watchers have had already shows nothing
            assert list(history.fold(event, shown=True)) or event.HasField("text_streamed")
        assert all(task.phase in ENDED for task in state.tasks.values())
        if state.status == run_pb2.RUN_STATE_DONE:
            planned = [t for t in current_tasks(state) if t.role in (Role.PLANNED, Role.ITEM)]
            assert all(task.phase in (Phase.DONE, Phase.SKIPPED) for task in planned)
        check_undone(self)
        listed = {effect.idempotency_key for effect in run_views.view(state).effects}
        undos = (t for t in state.tasks.values() if t.role is Role.UNDO)
        listed |= {idempotency_key(state, task.id, task.generation) for task in undos}
        assert set(self.happened) - self.restored <= listed, (
            "an effect happened, but the run does not list it"
        )
        finished = set()
        for event in self.journal:
            if event.HasField("run_retried"):
                redone = set(event.run_retried.redo)
                finished = {t for t in finished if re.split("[.:[]", t)[0] not in redone}
            elif event.HasField("subtask_started"):
                finished.discard(event.subtask_started.task_id)
            elif event.HasField("review_started"):
                finished.discard(f"{event.task_id}:review")
            elif event.HasField("task_done") or event.HasField("attempt_started"):
                assert event.task_id not in finished, "a finished task ran or finished again"
                finished |= {event.task_id} if event.HasField("task_done") else set()
        self.seen[run_pb2.RunState.Name(state.status)] += 1


def take(rng, items):
    return items.pop(rng.randrange(len(items)))


def random_check(rng):
    passed = rng.random() < 0.8
    outcome = verifier_pb2.CHECK_OUTCOME_PASSED if passed else verifier_pb2.CHECK_OUTCOME_FAILED
    return Check(name="format", outcome=outcome, detail="" if passed else "Too long.")
