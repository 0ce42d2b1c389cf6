"""One server process on loopback, and the faults that it can be given."""

import os
import random
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
_START_SECONDS = 90
_BLOCK = 100
# Below the range of outgoing connections, so that a port is still free after a restart.
_PORTS = range(10_000, 32_000)


def _claimed_ports() -> Iterator[int]:
    """A process claims a block of ports by holding the first one, until it exits."""
    with ExitStack() as claims:
        firsts = _PORTS[::_BLOCK]
        for first in random.SystemRandom().sample(firsts, len(firsts)):
            with suppress(OSError):
                claims.enter_context(socket.create_server((HOST, first)))
                yield from range(first + 1, first + _BLOCK)


_unused, _choosing = _claimed_ports(), threading.Lock()


def free_port() -> int:
    """No other call returns it, in this process or in another, so it may be used much later."""
    with _choosing:
        for port in _unused:
            with socket.socket() as probe, suppress(OSError):
                probe.bind((HOST, port))
                return port
    raise RuntimeError(f"No port from {_PORTS[0]} to {_PORTS[-1]} is free. Stop other servers.")


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def succeeds(command: Sequence[str]) -> bool:
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def wait_until(holds: Callable[[], object], what: str, seconds: float = _START_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.05)


class Process:
    """Keeps its port, folder and log over restarts. The methods block; `with` starts and stops."""

    stop_signal = signal.SIGTERM

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        port: int,
        folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.name, self.command, self.port, self.folder = name, list(command), port, folder
        self.address, self.log = f"{HOST}:{port}", folder / f"{name}.log"
        self.env, self.user, self._cwd = dict(env or os.environ), user, cwd or folder
        self._child: subprocess.Popen[bytes] | None = None
        self._logged, self._frozen = 0, False

    @property
    def running(self) -> bool:
        """A frozen process counts."""
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    def output(self) -> str:
        """What it has written since it was last started."""
        return self.log.read_bytes()[self._logged :].decode(errors="replace")

    def ready(self) -> bool:
        return listening(self.port)

    def start(self, *, wait: bool = True) -> None:
        """Does nothing to one that is running, except to wait until it is ready."""
        if not self.running:
            if listening(self.port):
                raise RuntimeError(f"Port {self.port} is in use, so {self.name} cannot start.")
            with self.log.open("ab") as log:
                self._logged = log.tell()
                # In a session of its own, Ctrl-C reaches only whoever stops things in order.
                self._child = subprocess.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._cwd,
                    env=self.env,
                    user=self.user,
                    start_new_session=True,
                )
        if wait:
            wait_until(lambda: not self.running or self.ready(), f"{self.name}; see {self.log}")
            if not self.running:
                raise RuntimeError(f"{self.name} exited:\n{self.output()[-4000:]}")

    def freeze(self) -> None:
        self._signal_family(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal_family(signal.SIGCONT)

    def kill(self) -> None:
        self._signal_family(signal.SIGKILL)
        if self._child:
            self._child.wait()

    def terminate(self, patience: float = 30) -> None:
        """Let it drain and exit, and kill it if that takes longer than `patience` seconds."""
        if self._child and self.running:
            if self._frozen:
                self.thaw()
            self._child.send_signal(self.stop_signal)
            try:
                self._child.wait(patience)
            except subprocess.TimeoutExpired:
                os.killpg(self.pid, signal.SIGKILL)
                self._child.wait()

    def restart(self, *, wait: bool = True) -> None:
        self.terminate()
        self.start(wait=wait)

    def _signal_family(self, number: int) -> None:
        """PostgreSQL's children leave its process group, so they are found by descent."""
        import psutil  # the peers' benchmarks, which only start and stop, do without it

        self._frozen = number == signal.SIGSTOP
        if self.running:
            # A stopped parent has no more children while they are listed.
            os.kill(self.pid, signal.SIGSTOP if number == signal.SIGKILL else number)
            parent = psutil.Process(self.pid)
            for process in [*parent.children(recursive=True), parent]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.terminate(3)
