"""Where a named database is, and whether this run may reach it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from agency import Context, Database, File
from agency.errors import InputError, suggest
from agency.redaction import without_credentials
from agency.settings import Section, settings_path
from agency_kit.tools.sql.dialects import Dialect
from agency_kit.tools.trust import local_path, may_use, on_own_machine, settings_of

_SCHEMES: dict[str, Dialect] = {
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
    "duckdb": "duckdb",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_PORTS = {"postgresql": 5432, "mysql": 3306}
# SQLAlchemy's URLs name a driver after a plus.
_URL = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_ALLOWED_HOSTS = "allowed_hosts"


class _Connection(Section):
    url: str
    users: list[str] = []  # noqa: RUF012
    dataset: Path | None = None


@dataclass(frozen=True)
class Location:
    """A file's `path` or a server's `url`. Only `label` is safe to show."""

    dialect: Dialect
    label: str
    path: Path | None = None
    url: SplitResult = field(default=urlsplit(""), repr=False)
    # A stranger's URL must not pick up this machine's own saved passwords.
    foreign: bool = False
    utc: bool = False
    """Its sessions show zoned times in UTC, whatever the server's own zone."""

    @property
    def port(self) -> int:
        return self.url.port or _PORTS[self.dialect]

    @property
    def options(self) -> dict[str, str]:
        return dict(parse_qsl(self.url.query))

    @property
    def password(self) -> str:
        return unquote(self.url.password or "") or self.options.get("password", "")


def is_database_file(file: File) -> bool:
    """Whether a file is a SQLite or DuckDB database, whatever its name."""
    return _file_dialect(file.path) is not None


def _file_dialect(path: Path) -> Dialect | None:
    with path.open("rb") as content:
        start = content.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite"
    return "duckdb" if start[8:12] == b"DUCK" else None


def dataset_of(source: Database, ctx: Context | None) -> Path | None:
    """The `dataset.yaml` that a connection names, which lies beside agency.yaml if relative."""
    if not source.database.startswith("@"):
        return None
    locate(source, ctx)
    connections = settings_of(ctx).section("connections", dict[str, _Connection | str | list[str]])
    entry = connections[source.database[1:]]
    if not isinstance(entry, _Connection) or entry.dataset is None:
        return None
    return (settings_path() or Path("agency.yaml")).parent / entry.dataset.expanduser()


def locate(source: File | Database, ctx: Context | None) -> Location:
    if isinstance(source, File):
        return _file(source.path, source.name)
    named = source.database
    connections = settings_of(ctx).section("connections", dict[str, _Connection | str | list[str]])
    if named.startswith("@"):
        usable = {
            f"@{name}": entry if isinstance(entry, str) else entry.url
            for name, entry in connections.items()
            if not isinstance(entry, list)
            and may_use([] if isinstance(entry, str) else entry.users, ctx)
        }
        if named not in usable:
            raise InputError(
                f"There is no connection {named} that you may use. Add it, or your name to its "
                f"`users`, under `connections` in agency.yaml. {suggest(named, usable)}"
            )
        settings_of(ctx).require("connections", named[1:])
        return _parse(usable[named], named)
    label = without_credentials(named)
    if ctx is not None:
        named = ctx.wait(ctx.reveal(source))
    if on_own_machine(ctx):
        return _parse(named, label, ctx=ctx)
    location, hosts = _parse(named, label, foreign=True), connections.get(_ALLOWED_HOSTS)
    host, port = location.url.hostname, location.port
    if not isinstance(hosts, list) or not {
        f"{host}:{port}",
        host if port == _PORTS[location.dialect] else None,
    } & {entry.lower() for entry in hosts}:
        raise InputError(
            f"This mesh may not connect to {label}. In its agency.yaml, name the database under "
            f"`connections` and use -i @NAME, or add {host}:{port} to `connections.allowed_hosts`."
        )
    if set(location.options) - {"sslmode", "channel_binding", "password"}:
        raise InputError(f"On a shared mesh, {label} may have no option but sslmode. Drop them.")
    return location


def _parse(url: str, label: str, foreign: bool = False, ctx: Context | None = None) -> Location:
    """`ctx` is the run that named the URL itself."""
    found = _URL.fullmatch(url.strip())
    if not found or not (dialect := _SCHEMES.get(found[1].lower())):
        raise InputError(
            f"{label} is not a database that can be read. Use a SQLite or DuckDB file, @NAME, "
            "or a URL that starts with postgresql://, mysql://, sqlite:/// or duckdb:///."
        )
    if dialect not in _PORTS:
        if foreign:
            raise InputError(
                f"A shared mesh does not open its own files by URL, as {label} asks. "
                "Give the file itself with -i, or name it under `connections` in agency.yaml."
            )
        # sqlite:///a/b is relative by SQLAlchemy's rule, and often meant as absolute.
        written = unquote(found[2].partition("?")[0])
        relative = local_path(written.removeprefix("/"), ctx)
        return _file(relative if relative.exists() else Path(written), label)
    try:
        location = Location(dialect, label, None, urlsplit(f"{dialect}://{found[2]}"), foreign)
        if location.port and "@" not in location.url.path + location.url.fragment:
            return location
    except ValueError:  # its message may quote a part of the password
        pass
    raise InputError(f"{label} is not a valid URL. Check it, and percent-encode any password.")


def _file(path: Path, label: str) -> Location:
    try:
        dialect = _file_dialect(path)
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
    if dialect is None:
        raise InputError(f"{label} is not a SQLite or DuckDB database. Give one, or a URL.")
    return Location(dialect, label, path.absolute())
