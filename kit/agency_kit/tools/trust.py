"""Whose machine an agent runs on, which decides what a run may name."""

from pathlib import Path

from agency import Context
from agency.settings import ADMIN, Settings, load_settings


def on_own_machine(ctx: Context | None) -> bool:
    """Whether the submitter could reach this process's files and network anyway."""
    return ctx is None or (ctx.submitter == ADMIN and ctx.wait(_embedded(ctx)))


async def _embedded(ctx: Context) -> bool:
    """Async because the first use of the mesh opens a channel, which needs the event loop."""
    return ctx.host.mesh().hosted


def local_path(written: str, ctx: Context | None) -> Path:
    """A path that a run names counts from the folder in which its command was given."""
    return Path(ctx.message.run.folder if ctx else "", Path(written).expanduser())


def may_use(users: list[str], ctx: Context | None) -> bool:
    """Whether something configured for `users` is open to the run's submitter."""
    return ctx is None or ctx.submitter in (ADMIN, *users) or "*" in users


def settings_of(ctx: Context | None) -> Settings:
    return load_settings() if ctx is None else ctx.settings
