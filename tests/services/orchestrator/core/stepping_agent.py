"""A simulated agent that takes steps as the SDK does, for `World`. Its invariants are here."""

import random

from agency import payloads
from agency.errors import Refused
from agency.v1 import plan_pb2, task_pb2, values_pb2
from agency.v1.executor_pb2 import Question
from agency.v1.values_pb2 import Error, Meta, Value
from agency_services.orchestrator.api import step_views
from agency_services.orchestrator.core import signals
from agency_services.orchestrator.core.state import Phase, Role, subtree
from agency_services.orchestrator.v1 import events_pb2 as ev

HOLDS = task_pb2.Hold.values()
NULL = ev.Output(value=Value(json=b"null"))


class Over(Exception):
    """The attempt ends with this error or, with none, stays suspended in its process."""

    def __init__(self, error=None):
        self.error = error


class SteppingAgent:
    """Each task has a fixed script. Its model never gives the same draft twice."""

    def __init__(self, world, task_id, number, effect_key):
        self.world, self.rng, self.id, self.number = world, world.rng, task_id, number
        self.effect_key = effect_key

    @property
    def task(self):
        return self.world.state.tasks[self.id]

    def run(self):
        """An error, None if all its steps are done, or `Over` if it is held."""
        script = random.Random(f"{self.world.seed} {self.id}")
        try:
            self.feed(signals.Suspend(self.id, self.number, task_pb2.SuspendRequest(resume=True)))
            self.earlier = {step.key: step for step in step_views.page(self.task, "").steps}
            self.unmatched = {key for key, step in self.earlier.items() if step.acted}
            self.bookings = []
            for place in range(script.randint(1, 4)):
                actions = [self.book] * 3 + [self.sleep, self.ask, self.pay]
                actions += [self.call] * 2 * (self.task.depth < 2)
                script.choice(actions)(place, script)
                if self.rng.random() < 0.08:
                    raise Over(Error(message="No.", retryable=self.rng.random() < 0.5))
            self.require_matched()
        except Refused:
            return Error(code=values_pb2.ERROR_CODE_CANCELLED)
        except Over as over:
            return over.error or over
        if not self.world.incarnation:
            assert not self.world.undone & {*self.bookings}, "an undone effect was replayed"
        return None

    def feed(self, signal):
        self.world.feed(signal)
        self.world.commit()

    def claim(self, key):
        self.unmatched.discard(key)
        step = self.earlier.get(key)
        return step if step and step.WhichOneof("outcome") else None

    def draft(self, place):
        if step := self.claim(key := f"model-{place}"):
            return payloads.loads(step.result.json)
        draft = self.rng.getrandbits(32)
        step = task_pb2.Step(key=key, kind=task_pb2.STEP_KIND_MODEL, result={"json": b"%d" % draft})
        used = Meta(model="model", prompt_tokens=place + 1)
        self.feed(signals.RecordSteps(self.id, self.number, [step], used))
        return draft

    def require_matched(self):
        if keys := sorted(self.unmatched):
            self.wait(f"unmatched-{hash_of(keys)}", task_pb2.Unmatched(keys=keys), asks=True)
            self.unmatched.clear()

    def book(self, place, script):
        key = f"{self.effect_key}-book-{place}-{self.draft(place)}"
        if step := self.claim(key):
            self.bookings.append(payloads.loads(step.result.json or b"null"))
            return
        self.require_matched()
        self.feed(signals.BeginEffect(self.id, self.number, key, "book", b"{}"))
        if (effect := self.task.effect(key)).finished:
            return
        world, booking = self.world, effect.idempotency_key
        slot = self.effect_key, place
        standing = world.bookings.setdefault(slot, set()) - world.undone - {booking}
        assert not standing or world.excused or world.incarnation, "a new draft was acted on"
        world.bookings[slot].add(booking)
        world.have_effect(booking)
        self.bookings.append(booking)
        output = ev.Output(value=Value(json=payloads.dumps(booking)))
        ended = signals.EndEffect(self.id, self.number, key, output)
        if self.rng.random() < 0.1:
            world.mail.append(ended)
            raise Over(Error(code=values_pb2.ERROR_CODE_LOST, retryable=True))
        self.feed(ended)

    def pay(self, place, script):
        approval = task_pb2.Approval(
            effect_key=(key := f"{self.effect_key}-pay-{place}"),
            tool="pay",
            arguments=b"{}",
            survives_rejection=script.random() < 0.5,
        )
        if not self.claim(key):
            self.require_matched()
            if self.wait(f"{key}-approval", approval, asks=True).HasField("error"):
                assert key not in self.task.approved
            elif error := self.world.call_tool(self.id, self.number, key):
                raise Over(error)

    def sleep(self, place, script):
        sleep = task_pb2.Sleep(duration_ms=script.choice([20, 100_000]))
        assert self.wait(f"sleep-{place}", sleep).wake_at_ms <= self.world.now, "it woke early"

    def ask(self, place, script):
        question = Question(key=f"k{place}", text="Which?", timeout_ms=script.choice([0, 200]))
        question.options.extend("xy")
        step = self.wait(f"ask-{place}", question, asks=True)
        assert step.result.json in (b'"x"', b'"y"') or 0 < step.wake_at_ms <= self.world.now

    def call(self, place, script):
        capability = script.choice(["stepping", "stepping", "pure", "risky"])
        task = plan_pb2.PlanTask(capability=capability, review=script.choice(["", "", "reviewer"]))
        started = ev.SubtaskStarted(
            capability=capability,
            program=self.world.program(plan_pb2.Plan(tasks=[task])),
            approval=script.random() < 0.2,
        )
        key = f"call-{place}-{self.draft(place)}"
        if script.random() < 0.2:  # it does not wait for this one
            self.claim(key)
            self.feed(signals.BeginWait(self.id, self.number, key, started))
            return
        if not (step := self.claim(key)):
            self.require_matched()
            step = self.wait(key, started)
        subtask = self.task.wait(key).subtask
        if step.HasField("error"):
            assert not any(e.awaits_undo for t in subtree(subtask) for e in t.effects)
            if script.random() < 0.5:
                raise Over(step.error)
        else:
            assert subtask.phase is Phase.DONE and not subtask.undone_from

    def wait(self, key, what, asks=False):
        if step := self.claim(key):
            return step
        self.feed(signals.BeginWait(self.id, self.number, key, what))
        if (wait := self.task.wait(key)).finished:
            return step_views.step_view(wait)
        request = task_pb2.SuspendRequest(
            seen=len(self.task.ended_waits or ()), asks=key * asks, hold=self.rng.choice(HOLDS)
        )
        self.feed(signals.Suspend(self.id, self.number, request))
        raise Over(None if request.hold else Error(code=values_pb2.ERROR_CODE_CANCELLED))


def hash_of(keys):
    return random.Random(" ".join(keys)).getrandbits(64)


def check_undone(world):
    """Each booking of a task that did not succeed was given an undo, and the latest first."""
    state = world.state
    for task in state.tasks.values():
        if task.phase is not Phase.DONE and task.role is not Role.UNDO:
            left = [e for part in subtree(task) for e in part.effects if e.name == "book"]
            assert all(effect.queued for effect in left), "an effect was left without an undo"
    assert not state.to_undo and not state.undoing
    if not world.incarnation:
        claimed = {e.idempotency_key for e in state.earlier_effects if e.undone}
        assert claimed <= world.undone, "the run says that it undid what it did not"
