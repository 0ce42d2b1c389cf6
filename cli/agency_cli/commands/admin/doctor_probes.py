"""Asks the stores that the settings name whether they work."""

import os
from collections.abc import Awaitable, Callable

from agency import extras
from agency._client.home import Home
from agency.errors import Refused

Probe = tuple[str, Callable[[], Awaitable[str]]]
"""A name, and a call that says what it found or raises the cause and the fix."""


def stores() -> list[Probe]:
    probes = {"AGENCY_ETCD": _etcd, "AGENCY_DATABASE_URL": _journal, "AGENCY_STORE_URL": _objects}
    return [(name, probe) for name, probe in probes.items() if os.environ.get(name, "").strip()]


async def _etcd() -> str:
    from agency_services import stores

    await (await stores.registry_store()).close()
    return "etcd answers"


async def _journal() -> str:
    """It changes nothing, though opening the journal would migrate it."""
    with extras.needs("cluster"):
        from agency_services.orchestrator.journal.postgres.database import JournalDatabase
    database = JournalDatabase(os.environ["AGENCY_DATABASE_URL"].strip())
    async with database.checked() as session:
        if not await session.fetchval("SELECT has_schema_privilege(current_schema, 'CREATE')"):
            raise Refused(f"This user may not create tables on {database.name}. Grant it CREATE.")
    return f"{database.name} answers"


async def _objects() -> str:
    from agency_services import stores

    await stores.object_store(Home())
    return "It can be read and written"
