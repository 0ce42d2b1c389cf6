"""Files into a folder or an object store. It only ever adds. docs/delivery.md has the settings."""

from __future__ import annotations

import hashlib
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field

from agency import Context, File, Quota, file_name_problem, tool
from agency.errors import InputError, TaskError, suggest
from agency.redaction import masked, without_credentials
from agency.settings import Section
from agency_kit.tools.trust import local_path, may_use, on_own_machine

if TYPE_CHECKING:
    from obstore.store import ObjectStore

DEFAULT = "default"
_OWN_DEFAULT = "archive"
_STORES = ("s3", "gs", "az")


class _Destination(Section):
    url: str
    options: dict[str, str | bool] = Field(default_factory=dict)
    users: list[str] = Field(default_factory=list)


class Archived(BaseModel):
    """`files` has the SHA-256 of each file under `location`."""

    model_config = ConfigDict(defer_build=True)

    location: str
    files: dict[str, str]


@tool(name="archive", quota=Quota(concurrency=8), effects=True, idempotent=True)
def store(files: list[File], ctx: Context, destination: str = DEFAULT) -> Archived:
    """Keep files in a new folder under a configured destination, a path or an object store URL."""
    from obstore.exceptions import BaseError

    chosen, hashes = _choose(destination, ctx), dict[str, str]()
    for file in files:
        if problem := file_name_problem(file.name):
            raise InputError(problem)
        if hashes.setdefault(file.name, file.sha256) != file.sha256:
            raise InputError(f"Two different files are called {file.name}. Rename one.")
    # The same in every attempt, and different for every other call in this or any run.
    unique = hashlib.sha256(ctx.idempotency_key.encode()).hexdigest()[:8]
    folder = f"{ctx.now:%Y-%m-%d}-{ctx.run_id}-{unique}"
    try:
        objects, root = _open(chosen)
        for file in files:
            _add(objects, f"{folder}/{file.name}", file)
    except (BaseError, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        cause = masked(cause, [v for v in chosen.options.values() if isinstance(v, str)])
        raise TaskError(
            f"Cannot archive to {without_credentials(chosen.url)}: {cause:.400}. "
            "Check that it exists and may be written to.",
            retryable="://" in chosen.url and type(error).__name__ == "GenericError",
        ) from None
    return Archived(location=f"{root}/{folder}", files=hashes)


def _choose(named: str, ctx: Context) -> _Destination:
    configured = {
        name: _Destination(url=entry) if isinstance(entry, str) else entry
        for name, entry in ctx.settings.section("archive", dict[str, _Destination | str]).items()
    }
    usable = {name: entry for name, entry in configured.items() if may_use(entry.users, ctx)}
    for name, entry in usable.items():
        if named in (name, f"@{name}", entry.url):
            ctx.settings.require("archive", name)
            return entry
    unnamed = named in (DEFAULT, _OWN_DEFAULT)  # the latter as in "save it to the archive"
    if unnamed and (DEFAULT in usable or len(usable) == 1):
        return _choose(DEFAULT if DEFAULT in usable else f"@{next(iter(usable))}", ctx)
    if unnamed and not usable and on_own_machine(ctx):
        return _Destination(url=str(local_path(_OWN_DEFAULT, ctx)))
    # A misspelt name must not become a new folder.
    misspelt = "/" not in named and get_close_matches(named.lower(), usable, cutoff=0.8)
    if not (unnamed or misspelt or named.strip()[:1] in ("", "@")) and on_own_machine(ctx):
        return _Destination(url=named if "://" in named else str(local_path(named, ctx)))
    raise InputError(
        f'There is no archive "{without_credentials(named)}" that you may use. Name one under '
        f"`archive` in the mesh's agency.yaml, and give -p archive=NAME. {suggest(named, usable)}"
    )


def _open(destination: _Destination) -> tuple[ObjectStore, str]:
    from obstore.store import LocalStore, from_url

    scheme, _, rest = destination.url.partition("://")
    if not rest or scheme == "file":
        path = Path(unquote(rest) if rest else destination.url).expanduser().absolute()
        return LocalStore(path, mkdir=True), str(path)
    if scheme not in _STORES or without_credentials(destination.url) != destination.url:
        raise InputError(
            f"{without_credentials(destination.url)} is no place to archive. Use a folder, or an "
            "s3://, gs:// or az:// URL with its credentials in `options` or the environment."
        )
    options: dict[str, Any] = dict(destination.options)
    if str(options.get("endpoint")).startswith("http://"):
        options["client_options"] = {"allow_http": True}
    # The task's own retries take over from here.
    retries: Any = {"max_retries": 2, "retry_timeout": timedelta(seconds=20)}
    return from_url(destination.url, retry_config=retries, **options), destination.url.rstrip("/")


def _add(objects: ObjectStore, path: str, file: File) -> None:
    from obstore.exceptions import AlreadyExistsError

    try:
        objects.put(path, file.read_bytes(), mode="create")
    except AlreadyExistsError:
        if hashlib.sha256(objects.get(path).bytes()).hexdigest() != file.sha256:
            raise TaskError(
                f"The archive already holds another {path}, which was left as it is. "
                "Run the goal again to archive into a new folder.",
                retryable=False,
            ) from None
