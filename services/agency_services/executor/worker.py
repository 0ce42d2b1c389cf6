"""The child process in which an executor runs agents. It ends when its executor's socket closes."""

import asyncio
import gc
import logging
import os
import select
import socket
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, NoReturn

from agency import _system
from agency._agents.loading import installed_agents, load_agents
from agency._rpc import connection, tracing
from agency._rpc.connection import Connection, Connections
from agency.errors import Refused
from agency.v1.executor_pb2 import Attempt, Pause, Result
from agency.v1.values_pb2 import Error
from agency_services.executor.host import Host, handed_back
from agency_services.executor.worker_messages import (
    READ_BYTES,
    Frames,
    FromWorker,
    ToWorker,
    WorkerSetup,
    frame,
)

_STALL_SECONDS = 2
_STOP_SECONDS = 2  # that an attempt's code may take to stop


def main(executor: socket.socket, setup: WorkerSetup) -> None:
    executor.setblocking(True)
    os.environ.clear()
    os.environ.update(setup.environment)
    gc.set_threshold(*setup.gc_threshold)
    _system.outlast_stop_signals()
    if setup.log_formatter:
        logging.basicConfig(handlers=[handler := logging.StreamHandler()])
        handler.setFormatter(setup.log_formatter)
    logging.getLogger("agency").setLevel(setup.log_level)
    connection.hosted_here.update(setup.hosted)
    tracing.configure()
    try:
        asyncio.new_event_loop().run_until_complete(Worker(executor, setup).serve())
    except BaseException:  # an agent raised what ends an event loop
        logging.getLogger("agency.executor").exception("An agent ended its process")
        _exit(1)


def _exit(status: int) -> NoReturn:
    """It waits for no thread that an agent has left running."""
    with suppress(Exception):
        tracing.flush()
        sys.stdout.flush()
    os._exit(status)


class Worker:
    """The event loop reads the socket. So does a thread now and then, as an agent may block it."""

    def __init__(self, executor: socket.socket, setup: WorkerSetup) -> None:
        self._executor, self._setup = executor, setup
        self._sending, self._taking = threading.Lock(), threading.Lock()
        self._inbox: deque[tuple[float, ToWorker, tuple[Any, ...]]] = deque()
        self._frames = Frames()
        self._connections, self._registry_at = Connections(), ("", "")

    async def serve(self) -> None:
        self._loop, setup = asyncio.get_running_loop(), self._setup
        unwatched = []
        try:
            self._loop.add_reader(self._executor, self._take)
        except NotImplementedError:  # on Windows
            unwatched.append(self._executor)
        threading.Thread(target=self._watch, args=(unwatched,), daemon=True).start()
        try:
            found = load_agents(setup.files) if setup.files else installed_agents()
            agents = [agent for agent in found if agent.name in setup.agents]
            self._host = Host(agents, setup.settings, self._registry, setup.mesh)
        except Refused as error:
            self._send(FromWorker.NOT_LOADED, str(error))
        else:
            specs = [hosted.spec.SerializeToString() for hosted in self._host.agents.values()]
            self._send(FromWorker.READY, specs)
        await asyncio.Event().wait()

    def _registry(self) -> Connection:
        return self._connections[self._registry_at[0]].with_token(lambda: self._registry_at[1])

    def _send(self, kind: FromWorker, *parts: Any) -> None:
        with self._sending, suppress(OSError):  # the reader sees the end
            self._executor.sendall(frame(kind, *parts))

    def _receive(self) -> None:
        """Moves all that has arrived to the inbox. The caller holds `_taking`."""
        while select.select([self._executor], [], [], 0)[0]:
            try:
                data = self._executor.recv(READ_BYTES)
            except OSError:
                data = b""
            if not data:
                _exit(0)
            now = time.monotonic()
            self._inbox += ((now, ToWorker(kind), parts) for kind, parts in self._frames.add(data))

    def _watch(self, sockets: list[socket.socket]) -> None:
        """Reads for a loop that is blocked, and at once if the loop cannot watch the `sockets`."""
        while True:
            select.select(sockets, [], [], _STALL_SECONDS / 4)
            with self._taking:
                waiting = len(self._inbox)
                self._receive()
                if self._inbox and not waiting:
                    self._loop.call_soon_threadsafe(self._take)
                elif self._inbox and time.monotonic() - self._inbox[0][0] >= _STALL_SECONDS:
                    self._hand_back()

    def _hand_back(self) -> None:
        """Attempts that a blocked loop has not begun go back, for another process to take."""
        for entry in [entry for entry in self._inbox if entry[1] is ToWorker.SUBMIT]:
            attempt = Attempt.FromString(entry[2][0])
            if not self._host.agents[attempt.agent_name].slots.locked():
                self._inbox.remove(entry)
                self._send(FromWorker.STALLED)
                error = handed_back("Another attempt blocks its process.")
                result = Result(attempt_id=attempt.id, error=error)
                self._send(FromWorker.RESULT, result.SerializeToString())

    def _take(self) -> None:
        with self._taking:
            self._receive()
            taken, self._inbox = self._inbox, deque()
        for _, kind, parts in taken:
            match kind:
                case ToWorker.REGISTRY:
                    self._registry_at = parts
                case ToWorker.SUBMIT:
                    attempt = Attempt.FromString(parts[0])
                    # The executor has settled whether it may run here, and whether again.
                    attempt.ClearField("replica_id")
                    attempt.ClearField("delivery")
                    self._host.submit(attempt, self)
                case ToWorker.STOP:
                    self._host.stop(parts[0], Error.FromString(parts[1]))
                case ToWorker.DRAIN:
                    self._draining = asyncio.create_task(self._host.drain(parts[0]))
                case ToWorker.PING:
                    self._send(FromWorker.PONG)

    def ended(self, result: Result) -> None:
        self._send(FromWorker.RESULT, result.SerializeToString())
        self._host.acknowledge(result.attempt_id)  # the executor keeps it from here on
        if result.HasField("error"):
            self._loop.call_later(_STOP_SECONDS, self._check_stopped, result.attempt_id)

    def paused(self, pause: Pause) -> None:
        self._send(FromWorker.PAUSE, pause.SerializeToString())

    def _check_stopped(self, attempt_id: str) -> None:
        if self._host.is_running(attempt_id):
            self._send(FromWorker.STUCK, attempt_id)
            self._host.stop_taking()  # they may be waiting for its slot
