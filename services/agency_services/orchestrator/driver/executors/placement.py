"""Chooses which ready task goes to which replica. Submitters take turns, then their runs."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from agency._contracts import limits
from agency.v1.spec_pb2 import AgentSpec
from agency_services.orchestrator.core.state import Phase, TaskState
from agency_services.orchestrator.driver.executors.fleet import AgentReplica, Fleet
from agency_services.orchestrator.driver.executors.links import Link
from agency_services.orchestrator.driver.owned_runs import LiveRun


@dataclass(slots=True)
class Lane:
    """The ready tasks that are pinned to one spec. `agent` is the only one allowed, if any."""

    spec: AgentSpec
    agent: str
    submitters: deque[deque[LiveRun]] = field(default_factory=deque)
    turns: dict[str, deque[LiveRun]] = field(default_factory=dict)  # the same, by name
    tasks: dict[LiveRun, deque[TaskState]] = field(default_factory=dict)
    awaiting_agent: list[tuple[LiveRun, TaskState]] = field(default_factory=list)
    replicas: list[AgentReplica] = field(default_factory=list)
    revision: int = -1
    unserved_since: float | None = None
    clearing: Link | None = None


def runs_alone(task: TaskState) -> bool:
    """On a whole executor. One that has told of a crash gives the task a process of its own."""
    return task.deaths >= limits.EXECUTOR_DEATHS and not (task.error and task.error.crashed)


class Placement:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._lanes: dict[bytes, Lane] = {}
        self._waiting: dict[bytes, Lane] = {}

    def _lane(self, task: TaskState) -> Lane:
        if (lane := self._lanes.get(task.node.lane)) is None:
            lane = self._lanes[task.node.lane] = Lane(task.node.spec, task.node.plan.agent)
        return lane

    def _replicas(self, lane: Lane) -> list[AgentReplica]:
        if lane.revision != self._fleet.revision:
            offered, lane.revision = self._fleet.replicas_for(lane.spec), self._fleet.revision
            lane.replicas = [each for each in offered if lane.agent in ("", each.spec.name)]
        return lane.replicas

    def _is_served(self, lane: Lane) -> bool:
        """A link that is still connecting counts, as a resumed run must not stop for it."""
        return any(replica.link.up is not False for replica in self._replicas(lane))

    def enqueue(self, run: LiveRun, task: TaskState) -> None:
        lane = self._waiting[task.node.lane] = self._lane(task)
        if (tasks := lane.tasks.get(run)) is None:
            tasks = lane.tasks[run] = deque()
            if (turns := lane.turns.get(run.submitter)) is None:
                turns = lane.turns[run.submitter] = deque()
                lane.submitters.append(turns)
            turns.append(run)
        tasks.append(task)

    def await_agent(self, run: LiveRun, task: TaskState) -> None:
        self._lane(task).awaiting_agent.append((run, task))

    def queued(self) -> Counter[str]:
        """By role, with those that have no agent: an autoscaler may start from none."""
        counts = Counter[str]()
        for lane in self._lanes.values():
            counts[lane.spec.role] += sum(map(len, lane.tasks.values())) + len(lane.awaiting_agent)
        return counts

    def matches(self) -> Iterator[tuple[LiveRun, TaskState, AgentReplica]]:
        """The caller takes the replica, or not, before asking for the next match."""
        for key, lane in list(self._waiting.items()):
            replicas = self._replicas(lane)
            if lane.clearing:
                lane.clearing.exclusive, lane.clearing = False, None
            while lane.submitters:
                run = (turns := lane.submitters[0])[0]
                tasks = lane.tasks[run]
                if not run.dropped and (task := tasks[0]).phase is Phase.PENDING:
                    replica = (
                        _idle_replica(lane, replicas) if runs_alone(task) else _freest(replicas)
                    )
                    if replica is None:
                        break
                    lane.unserved_since = None
                    yield run, task, replica
                tasks.popleft()
                if tasks and not run.dropped:
                    turns.rotate(-1)
                else:
                    del lane.tasks[turns.popleft()]
                if turns:
                    lane.submitters.rotate(-1)
                else:
                    lane.submitters.popleft()
                    del lane.turns[run.submitter]
            else:
                del self._waiting[key]

    def unserved(self, grace: float) -> Iterator[tuple[LiveRun, TaskState]]:
        """Takes out the tasks for which no agent has been alive for `grace` seconds."""
        now = time.monotonic()
        for key, lane in list(self._waiting.items()):
            if self._is_served(lane):
                lane.unserved_since = None
                continue
            lane.unserved_since = lane.unserved_since or now
            if now - lane.unserved_since >= grace:
                queues, lane.tasks = lane.tasks, {}
                lane.turns.clear()
                lane.submitters.clear()
                del self._waiting[key]
                yield from ((run, task) for run, tasks in queues.items() for task in tasks)

    def served_again(self) -> Iterator[tuple[LiveRun, TaskState]]:
        """Takes out the tasks that waited for an agent which is alive now."""
        for lane in list(self._lanes.values()):
            if lane.awaiting_agent and self._is_served(lane):
                found, lane.awaiting_agent = lane.awaiting_agent, []
                yield from found

    def tidy(self) -> None:
        for key, lane in list(self._lanes.items()):
            lane.awaiting_agent = [(r, t) for r, t in lane.awaiting_agent if not r.dropped]
            if not lane.awaiting_agent and key not in self._waiting:
                del self._lanes[key]


def _freest(replicas: list[AgentReplica]) -> AgentReplica | None:
    best, most = None, 0
    for replica in replicas:
        if (free := replica.capacity - replica.used) > most and replica.link.takes_work:
            best, most = replica, free
    return best


def _idle_replica(lane: Lane, replicas: list[AgentReplica]) -> AgentReplica | None:
    """A replica in an idle process. Until there is one, the least busy gets no new work."""
    usable = [replica for replica in replicas if replica.link.takes_work]
    replica = min(usable, key=lambda replica: replica.link.placed, default=None)
    if replica and replica.link.placed:
        lane.clearing, replica.link.exclusive = replica.link, True
        return None
    return replica
