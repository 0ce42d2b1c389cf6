"""The three stores as throwaway servers. Each gives the `variables` that point Agency at it."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cluster import programs
from cluster.processes import HOST, Process, free_port, listening, succeeds

PROGRAMS = ("etcd", "postgres", "weed")
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder that PostgreSQL can pass through when it runs as another user."""
    with tempfile.TemporaryDirectory(prefix="agency-cluster-") as folder:
        Path(folder).chmod(0o711)
        yield Path(folder)


def _program(name: str) -> str:
    if path := programs.find(name):
        return path
    raise RuntimeError(programs.advice(name))


def _own_folder(parent: Path, name: str) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent))


def _answers(url: str, method: str = "GET", data: bytes | None = None) -> bool:
    try:
        with _DIRECT.open(urllib.request.Request(url, data, method=method), timeout=2):
            return True
    except OSError:
        return False


class Etcd(Process):
    def __init__(self, parent: Path, *, tls: Sequence[str] = ()) -> None:
        """`tls` holds etcd's own options for certificates."""
        port, peer = free_port(), f"http://{HOST}:{free_port()}"
        self.url = f"{'https' if tls else 'http'}://{HOST}:{port}"
        self.variables = {"AGENCY_ETCD": self.url}
        self.status_url = f"http://{HOST}:{free_port()}"
        options = {
            "data-dir": "data",
            "listen-client-urls": self.url,
            "advertise-client-urls": self.url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "listen-metrics-urls": self.status_url,
            "auto-compaction-retention": "5m",
        }
        command = [_program("etcd"), *(f"--{key}={value}" for key, value in options.items()), *tls]
        super().__init__("etcd", command, port, _own_folder(parent, "etcd"))

    def ready(self) -> bool:
        return _answers(f"{self.status_url}/health")


class Postgres(Process):
    """With stock settings: fsync and synchronous_commit are on. Its files are in `data`."""

    stop_signal = signal.SIGINT  # on SIGTERM it would wait for its clients to leave

    def __init__(self, parent: Path, port: int | None = None) -> None:
        port, folder = port or free_port(), _own_folder(parent, "postgres")
        server = Path(_program("postgres")).resolve()
        self._programs, self.data = server.parent, folder / "data"
        self.password = secrets.token_hex(12)
        self.url = f"postgresql://agency:{self.password}@{HOST}:{port}/postgres"
        self.variables = {"AGENCY_DATABASE_URL": self.url}
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        command = [str(server), "-D", "data", "-h", HOST, "-p", str(port), "-k", ""]
        super().__init__("postgres", command, port, folder, user=user)
        (folder / "password").write_text(self.password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(folder / "password", user)
        options = "-D data -U agency -A scram-sha-256 --pwfile password -E UTF8 --locale C -N"
        self.run("initdb", *options.split())

    def run(self, program: str, *arguments: str) -> str:
        """One of PostgreSQL's own programs, in the server's folder and as its user."""
        command = [str(self._programs / program), *arguments]
        done = subprocess.run(
            command, cwd=self.folder, user=self.user, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed:\n{done.stderr}")
        return done.stdout

    def ready(self) -> bool:
        return succeeds([str(self._programs / "pg_isready"), "-d", self.url])


class PgBouncer(Process):
    """With stock settings, and TLS from a private authority that its `url` verifies."""

    stop_signal = signal.SIGQUIT  # on SIGTERM it would wait for its clients to leave

    def __init__(self, parent: Path, database: Postgres, pool_mode: str = "session") -> None:
        import trustme

        port, folder, authority = free_port(), _own_folder(parent, "pgbouncer"), trustme.CA()
        self.authority = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
        (folder / "users").write_text(f'"agency" "{database.password}"')
        settings = {
            "listen_addr": HOST,
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": "users",
            "pool_mode": pool_mode,
            "client_tls_sslmode": "require",
            "client_tls_key_file": "tls.pem",
            "client_tls_cert_file": "tls.pem",
        }
        lines = ["[databases]", f"* = host={HOST} port={database.port}", "[pgbouncer]"]
        lines += [f"{key} = {value}" for key, value in settings.items()]
        (folder / "pgbouncer.ini").write_text("\n".join(lines))
        if database.user:
            for path in folder, *folder.iterdir():
                shutil.chown(path, database.user)
        self.bare_url = f"postgresql://agency:{database.password}@{HOST}:{port}/postgres"
        self.url = f"{self.bare_url}?sslmode=verify-full&sslrootcert={self.authority}"
        self.variables = {"AGENCY_DATABASE_URL": self.url}
        command = [_program("pgbouncer"), "pgbouncer.ini"]
        super().__init__("pgbouncer", command, port, folder, user=database.user)


class S3(Process):
    """SeaweedFS, with one bucket."""

    def __init__(self, parent: Path) -> None:
        ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
        command = [_program("weed"), "server", "-dir=.", f"-ip={HOST}", f"-ip.bind={HOST}", "-s3"]
        self._sockets = []
        for part, port in ports.items():
            command += [f"-{part}.port={port}", f"-{part}.port.grpc={(inner := free_port())}"]
            self._sockets.append(Path(f"/tmp/seaweedfs-{part}-grpc-{inner}.sock"))
        command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-volume.preStopSeconds=0"]
        command += ["-master.volumeSizeLimitMB=1024", "-volume.max=100"]
        command += ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
        keys = {"AWS_ACCESS_KEY_ID": "agency", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(12)}
        self.url = "s3://agency"
        self.variables = keys | {
            "AGENCY_STORE_URL": self.url,
            "AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3']}",
            "AWS_REGION": "us-east-1",
        }
        self._probe = f"http://{HOST}:{ports['filer']}/buckets/agency/ready"
        self._assign = f"http://{HOST}:{ports['master']}/dir/assign?collection=agency"
        folder = _own_folder(parent, "s3")
        super().__init__("s3", command, ports["s3"], folder, env=os.environ | keys)

    def has_bucket(self) -> bool:
        """The first write makes it."""
        return listening(self.port) and _answers(self._probe, "PUT", b"ready")

    def ready(self) -> bool:
        """For about 15 s after each start, it makes writes wait."""
        return self.has_bucket() and _answers(self._assign)

    def kill(self) -> None:
        super().kill()
        for socket in self._sockets:  # it leaves them behind, in a folder that cannot be chosen
            socket.unlink(missing_ok=True)

    def terminate(self, patience: float = 2) -> None:
        """It has closed its files long before it stops waiting for its own connections."""
        super().terminate(min(patience, 2))
        self.kill()
