"""The stores and every service, each as its own process."""

import os
import secrets
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, ExitStack
from pathlib import Path
from typing import Self

import agency
from agency._agents.loading import installed_agents, load_agents
from agency.errors import Refused, suggest
from cluster.processes import HOST, Process, free_port, wait_until
from cluster.stores import S3, Etcd, PgBouncer, Postgres, scratch

REPLICAS = {
    "registry": 1,
    "workspace": 1,
    "planner": 1,
    "verifier": 1,
    "orchestrator": 2,
    "executor": 2,  # for each role
}
# Each process gets the credentials of its own store only.
_STORE_OF = {"registry": "etcd", "orchestrator": "postgres", "workspace": "s3"}


class Service(Process):
    def ready(self) -> bool:
        return f'"{self.address}"' in self.output()


class Cluster:
    """`with Cluster() as cluster:` starts it all, and at the end stops it and removes its data.

    `replicas` overrides `REPLICAS`. Executors host the agents of the `agents` files, or else the
    installed ones: all of their roles, or those in `roles`. `env` is added for every service.
    Without a `bucket`, which takes 15 s to start, the one workspace replica uses a folder.
    With `pooled`, PostgreSQL is reached through PgBouncer, over verified TLS.
    `cluster["orchestrator-1"]`, `cluster["executor-ROLE-2"]`, `cluster["etcd"]`, `["postgres"]`
    and `["s3"]` are each a `Process`, to kill, freeze, thaw, terminate, start or restart.
    """

    def __init__(
        self,
        *,
        replicas: Mapping[str, int] | None = None,
        roles: Sequence[str] = (),
        agents: Sequence[str | Path] = (),
        env: Mapping[str, str] | None = None,
        bucket: bool = True,
        pooled: bool = False,
    ) -> None:
        self._bucket, self._pooled = bucket, pooled
        self._replicas = REPLICAS | dict(replicas or {})
        for service, count in self._replicas.items():
            if service not in REPLICAS:
                raise Refused(f'There is no service "{service}". {suggest(service, REPLICAS)}')
            if count < (service != "executor"):
                raise Refused(f"{count} replicas of the {service} are too few. Give at least 1.")
        self._files = [str(Path(file).resolve()) for file in agents]
        offered = load_agents(self._files) if agents else installed_agents()
        known = {agent.spec.role for agent in offered}
        for role in sorted(set(roles) - known):
            raise Refused(f'No agent has the role "{role}". {suggest(role, known, most=30)}')
        self.roles = sorted(set(roles) or known)
        self.token = secrets.token_urlsafe(24).lstrip("-")
        self.processes: dict[str, Process] = {}
        self._ports = {
            service: [free_port() for _ in range(count)]
            for service, count in self._replicas.items()
            if service != "executor"
        }
        self.address = self._addresses("orchestrator")
        self.variables = {"AGENCY_SERVER": self.address, "AGENCY_TOKEN": self.token}
        self._env, self._cwd = dict(env or {}), Path.cwd()
        self._stores: dict[str, Etcd | PgBouncer | Postgres | S3] = {}
        self._stack = ExitStack()

    def __getitem__(self, name: str) -> Process:
        return self.processes[name]

    def replicas(self, service: str) -> list[Process]:
        """Of a service, such as "orchestrator", "executor" or "executor-ROLE"."""
        return [each for name, each in self.processes.items() if name.startswith(f"{service}-")]

    def connect(self) -> AbstractAsyncContextManager[agency.Mesh]:
        return agency.connect(self.address, token=self.token)

    def start(self) -> None:
        """Returns once every service answers and every agent is registered."""
        try:
            self.folder = self._stack.enter_context(scratch())
            self._stack.callback(self._kill_all)
            s3 = S3(self.folder) if self._bucket else None
            postgres = Postgres(self.folder)
            pooler = PgBouncer(self.folder, postgres) if self._pooled else None
            for store in filter(None, [s3, Etcd(self.folder), postgres, pooler]):
                self.processes[store.name] = self._stores[store.name] = store
                store.start(wait=False)
            _start([store for store in self._stores.values() if store is not s3])
            if s3:
                wait_until(lambda: not s3.running or s3.has_bucket(), f"the bucket; see {s3.log}")
            _start([self._add(name, port) for name in self._ports for port in self._ports[name]])
            count = self._replicas["executor"]
            _start([self._add_executor(role) for role in self.roles for _ in range(count)])
            if s3:
                s3.start()
        except BaseException:
            self._stack.close()
            raise

    def add_executor(self, role: str, *, wait: bool = True) -> Process:
        """Start one more replica of a role."""
        executor = self._add_executor(role)
        executor.start(wait=wait)
        return executor

    def stop(self) -> None:
        """Services get a moment to send their last spans. The stores' data is not kept."""
        with self._stack, ThreadPoolExecutor(len(self.processes) or 1) as pool:
            services = [each for each in self.processes.values() if each.name not in self._stores]
            for group in (services, self._stores.values()):
                list(pool.map(lambda process: process.terminate(5), group))

    def _kill_all(self) -> None:
        for process in self.processes.values():
            process.kill()

    def _addresses(self, service: str) -> str:
        return ",".join(f"{HOST}:{port}" for port in self._ports[service])

    def _add_executor(self, role: str) -> Process:
        options = ["--role", role, *(part for file in self._files for part in ("--agents", file))]
        return self._add("executor", free_port(), f"executor-{role}", options)

    def _add(
        self, service: str, port: int, group: str = "", options: Sequence[str] = ()
    ) -> Process:
        group = group or service
        number = 1 + sum(name.rpartition("-")[0] == group for name in self.processes)
        name = f"{group}-{number}"
        env = os.environ | self.variables | {"AGENCY_HOME": str(self.folder / "homes" / name)}
        for other in self._ports.keys() - {"orchestrator"}:
            env[f"AGENCY_{other.upper()}"] = self._addresses(other)
        if _STORE_OF.get(service) in self._stores:
            env = {key: value for key, value in env.items() if not key.startswith("AWS_")}
            pooled = self._pooled and service == "orchestrator"
            env |= self._stores["pgbouncer" if pooled else _STORE_OF[service]].variables
        command = [sys.executable, "-m", "agency_cli", "serve", service, "--json"]
        command += ["--listen", f"{HOST}:{port}", *options]
        process = Service(name, command, port, self.folder, env=env | self._env, cwd=self._cwd)
        self.processes[name] = process
        return process

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _start(processes: Iterable[Process]) -> None:
    for wait in (False, True):
        for process in processes:
            process.start(wait=wait)
